//! Sends a call to its task on a chat model.

use super::conversation::ScreenedMessage;
use super::request::Task;
use super::routing::Routing;
use crate::inference::{Answer, Both, CallHandle, Emotion, Event, Output, Reply, RouteTask};
use crate::model::manifest::lacks_aspects;
use crate::options::CallOptions;
use crate::session::SessionCall;
use crate::task::emo::{self, Labeller, OnChatModel, PackedProbes, Priors};
use crate::task::triage::Triage;
use emochat_core::{Result, error};
use emochat_risk::Risk;
use std::rc::Rc;

/// The state that tasks keep between calls.
pub(super) struct Dispatcher {
    pub routing: Rc<Routing>,
    pub probes: PackedProbes,
    pub priors: Priors,
}

impl Dispatcher {
    pub async fn run(
        &self,
        call: &CallHandle,
        task: Task,
        options: CallOptions,
        session: Option<SessionCall>,
    ) -> Result<Output> {
        let Self { routing, probes, priors } = self;
        let keyword_sentiment = |text: &str| routing.router.borrow().keyword_sentiment(text);
        let model = &OnChatModel { call, probes, priors };
        let labeller = Labeller { model, keyword_sentiment: &keyword_sentiment };
        let triage = Triage { call, detector: &routing.detector };
        let label = async |text: &str, risk: Option<Risk>, options: &CallOptions| -> Result<_> {
            Ok(Emotion { risk, ..labeller.label(text, options).await? })
        };
        Ok(match task {
            Task::Emo(text) => {
                routing.router.borrow_mut().observe(&text, RouteTask::Emo);
                Output::Emo(label(&text, triage.of_message(&text, &[]).await, &options).await?)
            }
            Task::EmoBatch(texts) => {
                let risks_of = async |texts: &[&str]| triage.of_texts(texts).await;
                Output::EmoBatch(labeller.label_all(&texts, &options, risks_of).await?)
            }
            Task::Aspects(_) | Task::AspectsBatch(_) => return Err(lacks_aspects(false)),
            Task::Themes(_) => {
                return Err(error!(
                    UnsupportedModel,
                    "Themes need the model emo-mini. Make it with `emochat pack emo-mini`, and load that."
                ));
            }
            Task::Chat(text) => {
                let message = ScreenedMessage::read(call, routing, &text, &options, session).await;
                Output::Chat(message.reply(options).await?)
            }
            Task::Ask(text) => {
                let message = ScreenedMessage::read(call, routing, &text, &options, session).await;
                let route = routing.route(&text, message.fixed_reply.is_some());
                let risk = message.risk;
                let result = match route.task {
                    RouteTask::Emo => {
                        Output::Emo(label(&text, risk, &options.without_system()).await?)
                    }
                    RouteTask::Chat => Output::Chat(message.reply(options).await?),
                    RouteTask::Reject => {
                        Output::Chat(Reply { risk, ..routing.refuse(call, &options) })
                    }
                };
                Output::Ask(Answer { route, result: Box::new(result) })
            }
            Task::Both(text) => {
                call.resources.require_output_head("chat")?;
                let message = ScreenedMessage::read(call, routing, &text, &options, session).await;
                let emotion = label(&text, message.risk, &options.without_system()).await?;
                call.emit(Event::Emotion { id: call.id, emotion: emotion.clone() });
                Output::Both(Both { emotion, reply: message.reply(options).await? })
            }
            Task::Learn(examples) => Output::Learn(emo::learn(model, &examples, &options).await?),
            Task::Prefill(draft) => {
                session
                    .expect("`submit` refuses it without a session")
                    .prefill(call, &draft)
                    .await?;
                Output::Prefill
            }
        })
    }
}
