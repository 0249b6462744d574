//! What `emo-mini` finds for aspects, and the stored format of its adapter for them.
//!
//! The fixture `aspects-v1` is `encoder-v1` with a random adapter and head. Never make it again.

use std::fs;

use emochat::ErrorCode::*;
use emochat::{AspectOpinion, Engine, Output, Result, Task};
use emochat_core::parts::sha256;
use serde_json::json;
use tempfile::TempDir;

use crate::generated::Random;
use crate::label_support::*;
use crate::pack_support::*;

fn find_all(
    engine: &mut Engine,
    texts: &[&str],
    aspects: &[&str],
) -> Result<Vec<Vec<AspectOpinion>>> {
    let task = Task::AspectsBatch(names(texts).unwrap());
    match run(engine, task, |options| options.aspects = names(aspects).unwrap())? {
        Output::AspectsBatch(found) => Ok(found),
        other => panic!("{other:?}"),
    }
}

fn find(engine: &mut Engine, text: &str, aspects: &[&str]) -> Result<Vec<AspectOpinion>> {
    Ok(find_all(engine, &[text], aspects)?.remove(0))
}

#[track_caller]
fn assert_finds(engine: &mut Engine, text: &str, aspects: &[&str], expected: &[&str]) {
    let found = find(engine, text, aspects).unwrap();
    let lines = found.iter().map(|each| format!("{} {}: {}", each.aspect, each.label, each.quote));
    assert_eq!(Vec::from_iter(lines), expected, "{found:?}");
}

#[test]
fn each_aspect_gets_its_own_label_and_words_in_either_language() {
    let engine = &mut open(&cached(EMO_MINI)).unwrap();
    assert_finds(
        engine,
        "The risotto was superb but our server was rude",
        &["food", "service", "price"],
        &["food positive: The risotto was superb", "service negative: our server was rude"],
    );
    assert_finds(
        engine,
        "Turned up nine days late, although it was very cheap.",
        &["Battery_life", "Delivery", "Price"],
        &["Delivery negative: Turned up nine days late", "Price positive: it was very cheap."],
    );
    assert_finds(
        engine,
        "鱼做得特别好吃，可是一份两百多也太贵了",
        &["口味", "price", "停车"],
        &["口味 positive: 鱼做得特别好吃", "price negative: 一份两百多也太贵了"],
    );
    assert_finds(engine, "My sister moved here last spring.", &["food", "delivery", "price"], &[]);
}

#[test]
fn one_remark_is_found_in_the_middle_of_a_long_text() {
    let chatter = "My sister came to visit on Tuesday. We talked about her new job. ".repeat(12);
    assert_finds(
        &mut open(&cached(EMO_MINI)).unwrap(),
        &format!("{chatter}The prices were far too high. {chatter}"),
        &["price", "cleanliness"],
        &["price negative: The prices were far too high."],
    );
}

#[test]
fn a_batch_on_two_threads_gives_the_bits_of_single_calls_with_other_aspects_between() {
    let mut single = open_with(&cached(EMO_MINI), |options| options.threads = Some(1));
    let mut batched = open_with(&cached(EMO_MINI), |options| {
        (options.threads, options.batch_tokens) = (Some(2), 100);
    });
    let chatter = "My sister came to visit on Tuesday. We talked about her new job. ".repeat(4);
    let long = ["The food was awful. ", "Lovely staff. ", "The prices are low."].join(&chatter);
    let texts = ["Great pizza", &long, " ", "服务员态度很差", "Far too expensive"];
    let aspects = ["food", "staff", "price"];
    let found = find_all(&mut batched, &texts, &aspects).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(Vec::len)), [1, 3, 0, 1, 1]);
    for (text, found) in texts.iter().zip(found) {
        find(&mut single, "Too loud", &["noise"]).unwrap();
        assert_eq!(find(&mut single, text, &aspects).unwrap(), found);
    }
}

#[test]
fn every_quote_stands_in_its_text() {
    const PARTS: [&str; 16] = [
        "so good",
        "好",
        " ",
        ", ",
        "。",
        "\r\n",
        " but ",
        "但是",
        "😡",
        "ﷺ",
        "e\u{301}",
        "ＢＡＤ",
        "\u{200b}",
        "\"",
        "...",
        "#SoBad",
    ];
    let (mut engine, mut random) = (open(&fixture("aspects-v1")).unwrap(), Random(1));
    let mut quotes = 0;
    for round in 0..300 {
        let text = String::from_iter((0..=round / 2).map(|_| PARTS[random.below(PARTS.len())]));
        for found in find(&mut engine, &text, &["good", "_"]).unwrap() {
            assert!(!found.quote.trim().is_empty() && text.contains(&found.quote), "{text:?}");
            assert!((0.0..=1.0).contains(&found.confidence), "{found:?}");
            quotes += 1;
        }
    }
    assert!(quotes > 200, "{quotes}");
}

