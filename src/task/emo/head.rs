//! A linear head on one layer's state, and its file: what `learn` exports and `pack` stores.

use super::fit::{Linear, dot, softmax};
use super::frame::Frame;
use crate::error::{Result, ensure, error};
use crate::inference::CallHandle;
use crate::language::Language;
use crate::limits;
use crate::model::{Config, Model, gguf::Header};
use crate::options::check_labels;
use serde::{Deserialize, Serialize};
use std::cell::Cell;
use std::rc::Rc;

const FORMAT: &str = "emochat-classifier";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Head {
    format: String,
    version: u32,
    /// For messages; the fingerprint decides.
    model: String,
    fingerprint: String,
    pub labels: Vec<String>,
    /// Cross-validated.
    accuracy: f64,
    /// The prompt it was fitted in, so that it outlives changes to the built-in ones.
    pub frame: Frame,
    /// How many layers run before it.
    pub layer: usize,
    weights: Vec<Vec<f32>>,
    biases: Vec<f32>,
    #[serde(skip)]
    fits_model: Cell<bool>,
}

impl Head {
    pub fn new(
        model: &Model,
        labels: Vec<String>,
        frame: Frame,
        layer: usize,
        linear: Linear,
        accuracy: f64,
    ) -> Self {
        let Linear { weights, biases } = linear;
        let (fingerprint, model) = (model.fingerprint(layer), model.config.name.clone());
        Self {
            format: FORMAT.into(),
            version: VERSION,
            model,
            fingerprint,
            labels,
            accuracy,
            frame,
            layer,
            weights,
            biases,
            fits_model: Cell::new(true),
        }
    }

    pub fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Stamp {
            format: String,
            version: u32,
        }
        let invalid = |cause: &dyn std::fmt::Display| {
            error!(InvalidClassifier, "This is not a classifier that emochat exported: {cause}")
        };
        let Stamp { format, version } =
            serde_json::from_str(json).map_err(|cause| invalid(&cause))?;
        ensure!(
            format == FORMAT,
            InvalidClassifier,
            "This is not a classifier: its format is not {FORMAT:?}."
        );
        ensure!(
            version == VERSION,
            UnsupportedVersion,
            "The classifier has version {version}, and this release reads {VERSION}. Upgrade emochat."
        );
        let head: Self = serde_json::from_str(json).map_err(|cause| invalid(&cause))?;
        check_labels(&head.labels).map_err(|cause| invalid(&cause))?;
        let Frame { opening, cue } = &head.frame;
        let framed = opening.len() + cue.len() <= limits::TEXT_BYTES
            && cue.contains(|c: char| c.is_ascii_graphic());
        let whole =
            [head.weights.len(), head.biases.len()] == [head.labels.len(); 2] && head.layer > 0;
        ensure!(
            whole && framed,
            InvalidClassifier,
            "The classifier is damaged: it needs a layer, a prompt, and weights for each label."
        );
        Ok(head)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers serialise")
    }

    /// Waits for its layers, and refuses a model that it was not fitted on.
    pub async fn check_model(&self, call: &CallHandle) -> Result<()> {
        let model = &call.resources.model;
        if !self.fits_model.get() && self.layer <= model.config.layers {
            call.until(|| model.reaches(self.layer)).await;
            let as_wide = self.weights.iter().all(|weights| weights.len() == model.config.hidden);
            self.fits_model.set(as_wide && self.fingerprint == model.fingerprint(self.layer));
        }
        ensure!(
            self.fits_model.get(),
            ClassifierMismatch,
            "The classifier was learned on the first {} layers of {:?}, and those of this model ({:?}) are different or missing. Load that model with the same quantisation, or learn again.",
            self.layer,
            self.model,
            model.config.name
        );
        Ok(())
    }

    pub fn probabilities(&self, state: &[f32]) -> Vec<f64> {
        let logit = |(weights, bias): (&Vec<f32>, &f32)| f64::from(dot(weights, state) + bias);
        softmax(self.weights.iter().zip(&self.biases).map(logit))
    }
}

/// The sentiment heads that came with the model.
pub(crate) struct SentimentHeads(Vec<(Language, Rc<Head>)>);

pub(super) fn stored_key(language: Language) -> String {
    format!("emochat.head.{}", language.code())
}

impl SentimentHeads {
    pub fn read(header: &Header, config: &Config) -> Result<Self> {
        let mut heads = Vec::new();
        for language in Language::ALL {
            if let Some(head) = header.text(&stored_key(language)).map(Head::parse).transpose()? {
                ensure!(
                    head.layer <= config.layers && head.labels.len() == 2,
                    InvalidModel,
                    "The model's sentiment head does not fit it. Pack it again."
                );
                heads.push((language, Rc::new(head)));
            }
        }
        Ok(Self(heads))
    }

    pub(super) fn get(&self, language: Language) -> Option<&Rc<Head>> {
        self.0.iter().find(|(own, _)| *own == language).map(|(_, head)| head)
    }

    /// How many layers a label in this language needs, if it has a head.
    pub fn depth(&self, language: Language) -> Option<usize> {
        self.get(language).map(|head| head.layer)
    }
}
