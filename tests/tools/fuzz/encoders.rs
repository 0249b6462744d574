//! The encoders' files. An input is a whole file, or the name of an entry and a line break, followed by
//! what replaces that entry in the fixture. Only so can an entry change its length and still be read.

use super::chat::classify;
use super::support::{FIXTURES, engine_options, fixture, joined_parts, lines, text};
use emochat_encoder::Encoder;
use emochat_engine::model::Pool;
use emochat_engine::{CallOptions, EncoderLoading, Engine, Output, Task};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::LazyLock;

const REVIEW: &str = "So good, 好. But the #LateBus was bad 😡";

static FOR_LABELS: LazyLock<SoundFile> =
    LazyLock::new(|| SoundFile { bytes: joined_parts("aspects-v1"), prefix: 8 });
static FOR_ASPECTS: LazyLock<SoundFile> = LazyLock::new(|| SoundFile {
    bytes: fixture("aspects-v1/aspects-72885b84-000.bin"),
    prefix: 8,
});
static FOR_SEARCH: LazyLock<SoundFile> =
    LazyLock::new(|| SoundFile { bytes: fixture("index-v1/reranker-e1edbe291c4e.bin"), prefix: 0 });

thread_local!(static ENGINE: RefCell<Engine> = {
    Engine::open(format!("{FIXTURES}/encoder-v1"), engine_options()).expect("the fixture").into()
});

struct SoundFile {
    bytes: Vec<u8>,
    /// The length of the magic and the version, which stand before the safetensors.
    prefix: usize,
}

impl SoundFile {
    fn entries(&self) -> Vec<(String, TensorView<'_>)> {
        SafeTensors::deserialize(&self.bytes[self.prefix..]).expect("the fixture").tensors()
    }

    /// The whole file, and each entry that is not a matrix. Of the layers' vectors one is enough.
    fn seeds(&self) -> Vec<Vec<u8>> {
        let is_seed = |(name, entry): &(String, TensorView)| {
            entry.shape().len() == 1 && !name.starts_with("encoder.layer")
        };
        let seed =
            |(name, entry): (String, TensorView)| [name.as_bytes(), entry.data()].join(&b'\n');
        self.entries().into_iter().filter(is_seed).map(seed).chain([self.bytes.clone()]).collect()
    }

    fn changed_by(&self, input: &[u8]) -> Vec<u8> {
        let ([name, content], mut entries) = (lines(input), self.entries());
        let Some((_, entry)) = entries.iter_mut().find(|(own, _)| own.as_bytes() == name) else {
            return input.into();
        };
        let (kind, size) =
            if entry.dtype() == Dtype::F32 { (Dtype::F32, 4) } else { (Dtype::U8, 1) };
        let count = content.len() / size;
        *entry = TensorView::new(kind, vec![count], &content[..count * size]).expect("it fits");
        let rest = safetensors::serialize(entries, None).expect("each fits");
        [&self.bytes[..self.prefix], &rest].concat()
    }
}

pub fn label_seeds() -> Vec<Vec<u8>> {
    FOR_LABELS.seeds()
}

pub fn aspect_seeds() -> Vec<Vec<u8>> {
    FOR_ASPECTS.seeds()
}

pub fn search_seeds() -> Vec<Vec<u8>> {
    FOR_SEARCH.seeds()
}

pub fn for_labels(input: &[u8]) -> bool {
    let Ok(mut engine) = Engine::read(&FOR_LABELS.changed_by(input)[..], engine_options()) else {
        return false;
    };
    let reviews = ["So good", "so bad", "so good, 好", "Bad bus", "The bus was so bad"];
    let _ = engine.run(Task::Themes(reviews.map(Into::into).into()), Default::default(), |_| ());
    let mut label = |text: &str| {
        engine.emo(text).map(|emotion| assert!((0.0..=1.0).contains(&emotion.confidence))).is_ok()
    };
    label(REVIEW) && label(&REVIEW.replace('.', ",").repeat(8))
}