#[test]
fn an_adapter_of_format_version_1_gives_the_confidence_that_it_gave() {
    let found = find(&mut open(&fixture("aspects-v1")).unwrap(), "So good, 好", &["good"]).unwrap();
    assert!(
        found[0].label == "negative" && (found[0].confidence - 0.7767).abs() < 1e-3,
        "{found:?}"
    );
}

#[test]
fn a_newer_foreign_or_damaged_adapter_is_refused_and_labels_still_work() {
    let (sound, folder) = (fixture("aspects-v1"), TempDir::new().unwrap());
    for name in file_names(&sound) {
        fs::copy(sound.join(&name), folder.path().join(name)).unwrap();
    }
    let name = file_names(&sound).into_iter().find(|name| name.starts_with("aspects")).unwrap();
    let file = fs::read(sound.join(&name)).unwrap();
    for (old, new, code, naming) in [
        ("EMOA\x01", "EMOA\x02", UnsupportedVersion, "Update"),
        ("EMOA", "EMOE", InvalidModel, "another kind"),
        ("cf608450", "00000000", InvalidModel, "emochat pack emo-mini"),
        ("rank\":2", "rank\":3", InvalidModel, "another shape"),
        ("rivalry", "revelry", InvalidModel, "rivalry"),
    ] {
        let at = file.windows(old.len()).position(|bytes| bytes == old.as_bytes()).unwrap();
        let edited = [&file[..at], new.as_bytes(), &file[at + old.len()..]].concat();
        fs::write(folder.path().join(&name), &edited).unwrap();
        edit_json(&folder.path().join("manifest.json"), |manifest| {
            manifest["aspects"][0]["sha256"] = json!(sha256(&edited));
        });
        let mut engine = open(folder.path()).unwrap();
        assert_refused(find(&mut engine, "so bad", &["good"]), code, naming);
        assert_eq!(engine.emo("so bad 😡").unwrap().label, "negative");
    }
}

#[test]
fn the_adapter_is_at_most_3_megabytes_and_leaves_the_weights_that_classifiers_are_tied_to() {
    let manifest = read_json(&cached(EMO_MINI).join("manifest.json"));
    let parts = manifest["aspects"].as_array().unwrap().iter();
    let bytes: u64 = parts.map(|part| part["size"].as_u64().unwrap()).sum();
    assert!((1..=3_000_000).contains(&bytes), "{bytes}");
    let file = joined(&cached(EMO_MINI));
    let fingerprints = br#""fingerprints":["ec3a442a1fd258b0","053ccfb6acfa9503"]"#;
    assert!(file.windows(fingerprints.len()).any(|bytes| bytes == fingerprints));
}

#[test]
fn a_folder_with_no_adapter_names_the_command_that_makes_one_and_still_labels() {
    let mut engine = open(&fixture("encoder-v1")).unwrap();
    assert_refused(find(&mut engine, "so bad", &["good"]), UnsupportedModel, "pack emo-mini");
    assert_eq!(engine.emo("so bad 😡").unwrap().label, "negative");
    for older in ["pack-v1", "pack-emo-v1"] {
        let refused = find(&mut open(&fixture(older)).unwrap(), "so bad", &["good"]);
        assert_refused(refused, UnsupportedModel, "pack emo-mini");
    }
}

#[test]
fn the_most_aspects_with_the_longest_names_are_read_and_more_are_refused() {
    let mut engine = open(&fixture("aspects-v1")).unwrap();
    // This ligature is three bytes, and eighteen letters once it is normalised.
    let longest = Vec::from_iter((10..43).map(|number| format!("{number}{}", "ﷺ".repeat(42))));
    let longest = Vec::from_iter(longest.iter().map(String::as_str));
    find(&mut engine, &"ﷺ".repeat(200), &longest[..32]).unwrap();
    assert_refused(find(&mut engine, "so bad", &longest), InputTooLarge, "32");
    assert_refused(find(&mut engine, "so bad", &[&"a".repeat(129)]), InputTooLarge, "128");
    assert_refused(find(&mut engine, "so bad", &["a\nb"]), InvalidOption, "control character");
    assert!(find_all(&mut engine, &[], &["good"]).unwrap().is_empty());
}
