//! Chooses each matrix's type, and rounds it to that type with the least error.

use candle_core::Device;
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::Value;
use candle_core::quantized::{GgmlDType, QTensor};
use half::f16;

use super::failure::{damaged, unsupported};
use super::options::{OnProgress, PackStage, Quant};
use super::staged::Staged;
use crate::Result;
use crate::model::layout::{EMBEDDING, OUTPUT, layer_of};

const BLOCK: usize = 32;
const LANES: usize = 8;

pub(super) fn quantize(model: &mut Staged, quant: Quant, on_progress: OnProgress) -> Result<()> {
    let layers = model.layers();
    quantize_each(model, quant, |name| type_for(name, layers, quant), on_progress)
}

/// 4 bits for all but the small value matrices. It needs an adapter to make up for that.
pub(super) fn quantize_smallest(model: &mut Staged, on_progress: OnProgress) -> Result<()> {
    let type_of =
        |name: &str| if name.contains("attn_v") { GgmlDType::Q8_0 } else { GgmlDType::Q4_0 };
    quantize_each(model, Quant::Q4_0, type_of, on_progress)
}

fn quantize_each(
    model: &mut Staged,
    quant: Quant,
    type_of: impl Fn(&str) -> GgmlDType,
    on_progress: OnProgress,
) -> Result<()> {
    let total = model.tensors.len();
    for (index, (name, tensor)) in model.tensors.iter_mut().enumerate() {
        let dtype = type_of(name);
        if let &[_, columns] = tensor.shape().dims()
            && tensor.dtype() != dtype
        {
            if columns % BLOCK != 0 {
                return Err(unsupported(format!(
                    "rows of {columns} weights ({name}), which is no multiple of {BLOCK}"
                )));
            }
            *tensor = convert(tensor, dtype).map_err(|e| damaged(format!("{name}: {e}")))?;
        }
        on_progress(PackStage::Quantize.at(index + 1, total));
    }
    let file_type = match quant {
        Quant::Q8_0 => 7,
        Quant::Q5_0 => 8,
        Quant::Q4_0 => 2,
    };
    model.set("general.file_type", Value::U32(file_type));
    model.set("general.quantization_version", Value::U32(2));
    Ok(())
}

/// Spends bits where they buy the most, as measured on SmolLM2: the small value matrices, and the
/// first and last layers' down projections, which write the residual's outliers.
fn type_for(name: &str, layers: usize, quant: Quant) -> GgmlDType {
    let is_outer = layer_of(name).is_some_and(|layer| layer < layers / 8 || layer + 2 >= layers);
    let is_sensitive = name.contains("attn_v") || (is_outer && name.contains("ffn_down"));
    let is_table = name == EMBEDDING || name == OUTPUT;
    match quant {
        Quant::Q5_0 if !is_sensitive && !is_table => GgmlDType::Q5_0,
        Quant::Q4_0 if is_table || name.contains("attn_k") => GgmlDType::Q5_0,
        Quant::Q4_0 if !is_sensitive => GgmlDType::Q4_0,
        _ => GgmlDType::Q8_0,
    }
}

fn convert(tensor: &QTensor, dtype: GgmlDType) -> candle_core::Result<QTensor> {
    let weights: Vec<f32> = tensor.dequantize(&Device::Cpu)?.flatten_all()?.to_vec1()?;
    if !weights.iter().all(|weight| weight.is_finite()) {
        candle_core::bail!("a weight is not a finite number");
    }
    let mut bytes = Vec::new();
    for block in weights.as_chunks().0 {
        write_block(block, dtype, &mut bytes);
    }
    qtensor_from_ggml(dtype, &bytes, tensor.shape().dims().to_vec(), &Device::Cpu)
}

/// A scale, then Q8_0's signed bytes; or Q5_0's fifth bits, and weights `i` and `i + 16` in a byte.
fn write_block(block: &[f32; BLOCK], dtype: GgmlDType, bytes: &mut Vec<u8>) {
    let reach = match dtype {
        // llama.cpp's x86 kernel cannot negate -128, so that level stays unused.
        GgmlDType::Q8_0 => 127.0,
        GgmlDType::Q5_0 => 16.0,
        _ => 8.0,
    };
    let scale = f16::from_f32(best_scale(block, reach));
    let inverse = if scale == f16::ZERO { 0.0 } else { scale.to_f32().recip() };
    let levels = block.map(|weight| level(weight * inverse, reach));
    bytes.extend(scale.to_le_bytes());
    if dtype == GgmlDType::Q8_0 {
        return bytes.extend(levels.map(|level| level as i8 as u8));
    }
    let codes = levels.map(|level| (level + reach) as u8);
    if dtype == GgmlDType::Q5_0 {
        let fifth_bits = (0..BLOCK).map(|index| u32::from(codes[index] >> 4) << index);
        bytes.extend(fifth_bits.sum::<u32>().to_le_bytes());
    }
    bytes.extend((0..BLOCK / 2).map(|index| codes[index] & 15 | codes[index + BLOCK / 2] << 4));
}

/// The usual scale puts the largest weight exactly on the lowest level, `-reach`. Letting it fall
/// short or be clipped often suits the other 31 better: try both, and fit each by least squares.
fn best_scale(block: &[f32; BLOCK], reach: f32) -> f32 {
    let larger = |a: f32, b: f32| if b.abs() > a.abs() { b } else { a };
    let largest = block.iter().copied().fold(0.0, larger);
    let mean_square = block.iter().map(|weight| weight * weight).sum::<f32>() / BLOCK as f32;
    // An error in a large weight does more harm.
    let harms = block.map(|weight| (mean_square + weight * weight).sqrt());
    let (mut best, mut least_error) = (0.0, f32::INFINITY);
    for step in -8..=8 {
        // Among 8-bit levels clipping never pays, and a scale must move further to round otherwise.
        let shift = if reach > 16.0 { (step - 8) as f32 * 0.4 } else { step as f32 * 0.15 };
        let inverse = -(reach + shift) / largest;
        let [mut products, mut squares, mut errors] = [[0.0; LANES]; 3];
        for start in (0..BLOCK).step_by(LANES) {
            for lane in 0..LANES {
                let (exact, harm) = (block[start + lane] * inverse, harms[start + lane]);
                let level = level(exact, reach);
                products[lane] += harm * level * (exact - level);
                squares[lane] += harm * level * level;
                errors[lane] += harm * (exact - level) * (exact - level);
            }
        }
        let [product, square, error] =
            [products, squares, errors].map(|sums| sums.iter().sum::<f32>());
        let error = (error - product * product / square) / (inverse * inverse);
        // A block of zeros gives NaN, which never wins.
        if error < least_error {
            (best, least_error) = ((1.0 + product / square) / inverse, error);
        }
    }
    best
}

fn level(value: f32, reach: f32) -> f32 {
    // Adding 1.5 * 2^23 rounds to a whole number and, unlike `round`, vectorises on any x86.
    const ROUNDER: f32 = 12_582_912.0;
    (value.clamp(-reach, reach - 1.0) + ROUNDER) - ROUNDER
}
