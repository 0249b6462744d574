//! The file readers, on files as people save them.

mod findings;
mod results;

use emochat::ErrorCode;
use emochat_table::{Hints, Layout, Plan, Table, Writer};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::{Map, Value, json};

fn try_read(name: &str, bytes: impl AsRef<[u8]>) -> emochat::Result<Table> {
    Table::read(bytes.as_ref().to_vec(), name, &Hints::default())
}

#[track_caller]
fn read(name: &str, text: &str) -> Table {
    try_read(name, text).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

fn column(table: &Table, column: usize) -> Vec<String> {
    table.rows().map(|row| row.cells[column].trim().to_owned()).collect()
}

pub fn cells(table: &Table) -> Vec<Vec<String>> {
    table.rows().map(|row| row.cells).collect()
}

#[track_caller]
fn assert_texts(name: &str, text: &str, expected: &[&str]) {
    let table = read(name, text);
    let found = table.text_column(None).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    assert_eq!(column(&table, found), expected, "{text:?}");
    assert!(table.rows().all(|row| row.problem.is_none()), "{text:?}");
}

/// The table as a file, with these results on every row.
fn written(table: &Table, layout: Layout, results: &Value) -> Vec<u8> {
    let results: &Map<_, _> = results.as_object().unwrap();
    let columns: Vec<&str> = results.keys().map(String::as_str).collect();
    let replaces = table.earlier_results();
    let plan = Plan {
        layout,
        columns: &columns,
        replaces,
        labels: &[],
        is_file: true,
        byte_order_mark: false,
    };
    let mut bytes = Vec::new();
    let mut writer = Writer::new(table, plan, &mut bytes).unwrap();
    table.rows().for_each(|row| writer.write(&row, results.clone()).unwrap());
    writer.finish().unwrap();
    bytes
}

fn labelled(name: &str, text: &str) -> String {
    let table = read(name, text);
    String::from_utf8(written(&table, table.layout, &json!({ "label": "x" }))).unwrap()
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
    assert_texts(
        "a.csv",
        "User comments\nGreat review\n\"Good, very\"\n\"Bad; slow, cold\"\n",
        &texts,
    );
    assert_texts("a.csv", "Review\nGreat review\nGood, very\nBad; slow, cold\n", &texts);
    let commas = ["Wow, nice post", "Bad, slow"];
    for (name, heading) in [
        ("a.txt", ""),
        ("a.csv", ""),
        ("a.csv", "comment\n"),
        ("a.csv", "sep=;\ncomment\n"),
        ("a.csv", "评论\n"),
    ] {
        assert_texts(name, &format!("{heading}Wow, nice post\nBad, slow\n"), &commas);
    }
    assert_texts("a.csv", "评论\n好吃,很快\n难吃,太慢\n", &["好吃,很快", "难吃,太慢"]);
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
    let rows: Vec<_> = table.rows().collect();
    assert_eq!(rows.iter().map(|row| row.line).collect::<Vec<_>>(), [2, 4, 5, 6]);
    assert_eq!(rows[1].cells, ["2", "Good", " very,4"]);
    assert!(rows[1].problem.as_ref().unwrap().starts_with("Line 4 has 4 cells"));
    assert_eq!((&rows[2].cells[2], &rows[2].problem), (&String::new(), &None));

    let table = read("a.jsonl", "{\"text\": \"cut\n{\"text\": \"ok\"}\n");
    let rows: Vec<_> = table.rows().collect();
    assert_eq!(rows[0].cells, ["{\"text\": \"cut"]);
    assert!(rows[0].problem.as_ref().unwrap().starts_with("Line 1 is not valid JSON"));
}

#[test]
fn an_unclear_column_is_never_guessed() {
    for (text, cause) in [
        ("id,kind,verbatim\n1,comment,Good\n2,post,Bad\n", r#"among "id", "kind", "verbatim""#),
        ("id,review,comment\n1,Good,Thanks\n", r#"any of "review", "comment""#),
        ("label\npos\nneg\n", r#"among "label""#),
        ("pos,Good film\nneg,Bad film\n", r#""pos", "Good film" could be a header or data"#),
        ("Great review\nGood\nBad\n", "could be a header or data"),
        (
            "n,How was it?,More comments\n1,It was very slow,no\n2,All went well,-\n",
            r#"any of "How was it?", "More comments""#,
        ),
        (
            "n,Liked,Disliked\n1,the view,the long wait\n2,kind staff,cold tea\n",
            r#"any of "Liked", "Disliked""#,
        ),
        ("id,comments\nx,12\ny,0\n", r#"among "id", "comments""#),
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
    let table = Table::read(b"pos\tGood\nneg\tBad\n".into(), "a.tsv", &hints).unwrap();
    assert_eq!(column(&table, table.text_column(Some("2")).unwrap()), ["Good", "Bad"]);
}

#[test]
fn unreadable_files_are_refused_with_the_cause() {
    let sparse = format!("text{}\n{}", ",c".repeat(10_000), "a\n".repeat(10_000));
    let wide = format!("text\n{}", "a,".repeat(200_000)).replace("text", "id,text");
    for (name, bytes, code, cause) in [
        (
            "a.csv",
            &b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..],
            ErrorCode::InvalidFile,
            "neither text nor",
        ),
        ("a.xlsx", b"PK\x03\x04 cut short", ErrorCode::InvalidFile, ".xlsx workbook"),
        ("a.json", br#"{"n": {"0": 7}, "text": {"0": "ok"}}"#, ErrorCode::InvalidFile, "by column"),
        ("a.json", br#"{"n": [7], "text": ["ok"]}"#, ErrorCode::InvalidFile, "by column"),
        (
            "a.json",
            br#"{"a": [{"text": "x"}], "b": [{"text": "y"}]}"#,
            ErrorCode::InvalidFile,
            r#"lists "a", "b""#,
        ),
        ("a.csv", wide.as_bytes(), ErrorCode::InputTooLarge, "columns"),
        ("a.csv", b"", ErrorCode::InvalidFile, "no rows"),
        ("a.csv", b"id,text\n", ErrorCode::InvalidFile, "no rows"),
        ("a.json", b"[{\"text\": 1}", ErrorCode::InvalidFile, "JSON is broken"),
        ("a.json", b"{\"rows\": [\n{\"text\": \"a\"},\n", ErrorCode::InvalidFile, "JSON is broken"),
        ("a.jsonl", b"text\nok\n", ErrorCode::InvalidFile, "Line 1 is not valid JSON"),
        ("a.csv", sparse.as_bytes(), ErrorCode::InputTooLarge, "cells"),
    ] {
        let error = try_read(name, bytes).err().expect(cause);
        assert!(error.code() == code && error.to_string().contains(cause), "{error}");
    }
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
fn any_text_gives_a_rectangle_or_an_error() {
    let mut awkward = awkward_strings();
    for round in 0..20_000 {
        let (name, text) = (["a.csv", "a.tsv", "a.jsonl", "a.txt"][round % 4], awkward(30));
        let hints = Hints { no_header: round % 7 == 0, ..Hints::default() };
        if let Ok(table) = Table::read(text.clone().into(), name, &hints) {
            assert!(table.rows().all(|row| row.cells.len() == table.header.len()), "{text:?}");
            let json = written(&table, Layout::JsonDocument, &json!({ "label": "x" }));
            assert!(serde_json::from_slice::<Value>(&json).is_ok(), "{text:?}");
            written(&table, table.layout, &json!({ "label": "x" }));
        }
    }
}

#[test]
fn the_cells_decide_where_the_names_mislead() {
    let texts = ["Far too slow", "Works well now", "No complaints here"];
    for rows in [
        "key,headline,story,total_comments\nk1,Slow,#,7\nk2,Fixed,#,0\nk3,Fine,#,2",
        ",Who,Kind,Said\n0,Di,Comment,#\n1,Ed,Review,#\n2,Flo,Post,#",
        "n,kind,said\n1,bug,#\n,,\n2,feedback,#\n3,praise,#",
        "7,#,1\n8,#,5\n9,#,4",
        "7;#;1,5\n8;#;4,5\n9;#;4,0",
        "Stars,Review Title,Review Text,Owner Reply Text\n1,,#,We are very sorry to hear that\n5,,#,\n4,,#,",
        "Date,Done,Q1\nStart date,Share done,Tell us more\n2026-01-02,100,#\n2026-01-03,100,#\n2026-01-04,50,#",
        "Id,Opinion\n,Open-Ended Response\n1,#\n2,#\n3,#",
        "stars,price,said\nN/A,N/A,#\n5,3,#\n4,2,#",
    ] {
        let text = texts.iter().fold(rows.to_owned(), |rows, text| rows.replacen('#', text, 1));
        assert_texts("a.csv", &text, &texts);
    }
    assert_texts("a.csv", "4,Nice post,1\n5,Dull thing,2\n", &["Nice post", "Dull thing"]);
    assert_texts(
        "a.csv",
        "号,类型,说了什么\n1,表扬,味道非常好\n2,投诉,等了很久\n",
        &["味道非常好", "等了很久"],
    );
}

#[test]
fn two_stray_quotes_that_pair_up_are_pointed_out() {
    let line = |text| read("a.csv", text).reading.stray_quote_line;
    assert_eq!(line("n,text,k\n0,ok,1\n1,\"Top,3\n2,poor,4\n3,it is 9\",5\n"), Some(3));
    assert_eq!(line("n,text\n1,\"Top\nreally, it is\"\n"), None);
}

#[test]
fn what_excel_saves_keeps_its_characters() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let (western, chinese) = ("Crème brûlée for €5 – it’s naïve", "房间很干净，服务也周到");
    let file = |text| format!("id,text\r\n1,{text}\r\n");
    for (bytes, text, encoding) in [
        (encoding_rs::WINDOWS_1252.encode(&file(western)).0.into_owned(), western, "windows-1252"),
        (encoding_rs::GBK.encode(&file(chinese)).0.into_owned(), chinese, "GBK"),
        (
            utf16(&format!("\u{feff}{}", file(chinese).replace(',', "\t")), u16::to_le_bytes),
            chinese,
            "UTF-16LE",
        ),
        (utf16(&format!("\u{feff}{}", file(western)), u16::to_be_bytes), western, "UTF-16BE"),
    ] {
        let table = try_read("a.txt", bytes).unwrap();
        assert_eq!(cells(&table), [["1", text]]);
        assert_eq!((table.reading.encoding, table.byte_order_mark), (Some(encoding), true));
    }
}

/// A cover sheet, then two sheets of reviews with cells of every kind.
pub fn workbook() -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Cover").unwrap().write(0, 0, "Made for the shop").unwrap();
    for (name, text) in [("May", "=Très bien"), ("June", "很差")] {
        let sheet = book.add_worksheet().set_name(name).unwrap();
        sheet.write_row(1, 0, ["code", "review", "price", "day", "paid"]).unwrap();
        sheet
            .write_row(2, 0, ["007", text])
            .unwrap()
            .write(2, 2, 19.9)
            .unwrap()
            .write(2, 4, true)
            .unwrap();
        let day = ExcelDateTime::from_ymd(2026, 5, 31).unwrap();
        sheet.write_with_format(2, 3, &day, &Format::new().set_num_format("d/m/yy")).unwrap();
    }
    book.save_to_buffer().unwrap()
}

#[test]
fn quotes_that_are_escaped_with_backslashes_are_read_whole() {
    let texts = [r#"A 5" screen, "sharp""#, "Fine", r#"Saved to C:\new\"#];
    for (name, text) in [
        ("a.csv", r#"id,text|1,"A 5\" screen, \"sharp\""|2,"Fine"|3,"Saved to C:\\new\\""#),
        ("a.csv", r#"text;id|"A 5\" screen, \"sharp\"";1|Fine;2|"Saved to C:\new\\";3"#),
        ("a.csv", r#"id,text|1,A 5\" screen\, \"sharp\"|2,Fine|3,Saved to C:\\new\\"#),
        ("a.csv", r#"text|"A 5\" screen, \"sharp\""|"Fine"|"Saved to C:\\new\\""#),
        ("a.tsv", r#"id>text|1>"A 5\" screen, \"sharp\""|2>"Fine"|3>"Saved to C:\\new\\""#),
        ("a.txt", r#"id,text|1,"A 5\" screen, \"sharp\""|2,"Fine"|3,"Saved to C:\\new\\""#),
    ] {
        let text = text.replace('|', "\r\n").replace('>', "\t");
        assert_texts(name, &text, &texts);
        assert!(read(name, &text).reading.has_backslash_escapes, "{text}");
        assert_texts(name, &labelled(name, &text), &texts);
    }
    // Here a backslash is an ordinary character.
    assert_texts(
        "a.csv",
        "text,id\n\"In C:\\\",1\n\"Say \\\"\"hi\",2\n",
        &["In C:\\", "Say \\\"hi"],
    );
    assert_texts("a.csv", "text,id\nSo so :\\,1\nGood,2\n", &["So so :\\", "Good"]);
    assert_texts("a.tsv", "id\ttext\n1\tSay \\\"hi\\\"\n", &["Say \\\"hi\\\""]);
}
