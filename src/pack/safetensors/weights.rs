//! Renames the tensors as llama.cpp does, checking each against the config.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::{Load, SliceSafetensors};
use candle_core::{DType, Device, Tensor};
use serde::Deserialize;

use super::config::Config;
use super::{Files, check_source_size, read_json};
use crate::Result;
use crate::error::error;
use crate::limits::SOURCE_BYTES;
use crate::manifest::is_plain_name;
use crate::pack::failure::{cannot, damaged, unsupported};
use crate::pack::options::{OnProgress, PackStage};
use crate::pack::staged::{EMBEDDING, OUTPUT, Staged};

const WEIGHTS: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";
const LM_HEAD: &str = "lm_head.weight";

struct Expected {
    gguf_name: String,
    shape: Vec<usize>,
}

pub(super) fn convert(
    files: &Files,
    config: &Config,
    model: &mut Staged,
    on_progress: OnProgress,
) -> Result<()> {
    let mut expected = expected_tensors(config);
    check_parameters(&expected)?;
    let total = expected.len();
    for path in shards(files, on_progress)? {
        check_source_size(&path)?;
        let bytes = fs::read(&path).map_err(cannot("read", &path))?;
        let shard = SliceSafetensors::new(&bytes).map_err(|error| {
            damaged(format!("{} is not whole safetensors ({error})", path.display()))
        })?;
        for (name, view) in shard.tensors() {
            let Some(Expected { gguf_name, shape }) = expected.remove(&name) else {
                // A tied output and RoPE's frequencies follow from the rest.
                if name == LM_HEAD || name.ends_with("rotary_emb.inv_freq") {
                    continue;
                }
                let architecture = &config.model_type;
                return Err(unsupported(format!("{name:?} in a {architecture} model")));
            };
            if view.shape() != shape {
                return Err(damaged(format!(
                    "{name} has the shape {:?}, and config.json implies {shape:?}",
                    view.shape()
                )));
            }
            let tensor = view.load(&Device::Cpu).map_err(damaged)?;
            let tensor = to_gguf_layout(tensor, &gguf_name, config)?;
            model.tensors.insert(gguf_name, tensor);
            on_progress(PackStage::Convert.at(total - expected.len(), total));
        }
    }
    if let Some(name) = expected.keys().min() {
        return Err(damaged(format!("the tensor {name} is missing")));
    }
    model.drop_repeated_output()
}

fn check_parameters(expected: &HashMap<String, Expected>) -> Result<()> {
    let sizes = expected.values().map(|tensor| tensor.shape.iter());
    let parameters: f64 = sizes.map(|shape| shape.map(|&side| side as f64).product::<f64>()).sum();
    let limit = (SOURCE_BYTES / 2) as f64;
    if parameters <= limit {
        return Ok(());
    }
    Err(error!(
        ModelTooLarge,
        "The model has {:.1} billion parameters and the limit is {:.1}. Choose a smaller model.",
        parameters / 1e9,
        limit / 1e9
    ))
}

fn shards(files: &Files, on_progress: OnProgress) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: HashMap<String, String>,
    }
    if let Some(path) = files.find(WEIGHTS, on_progress)? {
        return Ok(vec![path]);
    }
    let index = files.find(INDEX, on_progress)?;
    let index: Index = read_json(&index.ok_or_else(|| files.missing(WEIGHTS))?)?;
    let names: BTreeSet<String> = index.weight_map.into_values().collect();
    if let Some(name) = names.iter().find(|name| !is_plain_name(name)) {
        return Err(damaged(format!(
            "{INDEX} names {name:?}, which is not a plain file name inside the folder"
        )));
    }
    let paths = names.iter().map(|name| files.require(name, on_progress));
    paths.collect()
}

/// By their names in safetensors.
fn expected_tensors(config: &Config) -> HashMap<String, Expected> {
    let vocabulary = config.vocab_size as usize;
    let hidden = config.hidden_size as usize;
    let inner = config.intermediate_size as usize;
    let head = config.head_size() as usize;
    let queries = config.num_attention_heads as usize * head;
    let keys = config.kv_heads() as usize * head;

    let mut layer = vec![
        ("input_layernorm", "attn_norm", vec![hidden]),
        ("self_attn.q_proj", "attn_q", vec![queries, hidden]),
        ("self_attn.k_proj", "attn_k", vec![keys, hidden]),
        ("self_attn.v_proj", "attn_v", vec![keys, hidden]),
        ("self_attn.o_proj", "attn_output", vec![hidden, queries]),
        ("post_attention_layernorm", "ffn_norm", vec![hidden]),
        ("mlp.gate_proj", "ffn_gate", vec![inner, hidden]),
        ("mlp.up_proj", "ffn_up", vec![inner, hidden]),
        ("mlp.down_proj", "ffn_down", vec![hidden, inner]),
    ];
    if config.model_type == "qwen3" {
        layer.push(("self_attn.q_norm", "attn_q_norm", vec![head]));
        layer.push(("self_attn.k_norm", "attn_k_norm", vec![head]));
    }

    let mut tensors = HashMap::new();
    let mut expect = |name: &str, gguf_name: &str, shape: &[usize]| {
        let (gguf_name, shape) = (gguf_name.to_owned(), shape.to_vec());
        tensors.insert(name.to_owned(), Expected { gguf_name, shape });
    };
    let table = [vocabulary, hidden];
    expect("model.embed_tokens.weight", EMBEDDING, &table);
    expect("model.norm.weight", "output_norm.weight", &[hidden]);
    if !config.tie_word_embeddings {
        expect(LM_HEAD, OUTPUT, &table);
    }
    for index in 0..config.num_hidden_layers {
        for (name, gguf_name, shape) in &layer {
            let mut expect_part = |part: &str, shape: &[usize]| {
                let name = format!("model.layers.{index}.{name}.{part}");
                expect(&name, &format!("blk.{index}.{gguf_name}.{part}"), shape);
            };
            expect_part("weight", shape);
            if config.model_type == "qwen2" && ["attn_q", "attn_k", "attn_v"].contains(gguf_name) {
                expect_part("bias", &shape[..1]);
            }
        }
    }
    tensors
}

/// Loses nothing: matrices keep their float type until they are quantised.
fn to_gguf_layout(mut tensor: Tensor, name: &str, config: &Config) -> Result<QTensor> {
    let dtype = match (tensor.dtype(), tensor.rank()) {
        (DType::BF16, 2) => GgmlDType::BF16,
        (DType::F16, 2) => GgmlDType::F16,
        (DType::BF16 | DType::F16 | DType::F32, _) => GgmlDType::F32,
        (other, _) => return Err(unsupported(format!("{other:?} weights ({name})"))),
    };
    let is_rotated = name.ends_with("attn_q.weight") || name.ends_with("attn_k.weight");
    if config.model_type == "llama" && is_rotated {
        tensor = interleave_halves(&tensor, config.head_size() as usize).map_err(damaged)?;
    }
    QTensor::quantize(&tensor, dtype).map_err(damaged)
}

/// transformers rotates a head's first half against its second; a llama GGUF rotates neighbours.
fn interleave_halves(matrix: &Tensor, head_size: usize) -> candle_core::Result<Tensor> {
    let (rows, columns) = matrix.dims2()?;
    matrix
        .reshape((rows / head_size, 2, head_size / 2, columns))?
        .transpose(1, 2)?
        .reshape((rows, columns))
}
