//! The prefix cache: the KV of prompt prefixes that many calls share, such as system prompts and
//! few-shot examples. In a browser, those of chats are also saved on the device.

use super::wait_queue::WaitQueue;
use crate::model::{AdapterTask, KvCache, KvFile, Model, gguf::Header};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

/// Keys under which `pack` stores prefixes, so that loading does not compute them.
const STORED_KEY: &str = "emochat.prefix.";
const COMPUTED_PREFIXES: usize = 16;
/// A shorter prefix, such as a template's own system prompt, is not worth a file.
const LEAST_SAVED_TOKENS: usize = 64;

/// Where a prefix stands with its file on the device.
#[derive(Clone, Copy, PartialEq)]
enum FileState {
    /// No chat has asked for the prefix.
    Unknown,
    Awaited,
    /// The file is to be written once the prefix is whole.
    Missing,
    Settled,
}

pub(super) struct Prefix {
    tokens: Vec<u32>,
    stored: bool,
    file_state: Cell<FileState>,
    /// The KV for as much of `tokens` as has been computed.
    pub cache: RefCell<KvCache>,
    /// The call that is computing the prefix holds a ticket in this queue.
    pub queue: WaitQueue,
}

#[derive(Default)]
pub(crate) struct PrefixCache {
    /// The prefixes, least recently used first.
    entries: RefCell<Vec<Rc<Prefix>>>,
    pub hits: Cell<u64>,
    pub misses: Cell<u64>,
    pub saved: SavedPrefixes,
}

/// The prefixes' link to a host that keeps files.
#[derive(Default)]
pub(crate) struct SavedPrefixes {
    /// The hash that ties files to this model. Without it, none is read or written.
    weights: OnceCell<[u8; 32]>,
    /// The prefixes whose files the host has yet to answer for, in order.
    awaited: RefCell<Vec<Rc<Prefix>>>,
    /// Set after a fault of the model's, which a saved prefix may have caused.
    is_distrusted: Cell<bool>,
}

impl SavedPrefixes {
    pub fn turn_on(&self, weights: [u8; 32]) {
        self.weights.get_or_init(|| weights);
    }

    pub fn weights(&self) -> Option<&[u8; 32]> {
        self.weights.get()
    }

    fn file(&self, prefix: &Prefix) -> Option<KvFile> {
        Some(KvFile::of_prefix(self.weights()?, prefix.cache.borrow().adapter(), &prefix.tokens))
    }

    /// Asks the host for the file of a chat's prefix, the first time that it is used.
    pub(super) fn ask_for(&self, prefix: &Rc<Prefix>) {
        if prefix.file_state.get() != FileState::Unknown {
            return;
        }
        prefix.file_state.set(if prefix.stored || prefix.tokens.len() < LEAST_SAVED_TOKENS {
            FileState::Settled
        } else if self.weights().is_none() || self.is_distrusted.get() || prefix.is_whole() {
            FileState::Missing
        } else {
            self.awaited.borrow_mut().push(Rc::clone(prefix));
            FileState::Awaited
        });
    }

    pub fn wanted_name(&self) -> Option<String> {
        Some(self.file(self.awaited.borrow().first()?)?.name())
    }
}

impl Prefix {
    fn new(tokens: &[u32], cache: KvCache) -> Rc<Self> {
        let (stored, queue) = (cache.len() > 0, WaitQueue::default());
        let (cache, file_state) = (RefCell::new(cache), Cell::new(FileState::Unknown));
        Rc::new(Self { tokens: tokens.to_vec(), stored, file_state, cache, queue })
    }

    fn is_whole(&self) -> bool {
        self.cache.borrow().len() == self.tokens.len()
    }

    pub fn awaits_file(&self) -> bool {
        self.file_state.get() == FileState::Awaited
    }
}

/// The key of the `index`th stored prefix. It ends with the name of the cache's adapter, if any.
pub(crate) fn stored_key(index: usize, cache: &KvCache) -> String {
    let adapter = cache.adapter().map_or(String::new(), |task| format!(".{}", task.name()));
    format!("{STORED_KEY}{index}{adapter}")
}

