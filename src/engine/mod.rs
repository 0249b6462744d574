//! The queue of calls, and the step that moves them on together.

mod call;
mod loading;
mod metrics;
#[cfg(not(target_arch = "wasm32"))]
mod native;
mod scheduler;
mod sessions;
mod step;
#[cfg(test)]
mod tests;

pub(crate) use loading::Loading;
pub use metrics::{Metrics, Percentiles, TaskMetrics};

use crate::error::{Result, ensure, error};
use crate::kernel::Cpu;
use crate::limits;
use crate::model::{Read, Runner, Span};
use crate::options::CallOptions;
use crate::task::router::{Route, Router};
use crate::task::{Job, Resources, Task};
use call::Call;
use std::rc::Rc;

#[derive(Debug, Clone, serde::Serialize)]
#[cfg_attr(target_arch = "wasm32", serde(rename_all = "camelCase"))]
#[non_exhaustive]
pub struct Info {
    pub model: String,
    pub threads: usize,
    pub simd: &'static str,
    pub weight_bytes: usize,
    /// Whether the model was packed for labels alone.
    pub emo_only: bool,
}

/// One model serving any number of calls. It stays on the thread that made it.
///
/// `emo`, `chat` and `run` block. To serve calls side by side, `submit` them and call `step`
/// whenever `wait_ms` says so.
pub struct Engine {
    pub(crate) resources: Rc<Resources>,
    runner: Runner,
    calls: Vec<Call>,
    submitted: u64,
    /// Something happened that a waiting call may have been waiting for.
    stirred: bool,
    last_pass_was_label: Option<bool>,
    last_label_at: Option<f64>,
    recorder: metrics::Recorder,
    #[cfg(test)]
    sabotage: Option<step::Sabotage>,
}

impl Engine {
    fn new(resources: Resources, cpu: Cpu) -> Self {
        Self {
            runner: Runner::new(resources.model.clone(), cpu),
            resources: Rc::new(resources),
            calls: Vec::new(),
            submitted: 0,
            stirred: false,
            last_pass_was_label: None,
            last_label_at: None,
            recorder: metrics::Recorder::default(),
            #[cfg(test)]
            sabotage: None,
        }
    }

    /// Queues a call and gives the id that its events will carry.
    pub fn submit(&mut self, task: Task, options: CallOptions) -> Result<u32> {
        task.check()?;
        options.check()?;
        self.stop_idle_work();
        let limit = self.resources.options.max_queue;
        if self.calls.len() >= limit {
            self.recorder.counts.queue_full += 1;
            return Err(error!(
                QueueFull,
                "The queue is full, with {limit} unfinished calls. Try again when some have finished."
            ));
        }
        let visit = self.visit(&task, &options)?;
        self.submitted += 1;
        let job = Job::new(self.submitted as u32, Rc::clone(&self.resources));
        self.calls.push(Call::new(job, self.submitted, task, options, visit));
        Ok(self.submitted as u32)
    }

    /// Drops a call, wherever it is. No event of it follows.
    pub fn cancel(&mut self, id: u32) {
        if let Some(index) = self.calls.iter().position(|call| call.job.id == id) {
            let call = self.calls.remove(index);
            self.retire(&call);
        }
    }

    fn retire(&mut self, call: &Call) {
        self.stirred = true;
        for (task, tally) in call.job.tallies.borrow().iter() {
            self.recorder.add(*task, tally, call.queue_wait_ms.unwrap_or(0.0));
        }
    }

    pub fn route(&self, text: &str) -> Result<Route> {
        limits::check(text.len(), limits::TEXT_BYTES, "bytes in the text")?;
        Ok(self.resources.router.borrow().route(text))
    }

    /// Replaces the router's rules. Bad ones are refused, and the old ones stay.
    pub fn set_rules(&mut self, json: &str) -> Result<()> {
        self.resources.router.replace(Router::from_json(json)?);
        Ok(())
    }

    pub fn metrics(&self) -> Metrics {
        let Resources { model, prefixes, .. } = &*self.resources;
        Metrics {
            queued: self.calls.iter().filter(|call| !call.is_idle_work).count(),
            cache_hits: prefixes.hits.get(),
            cache_misses: prefixes.misses.get(),
            kv_bytes: model.kv_bytes(),
            memory_bytes: model.weight_bytes() + model.kv_bytes(),
            ..self.recorder.summary()
        }
    }

    pub fn info(&self) -> Info {
        let (model, cpu) = (&self.resources.model, &self.runner.cpu);
        Info {
            model: model.config.name.clone(),
            threads: cpu.pool.threads(),
            simd: cpu.isa.name(),
            weight_bytes: model.weight_bytes(),
            emo_only: model.config.emo_only,
        }
    }

    /// The tokens of `text`, read as a user's.
    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        limits::check(text.len(), limits::TEXT_BYTES, "bytes in the text")?;
        Ok(self.resources.tokenizer.encode(text))
    }

    /// The logits after the last of `tokens`.
    pub fn logits(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        let mut span = [self.logits_span(tokens)?];
        while span[0].tokens_left() > 0 {
            span[0].allowance = self.resources.options.batch_tokens;
            self.runner.forward(&mut span);
        }
        Ok(std::mem::take(&mut span[0].output))
    }

    /// The logits after each of `tokens`.
    #[doc(hidden)]
    pub fn logits_each(&mut self, tokens: &[u32]) -> Result<Vec<Vec<f32>>> {
        let mut span = [self.logits_span(tokens)?];
        let next = |&token: &u32| {
            span[0].follow_with(token);
            self.runner.forward(&mut span);
            span[0].output.clone()
        };
        Ok(tokens.iter().map(next).collect())
    }

    fn logits_span(&self, tokens: &[u32]) -> Result<Span> {
        let model = &self.resources.model;
        self.resources.require_output_head("logits")?;
        ensure!(model.is_whole(), InvalidModel, "The model has not finished loading.");
        let (context, vocabulary) = (self.resources.context_tokens(), model.config.vocabulary);
        let usable = (1..=context).contains(&tokens.len())
            && tokens.iter().all(|&token| (token as usize) < vocabulary);
        ensure!(
            usable,
            InvalidInput,
            "Logits need 1 to {context} tokens, each below {vocabulary}."
        );
        Ok(Span::new(model.cache(model.config.layers), tokens.to_vec(), Read::Logits))
    }
}
