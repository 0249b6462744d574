//! The commands that work through files, run as a user runs them.

use std::fs;
use std::process::Command;

use emochat::{CallOptions, Engine, Options, Output, Task};
use serde_json::Value;
use tempfile::TempDir;

use crate::cli::model;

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

    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a.csv"), format!("text,label\nLate,{}\n", told.label)).unwrap();
    let run = |args: &[&str]| -> Value {
        let mut command = Command::new(env!("CARGO_BIN_EXE_emochat"));
        command.args(args).args(["--json", "--system", INSTRUCTION, "--model", &model("tiny")]);
        serde_json::from_slice(&command.current_dir(&folder).output().unwrap().stdout).unwrap()
    };
    assert_eq!(run(&["emo", "Late"])["confidence"], told.confidence);
    assert_eq!(run(&["emo", "--file", "a.csv"])["confidence"], told.confidence);
    assert_eq!(run(&["eval", "a.csv"])["calibration_error"], 1.0 - told.confidence);
}
