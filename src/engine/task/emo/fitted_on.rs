//! Ties a classifier to the weights that it was fitted on.

use crate::model::Model;
use crate::model::origin::arguments_for;
use emochat_core::{Error, error};
use emochat_encoder::LabelEncoder;

pub(crate) struct FittedOn {
    /// The model's name, which only error messages use.
    pub(super) model: String,
    pub(super) fingerprint: String,
    /// The arguments of the `pack` command that makes those weights. A head inside a model has none.
    pub(super) pack: Option<String>,
}

impl FittedOn {
    /// The first `depth` layers of `model`.
    pub(super) fn chat_model(model: &Model, depth: usize) -> Self {
        let (fingerprint, pack) = (model.fingerprint(depth), Some(model.pack_arguments.clone()));
        Self { model: model.config.name.clone(), fingerprint, pack }
    }

    pub(super) fn encoder(encoder: &LabelEncoder, adapted: bool) -> Self {
        let (name, fingerprint) = (encoder.name().to_owned(), encoder.fingerprint(adapted).into());
        Self { model: name.clone(), fingerprint, pack: Some(name) }
    }

    /// The error for a classifier on these weights' first `depth` layers that has met `other`.
    /// `is_deep_enough` says whether that has as many.
    pub(super) fn mismatch(&self, other: &Self, depth: usize, is_deep_enough: bool) -> Error {
        error!(
            ClassifierMismatch,
            "The classifier was learned on the first {depth} layers of {:?}, and those of this model ({:?}) are different or missing. Load that model, or learn again. {}",
            self.model,
            other.model,
            self.how_to_pack(other, is_deep_enough)
        )
    }

    /// A sentence with the command that makes the right weights, for a user who has loaded `other`.
    fn how_to_pack(&self, other: &Self, is_deep_enough: bool) -> String {
        // The file may be a stranger's, and the reader will paste this into a shell.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " ._/=,-".contains(c);
        if let Some(arguments) = self.pack.as_ref().filter(|text| text.chars().all(is_plain)) {
            return format!("`emochat pack {arguments} --out DIR` makes it.");
        }
        // A file without `pack` dates from when q8_0 was the default.
        let mut arguments = arguments_for(&self.model, "q8_0");
        if other.pack.as_ref() == Some(&arguments) && self.model == other.model && is_deep_enough {
            arguments = arguments_for(&self.model, "fast");
        }
        format!("`emochat pack {arguments} --out DIR` makes it, unless it had another --quant.")
    }
}
