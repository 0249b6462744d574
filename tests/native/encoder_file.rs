//! The stored formats of an encoder and of its classifiers, whole and damaged.
//!
//! The fixture `encoder-v1` is a random BERT of one layer, with an adapter, heads, and n-grams that
//! know one emoji. Never make it or the classifiers again.

use std::fs;

use emochat::ErrorCode::{self, *};
use emochat::{Emotion, Engine, Options, Result};

use crate::generated::Random;
use crate::label_support::*;
use crate::pack_support::*;

fn read(file: &[u8]) -> Result<Engine> {
    let mut options = Options::default();
    options.threads = Some(1);
    Engine::read(file, options)
}

fn stored(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

#[track_caller]
fn assert_shares(emotion: Result<Emotion>, expected: [f64; 3]) {
    let emotion = emotion.unwrap();
    let is_near = |(name, share): (&&str, f64)| (share_of(&emotion, name) - share).abs() < 1e-3;
    assert!(THREE.iter().zip(expected).all(is_near), "{emotion:?}");
}

#[test]
fn an_encoder_of_format_version_1_gives_the_scores_that_it_gave() {
    let mut engine = open(&fixture("encoder-v1")).unwrap();
    assert_shares(engine.emo("So good, 好"), [0.4429, 0.2745, 0.2826]);
    assert_shares(engine.emo("so bad 😡"), [0.0498, 0.0372, 0.9130]);
    // What users have stored was computed with these very bits.
    let emotion = engine.emo("It was so good, and then so bad that we left 😡").unwrap();
    assert_eq!(share_of(&emotion, "positive"), 0.083_662_262_804_621_2);
}

/// One was learned on the plain states, from rows of letters and of digits. The other refines the
/// head for three labels, so it reads the adapted states and the n-grams.
#[test]
fn classifiers_of_format_version_3_still_run() {
    let mut engine = open(&fixture("encoder-v1")).unwrap();
    let (anew, refined) = (stored("classifier-v3.json"), stored("classifier-v3-refined.json"));
    for (text, expected) in [("aaaaaaaaaaaaaaaaa", "letters"), ("11111111111111111", "digits")] {
        assert_eq!(classify(&mut engine, text, &anew).unwrap().label, expected);
    }
    assert_shares(classify(&mut engine, "so bad", &refined), [0.3023, 0.1146, 0.5831]);
    assert_shares(classify(&mut engine, "so bad 😡", &refined), [0.0506, 0.0404, 0.9090]);
}

#[test]
fn a_damaged_classifier_is_refused() {
    let mut engine = open(&fixture("encoder-v1")).unwrap();
    for (sound, damaged, code) in [
        ("[4,2,3]", "[4,2,12]", InvalidClassifier),
        ("[4,2,3]", "[4,2,3,0]", InvalidClassifier),
        ("\"adapted\":true,", "", ClassifierMismatch),
        ("\"layer\":1", "\"layer\":2", ClassifierMismatch),
        ("\"weights\":[[", "\"weights\":[[0,", ClassifierMismatch),
    ] {
        let file = stored("classifier-v3-refined.json").replace(sound, damaged);
        assert_refused(classify(&mut engine, "so bad", &file), code, "classifier");
    }
}

#[test]
fn a_file_that_is_newer_cut_short_or_misshapen_says_so() {
    let file = joined(&fixture("encoder-v1"));
    let edited = |sound: &[u8], damaged: &[u8]| {
        let at = file.windows(sound.len()).position(|bytes| bytes == sound).unwrap();
        read(&[&file[..at], damaged, &file[at + sound.len()..]].concat())
    };
    assert_refused(edited(b"EMOE\x01", b"EMOE\x02"), UnsupportedVersion, "Update");
    for len in [4, 6, 8, 12, 100, file.len() / 2, file.len() - 1] {
        assert_refused(read(&file[..len]), InvalidModel, "The encoder cannot be read");
    }
    for (sound, damaged, code, naming) in [
        ("hidden_size\":32", "hidden_size\":64", InvalidModel, "another shape"),
        ("hidden_layers\":1", "hidden_layers\":2", InvalidModel, "encoder.layer.1"),
        ("attention_heads\":2", "attention_heads\":0", UnsupportedModel, "usual shape"),
        ("adapter_rank\":2", "adapter_rank\":0", InvalidModel, "rank"),
        ("\"layer\":1", "\"layer\":2", InvalidModel, "probes"),
        ("\nz\n", "\nz ", InvalidModel, "piece_scores"),
    ] {
        assert_refused(edited(sound.as_bytes(), damaged.as_bytes()), code, naming);
    }
}

#[test]
fn a_file_with_any_byte_changed_labels_or_is_refused() {
    const REFUSALS: [ErrorCode; 4] =
        [InvalidModel, UnsupportedModel, UnsupportedVersion, BadOutput];
    let (sound, mut random) = (joined(&fixture("encoder-v1")), Random(1));
    // Most bytes are weights. The shapes, offsets and sizes are digits within JSON.
    let is_number = |at: &usize| sound[*at].is_ascii_digit() && b":[,".contains(&sound[at - 1]);
    let numbers = Vec::from_iter((1..sound.len()).filter(is_number));
    let mut refused = 0;
    for round in 0..1000 {
        let (mut file, byte) = (sound.clone(), random.bits() as u8);
        let (at, byte) = match round % 2 {
            0 => (numbers[random.below(numbers.len())], b'0' + byte % 10),
            _ => (random.below(sound.len()), byte),
        };
        file[at] = byte;
        match read(&file).and_then(|mut engine| engine.emo("so good 12 好😡")) {
            Ok(emotion) => assert!(emotion.confidence >= 1.0 / 3.0, "{byte} at {at}: {emotion:?}"),
            Err(error) => {
                assert!(REFUSALS.contains(&error.code()), "{byte} at {at}: {error:?}");
                refused += 1;
            }
        }
    }
    assert!((100..900).contains(&refused), "{refused}");
}
