//! What a text says of each of the caller's aspects. The encoder reads each passage once, whatever
//! the aspects, and each aspect's name then attends over its tokens.

mod quote;
mod tally;

use crate::inference::examples::sentiment_labels;
use crate::inference::{AspectOpinion, CallState, EncoderRunner};
use emochat_core::{Result, passages_within};
use emochat_encoder::{AspectAdapter, AspectQuery, LabelEncoder};
use quote::quote;
use std::cell::RefCell;
use std::rc::Rc;
use tally::Tally;

/// About as long as the longer reviews that the adapter learned from.
const PASSAGE_BYTES: usize = 240;
/// Passages are tokenised this many at a time, so that a long batch starts at once.
const PASSAGES_AT_ONCE: usize = 64;

pub(crate) struct AspectModel {
    adapter: AspectAdapter,
    /// The last call's aspects and their queries, as the next call will mostly ask the same.
    last_asked: RefCell<(Vec<String>, Rc<[AspectQuery]>)>,
}

impl AspectModel {
    pub fn read(file: &[u8], encoder: &LabelEncoder) -> Result<Self> {
        Ok(Self { adapter: AspectAdapter::read(file, encoder)?, last_asked: RefCell::default() })
    }

    pub fn weight_bytes(&self) -> usize {
        self.adapter.weight_bytes()
    }

    /// For each text, the aspects that it speaks of, in the order of `aspects`.
    pub async fn find(
        &self,
        runner: &EncoderRunner,
        call: &CallState,
        texts: &[String],
        aspects: &[String],
    ) -> Result<Vec<Vec<AspectOpinion>>> {
        let queries = self.queries(runner, call, aspects).await?;
        let mut found = vec![Vec::new(); texts.len()];
        let mut tallies = vec![Tally::default(); aspects.len()];
        let mut passages = texts.iter().enumerate().flat_map(placed_passages).peekable();
        while passages.peek().is_some() {
            let (some, ends): (Vec<_>, Vec<_>) = passages.by_ref().take(PASSAGES_AT_ONCE).unzip();
            let (tokens, mut places) = (runner.tokens_of(&some), some.iter().zip(ends));
            for batch in runner.batches(&tokens) {
                let states = runner.states(call, batch, Some(self.adapter.adapter())).await?;
                call.stats().tokens += batch.iter().map(Vec::len).sum::<usize>();
                for (states, (passage, ends)) in states.iter().zip(&mut places) {
                    let evidence = self.adapter.weigh(&runner.encoder, states, &queries);
                    for (tally, own) in tallies.iter_mut().zip(&evidence) {
                        tally.add(passage, own);
                    }
                    let Some(text) = ends else { continue };
                    found[text] = opinions(runner, aspects, &tallies);
                    tallies.fill(Tally::default());
                    if text + 1 < texts.len() {
                        call.report_progress(text + 1, texts.len());
                    }
                }
            }
        }
        if texts.len() > 1 {
            call.report_progress(texts.len(), texts.len());
        }
        Ok(found)
    }

    async fn queries(
        &self,
        runner: &EncoderRunner,
        call: &CallState,
        aspects: &[String],
    ) -> Result<Rc<[AspectQuery]>> {
        if self.last_asked.borrow().0 != aspects {
            // A name such as `battery_life` means what its words mean.
            let names = Vec::from_iter(aspects.iter().map(|name| name.replace('_', " ")));
            let tokens = runner.tokens_of(&Vec::from_iter(names.iter().map(String::as_str)));
            let states = runner.mean_states(call, &tokens, false).await?;
            let queries = states.iter().map(|state| self.adapter.query(state)).collect();
            self.last_asked.replace((aspects.to_vec(), queries));
        }
        Ok(Rc::clone(&self.last_asked.borrow().1))
    }
}

/// A text's passages. The last one comes with the text's index.
fn placed_passages((index, text): (usize, &String)) -> impl Iterator<Item = (&str, Option<usize>)> {
    let mut passages = passages_within(text, PASSAGE_BYTES).peekable();
    std::iter::from_fn(move || Some((passages.next()?, passages.peek().is_none().then_some(index))))
}

fn opinions(runner: &EncoderRunner, aspects: &[String], tallies: &[Tally]) -> Vec<AspectOpinion> {
    let opinion = |(aspect, tally): (&String, &Tally)| {
        let (label, confidence, witness) = tally.verdict()?;
        Some(AspectOpinion {
            aspect: aspect.clone(),
            label: sentiment_labels(runner.options.language)[label].into(),
            confidence: confidence.into(),
            quote: quote(witness.passage, &witness.support, |text| runner.tokenize(text).len())
                .into(),
        })
    };
    aspects.iter().zip(tallies).filter_map(opinion).collect()
}
