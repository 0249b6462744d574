//! Builds an engine from a GGUF that arrives in pieces. The engine exists once the header has.

use super::Engine;
use crate::error::{Result, error};
use crate::kernel::{Cpu, Isa, Pool};
use crate::model::{WeightLoader, gguf::Header};
use crate::options::Options;
use crate::task::{Clock, Resources, router::Router};

pub(crate) struct Loading {
    /// What the engine will be made from.
    makings: Option<(Options, Cpu, Clock, u64)>,
    header: Vec<u8>,
    /// Parsing is tried again only after growth by a share, which keeps it linear.
    next_try: usize,
    loaded: Option<(WeightLoader, Engine)>,
    warm: bool,
}

impl Loading {
    pub fn new(options: Options, pool: Pool, clock: Clock, entropy: u64) -> Result<Self> {
        options.check()?;
        options.rules.as_deref().map(Router::from_json).transpose()?;
        let makings = Some((options, Cpu { isa: Isa::fastest(), pool }, clock, entropy));
        Ok(Self { makings, header: Vec::new(), next_try: 0, loaded: None, warm: false })
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if let Some((weights, engine)) = &mut self.loaded {
            engine.stirred = true;
            weights.push(bytes)?;
            if !self.warm && weights.model().reaches(1) {
                self.warm = true;
                engine.runner.warm_up();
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
        let mut weights = WeightLoader::new(&header)?;
        let (options, cpu, clock, entropy) = self
            .makings
            .take()
            .ok_or_else(|| error!(InvalidModel, "Loading has already failed."))?;
        let resources = Resources::read(&header, weights.model().clone(), options, clock, entropy)?;
        weights.push(&std::mem::take(&mut self.header))?;
        self.loaded = Some((weights, Engine::new(resources, cpu)));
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

    #[cfg(any(test, target_arch = "wasm32"))]
    pub fn engine(&mut self) -> Option<&mut Engine> {
        self.loaded.as_mut().map(|(_, engine)| engine)
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub fn into_engine(mut self) -> Result<Engine> {
        self.finish()?;
        Ok(self.loaded.expect("`finish` saw it").1)
    }
}
