//! The KV of prompt beginnings that many calls share: system prompts and emo's examples.

use super::Job;
use crate::model::{KvCache, Model, Read, Span, gguf::Header};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Keys under which `pack` stores prefixes, so that loading does not compute them.
pub(crate) const STORED_KEY: &str = "emochat.prefix.";
const COMPUTED_PREFIXES: usize = 16;
/// Work is kept in steps of this many tokens, so that a cancelled call loses little of it.
const STEP: usize = 96;

struct Prefix {
    tokens: Vec<u32>,
    stored: bool,
    /// As much of `tokens` as has been computed.
    cache: RefCell<KvCache>,
    being_computed: Cell<bool>,
}

struct Turn<'a>(&'a Prefix);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.being_computed.set(false);
    }
}

#[derive(Default)]
pub(crate) struct Prefixes {
    /// Least recently used first.
    entries: RefCell<Vec<Rc<Prefix>>>,
    pub hits: Cell<u64>,
    pub misses: Cell<u64>,
}

impl Prefix {
    fn new(tokens: &[u32], cache: KvCache) -> Rc<Self> {
        let (stored, being_computed) = (cache.len() > 0, Cell::new(false));
        Rc::new(Self {
            tokens: tokens.to_vec(),
            stored,
            cache: RefCell::new(cache),
            being_computed,
        })
    }
}

impl Prefixes {
    pub fn read(header: &Header, model: &Model) -> Self {
        let keys = header.metadata.keys().filter(|key| key.starts_with(STORED_KEY));
        let caches = keys.filter_map(|key| model.stored_cache(header.words(key)?));
        let entries = caches.map(|cache| Prefix::new(cache.tokens(), cache.clone())).collect();
        Self { entries: RefCell::new(entries), ..Self::default() }
    }

    /// A cache of `depth` layers that holds `tokens`, and how many of them were there already.
    /// Calls that want the same prefix take turns at computing it.
    pub async fn get(&self, job: &Job, tokens: &[u32], depth: usize) -> (KvCache, usize) {
        let prefix = self.entry(&job.resources.model, tokens, depth);
        let computed = || prefix.cache.borrow().len();
        let found = computed();
        (if found == tokens.len() { &self.hits } else { &self.misses }).update(|count| count + 1);
        loop {
            job.until(|| !prefix.being_computed.get()).await;
            let Some(next) = tokens[computed()..].chunks(STEP).next() else { break };
            prefix.being_computed.set(true);
            let _turn = Turn(&prefix);
            let span = Span::new(prefix.cache.borrow().clone(), next.to_vec(), Read::Nothing);
            prefix.cache.replace(job.run(span).await.cache);
        }
        (prefix.cache.borrow().shallower(depth), found)
    }

    fn entry(&self, model: &Model, tokens: &[u32], depth: usize) -> Rc<Prefix> {
        let serves =
            |prefix: &Rc<Prefix>| prefix.tokens == tokens && prefix.cache.borrow().depth() >= depth;
        let known = self.entries.borrow_mut().extract_if(.., |prefix| serves(prefix)).next();
        let prefix = known.unwrap_or_else(|| Prefix::new(tokens, model.cache(depth)));
        self.entries.borrow_mut().push(Rc::clone(&prefix));
        if self.entries.borrow().iter().filter(|prefix| !prefix.stored).count() > COMPUTED_PREFIXES
        {
            self.drop_least_used();
        }
        prefix
    }

    /// Frees one computed prefix, if there is one besides the newest.
    pub fn drop_least_used(&self) -> bool {
        let mut entries = self.entries.borrow_mut();
        let older = ..entries.len().saturating_sub(1);
        entries.extract_if(older, |prefix| !prefix.stored).next().is_some()
    }

    /// Makes the next call compute this prefix again, in case its KV is what went wrong.
    pub fn forget(&self, tokens: &[u32]) {
        self.entries.borrow_mut().retain(|prefix| prefix.tokens != tokens);
    }
}
