//! Holds the model for aspects, which is read only when a call first needs it.

use crate::model::manifest::lacks_aspects;
use crate::task::aspects::AspectModel;
use emochat_core::Result;
use emochat_encoder::LabelEncoder;
use std::cell::OnceCell;

/// Reads the aspect model's file from where the encoder came.
pub(super) type AspectSource = Box<dyn Fn() -> Result<Vec<u8>>>;

#[derive(Default)]
pub(super) struct LazyAspects {
    /// A browser has none, as its worker fetches the file and hands it to `load`.
    pub source: OnceCell<AspectSource>,
    model: OnceCell<AspectModel>,
}

impl LazyAspects {
    pub fn loaded(&self) -> Option<&AspectModel> {
        self.model.get()
    }

    /// `file` is absent for a folder that was packed without one.
    pub fn load(&self, file: Option<&[u8]>, encoder: &LabelEncoder) -> Result<&AspectModel> {
        let model = AspectModel::read(file.ok_or_else(|| lacks_aspects(true))?, encoder)?;
        Ok(self.model.get_or_init(|| model))
    }

    /// A failure is not remembered, so the next call tries again.
    pub fn get(&self, encoder: &LabelEncoder) -> Result<&AspectModel> {
        let read = || self.source.get().map(|read| read()).transpose();
        self.loaded().map_or_else(|| self.load(read()?.as_deref(), encoder), Ok)
    }
}
