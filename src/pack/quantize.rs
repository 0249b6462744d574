//! Chooses each matrix's type, and rounds it to that type with the least error.

use candle_core::Device;
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::Value;
use candle_core::quantized::{GgmlDType, QTensor};
use rayon::prelude::*;

use super::blocks::{BLOCK, QuantizedBlock, max_level};
use super::calibration::{self, Hessian};
use super::failure::{damaged, unsupported};
use super::gptq::Gptq;
use super::options::Quant;
use super::staged::StagedModel;
use emochat_core::Result;
use emochat_core::progress::{OnProgress, PackStage};
use emochat_engine::model::adapter::matmul_of;
use emochat_engine::model::layout::{EMBEDDING, OUTPUT, layer_of};

pub(super) fn quantize(
    model: &mut StagedModel,
    quant: Quant,
    on_progress: OnProgress,
) -> Result<()> {
    let layers = model.layers();
    quantize_each(model, quant, |name| type_for(name, layers, quant), on_progress)
}

/// Uses 4 bits for all but the small value matrices. The model then needs an adapter to make up for the
/// loss.
pub(super) fn quantize_smallest(model: &mut StagedModel, on_progress: OnProgress) -> Result<()> {
    let type_of =
        |name: &str| if name.contains("attn_v") { GgmlDType::Q8_0 } else { GgmlDType::Q4_0 };
    quantize_each(model, Quant::Q4_0, type_of, on_progress)
}

fn quantize_each(
    model: &mut StagedModel,
    quant: Quant,
    type_of: impl Fn(&str) -> GgmlDType,
    on_progress: OnProgress,
) -> Result<()> {
    let total = model.tensors.len();
    let hessians = match quant {
        Quant::Fast => calibration::hessians(model, on_progress)?,
        _ => Vec::new(),
    };
    let head = if model.tensors.contains_key(OUTPUT) { OUTPUT } else { EMBEDDING };
    for (index, (name, tensor)) in model.tensors.iter_mut().enumerate() {
        let hessian = match name == head {
            true => hessians.last(),
            false => matmul_of(name).and_then(|matmul| hessians.get(matmul)),
        };
        round(tensor, name, type_of(name), hessian)?;
        on_progress(PackStage::Quantize.at(index + 1, total));
    }
    let file_type = match quant {
        Quant::Q8_0 => 7,
        Quant::Q5_0 | Quant::Fast => 8,
        Quant::Q4_0 => 2,
    };
    model.set("general.file_type", Value::U32(file_type));
    model.set("general.quantization_version", Value::U32(2));
    Ok(())
}

/// Rounds one tensor as [`quantize`] would, for a `quant` that needs no calibration.
pub(super) fn round_alone(
    tensor: &mut QTensor,
    name: &str,
    layers: usize,
    quant: Quant,
) -> Result<()> {
    round(tensor, name, type_for(name, layers, quant), None)
}

fn round(
    tensor: &mut QTensor,
    name: &str,
    dtype: GgmlDType,
    hessian: Option<&Hessian>,
) -> Result<()> {
    if let &[_, columns] = tensor.shape().dims()
        && tensor.dtype() != dtype
    {
        if columns % BLOCK != 0 {
            return Err(unsupported(format!(
                "rows of {columns} weights ({name}), which is no multiple of {BLOCK}"
            )));
        }
        let gptq = hessian.filter(|_| dtype != GgmlDType::Q8_0).map(Gptq::new);
        *tensor =
            convert(tensor, dtype, gptq.as_ref()).map_err(|e| damaged(format!("{name}: {e}")))?;
    }
    Ok(())
}

/// Gives more bits to the matrices that gain most from them, as measured on SmolLM2: the small value
/// matrices, and the first and last layers' down projections, which write the residual's outliers.
fn type_for(name: &str, layers: usize, quant: Quant) -> GgmlDType {
    let is_outer = layer_of(name).is_some_and(|layer| layer < layers / 8 || layer + 2 >= layers);
    let is_sensitive = name.contains("attn_v") || (is_outer && name.contains("ffn_down"));
    let is_embedding = name == EMBEDDING || name == OUTPUT;
    // The last two feed-forward layers cancel the first token's huge activations, which needs
    // precision.
    let is_last_ffn =
        layer_of(name).is_some_and(|layer| layer + 2 >= layers) && name.contains("ffn_");
    match quant {
        Quant::Fast if !is_sensitive && !is_last_ffn => GgmlDType::Q5_0,
        Quant::Q5_0 if !is_sensitive && !is_embedding => GgmlDType::Q5_0,
        Quant::Q4_0 if is_embedding || name.contains("attn_k") => GgmlDType::Q5_0,
        Quant::Q4_0 if !is_sensitive => GgmlDType::Q4_0,
        _ => GgmlDType::Q8_0,
    }
}

fn convert(
    tensor: &QTensor,
    dtype: GgmlDType,
    gptq: Option<&Gptq>,
) -> candle_core::Result<QTensor> {
    let weights: Vec<f32> = tensor.dequantize(&Device::Cpu)?.flatten_all()?.to_vec1()?;
    if !weights.iter().all(|weight| weight.is_finite()) {
        candle_core::bail!("a weight is not a finite number");
    }
    let uncalibrated = |block| QuantizedBlock::uncalibrated(block, max_level(dtype));
    let blocks = match gptq {
        Some(gptq) => gptq.round(&weights, dtype),
        None => weights.as_chunks().0.par_iter().map(uncalibrated).collect(),
    };
    let mut bytes = Vec::new();
    blocks.iter().for_each(|block| block.write(dtype, &mut bytes));
    qtensor_from_ggml(dtype, &bytes, tensor.shape().dims().to_vec(), &Device::Cpu)
}
