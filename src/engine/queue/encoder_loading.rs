//! Builds an engine from an encoder's file, once all of it has arrived. Its methods are those of
//! [`Loading`](super::Loading), so that one binding serves both.

use super::aspect_loading::LazyAspects;
use super::calls::Queue;
use super::encoder_backend::EncoderBackend;
use super::request::Task;
use super::routing::Routing;
use super::state::Engine;
use crate::inference::Clock;
use crate::model::Pool;
use crate::options::{CallOptions, Options};
use crate::task::emo::EncoderModel;
use emochat_core::limits::{ENCODER_BYTES, check};
use emochat_core::{Result, error};
use std::rc::Rc;

pub struct EncoderLoading {
    /// Taken when the file has ended.
    setup: Option<(Rc<Routing>, Pool, Clock)>,
    file: Vec<u8>,
    model: Option<Rc<EncoderModel>>,
    pub(super) aspects: Rc<LazyAspects>,
    engine: Option<Engine>,
}

impl EncoderLoading {
    /// `detector` is the risk detector's file.
    pub fn new(options: Options, detector: &[u8], pool: Pool, clock: Clock) -> Result<Self> {
        let setup = Some((Routing::new(options, detector)?, pool, clock));
        Ok(Self { setup, file: Vec::new(), model: None, aspects: Rc::default(), engine: None })
    }

    /// Nothing can run until the file has ended.
    pub fn stage(&self) -> &'static str {
        if self.engine.is_some() { "whole" } else { "header" }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        check(self.file.len() + bytes.len(), ENCODER_BYTES, "bytes in an encoder")?;
        self.file.extend_from_slice(bytes);
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        let (routing, pool, clock) =
            self.setup.take().ok_or_else(|| error!(InvalidModel, "Loading has already ended."))?;
        let file = std::mem::take(&mut self.file);
        let model = Rc::new(EncoderModel::read(&file, Rc::clone(&routing.options), pool)?);
        self.model = Some(Rc::clone(&model));
        let aspects = Rc::clone(&self.aspects);
        let backend = Box::new(EncoderBackend { model, aspects, routing: Rc::clone(&routing) });
        self.engine = Some(Engine { queue: Queue::new(&routing.options, clock), routing, backend });
        Ok(())
    }

    /// Whether this call needs `load_aspects` first. One that will be refused needs nothing.
    pub fn lacks_aspects(&self, task: &Task, options: &CallOptions) -> bool {
        task.finds_aspects() && self.aspects.loaded().is_none() && task.check(options).is_ok()
    }

    /// Takes the joined parts that the manifest lists for aspects, if it lists any.
    pub fn load_aspects(&self, file: Option<&[u8]>) -> Result<()> {
        let model = self.model.as_ref();
        let model = model.ok_or_else(|| error!(InvalidModel, "The model has not loaded yet."))?;
        self.aspects.load(file, &model.runner.encoder).map(drop)
    }

    pub fn engine(&mut self) -> Option<&mut Engine> {
        self.engine.as_mut()
    }

    pub fn into_engine(mut self) -> Result<Engine> {
        self.finish()?;
        Ok(self.engine.expect("`finish` made it"))
    }
}
