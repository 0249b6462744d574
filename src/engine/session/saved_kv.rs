//! The KV file that a browser keeps with a stored conversation.

use super::registry::Sessions;
use super::state::Session;
use super::window::Window;
use crate::inference::Resources;
use crate::model::{KvCache, KvFile};

/// Cuts `cache` to what the session's record alone gives. An unsent draft, or a turn that was
/// cancelled, must not reach the disk. `None` if that leaves nothing of the conversation.
fn of_record(resources: &Resources, session: &Session, mut cache: KvCache) -> Option<KvCache> {
    let window = Window { resources, prefix: &session.prefix, record: session.record() };
    let start = window.prompt_start(&session.latest_view()).ok()?;
    cache.truncate(cache.common_len(&start.tokens));
    (cache.len() > session.prefix.tokens.len()).then_some(cache)
}

fn file(resources: &Resources) -> Option<KvFile> {
    resources.prefixes.saved.weights().map(KvFile::of_session)
}

impl Sessions {
    /// The session's KV file, if it has exactly the `turns` that are stored.
    pub fn kv_file(&self, resources: &Resources, id: &str, turns: usize) -> Option<Vec<u32>> {
        let session = self.find(id).ok().filter(|own| own.record().turns.len() == turns)?;
        let (file, cache) = (file(resources)?, session.cache.borrow().clone()?);
        file.write(&of_record(resources, &session, cache)?)
    }

    /// Gives a new session as much of a KV file as matches it, and returns how many tokens that is.
    pub fn restore_kv(&self, resources: &Resources, id: &str, bytes: &mut [u8]) -> Option<usize> {
        let session = self.find(id).ok().filter(|own| own.cache.borrow().is_none())?;
        if !resources.budget.free_inactive(bytes.len(), &self.residents) {
            return None;
        }
        let empty = resources.model.cache(resources.model.config.layers);
        let cache = of_record(resources, &session, file(resources)?.read(empty, bytes)?)?;
        let tokens = cache.len();
        self.residents.store(&session, Some(cache));
        Some(tokens)
    }
}
