//! Converts a LoRA adapter from PEFT's format to the keys that the engine reads.
//!
//! `pack` does that for a folder, and the wasm for a preset that comes straight from the hub.

use super::adapter::{AdapterTask, to_words};
use super::config::{Config, HANDS_OVER_KEY};
use super::layout::{TensorSpec, layer_of, tensor_specs};
use super::tensor;
use candle_core::quantized::GgmlDType;
use emochat_core::limits::ADAPTER_RANK;
use emochat_core::{Error, Result, error};
use half::f16;
use serde_json::Value as Json;
use std::borrow::Cow;

/// Settings that change what an adapter computes from plain LoRA, when they are true or not empty.
const VARIANTS: [&str; 7] = [
    "use_dora",
    "use_qalora",
    "fan_in_fan_out",
    "alpha_pattern",
    "layer_replication",
    "alora_invocation_tokens",
    "arrow_config",
];

pub struct PeftAdapter<'a> {
    /// The name that error messages use.
    name: String,
    alpha: f64,
    /// Whether the scale is alpha over the rank's square root, not over the rank.
    rank_stabilised: bool,
    /// Whether it was trained by our recipe, which sets `hands_over` in its config.
    hands_over: bool,
    /// `adapter_model.safetensors`
    weights: Cow<'a, [u8]>,
}

/// A or B of one matrix's LoRA.
struct Factor {
    shape: [usize; 2],
    values: Vec<f16>,
}

fn invalid(name: &str, problem: &str) -> Error {
    error!(InvalidModel, "The adapter {name} cannot be used: {problem}.")
}

impl<'a> PeftAdapter<'a> {
    pub fn new(name: &str, config: &str, weights: Cow<'a, [u8]>) -> Result<Self> {
        let config: Json = serde_json::from_slice(config.as_bytes())
            .map_err(|cause| invalid(name, &format!("adapter_config.json: {cause}")))?;
        let is_set = |key: &&str| match &config[key] {
            Json::Object(entries) => !entries.is_empty(),
            value => !value.is_null() && value != false,
        };
        let variant = VARIANTS
            .into_iter()
            .find(is_set)
            .or((config["peft_type"] != "LORA").then_some("peft_type"));
        if let Some(key) = variant {
            return Err(error!(
                UnsupportedModel,
                "The adapter {name} has {key} set to {}. Only plain LoRA is supported.",
                config[key]
            ));
        }
        let alpha =
            config["lora_alpha"].as_f64().ok_or_else(|| invalid(name, "it has no lora_alpha"))?;
        let rank_stabilised = config["use_rslora"] == true;
        let hands_over = config["hands_over"] == true;
        Ok(Self { name: name.into(), alpha, rank_stabilised, hands_over, weights })
    }

    /// The GGUF keys, each with its words, that make this a model's adapter for `task`.
    pub fn metadata(&self, config: &Config, task: AdapterTask) -> Result<Vec<(String, Vec<u32>)>> {
        let (index, data) = split_safetensors(&self.weights)
            .ok_or_else(|| invalid(&self.name, "its weights are not whole safetensors"))?;
        let mut unused: Vec<_> = index.keys().filter(|name| *name != "__metadata__").collect();
        let mut metadata = Vec::new();
        for spec in tensor_specs(config).iter().filter(|spec| layer_of(&spec.name).is_some()) {
            let module = spec.source.trim_end_matches(".weight");
            let names =
                ["A", "B"].map(|half| format!("base_model.model.{module}.lora_{half}.weight"));
            let ([Some(a), Some(b)], [_, _]) =
                (names.each_ref().map(|name| index.get(name)), &spec.shape[..])
            else {
                continue;
            };
            unused.retain(|name| !names.contains(name));
            let (Some(a), Some(b)) = (Factor::read(a, data), Factor::read(b, data)) else {
                let problem = format!("its {module} is not a whole matrix of finite numbers");
                return Err(invalid(&self.name, &problem));
            };
            metadata.push((task.key(&spec.name), self.words(spec, config, &a, &b)?));
        }
        match unused.first() {
            Some(name) => Err(invalid(
                &self.name,
                &format!("its {name} is not part of a LoRA on a layer's matrix in this model"),
            )),
            None if metadata.is_empty() => Err(invalid(&self.name, "it holds no weights")),
            None => {
                let hands_over = self.hands_over && task == AdapterTask::Chat;
                metadata.extend(hands_over.then(|| (HANDS_OVER_KEY.into(), vec![1])));
                Ok(metadata)
            }
        }
    }

    fn words(
        &self,
        spec: &TensorSpec,
        config: &Config,
        a: &Factor,
        b: &Factor,
    ) -> Result<Vec<u32>> {
        let (rank, rows, columns) = (a.shape[0], spec.shape[0], spec.shape[1]);
        if a.shape != [rank, columns] || b.shape != [rows * spec.stacked.1, rank] {
            let problem = format!(
                "its {} has the shapes {:?} and {:?}, so it was trained on another model",
                spec.source, a.shape, b.shape
            );
            return Err(invalid(&self.name, &problem));
        } else if !(1..=ADAPTER_RANK).contains(&rank) {
            let problem = format!("its rank is {rank}, and the limit is {ADAPTER_RANK}");
            return Err(invalid(&self.name, &problem));
        }
        let row_of_b = |row| &b.values[spec.source_row(row, config.heads.size) * rank..][..rank];
        let b: Vec<f16> = (0..rows).flat_map(row_of_b).copied().collect();
        let divisor = if self.rank_stabilised { (rank as f64).sqrt() } else { rank as f64 };
        Ok(to_words(rank, (self.alpha / divisor) as f32, &a.values, &b))
    }
}

/// Splits a safetensors file into its index and its data. A library's reader would add to every
/// page's download.
fn split_safetensors(file: &[u8]) -> Option<(serde_json::Map<String, Json>, &[u8])> {
    let (length, rest) = file.split_first_chunk()?;
    let (index, data) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    match serde_json::from_slice(index).ok()? {
        Json::Object(index) => Some((index, data)),
        _ => None,
    }
}

impl Factor {
    /// Reads the tensor that `entry` of the file's index describes.
    fn read(entry: &Json, data: &[u8]) -> Option<Self> {
        let pair = |key: &str| match &entry[key].as_array()?[..] {
            [first, second] => {
                Some([first.as_u64()?.try_into().ok()?, second.as_u64()?.try_into().ok()?])
            }
            _ => None,
        };
        let (shape, [start, end]): ([usize; 2], _) = (pair("shape")?, pair("data_offsets")?);
        let data_type = match entry["dtype"].as_str()? {
            "F32" => GgmlDType::F32,
            "F16" => GgmlDType::F16,
            "BF16" => GgmlDType::BF16,
            _ => return None,
        };
        let floats = tensor::floats(data_type, data.get(start..end)?).ok()?;
        let values: Vec<f16> = floats.into_iter().map(f16::from_f32).collect();
        let is_whole = shape[0].checked_mul(shape[1]) == Some(values.len());
        (is_whole && values.iter().all(|value| value.is_finite())).then_some(Self { shape, values })
    }
}
