//! `chat`: one reply.

use clap::Args;
use emochat::{CallOptions, Task};

use crate::failure::Result;
use crate::flags::{EngineFlags, ReplyFlags};
use crate::single::{answer, given_text};

#[derive(Args)]
pub struct ChatArgs {
    /// The message [default: standard input]
    text: Option<String>,
    #[command(flatten)]
    reply: ReplyFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub fn run(args: ChatArgs, json: bool) -> Result<()> {
    let task = Task::Chat(given_text(args.text)?);
    answer(&mut args.engine.open()?, task, args.reply.add_to(CallOptions::default()), json)
}
