//! Finds the clusters in a sample of statements, and says which of them a statement belongs to.

use super::linkage::average_linkage;
use super::reader::WINDOW;
use super::sentiment::{NEGATIVE, POSITIVE, label_of};
use super::space::{Point, cosine, scaled_sum};
use super::statements::Statement;
use crate::inference::CallState;
use emochat_core::Language;

/// The similarity at which statements are merged, as a share of the usual one between a statement and
/// its near neighbours. Long and varied reviews are less alike than short ones about one product.
const THRESHOLD_SHARE: f32 = 0.8;
const LOWEST_THRESHOLD: f32 = 0.3;
/// Chinese clauses are short, and the encoder finds even unrelated ones more alike.
const LOWEST_FOR_CHINESE: f32 = 0.38;
const HIGHEST_THRESHOLD: f32 = 0.44;
/// One statement in this many counts as a near neighbour, and at least three do.
const NEIGHBOURHOOD: usize = 80;
const FEWEST_NEIGHBOURS: usize = 3;
/// A statement may join a cluster from this far below the threshold.
const JOINING_MARGIN: f32 = 0.05;
/// Two clusters that are aligned this well say the same thing.
const SAME_ALIGNMENT: f32 = 0.8;
/// A cluster is a complaint or praise if this share of its statements is.
const ONE_SIDED: f32 = 0.6;
/// Any other cluster needs this mean similarity, as loose facts are no finding.
const TIGHT: f32 = 0.42;
/// A cluster this close to a bare verdict does not say what was good or bad.
const VERDICT_COSINE: f32 = 0.79;
/// The largest clusters that are considered.
const MOST_CLUSTERS: usize = 256;

/// What people write without naming anything. The encoder reads other languages' words alike.
pub(super) const VERDICTS: [&str; 18] = [
    "good",
    "very good",
    "excellent",
    "I love it",
    "bad",
    "terrible",
    "very disappointed",
    "okay",
    "好评",
    "差评",
    "不错",
    "no",
    "yes",
    "thank you",
    "please help me",
    "no comment",
    "N/A",
    "此用户没有填写评价",
];

pub(super) struct Sample<'a> {
    pub statements: &'a [Statement<'a>],
    pub meanings: &'a [Vec<f32>],
    pub points: &'a [Point],
}

pub(super) struct Cluster {
    pub centre: Point,
    /// The others still draw their statements, which would blur a theme if they joined it.
    pub is_theme: bool,
}

pub(super) struct Clusters {
    pub all: Vec<Cluster>,
    threshold: f32,
}

impl Clusters {
    /// `verdicts` has the meanings of [`VERDICTS`]. A cluster needs `fewest_rows` in the sample.
    pub async fn of(
        call: &CallState,
        sample: &Sample<'_>,
        verdicts: &[Vec<f32>],
        fewest_rows: usize,
    ) -> Self {
        let similarities = similarities(call, sample.points).await;
        let threshold = threshold(&similarities, sample.lowest_threshold());
        let mut groups = average_linkage(similarities, threshold);
        groups.retain(|group| sample.rows_in(group) >= fewest_rows);
        groups.sort_by_cached_key(|group| std::cmp::Reverse(sample.rows_in(group)));
        groups.truncate(MOST_CLUSTERS);
        call.yield_step().await;
        let cluster = |(group, centre): (Vec<usize>, Point)| Cluster {
            is_theme: (sample.is_one_sided(&group) || sample.is_tight(&group, &centre))
                && !sample.is_verdict(&group, verdicts),
            centre,
        };
        Self { all: sample.join_aligned(groups).into_iter().map(cluster).collect(), threshold }
    }

    /// The index of the cluster that `point` joins, and its similarity to that.
    pub fn nearest(&self, point: &Point) -> Option<(usize, f32)> {
        let similarities = self.all.iter().map(|cluster| cluster.centre.similarity(point));
        best(similarities, self.threshold - JOINING_MARGIN)
    }
}

/// The index and value of the highest score, if that reaches `least`.
fn best(scores: impl Iterator<Item = f32>, least: f32) -> Option<(usize, f32)> {
    scores.enumerate().filter(|&(_, score)| score >= least).max_by(|a, b| a.1.total_cmp(&b.1))
}

async fn similarities(call: &CallState, points: &[Point]) -> Vec<Vec<f32>> {
    let mut matrix = vec![vec![0.0; points.len()]; points.len()];
    for (at, point) in points.iter().enumerate() {
        for (other_at, other) in points[..at].iter().enumerate() {
            let similarity = point.similarity(other);
            (matrix[at][other_at], matrix[other_at][at]) = (similarity, similarity);
        }
        if at % WINDOW == 0 {
            call.yield_step().await;
        }
    }
    matrix
}

fn threshold(similarities: &[Vec<f32>], lowest: f32) -> f32 {
    let ranked = |mut values: Vec<f32>, rank: usize| {
        *values.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1
    };
    let count = similarities.len();
    let rank = (count / NEIGHBOURHOOD).max(FEWEST_NEIGHBOURS).min(count) - 1;
    let near = Vec::from_iter(similarities.iter().map(|row| ranked(row.clone(), rank)));
    let usual = ranked(near, count / 2);
    (THRESHOLD_SHARE * usual).clamp(lowest, HIGHEST_THRESHOLD)
}

impl Sample<'_> {
    fn lowest_threshold(&self) -> f32 {
        let sampled = &self.statements[..self.points.len()];
        let chinese = sampled.iter().filter(|own| Language::of(own.text) == Some(Language::Zh));
        if 2 * chinese.count() > sampled.len() { LOWEST_FOR_CHINESE } else { LOWEST_THRESHOLD }
    }

    fn rows_in(&self, group: &[usize]) -> usize {
        group.iter().map(|&at| self.statements[at].rows.len()).sum()
    }

    /// Puts each group with a larger one that says the same, and gives each result with its centre.
    fn join_aligned(&self, groups: Vec<Vec<usize>>) -> Vec<(Vec<usize>, Point)> {
        let centre_of = |group: &[usize]| Point::mean(group.iter().map(|&at| &self.points[at]));
        let mut joined: Vec<(Vec<usize>, Point)> = Vec::new();
        for group in groups {
            let centre = centre_of(&group);
            match best(joined.iter().map(|(_, other)| other.alignment(&centre)), SAME_ALIGNMENT) {
                Some((at, _)) => {
                    joined[at].0.extend(group);
                    joined[at].1 = centre_of(&joined[at].0);
                }
                None => joined.push((group, centre)),
            }
        }
        joined
    }

    fn is_one_sided(&self, group: &[usize]) -> bool {
        let mut rows = [0; 3];
        for statement in group.iter().map(|&at| &self.statements[at]) {
            rows[label_of(&statement.sentiment)] += statement.rows.len();
        }
        rows[POSITIVE].max(rows[NEGATIVE]) as f32 >= ONE_SIDED * self.rows_in(group) as f32
    }

    fn is_tight(&self, group: &[usize], centre: &Point) -> bool {
        let count = group.len() as f32;
        let with_self = group.iter().map(|&at| self.points[at].similarity(&self.points[at]));
        let between = count * count * centre.similarity(centre) - with_self.sum::<f32>();
        group.len() == 1 || between >= TIGHT * count * (count - 1.0)
    }

    fn is_verdict(&self, group: &[usize], verdicts: &[Vec<f32>]) -> bool {
        let meaning = scaled_sum(group.iter().map(|&at| self.meanings[at].as_slice()), 1.0);
        verdicts.iter().any(|verdict| cosine(verdict, &meaning) >= VERDICT_COSINE)
    }
}
