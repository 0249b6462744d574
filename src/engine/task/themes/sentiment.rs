//! A text's sentiment, as themes hold it.

/// The probabilities of positive, neutral and negative.
pub(crate) type Sentiment = [f32; 3];

pub(super) const POSITIVE: usize = 0;
pub(super) const NEUTRAL: usize = 1;
pub(super) const NEGATIVE: usize = 2;

/// The index of the likeliest label.
pub(super) fn label_of(sentiment: &Sentiment) -> usize {
    (1..3).fold(0, |best, label| if sentiment[label] > sentiment[best] { label } else { best })
}
