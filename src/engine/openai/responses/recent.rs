//! The texts of this process's latest replies.
//!
//! Unless it is told `store: false`, Vercel's AI SDK sends back an earlier reply as its id alone.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

const MOST_REPLIES: usize = 4096;
const MOST_BYTES: usize = 16 << 20;

/// Each message's id and text, the newest first.
static REPLIES: Mutex<VecDeque<(String, String)>> = Mutex::new(VecDeque::new());

pub(super) fn keep(id: String, text: String) {
    let mut replies = REPLIES.lock().unwrap_or_else(PoisonError::into_inner);
    replies.push_front((id, text));
    let mut bytes = 0;
    let fits = |(_, text): &&(String, String)| {
        bytes += text.len();
        bytes <= MOST_BYTES
    };
    let kept = replies.iter().take(MOST_REPLIES).take_while(fits).count();
    replies.truncate(kept);
}

pub(super) fn find(id: &str) -> Option<String> {
    let replies = REPLIES.lock().unwrap_or_else(PoisonError::into_inner);
    replies.iter().find(|(own, _)| own == id).map(|(_, text)| text.clone())
}
