//! The two linear models that turn a candidate's signals into a place and a probability.
//! `train/search` fits them.

use super::encoders::EncoderSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A small site has fewer sentences than this.
const SMALL_SITE: usize = 150;

/// What is known of a candidate, by name. A model gives no weight to a name that it lacks.
#[derive(Default, Serialize)]
pub(super) struct Signals(pub BTreeMap<&'static str, f32>);

#[derive(Deserialize)]
pub(super) struct Weights {
    /// Puts a question's candidates in order.
    order: BTreeMap<String, f32>,
    /// Gives the log odds that the first one's quote is right.
    odds: BTreeMap<String, f32>,
    /// An answer needs a probability above this.
    pub bar: f32,
    /// Takes its place on a small site, which lacks the answer to more of what is asked.
    small_site_bar: Option<f32>,
    pub settings: Settings,
}

/// How candidates are found and measured. Weights hold only for the settings that they were fitted with.
#[derive(Deserialize)]
pub(super) struct Settings {
    /// What the embedder's cosine is worth beside BM25.
    pub cosine_weight: f32,
    /// The shares of a sentence, its paragraph and its section in its score by keywords. A question's
    /// words are often spread over the sentences around its answer.
    pub keyword_shares: [f32; 3],
    /// The signals of a quote are taken from at most this many of its sentences.
    pub measured_sentences: usize,
}

impl Weights {
    pub fn of(set: Option<EncoderSet>, sentences: usize) -> Self {
        let mut all: BTreeMap<String, Self> =
            serde_json::from_str(include_str!("../../data/search.json"))
                .expect("every test of search reads it");
        let name = serde_json::to_value(set).expect("a name serialises");
        let own = all.remove(name.as_str().unwrap_or("keywords"));
        let own = own.expect("each set of encoders has weights");
        Self {
            bar: own.small_site_bar.filter(|_| sentences < SMALL_SITE).unwrap_or(own.bar),
            ..own
        }
    }

    pub fn merit(&self, signals: &Signals) -> f32 {
        signals.dot(&self.order)
    }

    pub fn probability(&self, signals: &Signals) -> f32 {
        1.0 / (1.0 + libm::expf(-signals.dot(&self.odds)))
    }
}

impl Signals {
    fn dot(&self, weights: &BTreeMap<String, f32>) -> f32 {
        weights.iter().map(|(name, weight)| weight * self.0[name.as_str()]).sum()
    }
}