pub fn classifier(input: &[u8]) -> bool {
    ENGINE.with_borrow_mut(|engine| classify(engine, &text(input)))
}

pub fn for_aspects(input: &[u8]) -> bool {
    let (detector, clock) = (emochat_risk::TRAINED, Rc::new(|| 0.0));
    let mut loading =
        EncoderLoading::new(engine_options(), detector, Pool::new(1), clock).expect("its options");
    loading.push(&FOR_LABELS.bytes).and_then(|()| loading.finish()).expect("the fixture");
    if loading.load_aspects(Some(&FOR_ASPECTS.changed_by(input))).is_err() {
        return false;
    }
    let mut options = CallOptions::default();
    options.aspects = vec!["bus".into(), "好".into()];
    let engine = loading.engine().expect("it has loaded");
    let Ok(Output::Aspects(opinions)) = engine.run(Task::Aspects(REVIEW.into()), options, |_| ())
    else {
        return false;
    };
    for opinion in opinions {
        assert!(REVIEW.contains(&opinion.quote) && (0.0..=1.0).contains(&opinion.confidence));
    }
    true
}

pub fn for_search(input: &[u8]) -> bool {
    let Ok(encoder) = Encoder::read(&FOR_SEARCH.changed_by(input)) else { return false };
    encoder.knows("ship");
    let embedded = encoder.embed(REVIEW);
    let relevance = encoder.relevances("When do you ship?", &["We ship on Mondays.", REVIEW]);
    let values = embedded.iter().map(|(vector, _)| vector).chain(&relevance);
    assert!(values.flatten().all(|value| value.is_finite()));
    embedded.is_ok() && relevance.is_ok()
}

#[test]
fn a_search_encoder_is_refused_for_damage_that_its_checksum_does_not_show() {
    use serde_json::{Value, json};

    let with_tokenizer = |changes: &[(&str, Value)]| {
        let entries = FOR_SEARCH.entries();
        let (name, entry) = entries.iter().find(|(name, _)| name == "tokenizer.json").unwrap();
        let mut tokenizer: Value = serde_json::from_slice(entry.data()).unwrap();
        for (place, value) in changes {
            *tokenizer.pointer_mut(place).unwrap() = value.clone();
        }
        for_search(format!("{name}\n{tokenizer}").as_bytes())
    };
    assert!(with_tokenizer(&[]));
    for change in [
        ("/post_processor/single/0/SpecialToken/id", json!("[NONE]")),
        ("/post_processor/single/1/Sequence/id", json!("B")),
        ("/post_processor/special_tokens/[SEP]/ids", json!(vec![2; 300])),
        ("/normalizer", json!({ "type": "Precompiled", "precompiled_charsmap": "AA==" })),
    ] {
        assert!(!with_tokenizer(std::slice::from_ref(&change)), "{change:?}");
    }

    let with_character_map = |base64: &str| {
        with_tokenizer(&[
            ("/model", json!({ "type": "Unigram", "unk_id": 0, "vocab": [["?", 0.0]] })),
            ("/pre_tokenizer", json!({ "type": "Sequence", "pretokenizers": [] })),
            ("/normalizer", json!({ "type": "Precompiled", "precompiled_charsmap": base64 })),
        ])
    };
    // A trie of 256 empty units, one whose root points past them, and one that is cut short.
    let trie = |root: &str| format!("AAQAAAAA{root}{}AA==", "AAAA".repeat(340));
    assert!(with_character_map(&trie("AAAA")));
    assert!(!with_character_map(&trie("/wAA")) && !with_character_map("AAQAAAAA"));

    for (entry, value) in
        [("classifier.bias", f32::NAN), ("encoder.layer.0.output.LayerNorm.bias", f32::MAX)]
    {
        let count = if entry == "classifier.bias" { 1 } else { 32 };
        assert!(!for_search(&[entry.as_bytes(), &value.to_le_bytes().repeat(count)].join(&b'\n')));
    }
}
