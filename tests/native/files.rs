//! The file readers, on files as people save them.

use emochat::ErrorCode;
use emochat::table::{Format, Hints, SheetWriter, Table};

fn read(name: &str, text: &str) -> Table {
    Table::read(text.as_bytes(), name, &Hints::default())
        .unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

fn column(table: &Table, column: usize) -> Vec<&str> {
    table.rows.iter().map(|row| row.cells[column].trim()).collect()
}

#[track_caller]
fn assert_texts(name: &str, text: &str, expected: &[&str]) {
    let table = read(name, text);
    assert_eq!(column(&table, table.text_column(None).unwrap()), expected, "{text:?}");
    assert!(table.rows.iter().all(|row| row.problem.is_none()), "{text:?}");
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for (name, text) in [
        ("a.csv", "id,text,label\n1,\"Good, very\",pos\n2,很差,neg\n"),
        ("A.CSV", "\u{feff}ID,Text ,Label\r\n1,\"Good, very\",pos\r\n\r\n2,很差,neg"),
        ("a.csv", "id;text;label;\r1;Good, very;pos;\r;;;\r2;很差;neg;\r"),
        ("a.csv", "id, text, label\n1, \"Good, very\", pos\n   \n2, 很差, neg\n"),
        ("a.csv", "sep=|\nlabel|text\npos|Good, very\nneg|很差\n"),
        ("a.csv", "Reviews,,\n,,\nid,text,label\n1,\"Good, very\",pos\n2,很差,neg\n"),
        ("a.csv", "Exported,today\nComment,none\nsentiment,review\npos,\"Good, very\"\nneg,很差\n"),
        ("a.csv", "Order,,Opinion\nid,reviewText,Sentiment\n1,\"Good, very\",pos\n2,很差,neg\n"),
        ("a.csv", "```csv\n,用户评论,标签\n0,\"Good, very\",pos\n1,很差,neg\n```\n"),
        ("a.tsv", "\"label\"\t\"text\"\n\"pos\"\t\"Good, very\"\n\"neg\"\t\"很差\"\n"),
        ("a.txt", "label\ttext\npos\tGood, very\nneg\t很差\n"),
        (
            "a.jsonl",
            "{\"text\":\"Good, very\",\"label\":\"pos\"},\n\n{\"label\":\"neg\",\"text\":\"\\u5f88差\"}\n",
        ),
        (
            "-",
            "[\n{\"text\":\"Good, very\",\"label\":\"pos\"},\n{\"label\":\"neg\",\n\"text\":\"很差\"}]",
        ),
    ] {
        assert_texts(name, text, &["Good, very", "很差"]);
        let table = read(name, text);
        assert_eq!(column(&table, table.label_column(None).unwrap()), ["pos", "neg"], "{text:?}");
    }
}

#[test]
fn single_columns_keep_their_commas_and_their_first_text() {
    let texts = ["Great review", "Good, very", "Bad; slow, cold"];
    assert_texts("a.txt", "Great review\r\n\r\nGood, very \nBad; slow, cold", &texts);
    assert_texts("a.csv", "Great review\n\"Good, very\"\n\"Bad; slow, cold\"\n", &texts);
    assert_texts("a.csv", "Review\nGreat review\nGood, very\nBad; slow, cold\n", &texts);
    assert_texts("a.txt", "Good, very\nBad, slow\n", &["Good, very", "Bad, slow"]);
}

#[test]
fn stray_quotes_swallow_nothing() {
    let texts = ["\"Best ever", "a 5\" screen", "or so they say\"", "\"Fine\""];
    let tsv = format!("label\ttext\n{}", texts.map(|text| format!("pos\t{text}\n")).concat());
    assert_texts("a.tsv", &tsv, &texts);
    assert_texts(
        "a.tsv",
        "label\ttext\npos\t\"Best ever\nneg\tthey say\"\n",
        &["\"Best ever", "they say\""],
    );
    assert_texts(
        "a.tsv",
        "label\ttext\npos\t\"Two\nlines\"\nneg\t\"a \"\"b\"\"\"\n",
        &["Two\nlines", "a \"b\""],
    );
    assert_texts(
        "a.csv",
        "id,text\n1,\"Best ever\n2,\"Wow\" she said\n3,ok\n",
        &["\"Best ever", "\"Wow\" she said", "ok"],
    );
}

#[test]
fn a_broken_row_is_kept_and_marked_with_its_line() {
    let table =
        read("a.csv", "id,text,stars\n1,\"two\nlines\",5\n2,Good, very,4\n3,short\n4,ok,1\n");
    assert_eq!(table.rows.iter().map(|row| row.line).collect::<Vec<_>>(), [2, 4, 5, 6]);
    assert_eq!(table.rows[1].cells, ["2", "Good", " very,4"]);
    assert!(table.rows[1].problem.as_ref().unwrap().starts_with("Line 4 has 4 cells"));
    assert_eq!((&table.rows[2].cells[2], &table.rows[2].problem), (&String::new(), &None));

    let table = read("a.jsonl", "{\"text\": \"cut\n{\"text\": \"ok\"}\n");
    assert_eq!(table.rows[0].cells, ["{\"text\": \"cut"]);
    assert!(table.rows[0].problem.as_ref().unwrap().starts_with("Line 1 is not valid JSON"));
}

#[test]
fn an_unclear_column_is_never_guessed() {
    for (text, cause) in [
        ("id,kind,verbatim\n1,comment,Good\n2,post,Bad\n", r#"among "id", "kind", "verbatim""#),
        ("id,review,comment\n1,Good,Thanks\n", r#"any of "review", "comment""#),
        ("label\npos\nneg\n", r#"among "label""#),
        ("pos,Good film\nneg,Bad film\n", r#"among "pos", "Good film""#),
    ] {
        let error = read("a.csv", text).text_column(None).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    let table = read("a.csv", "id,kind,verbatim\n1,comment,Good\n");
    assert_eq!(
        [Some("Verbatim"), Some("3")].map(|choice| table.text_column(choice).ok()),
        [Some(2); 2]
    );
    assert!(table.text_column(Some("4")).is_err());

    let hints = Hints { no_header: true, ..Hints::default() };
    let table = Table::read(b"pos\tGood\nneg\tBad\n", "a.tsv", &hints).unwrap();
    assert_eq!(column(&table, table.text_column(Some("2")).unwrap()), ["Good", "Bad"]);
}

#[test]
fn unreadable_files_are_refused_with_the_cause() {
    let sparse = format!("text{}\n{}", ",c".repeat(10_000), "a\n".repeat(10_000));
    for (name, bytes, code, cause) in [
        ("a.csv", &b"text\nok\ncaf\xe9\n"[..], ErrorCode::InvalidFile, "Line 3 is not UTF-8"),
        ("a.csv", b"", ErrorCode::InvalidFile, "no rows"),
        ("a.csv", b"id,text\n", ErrorCode::InvalidFile, "no rows"),
        ("a.json", b"[{\"text\": 1}", ErrorCode::InvalidFile, "array is broken"),
        ("a.jsonl", b"text\nok\n", ErrorCode::InvalidFile, "Line 1 is not valid JSON"),
        ("a.csv", sparse.as_bytes(), ErrorCode::InputTooLarge, "cells"),
    ] {
        let error = Table::read(bytes, name, &Hints::default()).unwrap_err();
        assert!(error.code() == code && error.to_string().contains(cause), "{error}");
    }
}

fn write(rows: &[Vec<String>], separator: u8) -> String {
    let mut bytes = Vec::new();
    let mut writer = SheetWriter::new(&mut bytes, separator, rows.iter().flatten());
    rows.iter().for_each(|row| writer.write_row(row).unwrap());
    drop(writer);
    String::from_utf8(bytes).unwrap()
}

#[test]
fn formulas_stay_text_and_numbers_stay_numbers() {
    let row = ["=1+1", " @SUM(A1)", "-2+3", "+cmd", "-inf", "-5", "+0.5", "a=b"]
        .map(String::from)
        .to_vec();
    assert_eq!(write(&[row], b','), "'=1+1,' @SUM(A1),'-2+3,'+cmd,'-inf,-5,+0.5,a=b\n");
    // Unquoted, a spreadsheet would take the quotes off and run this.
    assert_eq!(write(&[vec!["\"=1\"".into()]], b'\t'), "\"\"\"=1\"\"\"\n");
}

/// Seeded strings of the characters that matter to the readers.
fn awkward_strings() -> impl FnMut(usize) -> String {
    const PIECES: [&str; 14] =
        ["a", "好", " ", "\"", "\"", ",", ";", "\t", "\n", "\r", "text", "{", "[", ":"];
    let mut state = 1u64;
    let mut below = move |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    move |longest| (0..below(longest)).map(|_| PIECES[below(PIECES.len())]).collect()
}

#[test]
fn what_is_written_reads_back_the_same() {
    let mut awkward = awkward_strings();
    for round in 0..3000 {
        let (name, separator) = [("a.csv", b','), ("a.csv", b';'), ("a.tsv", b'\t')][round % 3];
        let mut rows = vec![["id", "text", "more"].map(String::from).to_vec()];
        rows.extend((0..1 + round % 5).map(|id| vec![id.to_string(), awkward(6), awkward(6)]));
        // In TSV, such a cell can look exactly like rows with stray quotes, which are far more common.
        let is_ambiguous = |cell: &String| cell.contains('\t') && cell.contains(['\n', '\r']);
        if separator == b'\t' && rows.iter().flatten().any(is_ambiguous) {
            continue;
        }
        let text = write(&rows, separator);
        let table = read(name, &text);
        assert_eq!(
            (table.format, &table.header),
            (Format::Delimited(separator), &rows[0]),
            "{text:?}"
        );
        assert_eq!(
            table.rows.into_iter().map(|row| row.cells).collect::<Vec<_>>(),
            rows[1..],
            "{text:?}"
        );
    }
}

#[test]
fn any_text_gives_a_rectangle_or_an_error() {
    let mut awkward = awkward_strings();
    for round in 0..20_000 {
        let (name, text) = (["a.csv", "a.tsv", "a.jsonl", "a.txt"][round % 4], awkward(30));
        let hints = Hints { no_header: round % 7 == 0, ..Hints::default() };
        if let Ok(table) = Table::read(text.as_bytes(), name, &hints) {
            assert!(table.rows.iter().all(|row| row.cells.len() == table.header.len()), "{text:?}");
        }
    }
}
