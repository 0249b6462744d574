//! Sessions through the engine, on the tiny model and a clock that the test moves.

mod ahead;
mod budget;
mod moving;
mod saved_kv;
mod turns;
mod window;

use super::SessionOptions;
use crate::model::{KvCache, Pool, Readout, Span};
use crate::options::{CallOptions, Options};
use crate::queue::{Engine, Loading};
use crate::{Event, Output, Reply, Task};
use emochat_core::Result;
use serde_json::{Value, json};
use std::cell::Cell;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

const MEMORIES: [&str; 5] = ["recall", "summary", "attention", "mix", "none"];

struct Rig {
    engine: Engine,
    now_ms: Rc<Cell<f64>>,
    /// The most KV after any step.
    peak_bytes: usize,
}

/// A different message for each turn. Every seventh asks after an early one.
fn remark(turn: usize) -> String {
    const THINGS: [&str; 6] = ["parrot", "bicycle", "teacher", "village", "garden", "cousin"];
    match turn {
        0..6 => format!("My {} is called Number{turn}.", THINGS[turn]),
        _ if turn.is_multiple_of(7) => format!("What is my {} called?", THINGS[turn % 6]),
        _ => format!("On day {turn} it rained for {} minutes.", 7 * turn),
    }
}

fn greedy(session: &str) -> CallOptions {
    CallOptions {
        session: Some(session.into()),
        temperature: Some(0.0),
        max_tokens: Some(4),
        ..CallOptions::default()
    }
}

/// A minimal export with these messages.
fn transcript(said: impl IntoIterator<Item = String>) -> String {
    let messages = said.into_iter().flat_map(|said| {
        [
            json!({ "role": "user", "content": said }),
            json!({ "role": "assistant", "content": "I see." }),
        ]
    });
    json!({ "format": "emochat-session", "version": 1, "messages": messages.collect::<Vec<_>>() })
        .to_string()
}

impl Rig {
    fn new() -> Self {
        Self::with(Options::default())
    }

    fn with_budget(kv_budget_bytes: usize) -> Self {
        Self::with(Options { kv_budget_bytes, ..Options::default() })
    }

    fn with(options: Options) -> Self {
        Self::on("tiny", options)
    }

    fn on(model: &str, options: Options) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.cache/models").join(model);
        let mut gguf = Vec::new();
        crate::model::folder::read_folder(&folder).unwrap().read_to_end(&mut gguf).unwrap();
        let now_ms = Rc::new(Cell::new(0.0));
        let clock = Rc::clone(&now_ms);
        let mut loading = Loading::new(
            options,
            emochat_risk::TRAINED,
            Pool::new(1),
            Rc::new(move || clock.get()),
            1,
        )
        .unwrap();
        loading.push(&gguf).unwrap();
        Self { engine: loading.into_engine().unwrap(), now_ms, peak_bytes: 0 }
    }

    fn try_open(&mut self, options: Value) -> Result<String> {
        self.engine.open_session(serde_json::from_value::<SessionOptions>(options).unwrap())
    }

    fn open(&mut self, options: Value) -> String {
        self.try_open(options).unwrap()
    }

    fn submit(&mut self, session: &str, text: &str) -> u32 {
        self.engine.submit(Task::Chat(text.into()), greedy(session)).unwrap()
    }

    fn step(&mut self) -> Vec<Event> {
        assert!(self.engine.wait_ms().is_some(), "a call waits for something that will never come");
        let events = self.engine.step();
        self.peak_bytes = self.peak_bytes.max(self.kv_bytes());
        events
    }

    /// Steps until these calls have ended, and no further.
    fn finish(&mut self, calls: &[u32]) -> Vec<Result<Output>> {
        let mut results = vec![None; calls.len()];
        while results.iter().any(Option::is_none) {
            for event in self.step() {
                let (id, result) = match event {
                    Event::Done { id, output } => (id, Ok(output)),
                    Event::Failed { id, error } => (id, Err(error)),
                    _ => continue,
                };
                results[calls.iter().position(|&call| call == id).unwrap()] = Some(result);
            }
        }
        results.into_iter().flatten().collect()
    }

    fn replies(&mut self, calls: &[u32]) -> Vec<Reply> {
        let reply = |result| match result {
            Ok(Output::Chat(reply)) => reply,
            other => panic!("not a reply: {other:?}"),
        };
        self.finish(calls).into_iter().map(reply).collect()
    }

    fn say(&mut self, session: &str, text: &str) -> Reply {
        let call = self.submit(session, text);
        self.replies(&[call]).remove(0)
    }

    fn prefill(&mut self, session: &str, draft: &str) {
        let call = self.engine.submit(Task::Prefill(draft.into()), greedy(session)).unwrap();
        self.finish(&[call]).remove(0).unwrap();
    }

    /// Lets the engine do all its idle work.
    fn rest(&mut self) {
        while self.engine.wait_ms().is_some() {
            assert!(self.step().is_empty());
        }
    }

    fn pass_minutes(&self, minutes: f64) {
        self.now_ms.update(|now| now + minutes * 60_000.0);
    }

    fn kv_bytes(&self) -> usize {
        self.engine.as_chat_model().resources.model.kv_bytes()
    }

    fn bytes_of(&self, tokens: usize) -> usize {
        let model = &self.engine.as_chat_model().resources.model;
        model.cache_bytes(model.config.layers, tokens)
    }

    fn export(&self, session: &str) -> String {
        self.engine.export_session(session).unwrap()
    }

    fn saved(&self, session: &str) -> Value {
        serde_json::from_str(&self.export(session)).unwrap()
    }

    fn cache(&self, session: &str) -> Option<KvCache> {
        self.engine.as_chat_model().sessions.find(session).unwrap().cache.borrow().clone()
    }

    /// The text that the session's cache was computed from, if it has one.
    fn cached_text(&self, session: &str) -> Option<String> {
        let resources = &self.engine.as_chat_model().resources;
        let cache = self.cache(session)?;
        let bytes = cache.tokens().iter().flat_map(|&token| resources.tokenizer.bytes(token));
        Some(String::from_utf8_lossy(&bytes.copied().collect::<Vec<_>>()).into_owned())
    }

    /// The logits that follow the session's cache. They differ if one bit of it does, where the
    /// words of a random model would not.
    fn next_logits(&mut self, session: &str) -> Vec<f32> {
        let cache = self.cache(session);
        let span = Span::new(cache.unwrap(), vec![100], Readout::Logits);
        self.engine.as_chat_model_mut().drive(async |call| call.run(span).await.output, drop)
    }
}
