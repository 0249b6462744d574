//! The commands that work through files, run as a user runs them.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use emochat::{CallOptions, Engine, Options, Output, Task};
use emochat_table::{Hints, Table};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cli::model;
use crate::files::{cells, workbook};
use crate::pack_support::fixture;

/// A folder that holds one file, in which commands run on the tiny model.
struct Folder(TempDir);

impl Folder {
    fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.0.path().join(name), content).unwrap();
        folder
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("EMOCHAT_MODEL", model("tiny"));
        command
    }

    /// The output and the notes, or the error.
    fn run(&self, words: &str) -> Result<(String, String), String> {
        let ran = self.command(EMOCHAT).args(words.split(' ')).output().unwrap();
        let [out, notes] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        if ran.status.success() { Ok((out, notes)) } else { Err(notes) }
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

const EMOCHAT: &str = env!("CARGO_BIN_EXE_emochat");

#[test]
fn system_is_an_instruction_for_every_command_that_only_labels() {
    const INSTRUCTION: &str = "Judge only the delivery.";
    let mut options = CallOptions::default();
    options.system = Some(INSTRUCTION.into());
    let mut engine = Engine::open(model("tiny"), Options::default()).unwrap();
    let Ok(Output::Emo(told)) = engine.run(Task::Emo("Late".into()), options, |_| ()) else {
        panic!("no label")
    };
    assert_ne!(told.confidence, engine.emo("Late").unwrap().confidence);

    let folder = Folder::with("a.csv", format!("text,label\nLate,{}\n", told.label));
    let run = |args: &[&str]| -> Value {
        let ran =
            folder.command(EMOCHAT).args(args).args(["--json", "--system", INSTRUCTION]).output();
        serde_json::from_slice(&ran.unwrap().stdout).unwrap()
    };
    assert_eq!(run(&["emo", "Late"])["confidence"], told.confidence);
    assert_eq!(run(&["emo", "--file", "a.csv"])["confidence"], told.confidence);
    let scores = run(&["eval", "a.csv", "--labels", "positive,neutral,negative"]);
    assert_eq!(scores["calibration_error"], 1.0 - told.confidence);
}

#[test]
fn the_command_says_how_it_read_a_file_and_what_it_changed() {
    let folder = Folder::with(
        "a.csv",
        b"Shop\nn,phone,review,class\n1,+49 30 1,Tr\xe8s d\xe9\xe7u du caf\xe9,neg\n",
    );
    let read = r#"a.csv: read as windows-1252; texts from column 3 ("review"); "#;
    let (out, notes) = folder.run("emo --file a.csv").unwrap();
    assert!(out.contains("1,'+49 30 1,Très déçu du café,"), "{out}");
    for fact in [
        &format!("{read}header on line 2"),
        "1 row(s) above the header",
        "1 cell(s) get a leading '",
    ] {
        assert!(notes.contains(fact), "{notes}");
    }
    let (_, notes) = folder.run("eval a.csv").unwrap();
    assert!(notes.contains(&format!(r#"{read}labels from column 4 ("class"); header"#)), "{notes}");
}

#[test]
fn learn_takes_a_label_that_its_rows_lack_and_spells_theirs_as_given() {
    let folder = Folder::with("a.csv", "text,label\nLate,Negative\nEarly,Positive\n");
    let mut command = folder.command(EMOCHAT);
    command.args(["learn", "a.csv", "--labels", "positive,neutral,negative", "--json", "--model"]);
    let ran = command.arg(fixture("encoder-v1")).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    let learned: Value = serde_json::from_slice(&ran.stdout).unwrap();
    assert_eq!(learned["labels"], json!(["positive", "neutral", "negative"]));
}

#[test]
fn a_workbook_is_read_by_sheet_and_written() {
    let folder = Folder::with("a.xlsx", workbook());
    let (out, notes) = folder.run("emo --file a.xlsx").unwrap();
    assert!(
        out.contains("Très bien") && notes.contains("other sheets are left out"),
        "{out}{notes}"
    );
    folder.run("emo --file a.xlsx --column June!review --out b.xlsx").unwrap();
    let table = Table::read(folder.read("b.xlsx"), "b.xlsx", &Hints::default()).unwrap();
    let row = &cells(&table)[0];
    assert_eq!((table.header[5].as_str(), row[1].as_str()), ("label", "很差"));
    assert!(["positive", "negative"].contains(&row[5].as_str()), "{row:?}");
}

#[test]
fn json_is_labelled_in_place_and_keeps_all_it_held() {
    let document = r#"{"shop": "x", "reviews": [{"id": 1.10, "text": "good", "tags": ["a"]}]}"#;
    for flags in ["", " --json"] {
        let folder = Folder::with("a.json", document);
        folder.run(&format!("emo --file a.json --out a.json{flags}")).unwrap();
        let written = String::from_utf8(folder.read("a.json")).unwrap();
        let (start, end) = document.split_at(document.len() - 3);
        assert!(written.starts_with(start) && written.ends_with(end), "{written}");
        assert!(
            serde_json::from_str::<Value>(&written).unwrap()["reviews"][0]["label"].is_string()
        );
    }
}

#[test]
fn out_never_replaces_a_file_with_less_nor_a_read_only_one() {
    for (name, content, words, cause) in [
        ("a.xlsx", workbook(), "--file a.xlsx", "would not hold all"),
        ("a.csv", b"Title\nid,text\n1,Good\n".into(), "--file a.csv --json", "would not hold all"),
        (
            "a.jsonl",
            b"// Mine\n{\"text\":\"Good\"}\n".into(),
            "--file a.jsonl",
            "would not hold all",
        ),
        (
            "a.tsv",
            b"text\tlabel\nGood\tpositive\n".into(),
            "--file - --examples a.tsv",
            "would replace",
        ),
    ] {
        let folder = Folder::with(name, &content);
        let error = folder.run(&format!("emo {words} --out ./{name}")).unwrap_err();
        assert!(error.contains(cause) && folder.read(name) == content, "{error}");
    }
    let folder = Folder::with("a.txt", "Good\n");
    let path = folder.0.path().join("a.txt");
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert!(folder.run("emo --file a.txt --out a.txt").unwrap_err().contains("read-only"));
    assert_eq!(folder.read("a.txt"), b"Good\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_file_is_labelled_or_refused_within_four_times_its_size() {
    let rows = |count| format!("a,b,c,text,label\n{}", "1,2,3,so so,pos\n".repeat(count));
    let (small, large) =
        (Folder::with("a.csv", rows(50_000)), Folder::with("a.csv", rows(1_000_000)));
    let allowed_kb = 4 * large.read("a.csv").len() / 1024;

    // The first row appears once the file has been read, and the full pipe then holds the command.
    let peak_kb = |folder: &Folder| -> usize {
        let mut command = folder.command(EMOCHAT);
        command.args(["emo", "--file", "a.csv"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    };
    assert!(peak_kb(&large) < peak_kb(&small) + allowed_kb);

    for (words, cause) in
        [("emo --file a.csv --column z", "no column"), ("learn a.csv", "the limit is 5000")]
    {
        let script = format!("ulimit -d {allowed_kb} && exec \"$0\" {words}");
        let ran = large.command("sh").args(["-c", &script, EMOCHAT]).output().unwrap();
        let error = String::from_utf8_lossy(&ran.stderr);
        assert!(error.contains(cause), "{error}");
    }
}

/// The `review` of each row that `emo --json` prints.
fn reviews(folder: &Folder, flags: &str) -> Vec<Value> {
    let (out, _) = folder.run(&format!("emo --json --file {flags}")).unwrap();
    out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["review"].take()).collect()
}

#[test]
fn backslashes_before_quotes_shift_no_cell_and_are_named() {
    let folder = Folder::with("a.csv", "review,stars\n\"A \\\"bargain\\\", they said\",1\n");
    assert_eq!(reviews(&folder, "a.csv"), ["A \"bargain\", they said"]);
    assert!(folder.run("emo --file a.csv").unwrap().1.contains("backslashes"));
}

#[test]
fn a_labelled_file_is_read_back_without_its_guards() {
    let folder = Folder::with("a.csv", "review\n- too small\n");
    folder.run("emo --file a.csv --out b.csv").unwrap();
    assert_eq!(reviews(&folder, "b.csv"), ["- too small"]);
}

#[test]
fn a_wrong_guess_at_the_encoding_can_be_corrected() {
    // One damaged byte makes UTF-8 look like an older encoding.
    let damaged = ["review\n很差 ".as_bytes(), b"\xff\n"].concat();
    let utf16 = "review\n很差\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, encoding, text) in [
        // These two characters of GBK are valid UTF-8 too.
        (b"review\n\xd2\xbb\xd6\xb1\n".to_vec(), "gbk", "一直"),
        (utf16, "UTF-16LE", "很差"),
        (damaged.clone(), "utf8", "很差 \u{fffd}"),
    ] {
        assert_eq!(
            reviews(&Folder::with("a.csv", bytes), &format!("a.csv --encoding {encoding}")),
            [text]
        );
    }
    let folder = Folder::with("a.csv", &damaged);
    assert!(folder.run("emo --file a.csv --encoding utf8").unwrap().1.contains("U+FFFD"));
    assert!(
        folder
            .run("emo --file a.csv --encoding utf8 --out a.csv")
            .unwrap_err()
            .contains("would not hold all")
    );
    assert!(folder.run("emo --file a.csv --encoding klingon").unwrap_err().contains("no encoding"));
}

fn labelled_rows(count: usize) -> String {
    let row = |n: usize| format!("Parcel {n},{},{}\n", ["late", "lost"][n % 2], "pad ".repeat(50));
    format!("text,label,more\n{}", String::from_iter((0..count).map(row)))
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_is_an_error_that_names_its_file_and_leaves_nothing() {
    // The limit stands for a full disk. A workbook's rows go to a temporary file, at once or at the end.
    for (rows, words, out) in [
        (60, "emo --file a.csv", "b.xlsx"),
        (8, "emo --file a.csv", "b.xlsx"),
        (8, "emo --file a.csv", "b.csv"),
        (8, "learn a.csv", "b.json"),
    ] {
        for on_signal in ["trap '' XFSZ", ":"] {
            let folder = Folder::with("a.csv", labelled_rows(rows));
            fs::write(folder.0.path().join(out), "old").unwrap();
            let script = format!("{on_signal}; ulimit -f 1; exec \"$0\" {words} --out {out}");
            let ran = folder.command("sh").args(["-c", &script, EMOCHAT]).output().unwrap();
            let notes = String::from_utf8_lossy(&ran.stderr);
            assert!(
                notes.contains(&format!("error: {out}: ")) && !notes.contains("panicked"),
                "{script}: {notes}"
            );
            assert_eq!(
                (ran.status.code(), folder.names()),
                (Some(1), vec!["a.csv".into(), out.into()])
            );
            assert_eq!(folder.read(out), b"old");
        }
    }
}

#[test]
fn a_run_that_is_killed_leaves_no_partial_file_without_rows() {
    for words in ["emo --file a.csv --out b.xlsx", "learn a.csv"] {
        let folder = Folder::with("a.csv", labelled_rows(5_000));
        let mut child =
            folder.command(EMOCHAT).args(words.split(' ')).stderr(Stdio::piped()).spawn().unwrap();
        // The note on how the file was read comes as the work begins.
        let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(notes.any(|note| note.unwrap().contains("texts from")));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(folder.names(), ["a.csv"], "{words}");
    }
}
