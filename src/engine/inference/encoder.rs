//! How tasks reach an encoder. A task leaves a request and waits, and the queue runs the requests of
//! one or more calls in a pass.

use super::call_state::CallState;
use crate::options::Options;
use crate::text::normal_form;
use emochat_core::{Result, limits};
use emochat_encoder::{Adapter, LabelEncoder};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

/// A pass holds this many times `batch_tokens`. An encoder's token costs less than a tenth of a chat
/// model's, so the pass is still the shorter one.
const PASS_FACTOR: usize = 4;

/// Each text's last states.
type States = Vec<Vec<f32>>;

/// Texts that one call wants read in one pass.
pub(crate) struct EncoderRequest {
    call: u32,
    adapter: Option<Rc<Adapter>>,
    pub texts: Vec<Vec<u32>>,
    states: Cell<Option<Result<States>>>,
}

impl EncoderRequest {
    pub fn tokens(&self) -> usize {
        self.texts.iter().map(|text| framed_len(text)).sum()
    }

    pub fn can_share_pass_with(&self, other: &Self) -> bool {
        self.adapter.as_ref().map(Rc::as_ptr) == other.adapter.as_ref().map(Rc::as_ptr)
    }
}

fn framed_len(text: &[u32]) -> usize {
    text.len() + LabelEncoder::FRAME_TOKENS
}

/// What all calls on an encoder share.
pub(crate) struct EncoderRunner {
    pub encoder: LabelEncoder,
    pub options: Rc<Options>,
    /// Each task owns its request, so a call that is cancelled takes it along.
    requests: RefCell<Vec<Weak<EncoderRequest>>>,
}

impl EncoderRunner {
    pub fn new(encoder: LabelEncoder, options: Rc<Options>) -> Self {
        Self { encoder, options, requests: RefCell::default() }
    }

    pub fn tokenize(&self, text: &str) -> Vec<u32> {
        self.encoder.tokenize(&normal_form::plain(text))
    }

    /// Each passage's tokens, as many as the encoder can read.
    pub fn tokens_of(&self, passages: &[&str]) -> Vec<Vec<u32>> {
        let tokens = |passage: &&str| {
            // Only a few rare ligatures can give a passage so many.
            let mut tokens = self.tokenize(passage);
            tokens.truncate(LabelEncoder::MOST_TOKENS);
            tokens
        };
        passages.iter().map(tokens).collect()
    }

    /// The most tokens of a pass that several texts share.
    pub fn pass_tokens(&self) -> usize {
        (PASS_FACTOR * self.options.batch_tokens).min(limits::BATCH_TOKENS)
    }

    /// Groups texts into passes, in their order.
    pub fn batches<'a>(&self, mut texts: &'a [Vec<u32>]) -> impl Iterator<Item = &'a [Vec<u32>]> {
        let room = self.pass_tokens();
        std::iter::from_fn(move || {
            let mut tokens = 0;
            let fitting = texts.iter().take_while(|text| {
                tokens += framed_len(text);
                tokens <= room
            });
            let count = fitting.count().max(1);
            texts.split_off(..count)
        })
    }

    /// Waits for a pass that reads one of the [`Self::batches`].
    pub async fn states(
        &self,
        call: &CallState,
        batch: &[Vec<u32>],
        adapter: Option<&Rc<Adapter>>,
    ) -> Result<States> {
        let request = Rc::new(EncoderRequest {
            call: call.id,
            adapter: adapter.cloned(),
            texts: batch.into(),
            states: Cell::new(None),
        });
        self.requests.borrow_mut().push(Rc::downgrade(&request));
        loop {
            call.yield_step().await;
            if let Some(states) = request.states.take() {
                return states;
            }
        }
    }

    /// The mean of each text's last states, with the adapter for labels or without it.
    pub async fn mean_states(
        &self,
        call: &CallState,
        texts: &[Vec<u32>],
        adapted: bool,
    ) -> Result<Vec<Vec<f32>>> {
        let (adapter, mut means) = (adapted.then(|| self.encoder.adapter()), Vec::new());
        for batch in self.batches(texts) {
            let states = self.states(call, batch, adapter).await?;
            means.extend(states.iter().map(|states| self.encoder.mean(states)));
        }
        Ok(means)
    }

    /// The request that a call is waiting on, if there is one.
    pub fn request_of(&self, call: &CallState) -> Option<Rc<EncoderRequest>> {
        let mut requests = self.requests.borrow_mut();
        requests.retain(|request| request.strong_count() > 0);
        requests.iter().filter_map(Weak::upgrade).find(|request| request.call == call.id)
    }

    /// Answers one or more requests that can share a pass.
    pub fn run_pass(&self, requests: &[Rc<EncoderRequest>]) {
        let texts = requests.iter().flat_map(|request| &request.texts).map(Vec::as_slice);
        let mut all = self.encoder.states(&Vec::from_iter(texts), requests[0].adapter.as_deref());
        for request in requests {
            request.states.set(Some(match &mut all {
                Ok(all) => Ok(all.drain(..request.texts.len()).collect()),
                Err(error) => Err(error.clone()),
            }));
        }
    }
}
