//! Builds an engine from a GGUF that arrives in pieces. The engine exists as soon as the header has
//! arrived.

use super::calls::Queue;
use super::chat_dispatch::Dispatcher;
use super::chat_model::ChatModel;
use super::heap;
use super::routing::Routing;
use super::saved_kv::SavedKv;
use super::state::Engine;
use super::supplement::Supplement;
use crate::inference::{Clock, Resources};
use crate::model::{Pool, WeightLoader, gguf::Header};
use crate::options::Options;
use crate::preset::Preset;
use crate::task::emo::PackedProbes;
use emochat_core::{Result, error};
use sha2::{Digest, Sha256};
use std::rc::Rc;
use twox_hash::XxHash64;

/// What the engine is made from, besides the model.
struct Setup {
    routing: Rc<Routing>,
    pool: Pool,
    clock: Clock,
    entropy: u64,
}

pub struct Loading {
    /// Taken when the header arrives.
    setup: Option<Setup>,
    header: Vec<u8>,
    /// How many bytes must have arrived before the header is parsed again. It grows by an eighth
    /// each time, which keeps the total work linear.
    next_try: usize,
    loaded: Option<(WeightLoader, Engine)>,
    warm: bool,
    /// The additions to a preset that comes from the hub. They are taken when the header arrives.
    supplement: Option<Supplement>,
    /// The supplement holds an adapter, which the hash of the model's file does not cover.
    supplement_hash: u64,
}

impl Loading {
    /// `detector` is the risk detector's file.
    pub fn new(
        options: Options,
        detector: &[u8],
        pool: Pool,
        clock: Clock,
        entropy: u64,
    ) -> Result<Self> {
        heap::grow_for_header();
        let setup = Some(Setup { routing: Routing::new(options, detector)?, pool, clock, entropy });
        Ok(Self {
            setup,
            header: Vec::new(),
            next_try: 0,
            loaded: None,
            warm: false,
            supplement: None,
            supplement_hash: 0,
        })
    }

    /// Declares that the bytes to come are a preset's file from the hub. Call it before the first
    /// `push`.
    pub fn use_preset(&mut self, name: &str, supplement: Vec<u8>) {
        self.supplement_hash = XxHash64::oneshot(0, &supplement);
        self.supplement = Preset::find(name).map(|preset| Supplement::new(preset, supplement));
    }

    /// The stage of loading: `header`, `loading`, `emo` once labels can run, or `whole`.
    pub fn stage(&self) -> &'static str {
        match &self.loaded {
            Some((weights, _)) if weights.model().is_whole() => "whole",
            Some((_, engine)) if engine.chat_model("labels").is_ok_and(ChatModel::can_label) => {
                "emo"
            }
            Some(_) => "loading",
            None => "header",
        }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if let Some((weights, engine)) = &mut self.loaded {
            engine.queue.should_poll = true;
            weights.push(bytes)?;
            if !self.warm && weights.model().reaches(1) {
                self.warm = true;
                engine.chat_model_mut("loading")?.runner.warm_up();
            }
            return Ok(());
        }
        self.header.extend_from_slice(bytes);
        if self.header.len() >= self.next_try {
            self.next_try = self.header.len() + self.header.len() / 8;
            self.read_header()?;
        }
        Ok(())
    }

    fn read_header(&mut self) -> Result<()> {
        let Some(header) = Header::parse(&self.header)? else { return Ok(()) };
        let (mut supplement, mut header) = (self.supplement.take(), header);
        supplement.as_mut().map_or(Ok(()), |ours| ours.add_to(&mut header))?;
        if let Some(setup) = &self.setup {
            heap::grow_for_model(&header, setup.pool.threads())?;
        }
        let mut weights = WeightLoader::new(&header)?;
        let Setup { routing, pool, clock, entropy } =
            self.setup.take().ok_or_else(|| error!(InvalidModel, "Loading has already failed."))?;
        let (options, queue) =
            (Rc::clone(&routing.options), Queue::new(&routing.options, Rc::clone(&clock)));
        let resources = Resources::read(&header, weights.model().clone(), options, clock, entropy)?;
        let probes = PackedProbes::read(&header, &resources.model.config)?;
        let dispatcher =
            Dispatcher { routing: Rc::clone(&routing), probes, priors: Default::default() };
        weights.push(&std::mem::take(&mut self.header))?;
        let backend = Box::new(ChatModel::new(resources, dispatcher, pool));
        self.loaded = Some((weights, Engine { queue, routing, backend }));
        Ok(())
    }

    /// Fails if the file has ended too soon.
    pub fn finish(&mut self) -> Result<()> {
        if self.loaded.is_none() {
            self.read_header()?;
        }
        match self.loaded.as_ref().map_or(Some("its header"), |(weights, _)| weights.awaited()) {
            Some(part) => Err(error!(
                InvalidModel,
                "The model file is cut short, in {part}. Fetch or pack it again."
            )),
            None => Ok(()),
        }
    }

    /// Turns on KV files, once the header has arrived. `file_hash` must differ for any other bytes
    /// than those pushed. From here on, the host must serve [`SavedKv`] after each step.
    pub fn save_kv(&self, file_hash: &str) {
        let Some(Ok(model)) = self.loaded.as_ref().map(|(_, engine)| engine.chat_model("chat"))
        else {
            return;
        };
        let (name, supplement) = (&model.resources.model.config.name, self.supplement_hash);
        // Another release may compute other bits from the same weights.
        let weights = format!("{} {supplement} {file_hash} {name}", env!("CARGO_PKG_VERSION"));
        model.resources.prefixes.saved.turn_on(Sha256::digest(weights).into());
    }

    pub fn saved_kv(&mut self) -> Option<SavedKv<'_>> {
        self.engine().map(SavedKv)
    }

    pub fn engine(&mut self) -> Option<&mut Engine> {
        self.loaded.as_mut().map(|(_, engine)| engine)
    }

    pub fn into_engine(mut self) -> Result<Engine> {
        self.finish()?;
        Ok(self.loaded.expect("`finish` saw it").1)
    }
}
