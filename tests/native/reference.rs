//! The engine's logits against candle-transformers in f32.

use std::path::Path;

use emochat::pack::Quant;

use crate::generated::{self, Random, SPECK, Shape};
use crate::pack_support::*;
use crate::unquantised::{CHINESE, Divergence, ENGLISH, Unquantised};

/// The logits' root-mean-square error as a share of their spread, with 8-bit weights.
/// The generated Qwen3 and Llama measure 0.048 and 0.044. They are more sensitive to rounding than
/// Qwen2: in candle, 8-bit weights alone cost them 0.025 and 0.024, and cost it 0.020.
pub const TOLERANCE: f64 = 0.05;
/// The generated Qwen2 models measure up to 0.033.
pub const QWEN2_TOLERANCE: f64 = 0.04;

pub const QWEN2: Shape =
    Shape { layers: 3, hidden: 128, inner: 224, heads: 4, kv_heads: 2, ..SPECK };
const QWEN3: Shape = Shape { architecture: "qwen3", hidden: 96, head_size: 128, ..QWEN2 };
pub const LLAMA: Shape = Shape { architecture: "llama", heads: 2, head_size: 64, ..QWEN2 };
pub const GRANITE: Shape = Shape { architecture: generated::GRANITE, ..LLAMA };
pub const ARCHITECTURES: [Shape; 4] = [QWEN2, QWEN3, LLAMA, GRANITE];

/// Long enough to cross the edges of batches and cache pages.
pub fn random_tokens() -> Vec<u32> {
    let mut random = Random(2);
    (0..150).map(|_| random.below(258) as u32).collect()
}

pub fn divergence(reference: &Unquantised, model: &Path, tokens: &[u32]) -> Divergence {
    let logits = open(model).unwrap().logits_each(tokens).unwrap();
    let divergence = Divergence::between(&reference.logits_each(tokens).unwrap(), &logits);
    println!("{model:?}: {divergence:?}");
    divergence
}

#[test]
fn generated_models_match_from_a_folder_and_from_a_gguf() {
    for shape in ARCHITECTURES {
        let tolerance = if shape.architecture == "qwen2" { QWEN2_TOLERANCE } else { TOLERANCE };
        for tied in [true, false] {
            let shop = Workshop::new(Shape { tied, ..shape });
            let reference = Unquantised::open(&shop.source).unwrap();
            for model in [&shop.gguf(), &shop.out] {
                let error = divergence(&reference, model, &random_tokens()).logit_error;
                assert!(error < tolerance, "{shape:?}, tied {tied}: {error}");
            }
        }
    }
}

#[test]
fn the_tolerance_would_catch_a_wrong_rope_base_or_a_lost_bias() {
    let shop = Workshop::new(QWEN2);
    shop.pack().unwrap();
    let mut other_base = Unquantised::open(&shop.source).unwrap();
    other_base.config["rope_theta"] = 5e5.into();
    let error = |reference| divergence(&reference, &shop.out, &random_tokens()).logit_error;
    assert!(error(other_base) > 2.0 * TOLERANCE);
    // A bias matters less the later its layer. The last key's is only just caught, at 0.045.
    for (layer, least) in [(0, 2.0 * TOLERANCE), (1, QWEN2_TOLERANCE), (2, QWEN2_TOLERANCE)] {
        for projection in ["q", "k", "v"] {
            let name = format!("model.layers.{layer}.self_attn.{projection}_proj.bias");
            let mut no_bias = Unquantised::open(&shop.source).unwrap();
            no_bias.weights.remove(&name).unwrap();
            assert!(error(no_bias) > least, "{name}");
        }
    }
}

#[test]
fn fewer_bits_cost_what_rounding_explains() {
    let shop = Workshop::new(LLAMA);
    let reference = Unquantised::open(&shop.source).unwrap();
    // They measure 0.137 and 0.271. Rounding every matrix as candle does costs 0.19 and 0.39.
    for (quant, tolerance) in [(Quant::Q5_0, 0.14), (Quant::Q4_0, 0.28)] {
        pack_headless(&shop.source, &shop.out, Some(quant)).unwrap();
        let error = divergence(&reference, &shop.out, &random_tokens()).logit_error;
        assert!(error < tolerance, "{quant}: {error}");
    }
}

#[test]
fn fast_weights_are_the_same_each_time() {
    let shop = Workshop::new(LLAMA);
    let [first, second] = [(); 2].map(|()| {
        pack_headless(&shop.source, &shop.out, Some(Quant::Fast)).unwrap();
        joined(&shop.out)
    });
    assert!(first == second);
}

#[test]
fn fast_smollm2_is_smaller_than_q5_0_and_nearer_the_reference() {
    let (source, out) = (cached("sources/smollm2-135m"), tempfile::tempdir().unwrap());
    let reference = Unquantised::open(&source).unwrap();
    let [fast, plain] = [Quant::Fast, Quant::Q5_0].map(|quant| {
        let bytes = pack_headless(&source, out.path(), Some(quant)).unwrap().bytes;
        let tokens = open(out.path()).unwrap().tokenize(CHINESE).unwrap();
        (bytes, divergence(&reference, out.path(), &tokens).kl)
    });
    assert!(fast.0 < plain.0 && fast.1 < 0.8 * plain.1, "{fast:?} against {plain:?}");
}

#[test]
fn smollm2_matches_and_keeps_kl_under_the_limit() {
    let reference = Unquantised::open(&cached("sources/smollm2-135m")).unwrap();
    let model = cached("models/smollm2-135m");
    let mut engine = open(&model).unwrap();
    // The aim is 0.005. English meets it, at 0.0046. Chinese misses it, at 0.0090, so its limit
    // only keeps it from getting worse.
    for (text, limit) in [(ENGLISH, 0.005), (CHINESE, 0.01)] {
        let divergence = divergence(&reference, &model, &engine.tokenize(text).unwrap());
        assert!(divergence.kl < limit && divergence.same_top_token > 0.9, "{divergence:?}");
    }
    let tokens = engine.tokenize("The battery died after two days, so I").unwrap();
    let expected = [reference.llama_logits(&tokens).unwrap()];
    let divergence = Divergence::between(&expected, &[engine.logits(&tokens).unwrap()]);
    // This is one position, where the limits above are on a mean of hundreds. It measures 0.102 and 0.0074.
    assert!(divergence.logit_error < 0.11 && divergence.kl < 0.012, "{divergence:?}");
}

/// Made by `generate-model speck` and `emochat pack --no-head`. Never make it again.
#[test]
fn a_folder_of_format_version_1_still_runs() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/pack-v1");
    let reference = Unquantised::open(&Workshop::new(SPECK).source).unwrap();
    assert!(divergence(&reference, &folder, &random_tokens()).logit_error < QWEN2_TOLERANCE);
}
