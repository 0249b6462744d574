//! Counts rows by their labels.

use std::cmp::Reverse;

use serde::Serialize;

/// How some rows divide among the labels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// The number of rows that have one of the labels.
    pub rows: usize,
    /// The number of rows with each label.
    pub counts: Vec<usize>,
    /// The same as whole percentages, which add up to 100.
    pub percentages: Vec<u32>,
}

impl Tally {
    /// Counts the label that is `given` to each row. A row with none of `labels` is left out.
    pub fn of<T: PartialEq>(labels: &[T], given: impl IntoIterator<Item = Option<T>>) -> Self {
        let mut counts = vec![0; labels.len()];
        for label in given.into_iter().flatten() {
            if let Some(index) = labels.iter().position(|known| *known == label) {
                counts[index] += 1;
            }
        }
        Self { rows: counts.iter().sum(), percentages: percentages(&counts), counts }
    }
}

/// Rounds shares by the largest remainder method, so that they add up to 100 unless all counts are 0.
pub fn percentages(counts: &[usize]) -> Vec<u32> {
    let total = counts.iter().sum::<usize>() as u64;
    if total == 0 {
        return vec![0; counts.len()];
    }
    let scaled = |index: usize| 100 * counts[index] as u64;
    let mut order: Vec<usize> = (0..counts.len()).collect();
    let mut shares: Vec<u32> = order.iter().map(|&index| (scaled(index) / total) as u32).collect();
    order.sort_by_key(|&index| Reverse((scaled(index) % total, counts[index])));
    let missing = 100 - shares.iter().sum::<u32>();
    for &index in &order[..missing as usize] {
        shares[index] += 1;
    }
    shares
}
