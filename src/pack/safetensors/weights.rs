//! Renames the tensors as llama.cpp does, checking each against the config.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::Load;
use candle_core::{DType, Device, Tensor};
use serde::Deserialize;

use super::files::{Files, read_json};
use super::shard::Shard;
use crate::check;
use crate::failure::{damaged, unsupported};
use crate::options::Quant;
use crate::quantize;
use crate::staged::StagedModel;
use emochat_core::limits::SOURCE_BYTES;
use emochat_core::parts::is_plain_name;
use emochat_core::progress::{OnProgress, PackStage};
use emochat_core::{Result, error};
use emochat_engine::model::layout::{OUTPUT, TensorSpec, tensor_specs};

const WEIGHTS: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";
const LM_HEAD: &str = "lm_head.weight";

/// Each tensor is rounded to `quant` as it is read, so the unquantised model is never in memory.
pub(super) fn convert(
    files: &Files,
    tied: bool,
    quant: Option<Quant>,
    model: &mut StagedModel,
    on_progress: OnProgress,
) -> Result<()> {
    let config = check::config(&model.to_gguf()?)?;
    let mut expected = tensor_specs(&config);
    expected.retain(|spec| spec.required || (spec.name == OUTPUT && !tied));
    check_parameters(&expected)?;
    let total = expected.len();
    for path in shards(files, on_progress)? {
        let mut shard = Shard::open(&path)?;
        for name in shard.names() {
            let specs: Vec<_> = expected.extract_if(.., |spec| spec.source == name).collect();
            // A tied output matrix and RoPE's frequencies are redundant, so they are skipped.
            if specs.is_empty() && name != LM_HEAD && !name.ends_with("rotary_emb.inv_freq") {
                let architecture = config.architecture.model_type;
                return Err(unsupported(format!("{name:?} in a {architecture} model")));
            }
            let mut bytes = Vec::new();
            let view = shard.read(&name, &mut bytes)?;
            for spec in specs {
                let mut shape = spec.shape.clone();
                shape[0] *= spec.stacked.1;
                if view.shape() != shape {
                    return Err(damaged(format!(
                        "{name} has the shape {:?}, and config.json implies {shape:?}",
                        view.shape()
                    )));
                }
                let tensor = view
                    .load(&Device::Cpu)
                    .and_then(|all| gguf_rows(&all, &spec, config.heads.size));
                let mut tensor = to_gguf_type(&tensor.map_err(damaged)?, &spec.name)?;
                if let Some(quant) = quant {
                    quantize::round_alone(&mut tensor, &spec.name, config.layers, quant)?;
                }
                model.tensors.insert(spec.name, tensor);
            }
            on_progress(PackStage::Convert.at(total - expected.len(), total));
        }
    }
    if let Some(name) = expected.iter().map(|spec| &spec.source).min() {
        return Err(damaged(format!("the tensor {name} is missing")));
    }
    model.drop_repeated_output()
}

fn check_parameters(expected: &[TensorSpec]) -> Result<()> {
    let sizes = expected.iter().map(|tensor| tensor.shape.iter());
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

/// This is lossless: matrices keep their float type until they are quantised.
fn to_gguf_type(tensor: &Tensor, name: &str) -> Result<QTensor> {
    let dtype = match (tensor.dtype(), tensor.rank()) {
        (DType::BF16, 2) => GgmlDType::BF16,
        (DType::F16, 2) => GgmlDType::F16,
        (DType::BF16 | DType::F16 | DType::F32, _) => GgmlDType::F32,
        (other, _) => return Err(unsupported(format!("{other:?} weights ({name})"))),
    };
    QTensor::quantize(tensor, dtype).map_err(damaged)
}

/// The rows of transformers' `source` tensor that belong to `spec`, in GGUF's order.
fn gguf_rows(source: &Tensor, spec: &TensorSpec, head_size: usize) -> candle_core::Result<Tensor> {
    if spec.stacked.1 == 1 && !spec.interleaved {
        return Ok(source.clone());
    }
    let rows = (0..spec.shape[0]).map(|row| spec.source_row(row, head_size) as u32);
    source.index_select(&Tensor::from_iter(rows, &Device::Cpu)?, 0)
}
