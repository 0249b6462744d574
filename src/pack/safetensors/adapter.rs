//! Converts a LoRA adapter from PEFT's format to the keys that the engine reads.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use half::f16;
use serde_json::Value as Json;

use super::files::{check_source_size, read_text};
use super::weights::gguf_rows;
use crate::error::{Error, Result, cannot, error};
use crate::limits::ADAPTER_RANK;
use crate::model::adapter::to_words;
use crate::model::layout::{layer_of, tensor_specs};
use crate::model::{AdapterTask, Config};
use crate::pack::staged::Staged;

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

pub(in crate::pack) struct PeftAdapter {
    /// For messages.
    name: String,
    alpha: f64,
    /// Whether the scale is alpha over the rank's square root, not over the rank.
    rank_stabilised: bool,
    weights: Cow<'static, [u8]>,
}

fn invalid(name: &str, problem: impl Display) -> Error {
    error!(InvalidModel, "The adapter {name} cannot be used: {problem}.")
}

impl PeftAdapter {
    pub fn open(folder: &Path) -> Result<Self> {
        let config = read_text(&folder.join("adapter_config.json"))?;
        let path = folder.join("adapter_model.safetensors");
        check_source_size(&path)?;
        let weights = fs::read(&path).map_err(cannot("read", &path))?;
        Self::new(&folder.display().to_string(), &config, weights.into())
    }

    pub fn new(name: &str, config: &str, weights: Cow<'static, [u8]>) -> Result<Self> {
        let config: Json = serde_json::from_str(config)
            .map_err(|cause| invalid(name, format!("adapter_config.json: {cause}")))?;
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
        Ok(Self {
            name: name.into(),
            alpha,
            rank_stabilised: config["use_rslora"] == true,
            weights,
        })
    }

    /// Makes it `model`'s adapter for `task`, in place of any other.
    pub fn add_to(&self, model: &mut Staged, config: &Config, task: AdapterTask) -> Result<()> {
        let tensors = candle_core::safetensors::load_buffer(&self.weights, &Device::Cpu)
            .map_err(|cause| invalid(&self.name, cause))?;
        let tensors: BTreeMap<_, _> = tensors.into_iter().collect();
        let mut unused: BTreeSet<_> = tensors.keys().collect();
        model.metadata.retain(|key, _| !key.starts_with(&task.key("")));
        for spec in tensor_specs(config).iter().filter(|spec| layer_of(&spec.name).is_some()) {
            let module = spec.source.trim_end_matches(".weight");
            let names =
                ["A", "B"].map(|half| format!("base_model.model.{module}.lora_{half}.weight"));
            let ([Some(a), Some(b)], &[rows, columns]) =
                (names.each_ref().map(|name| tensors.get(name)), &spec.shape[..])
            else {
                continue;
            };
            unused.retain(|name| !names.contains(name));
            let rank = a.dims().first().copied().unwrap_or(0);
            if a.dims() != [rank, columns] || b.dims() != [rows * spec.stacked.1, rank] {
                let (a, b) = (a.dims(), b.dims());
                return Err(invalid(
                    &self.name,
                    format!(
                        "its {module} has the shapes {a:?} and {b:?}, so it was trained on another model"
                    ),
                ));
            } else if !(1..=ADAPTER_RANK).contains(&rank) {
                return Err(invalid(
                    &self.name,
                    format!("its rank is {rank}, and the limit is {ADAPTER_RANK}"),
                ));
            }
            let b = gguf_rows(b, spec, config.heads.size)
                .map_err(|cause| invalid(&self.name, cause))?;
            let scale =
                self.alpha / if self.rank_stabilised { (rank as f64).sqrt() } else { rank as f64 };
            let words =
                to_words(rank, scale as f32, &self.halves(a, module)?, &self.halves(&b, module)?);
            model.set_numbers(&task.key(&spec.name), words);
        }
        match unused.first() {
            Some(name) => Err(invalid(
                &self.name,
                format!("its {name} is not part of a LoRA on a layer's matrix in this model"),
            )),
            None if tensors.is_empty() => Err(invalid(&self.name, "it holds no weights")),
            None => Ok(()),
        }
    }

    fn halves(&self, tensor: &Tensor, module: &str) -> Result<Vec<f16>> {
        let values =
            tensor.to_dtype(DType::F16).and_then(|tensor| tensor.flatten_all()?.to_vec1::<f16>());
        let values = values.map_err(|cause| invalid(&self.name, cause))?;
        match values.iter().all(|value| value.is_finite()) {
            true => Ok(values),
            false => {
                Err(invalid(&self.name, format!("a weight of its {module} is not a finite number")))
            }
        }
    }
}
