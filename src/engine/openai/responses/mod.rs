//! OpenAI's Responses API, in the form in which each request brings its whole conversation.

mod events;
mod recent;
mod request;

pub(super) use events::ResponseWriter;
pub(super) use request::as_chat_request;
