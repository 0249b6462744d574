//! The two linear models that turn a candidate's signals into a place and a probability.
//! `train/search` fits them.

use super::encoders::EncoderSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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
}

impl Weights {
    pub fn of(set: Option<EncoderSet>) -> Self {
        let mut all: BTreeMap<String, Self> =
            serde_json::from_str(include_str!("../../data/search.json"))
                .expect("every test of search reads it");
        let name = serde_json::to_value(set).expect("a name serialises");
        all.remove(name.as_str().unwrap_or("keywords")).expect("each set of encoders has weights")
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
