//! From text to tokens and back: tokenizer, chat template, sampling and stop rules.

mod bpe;
pub(crate) mod normal_form;
mod pieces;
mod reply;
mod sampler;
mod template;
mod tokenizer;

pub(crate) use reply::{ReplyText, is_looping};
pub(crate) use sampler::{Sampler, Sampling};
pub(crate) use template::{TOOL_CALL, Template};
pub(crate) use tokenizer::Tokenizer;
