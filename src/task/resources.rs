//! What all of an engine's tasks share.

use super::emo::Heads;
use super::prefixes::Prefixes;
use super::router::Router;
use crate::error::{Result, ensure};
use crate::model::{Model, gguf::Header};
use crate::options::Options;
use crate::session::Sessions;
use crate::text::{Template, Tokenizer};
use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// Milliseconds since any fixed moment.
pub(crate) type Clock = Box<dyn Fn() -> f64>;

pub(crate) struct Resources {
    pub model: Arc<Model>,
    pub tokenizer: Tokenizer,
    pub template: Template,
    pub options: Options,
    pub heads: Heads,
    pub router: RefCell<Router>,
    pub prefixes: Prefixes,
    pub sessions: Sessions,
    pub clock: Clock,
    next_seed: Cell<u64>,
}

impl Resources {
    /// `entropy` seeds the replies that bring no seed.
    pub fn read(
        header: &Header,
        model: Arc<Model>,
        options: Options,
        clock: Clock,
        entropy: u64,
    ) -> Result<Self> {
        let tokenizer = Tokenizer::read(header, model.config.vocabulary)?;
        let router = options.rules.as_deref().map(Router::from_json).transpose()?;
        let prefixes = Prefixes::read(header, &model);
        Ok(Self {
            template: Template::read(header, &tokenizer),
            heads: Heads::read(header, &model.config)?,
            router: RefCell::new(router.unwrap_or_default()),
            sessions: Sessions::new(model.kv_bytes()),
            prefixes,
            next_seed: Cell::new(entropy),
            tokenizer,
            model,
            options,
            clock,
        })
    }

    pub fn fresh_seed(&self) -> u64 {
        self.next_seed.replace(self.next_seed.get().wrapping_add(0x9e37_79b9_7f4a_7c15))
    }

    pub fn context_tokens(&self) -> usize {
        self.options.context_tokens.min(self.model.config.context)
    }

    pub fn require_output_head(&self, purpose: &str) -> Result<()> {
        ensure!(
            !self.model.config.emo_only,
            EmoOnlyModel,
            "This model was packed with --emo-only and lacks the layers for {purpose}. Load a full one."
        );
        Ok(())
    }
}
