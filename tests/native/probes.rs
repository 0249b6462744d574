//! Neutral and emotions: the presets' trained probes, those that `pack` fits, and their format.

use std::fs;

use candle_core::quantized::gguf_file::Value;
use emochat::pack::{PackOptions, Quant, pack};
use emochat::{CallOptions, Engine, ErrorCode, Options, Output, Task};
use tempfile::TempDir;

use crate::architectures::edit_gguf;
use crate::label_support::*;
use crate::pack_support::*;

const EMO_SMALL: &str = "models/emo-small";
const PRESETS: [&str; 3] = [GRANITE, EMO_MINI, EMO_SMALL];
const PLAIN: [(&str, &str); 6] = [
    ("What is your return policy?", "neutral"),
    ("Hello", "neutral"),
    ("请问几点开门？", "neutral"),
    ("A gorgeous little hotel, we adored it", "positive"),
    ("Sloppy work and nobody apologised", "negative"),
    ("太难吃了，非常失望", "negative"),
];
const HARDER: [(&str, &str); 5] = [
    ("Got my order today 😡", "negative"),
    ("Got my order today 😍", "positive"),
    ("Estoy furioso, el servicio es horrible", "negative"),
    ("Das ist eine Frechheit, nie wieder", "negative"),
    ("這家店太棒了，非常喜歡", "positive"),
];

#[test]
fn neutral_and_emotions_are_known_to_the_presets_and_to_a_fitted_model() {
    for model in PRESETS.into_iter().chain(["models/smollm2-135m"]) {
        let mut engine = open(&cached(model)).unwrap();
        let harder = HARDER.iter().filter(|_| PRESETS.contains(&model));
        for (text, expected) in PLAIN.iter().chain(harder) {
            assert_eq!(label_among(&mut engine, text, &THREE), *expected, "{model}: {text}");
        }
        assert_eq!(label_among(&mut engine, "Hello", &["负面", "中性", "正面"]), "中性");
        assert_eq!(engine.emo(PLAIN[0].0).unwrap().label, "neutral");
        for (text, expected) in [
            ("I am terrified of the operation tomorrow", "Fear"),
            ("My dog died and I cannot stop crying", "Sadness"),
            ("I am furious that they lied to me", "Anger"),
        ] {
            let labels = ["Sadness", "Joy", "Fear", "Anger"];
            assert_eq!(label_among(&mut engine, text, &labels), expected, "{model}");
        }
    }
}

#[test]
fn early_exits_give_the_same_bits_in_a_batch_as_alone() {
    let mut options = Options::default();
    (options.threads, options.batch_tokens) = (Some(2), 5);
    let mut split = Engine::open(cached(GRANITE), options).unwrap();
    let mut whole = open(&cached(GRANITE)).unwrap();
    let texts = Vec::from_iter(PLAIN.iter().chain(&HARDER).map(|&(text, _)| text.to_owned()));
    let batch = split.run(Task::EmoBatch(texts.clone()), CallOptions::default(), |_| ());
    let Ok(Output::EmoBatch(batch)) = batch else { panic!("{batch:?}") };
    for (text, emotion) in texts.iter().zip(batch) {
        assert_eq!(whole.emo(text).unwrap().scores, emotion.scores, "{text}");
    }
}

/// The first part of a text that is split cannot leave early, which costs more than a full pass gains.
#[test]
fn a_text_that_may_leave_early_is_not_split_to_fill_a_pass() {
    let mut engine = open(&cached(GRANITE)).unwrap();
    let text = "The staff were kind, the beds were soft, the breakfast was wonderful and we will come back";
    engine.run(Task::EmoBatch(vec![text.into(); 6]), CallOptions::default(), |_| ()).unwrap();
    assert_eq!(engine.metrics().batch_size.p95, 1.0);
}

#[test]
fn every_preset_learns_topics_from_a_few_rows() {
    let rows = [
        ("My parcel has not arrived", "delivery"),
        ("When will the courier come?", "delivery"),
        ("The package went to the wrong address", "delivery"),
        ("Thanks for the quick shipping", "delivery"),
        ("I was charged twice", "billing"),
        ("Can I pay by card?", "billing"),
        ("The invoice shows the wrong price", "billing"),
        ("Glad that the refund reached my bank", "billing"),
    ];
    for model in PRESETS {
        let mut engine = open(&cached(model)).unwrap();
        let learned = learn(&mut engine, &rows, None).unwrap();
        for (text, expected) in
            [("Where is my shipment?", "delivery"), ("Why is the payment so high?", "billing")]
        {
            let emotion =
                label(&mut engine, text, |o| o.classifier = Some(learned.classifier.clone()));
            assert_eq!(emotion.unwrap().label, expected, "{model}");
        }
    }
}

