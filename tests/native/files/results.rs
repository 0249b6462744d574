//! Files with results: how they are written, and how they are read back.

use emochat_table::{Earlier, EarlierLabel, Layout, RESULT_COLUMNS, delimited_line};
use rust_xlsxwriter::Workbook;
use serde_json::{Value, json};

use super::{
    assert_texts, awkward_strings, cells, column, labelled, read, try_read, workbook, written,
};

#[test]
fn formulas_stay_text_and_numbers_stay_numbers() {
    let row = ["=1+1", " @SUM(A1)", "-2+3", "+cmd", "-inf", "-5", "+0.5", "a=b"]
        .map(String::from)
        .to_vec();
    assert_eq!(delimited_line(&row, b','), "'=1+1,' @SUM(A1),'-2+3,'+cmd,'-inf,-5,+0.5,a=b\n");
    // Unquoted, a spreadsheet would take the quotes off and run this.
    assert_eq!(labelled("a.txt", "\"=1\""), "text\tlabel\n\"\"\"=1\"\"\"\tx\n");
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
        let csv: String = rows.iter().map(|row| delimited_line(row, b',')).collect();
        let layout = Layout::Delimited(separator);
        let text = String::from_utf8(written(&read("a.csv", &csv), layout, &json!({}))).unwrap();
        let table = read(name, &text);
        assert_eq!((table.layout, &table.header), (layout, &rows[0]), "{text:?}");
        assert_eq!(cells(&table), rows[1..], "{text:?}");
    }
}

fn first_data_row(xlsx: Vec<u8>) -> Vec<calamine::Data> {
    use calamine::Reader;
    let mut book = calamine::Xlsx::new(std::io::Cursor::new(xlsx)).unwrap();
    book.worksheet_range_at(0).unwrap().unwrap().rows().nth(1).unwrap().to_vec()
}

#[test]
fn a_workbook_keeps_the_kinds_of_its_cells() {
    use calamine::Data;
    let table = try_read("misnamed.csv", workbook()).unwrap();
    assert_eq!(table.reading.sheet.as_deref(), Some("May"));
    assert_eq!(cells(&table), [["007", "=Très bien", "19.9", "2026-05-31", "TRUE"]]);
    let row = first_data_row(written(&table, Layout::Workbook, &json!({ "confidence": 0.75 })));
    let text = |text: &str| Data::String(text.into());
    assert_eq!(row[..3], [text("007"), text("=Très bien"), Data::Float(19.9)]);
    assert!(matches!(&row[3], Data::DateTime(day) if day.as_f64() == 46_173.0), "{:?}", row[3]);
    assert_eq!(row[4..], [Data::Bool(true), Data::Float(0.75)]);

    let csv = read("a.csv", "a,b,c,d,text\n12,012,1234567890123456789,+1 555,@you\n");
    let row = first_data_row(written(&csv, Layout::Workbook, &json!({})));
    let texts = ["012", "1234567890123456789", "+1 555", "@you"].map(text);
    assert_eq!((&row[0], &row[1..]), (&Data::Float(12.0), &texts[..]));
}

