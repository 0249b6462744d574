//! What packing and the browser's binding need from an engine. These are free functions, because a
//! method would become part of the documented API.

use super::chat_model::ChatModel;
use super::state::Engine;
use crate::grammar;
use crate::inference::{CallHandle, Event};
use crate::model::{AdapterTask, Readout, Span};
use crate::options::{CallOptions, ToolUse};
use crate::task::emo;
use emochat_core::Result;
use emochat_core::progress::{OnProgress, PackStage};
use std::task::{Context, Poll, Waker};

pub use super::saved_kv::SavedKv;
pub use crate::inference::lacks_layers_for;
pub use crate::task::emo::{Fitted, NGRAMS_KEY};

impl ChatModel {
    /// Runs `work` to its end alone, outside the queue.
    pub(crate) fn drive<T>(
        &mut self,
        work: impl AsyncFnOnce(&CallHandle) -> T,
        mut on_event: impl FnMut(Event),
    ) -> T {
        let handle = CallHandle::internal(&self.resources);
        let mut work = std::pin::pin!(work(&handle));
        loop {
            handle.runnable.set(false);
            let poll = work.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            handle.events.take().into_iter().for_each(&mut on_event);
            if let Poll::Ready(result) = poll {
                return result;
            }
            handle.spans.borrow_mut().chunks_mut(4).for_each(|spans| self.runner.forward(spans));
        }
    }
}

/// Fits the sentiment heads, or keeps `trained_probes` in their place.
pub fn fit_heads(
    engine: &mut Engine,
    trained_probes: Option<&str>,
    emo_only: bool,
    on_progress: OnProgress,
) -> Result<Fitted> {
    engine.chat_model_mut("heads")?.drive(
        async |call| match trained_probes {
            Some(json) => emo::keep_probes(call, json, emo_only).await,
            None => emo::fit_heads(call, emo_only).await,
        },
        |event| {
            if let Event::Progress { done, total, .. } = event {
                on_progress(PackStage::Fit.at(done, total));
            }
        },
    )
}

/// The inputs that `tokens` produce for each matmul of each layer, in order, and then for the
/// output head.
pub fn matmul_inputs(engine: &mut Engine, tokens: &[u32]) -> Result<Vec<Vec<f32>>> {
    Ok(engine.chat_model_mut("calibration")?.runner.matmul_inputs(tokens))
}

/// What a probe reads after each of `depths` layers, for each of `suffixes` after `prefix`.
pub fn pooled_states(
    engine: &mut Engine,
    prefix: &str,
    suffixes: &[Vec<String>],
    depths: &[usize],
) -> Result<Vec<Vec<f32>>> {
    let read = async |call: &CallHandle| {
        let tokenizer = &call.resources.tokenizer;
        let depth = depths.iter().copied().max().unwrap_or(0);
        let (cache, _) = call.prefix(&tokenizer.encode(prefix), depth, None).await;
        let span = |parts: &Vec<String>| {
            let tokens = parts.iter().flat_map(|part| tokenizer.encode(part)).collect();
            Span::new(cache.clone(), tokens, Readout::Pooled { depths: depths.into() })
        };
        call.run_all(suffixes.iter().map(span).collect()).await
    };
    let spans = engine.chat_model_mut("prompts")?.drive(read, |_| {});
    Ok(spans.into_iter().map(|span| span.output).collect())
}

/// The logits after the last of `tokens`, with the model's chat adapter if it has one.
pub fn chat_logits(engine: &mut Engine, tokens: &[u32]) -> Result<Vec<f32>> {
    engine.read_logits(tokens, Readout::Logits, Some(AdapterTask::Chat))
}

/// A session's export, without the messages of its first `known` turns.
pub fn export_session_after(engine: &Engine, id: &str, known: usize) -> Result<String> {
    engine.chat_model("chat")?.sessions.export(id, known)
}

/// Whether a call with these options needs the grammar module, and that has not been fetched yet.
pub fn lacks_grammar(options: &CallOptions) -> bool {
    let may_call = options.tooling.as_ref().is_some_and(ToolUse::may_call);
    (options.schema.is_some() || may_call) && !grammar::is_loaded()
}
