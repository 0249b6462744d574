//! One pass through an encoder: gather the calls' requests, run them, and let the tasks read on.

use super::calls::Queue;
use crate::inference::{EncoderRequest, EncoderRunner};
use std::rc::Rc;

/// The first call in line goes on. Calls of its priority follow it into the pass for as long as they
/// fit whole, so the rows of a file share passes, and a label never waits for a batch behind it.
pub(super) fn pass(runner: &EncoderRunner, queue: &mut Queue, now: f64) {
    let (mut served, mut requests) = (Vec::<usize>::new(), Vec::<Rc<EncoderRequest>>::new());
    let (mut tokens, mut priority) = (0, None);
    for index in queue.ranked(|call| call.estimate(now)) {
        let (call, is_first) = (&mut queue.calls[index], served.is_empty());
        if call.result.is_some() {
            continue;
        }
        let room = runner.pass_tokens().saturating_sub(tokens);
        let has_priority = *priority.get_or_insert(call.priority) == call.priority;
        if !is_first && (!has_priority || call.estimate(now).tokens > room) {
            break;
        }
        call.queue_wait_ms.get_or_insert(now - call.state.submitted_at);
        if runner.request_of(&call.state).is_none() {
            call.advance();
        }
        let Some(request) = runner.request_of(&call.state) else {
            // It has ended, or has done a step's work without the encoder.
            call.served_at = (queue.clock)();
            break;
        };
        if !is_first && (request.tokens() > room || !request.can_share_pass_with(&requests[0])) {
            break;
        }
        tokens += request.tokens();
        served.push(index);
        requests.push(request);
    }
    if requests.is_empty() {
        return;
    }
    let texts: usize = requests.iter().map(|request| request.texts.len()).sum();
    queue.recorder.batch_size.push(texts as f64);
    queue.recorder.batch_tokens.push(tokens as f64);
    runner.run_pass(&requests);
    for index in served {
        queue.calls[index].advance();
        queue.calls[index].served_at = (queue.clock)();
    }
}