#[test]
fn a_file_comes_back_in_its_shape() {
    for (name, input, output) in [
        (
            "a.csv",
            "sep=;\r\nShop\r\n\r\nid;text\r\n1;a, b\r\n",
            "sep=;\r\nShop\r\n\r\nid;text;label\r\n1;a, b;x\r\n",
        ),
        ("a.json", "// Ours\n[\n{\"text\":\"a\"}\n]\n", "[\n{\"text\":\"a\",\"label\":\"x\"}\n]\n"),
        ("a.json", "```json\n[\"a\"]\n```\n", "[{\"text\":\"a\",\"label\":\"x\"}]\n"),
        ("a.csv", "id|text\n1|a\n", "id|text|label\n1|a|x\n"),
        ("a.csv", "n,k,text\nNo.,Kind,Say\n1,2,a\n", "n,k,text,label\nNo.,Kind,Say,\n1,2,a,x\n"),
        (
            "a.jsonl",
            "{\"text\":\"a\"} ,\n\"b\"\n",
            "{\"text\":\"a\",\"label\":\"x\"}\n{\"text\":\"b\",\"label\":\"x\"}\n",
        ),
        (
            "a.jsonl",
            "{\n \"text\": \"a\"\n}\n{\n \"text\": \"b\"\n}",
            "{\"text\": \"a\",\"label\":\"x\"}\n{\"text\": \"b\",\"label\":\"x\"}\n",
        ),
    ] {
        assert_eq!(labelled(name, input), output);
    }
    for document in [
        "[\n {\"id\": 98765432109876543210987, \"p\": 2.50, \"text\": \"a \\ud83d\"#},\n {\"p\": 1E2, \"text\": \"b\"#}\n]\n",
        "{\"message\": \"ok\", \"ids\": [1], \"page\": {\"items\": [\n{\"body\": \"a\", \"tags\": [\n\"t\"\n]#\n}]}, \"next\": 2}",
        "{\n  \"text\": \"a\",\n  \"replies\": [{\"text\": \"b\"}]#\n}\n",
    ] {
        assert_eq!(
            labelled("a.json", &document.replace('#', "")),
            document.replace('#', ",\"label\":\"x\"")
        );
    }
    assert_texts("a.jsonl", r#"{"text":"Fun \ud83d"}"#, &["Fun \u{fffd}"]);
}

#[test]
fn a_guard_is_no_part_of_its_text() {
    let texts = ["=1+1", "- too small", "'=quoted", "'tis good", "'-5", "@shop thanks"];
    let json = read("a.json", &json!(texts).to_string());
    let csv = written(&json, Layout::Delimited(b','), &json!({ "confidence": 1 }));
    assert_texts("a.csv", str::from_utf8(&csv).unwrap(), &texts);

    // A spreadsheet shows the guard, and keeps it in a workbook. Any other workbook's `'` is text.
    for (heading, text) in [("confidence", "- too small"), ("id", "'- too small")] {
        let mut workbook = Workbook::new();
        workbook
            .add_worksheet()
            .write_row_matrix(0, 0, [["text", heading], ["'- too small", "1"]])
            .unwrap();
        assert_eq!(
            column(&try_read("a.xlsx", workbook.save_to_buffer().unwrap()).unwrap(), 0),
            [text]
        );
    }
}

#[test]
fn the_apps_own_columns_are_read_back_and_replaced() {
    let results = |label| {
        let cells = [
            json!(label),
            json!(0.5),
            json!("learned"),
            json!(""),
            json!(label),
            json!("negative"),
        ];
        Value::from_iter(RESULT_COLUMNS.into_iter().chain(["price"]).zip(cells))
    };
    for (name, text) in [
        ("a.csv", "label;price;text\nold;9;Good\n"),
        ("a.json", r#"[{"label":"old","price":9,"text":"Good"}]"#),
    ] {
        let table = read(name, text);
        assert_eq!(table.earlier(), None);
        let once = try_read(name, written(&table, table.layout, &results("+a"))).unwrap();
        let label =
            EarlierLabel { label: "+a".into(), confidence: Some(0.5), source: "learned".into() };
        let aspects = vec![("price".into(), vec![Some("negative".into())])];
        let earlier =
            Earlier { column: Some(2), shows_edits: true, labels: vec![Some(label)], aspects };
        assert_eq!(once.earlier(), Some(earlier));
        assert_eq!(
            written(&once, once.layout, &results("b")),
            written(&table, table.layout, &results("b"))
        );
    }
}

#[test]
fn what_was_edited_in_a_download_is_the_users() {
    let table = read(
        "a.csv",
        "review,title,label,confidence,source,note,predicted (title),food,remarks
Good,A,Positive,0.9,model,,positive,Neutral,
Good,B,negative,0.9,model,,positive,not read yet,call back
Good,C,negative,0.9,Ann,,negative,,
Good,D,,0.9,model,,positive,,",
    );
    let Earlier { column, labels, aspects, .. } = table.earlier().unwrap();
    let sources: Vec<_> = labels.iter().map(|had| Some(had.as_ref()?.source.as_str())).collect();
    assert_eq!(sources, [Some("model"), Some("checked"), Some("checked"), None]);
    let food = [Some("neutral"), None, Some(""), Some("")].map(|cell| cell.map(String::from));
    assert_eq!(aspects, [("food".into(), food.into())]);
    assert_eq!((column, table.earlier_results()), (Some(1), Some(2..8)));
    assert_eq!(
        [0, 1].map(|column| table.result_columns(column).pop().unwrap()),
        ["predicted", "predicted (title)"]
    );

    let released = read("a.csv", "review,label,confidence,source,note\nGood,positive,0.9,model,\n");
    assert_eq!(
        (released.earlier_results(), released.earlier().unwrap().shows_edits),
        (Some(1..5), false)
    );
    assert_eq!(
        read("a.csv", "review,label,confidence,source,note\nGood,a,1,web,\n").earlier(),
        None
    );
}
