//! Serves the queue with an encoder, which reads texts and has no words of its own.

use super::aspect_loading::LazyAspects;
use super::backend::{Backend, Info};
use super::calls::Queue;
use super::encoder_pass::pass;
use super::metrics::Metrics;
use super::queued_call::Work;
use super::request::Task;
use super::routing::Routing;
use crate::inference::{
    Answer, AspectOpinion, CallState, Emotion, Output, Reply, RouteTask, Source, lacks_layers_for,
};
use crate::options::CallOptions;
use crate::task::aspects::AspectModel;
use crate::task::emo::{self, EncoderModel, Labeller, OnEncoder};
use crate::task::themes::{self, Reader, Sentiment};
use crate::text::normal_form;
use emochat_core::{Message, Result};
use emochat_risk::Risk;
use std::rc::Rc;

#[derive(Clone)]
pub(super) struct EncoderBackend {
    pub model: Rc<EncoderModel>,
    pub aspects: Rc<LazyAspects>,
    pub routing: Rc<Routing>,
}

impl Backend for EncoderBackend {
    fn start(
        &self,
        _: &mut Queue,
        call: Rc<CallState>,
        task: Task,
        options: CallOptions,
    ) -> Result<Work> {
        let backend = self.clone();
        Ok(Box::pin(async move { backend.run(&call, task, &options).await }))
    }

    fn step(&mut self, queue: &mut Queue, now: f64) {
        queue.should_poll = false;
        pass(&self.model.runner, queue, now);
    }

    fn has_idle_work(&self) -> bool {
        false
    }

    fn info(&self) -> Info {
        let encoder = &self.model.runner.encoder;
        Info {
            model: encoder.name().into(),
            threads: encoder.threads(),
            simd: encoder.simd(),
            weight_bytes: self.weight_bytes(),
            emo_only: true,
        }
    }

    fn complete(&self, metrics: Metrics) -> Metrics {
        Metrics { memory_bytes: self.weight_bytes(), ..metrics }
    }

    fn tokenize(&self, text: &str) -> Vec<u32> {
        self.model.runner.tokenize(text)
    }
}

impl EncoderBackend {
    async fn run(&self, call: &CallState, task: Task, options: &CallOptions) -> Result<Output> {
        let (routing, model) = (&*self.routing, &OnEncoder::new(call, &self.model));
        let keyword_sentiment = |text: &str| routing.router.borrow().keyword_sentiment(text);
        let labeller = Labeller { model, keyword_sentiment: &keyword_sentiment };
        Ok(match task {
            Task::Emo(text) => {
                routing.router.borrow_mut().observe(&text, RouteTask::Emo);
                let risk = self.risk_in(&text, &[]);
                Output::Emo(Emotion { risk, ..labeller.label(&text, options).await? })
            }
            Task::EmoBatch(texts) => {
                let risks_of = async |texts: &[&str]| {
                    texts.iter().map(|text| self.risk_in(text, &[])).collect()
                };
                Output::EmoBatch(labeller.label_all(&texts, options, risks_of).await?)
            }
            Task::Aspects(text) => {
                Output::Aspects(self.aspects(call, &[text], options).await?.remove(0))
            }
            Task::AspectsBatch(texts) => {
                Output::AspectsBatch(self.aspects(call, &texts, options).await?)
            }
            Task::Themes(texts) => {
                let sentiments = async |texts: &[&str]| -> Result<Vec<Sentiment>> {
                    let scores = |own: &Emotion| std::array::from_fn(|at| own.scores[at].1 as f32);
                    Ok(labeller.label_for_task(texts).await?.iter().map(scores).collect())
                };
                call.begin(RouteTask::Emo);
                let reader = Reader { call, runner: &self.model.runner, sentiments };
                let themes = themes::find(&reader, &texts, options.limit).await?;
                call.finish();
                Output::Themes(themes)
            }
            Task::Learn(examples) => Output::Learn(emo::learn(model, &examples, options).await?),
            Task::Chat(text) => Output::Chat(reply(call, self.screen(&text, options), options)?),
            Task::Ask(text) => {
                let screened @ (risk, fixed_reply) = self.screen(&text, options);
                let route = routing.route(&text, fixed_reply.is_some());
                let result = match route.task {
                    RouteTask::Emo => {
                        let emotion = labeller.label(&text, &options.without_system()).await?;
                        Output::Emo(Emotion { risk, ..emotion })
                    }
                    RouteTask::Chat => Output::Chat(reply(call, screened, options)?),
                    RouteTask::Reject => {
                        Output::Chat(Reply { risk, ..routing.refuse(call, options) })
                    }
                };
                Output::Ask(Answer { route, result: Box::new(result) })
            }
            Task::Both(_) | Task::Prefill(_) => return Err(lacks_layers_for("chat")),
        })
    }

    async fn aspects(
        &self,
        call: &CallState,
        texts: &[String],
        options: &CallOptions,
    ) -> Result<Vec<Vec<AspectOpinion>>> {
        let runner = &self.model.runner;
        call.begin(RouteTask::Emo);
        let model = self.aspects.get(&runner.encoder)?;
        let opinions = model.find(runner, call, texts, &options.aspects).await?;
        call.finish();
        Ok(opinions)
    }

    fn weight_bytes(&self) -> usize {
        let aspects = self.aspects.loaded().map_or(0, AspectModel::weight_bytes);
        self.model.runner.encoder.weight_bytes() + aspects
    }

    /// The detector's screen decides alone, as its probe reads a chat model's states.
    fn risk_in(&self, text: &str, earlier: &[Message]) -> Option<Risk> {
        let Routing { detector, options, .. } = &*self.routing;
        let screening = detector.screen(&normal_form::composed(text));
        screening.risk().or_else(|| detector.follow_up(&screening, earlier, &options.safety))
    }

    /// A message's risk, and the fixed reply that it gets for that.
    fn screen(&self, text: &str, options: &CallOptions) -> (Option<Risk>, Option<&str>) {
        let earlier = options.earlier_messages();
        let risk = self.risk_in(text, &earlier);
        (risk, self.routing.fixed_reply(risk, text, &earlier, options))
    }
}

/// A person at risk gets the fixed reply even from a model that has no other.
fn reply(
    call: &CallState,
    (risk, fixed_reply): (Option<Risk>, Option<&str>),
    options: &CallOptions,
) -> Result<Reply> {
    call.begin(RouteTask::Chat);
    let fixed_reply = fixed_reply.ok_or_else(|| lacks_layers_for("chat"))?;
    Ok(Reply { risk, ..call.fixed_reply(fixed_reply, Source::Safety, options) })
}