impl PrefixCache {
    pub fn read(header: &Header, model: &Model) -> Self {
        let keys = header.metadata.keys().filter(|key| key.starts_with(STORED_KEY));
        let caches = keys.filter_map(|key| {
            let adapter = AdapterTask::ALL.into_iter().find(|task| key.ends_with(task.name()));
            model.cache(model.config.layers).with_adapter(adapter).restored(header.words(key)?)
        });
        let entries = caches.map(|cache| Prefix::new(cache.tokens(), cache.clone())).collect();
        Self { entries: RefCell::new(entries), ..Self::default() }
    }

    /// Finds the entry for `tokens` with the adapter of `empty` and at least its depth, or adds one
    /// that starts from `empty`.
    pub(super) fn entry(&self, tokens: &[u32], empty: KvCache) -> Rc<Prefix> {
        let serves = |prefix: &Rc<Prefix>| {
            let cache = prefix.cache.borrow();
            prefix.tokens == tokens
                && cache.adapter() == empty.adapter()
                && cache.depth() >= empty.depth()
        };
        let known = self.entries.borrow_mut().extract_if(.., |prefix| serves(prefix)).next();
        let prefix = known.unwrap_or_else(|| Prefix::new(tokens, empty));
        (if prefix.is_whole() { &self.hits } else { &self.misses }).update(|count| count + 1);
        self.entries.borrow_mut().push(Rc::clone(&prefix));
        if self.entries.borrow().iter().filter(|prefix| !prefix.stored).count() > COMPUTED_PREFIXES
        {
            self.drop_least_used();
        }
        prefix
    }

    /// Takes the host's answer to `wanted_name`. False unless `bytes` are that prefix's file.
    pub fn supply(&self, model: &Model, bytes: &mut [u8]) -> bool {
        let Some(prefix) = self.saved.awaited.borrow().first().cloned() else { return false };
        self.saved.awaited.borrow_mut().remove(0);
        let fits = |cache: &KvCache| {
            prefix.tokens.starts_with(cache.tokens())
                && cache.adapter() == prefix.cache.borrow().adapter()
        };
        let read = |file: KvFile| file.read(model.cache(model.config.layers), bytes);
        let Some(cache) = self.saved.file(&prefix).and_then(read).filter(fits) else {
            prefix.file_state.set(FileState::Missing);
            return false;
        };
        prefix.cache.replace(cache);
        prefix.file_state.set(FileState::Settled);
        if prefix.is_whole() {
            self.misses.update(|count| count.saturating_sub(1));
            self.hits.update(|count| count + 1);
        }
        true
    }

    /// The name and file of a whole prefix that the host lacks.
    pub fn take_unsaved(&self) -> Option<(String, Vec<u32>)> {
        let entries = self.entries.borrow();
        let is_due =
            |own: &&Rc<Prefix>| own.file_state.get() == FileState::Missing && own.is_whole();
        let prefix = entries.iter().find(is_due)?;
        let file = self.saved.file(prefix)?;
        prefix.file_state.set(FileState::Settled);
        Some((file.name(), file.write(&prefix.cache.borrow())?))
    }

    /// Frees one computed prefix, if there is one besides the newest.
    pub fn drop_least_used(&self) -> bool {
        let mut entries = self.entries.borrow_mut();
        let older = ..entries.len().saturating_sub(1);
        entries.extract_if(older, |prefix| !prefix.stored).next().is_some()
    }

    #[cfg(test)]
    pub fn clear(&self) {
        self.entries.take();
    }

    /// Drops this prefix so that the next call computes it again, in case its KV is corrupt.
    pub fn forget(&self, tokens: &[u32]) {
        self.saved.is_distrusted.set(true);
        self.entries.borrow_mut().retain(|prefix| prefix.tokens != tokens);
    }
}
