//! `pack --languages`. Random weights rank tokens at random, which is the hardest case for merges.

use std::fs;
use std::path::Path;
use std::process::Command;

use emochat::pack::{Languages, PackOptions, PackReport, Quant, pack};
use emochat::{CallOptions, ErrorCode, Output, Result, Task};
use emochat_engine::model::Config;
use emochat_engine::model::gguf::Header;
use emochat_engine::text::Tokenizer;
use emochat_tools::trimmed::{SourceVocabulary, restricted};
use serde_json::{Value, json};

use crate::generated::{Random, SPECK, Shape, copy_tokenizer};
use crate::interop::assert_same_perplexity;
use crate::pack_defaults::{classify, learn};
use crate::pack_support::*;
use crate::unquantised::{CHINESE, ENGLISH};

const ODD: &str = "getElementById(\"x\").innerHTML\t+= 0x1F;\r\n  привет مرحبا नमस्ते 한국어 カタカナ \
    👩‍👩‍👧 𠮷 e\u{301} \u{1}\u{7f}\u{a0}\u{10ffff} <|end_of_text|> antidisestablishmentarianism";

fn trim(source: &Path, out: &Path, languages: &str) -> Result<PackReport> {
    let mut options = PackOptions::default();
    (options.quant, options.head) = (Some(Quant::Q8_0), false);
    options.languages = Some(languages.parse()?);
    pack(source.to_str().unwrap(), out, &options, |_| {})
}

fn tokenizer_of(folder: &Path) -> Tokenizer {
    let gguf = joined(folder);
    let header = Header::parse(&gguf).unwrap().unwrap();
    Tokenizer::read(&header, &Config::read(&header).unwrap()).unwrap()
}

/// A generated model with Granite's tokenizer and template, packed whole.
fn with_granites_tokenizer() -> Workshop {
    let shop = Workshop::new(Shape { vocabulary: 100_352, tied: false, ..SPECK });
    let granite = cached("sources/granite-4.0-350m");
    copy_tokenizer(&granite, &shop.source);
    let template = fs::read(granite.join("chat_template.jinja")).unwrap();
    fs::write(shop.source.join("chat_template.jinja"), template).unwrap();
    shop.pack().unwrap();
    shop
}

/// Runs of the whole vocabulary's tokens, so that most hold some that were dropped.
fn random_texts(whole: &Tokenizer) -> Vec<String> {
    let mut random = Random(3);
    let mut text = || {
        let tokens = (0..=random.below(3)).map(|_| whole.bytes(random.below(100_256) as u32));
        String::from_utf8_lossy(&tokens.collect::<Vec<_>>().concat()).into_owned()
    };
    (0..20_000).map(|_| text()).collect()
}

fn assert_texts_survive(whole: &Tokenizer, trimmed: &Tokenizer, source_ids: &[u32]) {
    let as_source =
        |tokens: Vec<u32>| Vec::from_iter(tokens.iter().map(|&id| source_ids[id as usize]));
    let every_character = (0..0x11_0000).step_by(61).chain(0..256).filter_map(char::from_u32);
    let mut unchanged = 0;
    for text in random_texts(whole).into_iter().chain([ODD.into(), every_character.collect()]) {
        let (before, after) = (whole.encode(&text), trimmed.encode(&text));
        let decoded: Vec<&[u8]> = after.iter().map(|&token| trimmed.bytes(token)).collect();
        assert_eq!(decoded.concat(), text.as_bytes());
        if before.iter().all(|token| source_ids.binary_search(token).is_ok()) {
            assert_eq!(as_source(after), before, "{text:?}");
            unchanged += 1;
        }
    }
    assert!((2_000..10_000).contains(&unchanged), "{unchanged}");

    let probe_prompt = read_json(&fixture("../../data/probe-frame.json"));
    let markers = "<|start_of_role|>user<|end_of_role|><tool_call></tool_call><|end_of_text|>";
    for text in [CHINESE, "1234567890 👍 “”", markers, probe_prompt["opening"].as_str().unwrap()]
    {
        assert_eq!(as_source(trimmed.encode_rendered(text)), whole.encode_rendered(text));
    }
    for (token, &source_id) in (0..).zip(source_ids) {
        assert_eq!(trimmed.is_end(token), whole.is_end(source_id));
    }
}

/// A reply starts with no space, so the word's other form has to be there too.
fn assert_kept_words_can_start_a_line(whole: &Tokenizer, trimmed: &Tokenizer) {
    let is_one_token = |tokenizer: &Tokenizer, text: &str| tokenizer.encode(text).len() == 1;
    let (mut words, mut starts) = (0, 0);
    for token in 0..trimmed.all_bytes().1.len() as u32 - 1 {
        if let [b' ', word @ ..] = trimmed.bytes(token)
            && let [b'A'..=b'Z', rest @ ..] = word
            && rest.len() > 5
            && rest.iter().all(u8::is_ascii_lowercase)
            && let Ok(word) = str::from_utf8(word)
            && is_one_token(whole, word)
        {
            words += 1;
            starts += usize::from(is_one_token(trimmed, word));
        }
    }
    // A word that is kept only as a step to a longer one has no merit to pass on.
    assert!(words > 100 && starts * 10 > words * 8, "{starts} of {words}");
}

fn assert_llama_cpp_agrees(folder: &Path, trimmed: &Tokenizer) {
    let gguf = folder.with_extension("gguf");
    fs::write(&gguf, joined(folder)).unwrap();
    assert_same_perplexity(&gguf);
    let mut command = Command::new(cached("tools/llama.cpp/bin/llama-tokenize"));
    command.args(["--ids", "--no-escape", "--no-parse-special", "--prompt", ODD, "--model"]);
    let output = command.arg(&gguf).output().unwrap();
    assert_eq!(serde_json::from_slice::<Vec<u32>>(&output.stdout).unwrap(), trimmed.encode(ODD));
}

