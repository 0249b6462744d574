//! Which weights a user gets without asking, and how a classifier leads back to its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use emochat::pack::Quant;
use emochat::{CallOptions, Engine, ErrorCode, Output, Result, Task};
use serde_json::{Value, json};

use crate::generated::{SPECK, Shape};
use crate::pack_support::*;

pub fn learn(engine: &mut Engine) -> String {
    let rows = [("aaa", "letters"), ("bbb", "letters"), ("111", "digits"), ("222", "digits")];
    let rows = rows.map(|(text, label)| json!({ "text": text, "label": label }));
    let task = Task::Learn(serde_json::from_value(json!(rows)).unwrap());
    match engine.run(task, CallOptions::default(), |_| ()) {
        Ok(Output::Learn(learned)) => learned.classifier,
        other => panic!("{other:?}"),
    }
}

pub fn classify(engine: &mut Engine, classifier: &str) -> Result<Output> {
    let mut options = CallOptions::default();
    options.classifier = Some(classifier.into());
    engine.run(Task::Emo("ccc".into()), options, |_| ())
}

#[test]
fn safetensors_become_fast_weights() {
    let shop = Workshop::new(SPECK);
    let [default, fast, eight] = [None, Some(Quant::Fast), Some(Quant::Q8_0)].map(|quant| {
        pack_headless(&shop.source, &shop.out, quant).unwrap();
        joined(&shop.out)
    });
    assert!(default == fast && default != eight);
}

#[test]
fn a_classifier_names_the_command_that_makes_its_weights() {
    let shop = Workshop::new(Shape { layers: 4, ..SPECK });
    let quants = [Quant::Q8_0, Quant::Fast, Quant::Q5_0, Quant::Q4_0];
    let mut engines = quants.map(|quant| {
        pack_headless(&shop.source, &shop.out, Some(quant)).unwrap();
        open(&shop.out).unwrap()
    });
    let classifiers = engines.each_mut().map(learn);
    let mut assert_names = |engine: usize, classifier: &str, command: &str| {
        let refusal = classify(&mut engines[engine], classifier);
        assert_refused(refusal, ErrorCode::ClassifierMismatch, command);
    };
    for (index, (quant, classifier)) in quants.iter().zip(&classifiers).enumerate() {
        assert_names((index + 1) % 4, classifier, &format!("`emochat pack MODEL --quant {quant} "));
    }

    // An earlier release's file does not say, and a stranger's may say anything.
    let edited = |index: usize, model: &str, pack: Value| {
        let mut file: Value = serde_json::from_str(&classifiers[index]).unwrap();
        (file["model"], file["pack"]) = (model.into(), pack);
        file.to_string()
    };
    for pack in [Value::Null, json!("x; echo")] {
        let file = edited(0, "smollm2-360m", pack);
        assert_names(1, &file, "`emochat pack smollm2-360m --quant q8_0 --out DIR`");
    }
    assert_names(0, &edited(1, "generated", Value::Null), "--quant fast");
}

/// Runs `emochat emo` with this cache, and with no hub.
fn label_with_cache(cache: &Path, flags: &[&str]) -> std::process::Output {
    Command::new(env!("CARGO_BIN_EXE_emochat"))
        .args(["emo", "aaaaaaaaaaaaaaaaa"])
        .args(flags)
        .env_clear()
        .env("XDG_CACHE_HOME", cache)
        .env("HF_HUB_OFFLINE", "1")
        .output()
        .unwrap()
}

#[test]
fn the_commands_cache_of_an_earlier_release_runs_offline_and_takes_its_classifier() {
    let cache = tempfile::tempdir().unwrap();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let folder = cache.path().join(concat!("emochat/", env!("CARGO_PKG_VERSION")));
    let folder = folder.join("granite-4.0-350m");
    fs::create_dir_all(&folder).unwrap();
    for name in file_names(&fixtures.join("pack-v1")) {
        fs::copy(fixtures.join("pack-v1").join(&name), folder.join(&name)).unwrap();
    }
    let classifier = fixtures.join("classifier-v1.json");
    let output = label_with_cache(cache.path(), &["--classifier", classifier.to_str().unwrap()]);
    assert!(String::from_utf8_lossy(&output.stdout).contains("letters"), "{output:?}");
}

#[test]
fn what_the_command_packs_for_itself_takes_a_classifier_of_8_bit_weights() {
    let shop = Workshop::new(SPECK);
    shop.pack().unwrap();
    let classifier = shop.root.path().join("classifier.json");
    fs::write(&classifier, learn(&mut open(&shop.out).unwrap())).unwrap();
    let [model, classifier] = [&shop.source, &classifier].map(|path| path.to_str().unwrap());
    let output =
        label_with_cache(shop.root.path(), &["--model", model, "--classifier", classifier]);
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_classifier_has_the_current_version_and_a_packed_head_keeps_version_1() {
    let shop = Workshop::new(SPECK);
    let mut options = emochat::pack::PackOptions::default();
    options.emo_only = true;
    emochat::pack::pack(shop.source.to_str().unwrap(), &shop.out, &options, |_| ()).unwrap();
    let start = |version: u32| format!(r#"{{"format":"emochat-classifier","version":{version},"#);
    assert!(String::from_utf8_lossy(&joined(&shop.out)).contains(&start(1)));
    assert!(learn(&mut open(&shop.out).unwrap()).starts_with(&start(3)));
}