#[test]
fn emo_small_is_at_most_45_megabytes_and_says_what_it_cannot_do() {
    let folder = cached(EMO_SMALL);
    assert!(folder_bytes(&folder) <= 45_000_000);
    let mut engine = open(&folder).unwrap();
    assert_refused(engine.chat("Hi"), ErrorCode::EmoOnlyModel, "chat");
    let own = label(&mut engine, "Hi", |options| options.labels = names(&["billing", "other"]));
    assert_refused(own, ErrorCode::EmoOnlyModel, "learned classifier");

    let mut options = PackOptions::default();
    options.quant = Some(Quant::Q8_0);
    let packed = pack("emo-small", TempDir::new().unwrap().path(), &options, |_| ());
    assert_refused(packed, ErrorCode::InvalidOption, "--quant");
}

/// The pack-v1 fixture with these probes, and with n-grams that know one emoji.
fn with_probes(probes: String) -> emochat::Result<Engine> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("model.gguf");
    fs::write(&path, joined(&fixture("pack-v1"))).unwrap();
    let ngrams = fs::read(fixture("ngrams-v1.bin")).unwrap();
    let words = ngrams.as_chunks().0.iter().map(|&word| Value::U32(u32::from_le_bytes(word)));
    let (probes, ngrams) = (Value::String(probes), Value::Array(words.collect()));
    edit_gguf(&path, &[("emochat.probes", Some(probes)), ("emochat.ngrams", Some(ngrams))]);
    open(&path)
}

/// The fixture's weights are zero. Its first exit has the biases 1, 0, 0 and adds 4 for the emoji to
/// the last, and its second has 0, 0.5, 0.
#[test]
fn probes_of_format_version_1_answer_at_the_first_exit_that_is_sure() {
    let file = fs::read_to_string(fixture("probes-v1.json")).unwrap();
    let mut engine = with_probes(file.clone()).unwrap();
    for (text, logits) in [("so 😡", [1.0, 0.0, 4.0]), ("so so", [0.0, 0.5, 0.0])] {
        let scores = label(&mut engine, text, |o| o.labels = names(&THREE)).unwrap().scores;
        let shares =
            logits.map(|logit: f64| logit.exp() / logits.map(f64::exp).iter().sum::<f64>());
        assert!(
            scores.iter().zip(shares).all(|(got, share)| (got.1 - share).abs() < 1e-9),
            "{scores:?}"
        );
    }
    let newer = with_probes(file.replace("\"version\":1", "\"version\":2"));
    assert_refused(newer, ErrorCode::UnsupportedVersion, "Update");
    for (sound, damaged) in [
        ("\"layer\":2", "\"layer\":3"),
        ("\"layer\":2", "\"layer\":1"),
        ("[1,0,0]", "[1,0]"),
        ("[[0,", "[["),
    ] {
        assert_refused(
            with_probes(file.replace(sound, damaged)),
            ErrorCode::InvalidModel,
            "probes",
        );
    }
}

/// Learned on the pack-v1 fixture with a probe for polarity, from rows of letters and rows of digits.
#[test]
fn a_classifier_of_format_version_2_still_runs() {
    let file = fs::read_to_string(fixture("classifier-v2.json")).unwrap();
    let mut engine = open(&fixture("pack-v1")).unwrap();
    for (text, expected) in [("aaaaaaaaaaaaaaaaa", "letters"), ("11111111111111111", "digits")] {
        let emotion = label(&mut engine, text, |o| o.classifier = Some(file.clone()));
        assert_eq!(emotion.unwrap().label, expected);
    }
}

/// Uncorrected, the model gives `lonely` to both.
#[test]
fn a_prompts_favourite_label_does_not_swallow_the_others() {
    let mut engine = open(&cached("models/smollm2-135m")).unwrap();
    let texts =
        ["Three deadlines tomorrow and I have not started.", "Nobody has called me in weeks."];
    let labels = ["calm", "stressed", "proud", "lonely"];
    assert_eq!(texts.map(|text| label_among(&mut engine, text, &labels)), ["stressed", "lonely"]);
}
