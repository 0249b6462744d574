//! llama.cpp runs our GGUF, and we run its, in every type that we promise to read.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use candle_core::Device;
use candle_core::quantized::gguf_file::Content;
use emochat::ErrorCode;
use emochat::pack::Quant;

use crate::generated::{SPECK, Shape};
use crate::pack_support::*;
use crate::reference::{ARCHITECTURES, QWEN2_TOLERANCE, divergence, random_tokens};
use crate::unquantised::{ENGLISH, Unquantised, perplexity};

/// The K types need rows of a multiple of 256 weights.
const WIDE: Shape =
    Shape { hidden: 256, inner: 256, heads: 4, head_size: 64, tied: false, ..SPECK };

const CONTEXT: usize = 128;

fn llama_cpp(tool: &str) -> Command {
    Command::new(cached("tools/llama.cpp/bin").join(tool))
}

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    let text = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&text));
}

/// The log-probabilities that llama.cpp gives in the second half of a chunk. They come from a file,
/// because it can exit before its logging thread has printed the perplexity.
fn their_logits(gguf: &Path) -> Vec<Vec<f32>> {
    let saved = tempfile::NamedTempFile::new().unwrap();
    let mut command = llama_cpp("llama-perplexity");
    command.args(["--ctx-size", "128", "--batch-size", "128", "--chunks", "1", "--threads", "1"]);
    command.args(["--no-warmup", "--prompt", ENGLISH, "--model"]).arg(gguf);
    run(command.arg("--save-all-logits").arg(saved.path()));

    // A signature, the context, the vocabulary's size, the count of chunks and the tokens. Then a row
    // for each position: a scale, a minimum, and 16 bits for each token, padded to an even count.
    let bytes = fs::read(saved).unwrap();
    let word = |bytes: &[u8], at: usize| *bytes[at..].first_chunk().unwrap();
    let vocabulary = u32::from_le_bytes(word(&bytes, 12)) as usize;
    let rows = bytes[20 + 4 * CONTEXT..].chunks(8 + 2 * vocabulary.next_multiple_of(2));
    rows.map(|row| {
        let [scale, minimum] = [0, 4].map(|at| f32::from_le_bytes(word(row, at)));
        let steps = row[8..].as_chunks().0[..vocabulary].iter();
        steps.map(|&step| minimum + scale * f32::from(u16::from_le_bytes(step))).collect()
    })
    .collect()
}

/// Perplexity depends on every tensor, key and token being understood alike.
pub fn assert_same_perplexity(gguf: &Path) {
    let mut engine = open(gguf).unwrap();
    let tokens = engine.tokenize(ENGLISH).unwrap();
    let logits = engine.logits_each(&tokens[..CONTEXT]).unwrap();
    let scored = &tokens[CONTEXT / 2 + 1..CONTEXT];
    let ours = perplexity(&logits[CONTEXT / 2..], scored);
    let theirs = perplexity(&their_logits(gguf), scored);
    println!("{gguf:?}: {ours} and {theirs}");
    assert!((ours / theirs - 1.0).abs() < 0.03, "ours {ours}, theirs {theirs}");
}

#[test]
fn llama_cpp_runs_what_we_pack() {
    for (shape, quant) in
        ARCHITECTURES.into_iter().zip([Quant::Q4_0, Quant::Q8_0, Quant::Q5_0, Quant::Fast])
    {
        let shop = Workshop::new(shape);
        pack_headless(&shop.source, &shop.out, Some(quant)).unwrap();
        let gguf = shop.root.path().join("model.gguf");
        fs::write(&gguf, joined(&shop.out)).unwrap();
        assert_same_perplexity(&gguf);
    }
    let real = tempfile::NamedTempFile::new().unwrap();
    fs::write(&real, joined(&cached("models/smollm2-135m"))).unwrap();
    assert_same_perplexity(real.path());
}

pub fn requantised(gguf: &Path, kind: &str) -> PathBuf {
    let path = gguf.with_file_name(format!("{kind}.gguf"));
    let mut command = llama_cpp("llama-quantize");
    run(command.args(["--allow-requantize", "--pure"]).args([gguf, &path]).args([kind, "1"]));
    path
}

/// Gives the reference the very matrices that the file holds, as candle decodes them.
fn load_matrices(reference: &mut Unquantised, gguf: &Path, kind: &str) {
    let mut file = File::open(gguf).unwrap();
    let content = Content::read(&mut file).unwrap();
    for (name, weights) in reference.weights.iter_mut().filter(|(_, tensor)| tensor.rank() == 2) {
        let renames = [
            ("model.embed_tokens", "token_embd"),
            ("lm_head", "output"),
            ("model.layers", "blk"),
            ("self_attn.o", "attn_output"),
            ("self_attn.", "attn_"),
            ("mlp.", "ffn_"),
            ("_proj", ""),
        ];
        let name = renames.iter().fold(name.clone(), |name, (from, to)| name.replace(from, to));
        let tensor = content.tensor(&mut file, &name, &Device::Cpu).unwrap();
        assert_eq!(format!("{:?}", tensor.dtype()), kind.replace("_K", "K"));
        *weights = tensor.dequantize(&Device::Cpu).unwrap();
    }
}

#[test]
fn we_run_and_pack_every_type_that_llama_cpp_writes_for_us() {
    let shop = Workshop::new(WIDE);
    let ours = shop.gguf();
    let mut reference = Unquantised::open(&shop.source).unwrap();
    let tokens = &random_tokens()[..40];
    for kind in "F32 F16 BF16 Q8_0 Q4_0 Q4_1 Q5_0 Q5_1 Q2_K Q3_K Q4_K Q5_K Q6_K".split(' ') {
        let theirs = requantised(&ours, kind);
        load_matrices(&mut reference, &theirs, kind);
        let error = divergence(&reference, &theirs, tokens).logit_error;
        assert!(error < QWEN2_TOLERANCE, "{kind}: {error}");

        pack_headless(&theirs, &shop.out, None).unwrap();
        let logits = |model| open(model).unwrap().logits(tokens).unwrap();
        assert_eq!(logits(&shop.out), logits(&theirs), "{kind}");
    }
}

#[test]
fn another_type_is_refused_by_name() {
    let shop = Workshop::new(WIDE);
    let theirs = requantised(&shop.gguf(), "IQ4_NL");
    assert_refused(open(&theirs), ErrorCode::UnsupportedModel, "IQ");
    assert_refused(pack_headless(&theirs, &shop.out, None), ErrorCode::UnsupportedModel, "IQ");
}
