//! How a host keeps KV files from one page to the next. The engine does no I/O: after each step the
//! host answers `wanted_prefix` and takes `unsaved_prefix`.

use super::chat_model::ChatModel;
use super::state::Engine;

/// An engine's side of the exchange. `Loading::saved_kv` gives it.
pub struct SavedKv<'a>(pub(crate) &'a mut Engine);

impl SavedKv<'_> {
    fn model(&self) -> Option<&ChatModel> {
        self.0.chat_model("chat").ok()
    }

    /// The name of a prefix's file. A call waits until `supply_prefix` answers.
    pub fn wanted_prefix(&self) -> Option<String> {
        self.model()?.resources.prefixes.saved.wanted_name()
    }

    /// Answers `wanted_prefix`, with no bytes if there is no such file. True if the file was used.
    pub fn supply_prefix(&mut self, bytes: &mut [u8]) -> bool {
        self.0.queue.should_poll = true;
        self.model().is_some_and(|model| {
            model.make_room(bytes.len());
            model.resources.prefixes.supply(&model.resources.model, bytes)
        })
    }

    /// The name and file of a prefix that has just been computed. Each is given once.
    pub fn unsaved_prefix(&self) -> Option<(String, Vec<u32>)> {
        self.model()?.resources.prefixes.take_unsaved()
    }

    /// A session's file, if the session has exactly `turns` turns and a cache of them.
    pub fn session_file(&self, id: &str, turns: usize) -> Option<Vec<u32>> {
        let model = self.model()?;
        model.sessions.kv_file(&model.resources, id, turns)
    }

    /// Gives a session that has just been opened its file. True if any of it was used.
    pub fn restore_session(&self, id: &str, bytes: &mut [u8]) -> bool {
        self.model().and_then(|own| own.sessions.restore_kv(&own.resources, id, bytes)).is_some()
    }
}
