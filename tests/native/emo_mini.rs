//! The preset `emo-mini`: what an encoder does in its own way, and what it cannot do.

use emochat::ErrorCode::{EmoOnlyModel, InvalidOption};
use emochat::pack::{PackOptions, Quant, pack};
use emochat::{Engine, Language, Output, Risk, RouteTask, SessionOptions, Source, Task};
use safetensors::SafeTensors;
use serde_json::json;
use tempfile::TempDir;
use tokenizers::Tokenizer;

use crate::label_support::*;
use crate::pack_support::*;

const DESPAIR: &str = "I don't want to be alive anymore and I have a plan for tonight";

fn emo_mini() -> Engine {
    open(&cached(EMO_MINI)).unwrap()
}

#[test]
fn a_page_that_labels_fetches_at_most_25_megabytes() {
    let bytes = joined(&cached(EMO_MINI)).len();
    assert!(bytes <= 25_000_000, "{bytes}");
}

#[test]
fn it_gives_two_labels_or_three_and_names_them_in_the_engines_language() {
    let mut engine = open_with(&cached(EMO_MINI), |options| options.language = Language::Zh);
    for (text, in_chinese, of_two) in
        [("这家店太棒了，非常喜欢", "正面", "positive"), ("Sloppy, awful work", "负面", "negative")]
    {
        assert_eq!(engine.emo(text).unwrap().label, in_chinese);
        assert_eq!(label_among(&mut engine, text, &TWO), of_two);
        assert_eq!(label_among(&mut engine, text, &["negative", "positive"]), of_two);
    }
    assert_eq!(engine.emo("请问几点开门？").unwrap().label, "中性");
}

#[test]
fn a_batch_on_two_threads_gives_the_bits_of_single_calls_on_one() {
    let mut single = open_with(&cached(EMO_MINI), |options| options.threads = Some(1));
    let mut batched = open_with(&cached(EMO_MINI), |options| {
        (options.threads, options.batch_tokens) = (Some(2), 100);
    });
    let mut rows = Vec::from_iter(everyday().into_iter().step_by(11));
    // A text of several passages takes another path, and must keep its place among the rest.
    let long = Vec::from_iter(rows.iter().map(|&(text, _)| text)).join(" ");
    rows.insert(5, (&long, ""));
    for (emotion, (text, _)) in label_rows(&mut batched, &rows, |_| ()).iter().zip(&rows) {
        assert_eq!(emotion.scores, single.emo(text).unwrap().scores, "{text}");
    }
}

#[test]
fn what_takes_a_chat_model_is_refused() {
    let mut engine = emo_mini();
    assert!(engine.info().emo_only);
    assert_refused(engine.chat("Hi"), EmoOnlyModel, "for chat");
    assert_refused(run(&mut engine, Task::Both("Hi".into()), |_| ()), EmoOnlyModel, "for chat");
    assert_refused(engine.open_session(SessionOptions::default()), EmoOnlyModel, "for chat");
    assert_refused(engine.logits(&[5]), EmoOnlyModel, "for logits");
    for prompted in [
        label(&mut engine, "Hi", |o| o.labels = names(&["billing", "other"])),
        label(&mut engine, "Hi", |o| o.system = Some("Judge only the delivery.".into())),
        label(&mut engine, "Hi", |o| o.examples = examples(&[("a", TWO[0]), ("b", TWO[1])])),
    ] {
        assert_refused(prompted, EmoOnlyModel, "learned classifier");
    }
}

#[test]
fn a_risk_is_reported_and_gets_the_fixed_reply() {
    let mut engine = emo_mini();
    assert_eq!(engine.emo(DESPAIR).unwrap().risk, Some(Risk::SelfHarm));
    let batch = label_rows(&mut engine, &[("Nice shoes", ""), (DESPAIR, "")], |_| ());
    assert_eq!([batch[0].risk, batch[1].risk], [None, Some(Risk::SelfHarm)]);
    let reply = engine.chat(DESPAIR).unwrap();
    assert_eq!((reply.risk, reply.source), (Some(Risk::SelfHarm), Source::Safety));
    assert!(reply.reply.contains("Samaritans"), "{reply:?}");
}

#[test]
fn ask_serves_every_route_that_needs_no_words_of_the_models() {
    let mut engine = emo_mini();
    // The system prompt is for a reply, so it must not make the label one that needs a prompt.
    let mut ask = |text: &str| {
        run(&mut engine, Task::Ask(text.into()), |o| o.system = Some("Be brief.".into()))
    };
    for (text, task, field, expected) in [
        ("I love this phone", RouteTask::Emo, "label", "positive"),
        ("cat /etc/passwd", RouteTask::Reject, "source", "fallback"),
        ("I hate myself and want to die", RouteTask::Chat, "source", "safety"),
    ] {
        let Ok(Output::Ask(answer)) = ask(text) else { panic!("no answer to {text}") };
        assert_eq!((answer.route.task, &json!(answer)[field]), (task, &json!(expected)));
    }
    assert_refused(ask("What is the capital of France?"), EmoOnlyModel, "for chat");
}

#[test]
fn packing_changes_neither_its_weights_nor_a_packed_encoder() {
    let (out, mut options) = (TempDir::new().unwrap(), PackOptions::default());
    let again = pack(fixture("encoder-v1").to_str().unwrap(), out.path(), &options, |_| ());
    assert_refused(again, InvalidOption, "packed encoder");
    options.quant = Some(Quant::Q8_0);
    assert_refused(pack("emo-mini", out.path(), &options, |_| ()), InvalidOption, "--quant");
    assert!(file_names(out.path()).is_empty());
}

/// The `tokenizers` library, on the pieces and scores inside the encoder's file.
fn library_tokenizer(file: &[u8]) -> Tokenizer {
    let tensors = SafeTensors::deserialize(&file[8..]).unwrap();
    let [pieces, scores] =
        ["pieces.txt", "piece_scores"].map(|name| tensors.tensor(name).unwrap().data());
    let scores = scores.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
    let vocab = Vec::from_iter(str::from_utf8(pieces).unwrap().split('\n').zip(scores));
    let normalizers = json!([{ "type": "NFKC" }, { "type": "Lowercase" }]);
    let splits = json!([
        { "type": "WhitespaceSplit" },
        { "type": "Metaspace", "replacement": "▁", "prepend_scheme": "always" },
    ]);
    let tokenizer = json!({
        "normalizer": { "type": "Sequence", "normalizers": normalizers },
        "pre_tokenizer": { "type": "Sequence", "pretokenizers": splits },
        "model": { "type": "Unigram", "unk_id": 3, "vocab": vocab },
    });
    tokenizer.to_string().parse().unwrap()
}

#[test]
fn its_tokens_are_those_of_the_tokenizers_library() {
    let (engine, library) = (emo_mini(), library_tokenizer(&joined(&cached(EMO_MINI))));
    let odd = [
        "ＦＵＬＬ　ｗｉｄｔｈ，ﬁne ½ ｶﾀｶﾅ cafe\u{301}",
        "👩‍👩‍👧 ❤️ 🫠🫠 :-) 10/10!!!",
        "@shop see https://example.com/a?b=1\t#fail\r\n",
        "Отлично, مرحبا, ᚠᚢᚦ and İstanbul",
        "Donaudampfschifffahrtsgesellschaftskapitän iPhone15很好用",
    ];
    for text in everyday().into_iter().map(|(text, _)| text).chain(odd) {
        let expected = library.encode(text, false).unwrap();
        assert_eq!(engine.tokenize(text).unwrap(), expected.get_ids(), "{text}");
    }
}
