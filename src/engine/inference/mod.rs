//! What every task uses: a call's handle, prompts and their cached prefixes, the KV budget, and the
//! decode loop.

pub(crate) mod budget;
mod call;
mod call_state;
pub(crate) mod constraint;
pub(crate) mod decode;
mod draft;
mod encoder;
pub(crate) mod examples;
mod json_loops;
mod lookahead;
mod output;
pub(crate) mod prefixes;
mod prompt;
mod resources;
pub(crate) mod schema;
pub(crate) mod shared_prompt;
pub(crate) mod wait_queue;
mod whole_words;

pub(crate) use call::{CallHandle, RETRIES};
pub(crate) use call_state::{CallState, Clock, TaskStats};
pub(crate) use encoder::{EncoderRequest, EncoderRunner};
pub(crate) use output::ToolCall;
pub use output::{
    Answer, AspectOpinion, Both, Emotion, Event, FinishReason, Learned, Output, Reply, Route,
    RouteTask, Source, Theme, Usage,
};
pub(crate) use prompt::{CHINESE_SYSTEM, ChatPrefix, Prompt};
pub(crate) use resources::Resources;
pub use resources::lacks_layers_for;
