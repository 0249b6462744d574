//! How alike two statements are: by meaning, by shared words, and by sentiment.

use super::sentiment::{NEGATIVE, POSITIVE, Sentiment};
use super::words::words;
use emochat_core::grams::key;
use std::collections::{BTreeMap, BTreeSet};

/// Words are hashed into this many dimensions.
const WORD_DIMENSIONS: usize = 256;
/// A word is known by this many characters, which serves as a stemmer for any language.
const STEM_CHARACTERS: usize = 5;
/// The words' share of a similarity. The meaning has the rest.
const WORDS_SHARE: f32 = 0.2;
/// What praise and a complaint lose of their similarity, as "fast" is close to "slow" in meaning.
const OPPOSITION: f32 = 0.4;
/// What two complaints, or two praises, gain in alignment, as they mostly differ in wording alone.
const AGREEMENT: f32 = 0.15;
/// The share of the mean meaning that is taken off, as all of one shop's reviews are somewhat alike.
const CENTRING: f32 = 0.5;
/// The mean of few statements is their topic, so it counts as if this many more were zero.
const CENTRING_PRIOR: f32 = 30.0;

/// A statement, or the mean of several. Similarity is bilinear, so the similarity to a mean is the
/// mean of the similarities.
#[derive(Clone)]
pub(super) struct Point {
    pub meaning: Vec<f32>,
    words: Vec<f32>,
    sentiment: Sentiment,
}

/// What a sample of statements says is usual among them.
pub(super) struct Space {
    centre: Vec<f32>,
    /// For each stem's hash, the statements that hold it.
    counts: BTreeMap<u32, u32>,
    statements: f32,
}

impl Space {
    pub fn new(texts: &[&str], meanings: &[Vec<f32>]) -> Self {
        let statements = texts.len() as f32;
        let mut counts = BTreeMap::new();
        for stem in texts.iter().flat_map(|text| stems(text)) {
            *counts.entry(stem).or_default() += 1;
        }
        let share = CENTRING / (statements + CENTRING_PRIOR);
        Self { centre: scaled_sum(meanings.iter().map(Vec::as_slice), share), counts, statements }
    }

    pub fn centred(&self, meaning: &[f32]) -> Vec<f32> {
        normalised(meaning.iter().zip(&self.centre).map(|(own, usual)| own - usual).collect())
    }

    pub fn point(&self, text: &str, meaning: &[f32], sentiment: Sentiment) -> Point {
        let mut words = vec![0.0; WORD_DIMENSIONS];
        for stem in stems(text) {
            let count = self.counts.get(&stem).map_or(1.0, |&count| count as f32);
            // With random signs, the words that share a dimension cancel out on average.
            let sign = if stem >> 31 == 0 { 1.0 } else { -1.0 };
            words[stem as usize % WORD_DIMENSIONS] += sign * libm::log1pf(self.statements / count);
        }
        Point { meaning: self.centred(meaning), words: normalised(words), sentiment }
    }
}

impl Point {
    pub fn mean<'a>(points: impl ExactSizeIterator<Item = &'a Self> + Clone) -> Self {
        let share = (points.len() as f32).recip();
        let mean = |part: fn(&Self) -> &[f32]| scaled_sum(points.clone().map(part), share);
        let sentiment = mean(|point| &point.sentiment);
        Self {
            meaning: mean(|point| &point.meaning),
            words: mean(|point| &point.words),
            sentiment: std::array::from_fn(|label| sentiment[label]),
        }
    }

    pub fn similarity(&self, other: &Self) -> f32 {
        (1.0 - WORDS_SHARE) * dot(&self.meaning, &other.meaning)
            + WORDS_SHARE * dot(&self.words, &other.words)
            - self.opposition(other)
    }

    /// How alike two means are in their direction, however loose their statements.
    pub fn alignment(&self, other: &Self) -> f32 {
        let agreement = |label: usize| self.sentiment[label] * other.sentiment[label];
        cosine(&self.meaning, &other.meaning) - self.opposition(other)
            + AGREEMENT * (agreement(POSITIVE) + agreement(NEGATIVE))
    }

    fn opposition(&self, other: &Self) -> f32 {
        let (own, other) = (self.sentiment, other.sentiment);
        OPPOSITION * (own[POSITIVE] * other[NEGATIVE] + own[NEGATIVE] * other[POSITIVE])
    }
}

fn stems(text: &str) -> BTreeSet<u32> {
    let stem = |word: &str| key(&String::from_iter(word.chars().take(STEM_CHARACTERS)));
    let words = words(text).into_iter().filter(|word| !word.is_function_word);
    words.map(|word| stem(&word.spelling)).collect()
}

pub(super) fn scaled_sum<'a>(vectors: impl Iterator<Item = &'a [f32]>, scale: f32) -> Vec<f32> {
    let mut sum = Vec::new();
    for vector in vectors {
        sum.resize(vector.len(), 0.0);
        sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += scale * value);
    }
    sum
}

/// Eight sums in a fixed order, which the compiler can vectorise and every machine rounds alike. An
/// encoder's width is a multiple of eight.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum()
}

pub(super) fn cosine(a: &[f32], b: &[f32]) -> f32 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(f32::MIN_POSITIVE)
}

pub(super) fn normalised(mut vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}
