//! Makes one verdict on an aspect from the passages of a text.

use emochat_encoder::{ASPECT_LABELS, Evidence};

/// An aspect is reported from this confidence on. On held-out rows that gave the best F1.
const LEAST_CONFIDENCE: f32 = 0.35;

/// The passage that speaks most for a label, with each of its tokens' support.
#[derive(Clone, Default)]
pub(super) struct Witness<'a> {
    pub passage: &'a str,
    pub support: Vec<f32>,
    chance: f32,
}

#[derive(Clone, Default)]
pub(super) struct Tally<'a> {
    /// The highest of any passage. A sum would find every aspect in a text that is long enough.
    presence: f32,
    votes: [f32; ASPECT_LABELS],
    witnesses: [Witness<'a>; ASPECT_LABELS],
}

impl<'a> Tally<'a> {
    pub fn add(&mut self, passage: &'a str, Evidence { presence, labels, support }: &Evidence) {
        self.presence = self.presence.max(*presence);
        for (label, witness) in self.witnesses.iter_mut().enumerate() {
            let chance = presence * labels[label];
            // Presence counts three times, so that many passages on other things cannot outvote one on this.
            self.votes[label] += presence * presence * chance;
            if chance > witness.chance {
                let support = support.iter().map(|each| each[label]).collect();
                *witness = Witness { passage, support, chance };
            }
        }
    }

    /// The label, the chance that the text speaks of the aspect with that label, and where it does.
    pub fn verdict(&self) -> Option<(usize, f32, &Witness<'a>)> {
        let label = (0..ASPECT_LABELS).max_by(|&a, &b| self.votes[a].total_cmp(&self.votes[b]))?;
        let confidence = self.presence * self.votes[label] / self.votes.iter().sum::<f32>();
        (confidence >= LEAST_CONFIDENCE).then(|| (label, confidence, &self.witnesses[label]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_on_other_things_neither_raise_an_aspect_nor_outvote_it() {
        let evidence = |presence, labels| Evidence { presence, labels, support: Vec::new() };
        let mut tally = Tally::default();
        assert!(tally.verdict().is_none());
        (0..100).for_each(|_| tally.add("chatter", &evidence(0.05, [0.9, 0.05, 0.05])));
        assert!(tally.verdict().is_none());
        tally.add("complaint", &evidence(0.9, [0.05, 0.05, 0.9]));
        let (label, confidence, witness) = tally.verdict().unwrap();
        assert_eq!((label, witness.passage), (2, "complaint"));
        assert!((0.78..0.81).contains(&confidence), "{confidence}");
    }
}