#[test]
fn a_trimmed_model_encodes_any_text_and_computes_what_the_whole_one_does() {
    let shop = with_granites_tokenizer();
    let folder = shop.root.path().join("trimmed");
    trim(&shop.out, &folder, "en,zh").unwrap();
    let source_ids = SourceVocabulary::open(&shop.source).unwrap().ids_of(&folder).unwrap();
    // Granite is 192.06 MB, and 738 bytes more for each token.
    assert!((37_000..37_800).contains(&source_ids.len()), "{}", source_ids.len());
    let [whole, trimmed] = [&shop.out, &folder].map(|folder| tokenizer_of(folder));
    assert_texts_survive(&whole, &trimmed, &source_ids);
    assert_kept_words_can_start_a_line(&whole, &trimmed);
    assert_llama_cpp_agrees(&folder, &trimmed);

    let mut engine = open(&folder).unwrap();
    let tokens = &trimmed.encode(ENGLISH)[..20];
    let read: Vec<u32> = tokens.iter().map(|&token| source_ids[token as usize]).collect();
    let whole_logits = open(&shop.out).unwrap().logits_each(&read).unwrap();
    assert!(engine.logits_each(tokens).unwrap() == restricted(&whole_logits, &source_ids).0);

    let mut options = CallOptions::default();
    let only_value = json!({ "getElementById": "привет" });
    options.schema = Some(json!({ "enum": [only_value] }));
    let output = engine.run(Task::Chat("Hi".into()), options, |_| ()).unwrap();
    let Output::Chat(reply) = output else { panic!("{output:?}") };
    assert_eq!(serde_json::from_str::<Value>(&reply.reply).unwrap(), only_value);
}

#[test]
fn other_languages_keep_their_words() {
    let shop = with_granites_tokenizer();
    let folder = shop.root.path().join("trimmed");
    trim(&shop.out, &folder, "de,es,ja,ko,ru").unwrap();
    let [whole, trimmed] = [&shop.out, &folder].map(|folder| tokenizer_of(folder));
    let growth = |text| trimmed.encode(text).len() - whole.encode(text).len();
    let texts = [
        "Leider können wir Ihre Bestellung nicht ändern. ¿Cuándo llegará mi pedido?",
        "注文をキャンセルしてください。주문을 취소하고 싶습니다. Пожалуйста, отмените мой заказ.",
    ];
    assert_eq!(texts.map(growth), [0, 0]);
    assert!(growth("getElementById addEventListener querySelectorAll setTimeout toLowerCase") > 0);
}

#[test]
fn a_packed_folder_trims_to_the_bytes_that_its_source_does() {
    let shop = Workshop::new(SPECK);
    shop.pack().unwrap();
    let [direct, later, twice] = ["a", "b", "c"].map(|name| shop.root.path().join(name));
    trim(&shop.source, &direct, "en,zh").unwrap();
    trim(&shop.out, &later, " ZH,zh").unwrap();
    trim(&later, &twice, "zh,en").unwrap();
    assert!(joined(&direct) == joined(&later) && joined(&later) == joined(&twice));
    assert!(joined(&direct) != joined(&shop.out));
    assert_refused(trim(&later, &twice, "ru"), ErrorCode::InvalidOption, "--languages en,zh,");
}

#[test]
fn a_classifier_names_the_languages_of_its_weights() {
    let shop = Workshop::new(SPECK);
    shop.pack().unwrap();
    let folder = shop.root.path().join("trimmed");
    trim(&shop.source, &folder, "zh").unwrap();
    let [mut whole, mut trimmed] = [&shop.out, &folder].map(|folder| open(folder).unwrap());
    let (of_whole, of_trimmed) = (learn(&mut whole), learn(&mut trimmed));
    let mismatch = ErrorCode::ClassifierMismatch;
    let command = "`emochat pack MODEL --quant q8_0 --languages en,zh --out DIR`";
    assert_refused(classify(&mut whole, &of_trimmed), mismatch, command);
    assert_refused(classify(&mut trimmed, &of_whole), mismatch, "--quant q8_0 --out DIR`");

    // Never make this fixture again: users' classifiers must open in later releases too.
    let stored = fs::read_to_string(fixture("classifier-trimmed.json")).unwrap();
    classify(&mut trimmed, &stored).unwrap();
}

#[test]
fn a_trimmed_model_can_be_packed_for_labels_alone() {
    let shop = Workshop::new(SPECK);
    let mut options = PackOptions::default();
    (options.quant, options.emo_only) = (Some(Quant::Q8_0), true);
    options.languages = Some("en".parse().unwrap());
    pack(shop.source.to_str().unwrap(), &shop.out, &options, |_| ()).unwrap();
    let mut engine = open(&shop.out).unwrap();
    engine.emo(ODD).unwrap();
    assert_eq!(engine.metrics().cache_misses, 0, "the stored prompt has the new ids");
}

#[test]
fn unknown_languages_and_presets_that_cannot_be_trimmed_are_refused_by_name() {
    for (codes, name) in [("en,xx", "\"xx\""), ("zh-CN", "\"zh-CN\""), ("", "\"\"")] {
        assert_refused(codes.parse::<Languages>(), ErrorCode::InvalidOption, name);
    }
    let out = tempfile::tempdir().unwrap();
    let mut options = PackOptions::default();
    options.languages = Some("en".parse().unwrap());
    for preset in ["emo-mini", "emo-small"] {
        let refusal = pack(preset, out.path(), &options, |_| ());
        assert_refused(refusal, ErrorCode::InvalidOption, "--languages");
    }
}
