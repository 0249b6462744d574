//! Finds the themes of some texts, from start to end.

use super::clusters::{Clusters, Sample, VERDICTS};
use super::names::name;
use super::reader::{Reader, WINDOW};
use super::sentiment::{Sentiment, label_of};
use super::space::Space;
use super::statements::{Statement, Statements, full_clauses};
use crate::inference::examples::sentiment_labels;
use crate::inference::{CallState, Theme};
use emochat_core::Result;
use std::collections::{BTreeMap, BTreeSet};

const DEFAULT_LIMIT: usize = 20;
/// The statements that are compared with each other. Their similarities take 16 MB.
const SAMPLE: usize = 2_000;
/// Among this few texts two make a theme, and among more it takes three.
const FEW_TEXTS: usize = 30;
/// A theme also needs one row in this many.
const RAREST: usize = 200;

/// The share of the work that is done when the clauses have their labels, and the statements their
/// clusters.
const LABELLED: f64 = 0.48;
const CLUSTERED: f64 = 0.94;

/// Each cluster's statements, by index, with their similarity to it.
type Members = Vec<Vec<(usize, f32)>>;

/// Reports the share of the work that is done as that share of the texts.
struct Progress<'a> {
    call: &'a CallState,
    texts: usize,
}

impl Progress<'_> {
    /// Work that finds nothing new to read runs no pass, so this also lets other calls in.
    async fn report(&self, (from, to): (f64, f64), done: usize, total: usize) {
        let share = from + (to - from) * done as f64 / total as f64;
        self.call.report_progress((share * self.texts as f64) as usize, self.texts);
        self.call.yield_step().await;
    }
}

/// The themes of `texts`, largest first.
pub(crate) async fn find(
    reader: &Reader<'_, impl AsyncFn(&[&str]) -> Result<Vec<Sentiment>>>,
    texts: &[String],
    limit: Option<usize>,
) -> Result<Vec<Theme>> {
    let progress = Progress { call: reader.call, texts: texts.len() };
    let statements = read_statements(reader, texts, &progress).await?;
    let mut themes = Vec::<Theme>::new();
    if !statements.is_empty() {
        let written = texts.iter().filter(|text| !text.trim().is_empty()).count();
        let fewest_rows = if written <= FEW_TEXTS { 2 } else { 3 };
        let (space, clusters, members) =
            cluster(reader, &statements, fewest_rows, &progress).await?;
        let mut groups = Vec::from_iter(
            (clusters.all.iter().zip(members))
                .filter(|(cluster, _)| cluster.is_theme)
                .map(|(cluster, members)| (&cluster.centre, Group::of(&statements, members))),
        );
        groups.retain(|(_, group)| group.labels.len() >= fewest_rows.max(written / RAREST));
        groups.sort_by_key(|(_, group)| std::cmp::Reverse(group.labels.len()));
        groups.truncate(limit.unwrap_or(DEFAULT_LIMIT));
        let label_names = sentiment_labels(reader.runner.options.language).map(String::from);
        for (centre, group) in &groups {
            progress.report((CLUSTERED, 1.0), themes.len(), groups.len()).await;
            let shares = group.shares();
            let is_taken =
                |name: &str| themes.iter().any(|own| own.name.eq_ignore_ascii_case(name));
            let sentiment = shares.map(|share| share as f32);
            let name =
                name(reader, (&space, centre), &group.statements, sentiment, is_taken).await?;
            themes.push(Theme {
                name: name.into(),
                rows: group.labels.keys().copied().collect(),
                labels: label_names.iter().cloned().zip(shares).collect(),
                quotes: group.quotes(),
            });
        }
    }
    reader.call.report_progress(texts.len(), texts.len());
    Ok(themes)
}

async fn read_statements<'a>(
    reader: &Reader<'_, impl AsyncFn(&[&str]) -> Result<Vec<Sentiment>>>,
    texts: &'a [String],
    progress: &Progress<'_>,
) -> Result<Vec<Statement<'a>>> {
    let (mut statements, mut known) = (Statements::default(), BTreeMap::<&str, Sentiment>::new());
    let mut row = 0;
    for window in texts.chunks(WINDOW) {
        let split = Vec::from_iter(window.iter().map(|text| full_clauses(text)));
        for some in split.concat().chunks(WINDOW) {
            let new = Vec::from_iter(some.iter().copied().filter(|own| !known.contains_key(own)));
            known.extend(new.iter().copied().zip((reader.sentiments)(&new).await?));
        }
        for (text, clauses) in window.iter().zip(split) {
            let labelled = Vec::from_iter(clauses.into_iter().map(|own| (own, known[own])));
            statements.add(row, text, &labelled);
            row += 1;
        }
        progress.report((0.0, LABELLED), row, texts.len()).await;
    }
    Ok(statements.into_sampling_order())
}

/// Only the sample's embeddings are kept. Each other statement's is dropped once it has a cluster.
async fn cluster<Label>(
    reader: &Reader<'_, Label>,
    statements: &[Statement<'_>],
    fewest_rows: usize,
    progress: &Progress<'_>,
) -> Result<(Space, Clusters, Members)> {
    let texts = Vec::from_iter(statements.iter().map(|statement| statement.text));
    let sampled = texts.len().min(SAMPLE);
    let mut meanings = Vec::new();
    for window in texts[..sampled].chunks(WINDOW) {
        meanings.extend(reader.meanings(window).await?);
        progress.report((LABELLED, CLUSTERED), meanings.len(), texts.len()).await;
    }
    let space = Space::new(&texts[..sampled], &meanings);
    let point =
        |at: usize, meaning: &Vec<f32>| space.point(texts[at], meaning, statements[at].sentiment);
    let points = Vec::from_iter(meanings.iter().enumerate().map(|(at, own)| point(at, own)));
    let sample = Sample { statements, meanings: &meanings, points: &points };
    let verdicts = reader.meanings(&VERDICTS).await?;
    let clusters = Clusters::of(reader.call, &sample, &verdicts, fewest_rows).await;

    let mut members = vec![Vec::new(); clusters.all.len()];
    for start in (0..sampled).step_by(WINDOW).chain((sampled..texts.len()).step_by(WINDOW)) {
        let read;
        let window = if start < sampled {
            &points[start..sampled.min(start + WINDOW)]
        } else {
            let meanings = reader.meanings(&texts[start..texts.len().min(start + WINDOW)]).await?;
            read = Vec::from_iter((start..).zip(&meanings).map(|(at, own)| point(at, own)));
            &read
        };
        for (at, point) in (start..).zip(window) {
            if let Some((cluster, similarity)) = clusters.nearest(point) {
                members[cluster].push((at, similarity));
            }
        }
        progress.report((LABELLED, CLUSTERED), start.max(sampled), texts.len()).await;
    }
    Ok((space, clusters, members))
}

/// A theme that has no name yet.
struct Group<'a> {
    /// The most central comes first.
    statements: Vec<&'a Statement<'a>>,
    /// Each row's label, which is that of its most central statement.
    labels: BTreeMap<usize, usize>,
}

impl<'a> Group<'a> {
    fn of(all: &'a [Statement], mut members: Vec<(usize, f32)>) -> Self {
        members.sort_by(|a, b| b.1.total_cmp(&a.1));
        let statements = Vec::from_iter(members.into_iter().map(|(at, _)| &all[at]));
        let mut labels = BTreeMap::new();
        for statement in statements.iter().rev() {
            labels.extend(statement.rows.iter().map(|&row| (row, label_of(&statement.sentiment))));
        }
        Self { statements, labels }
    }

    fn shares(&self) -> [f64; 3] {
        let rows = |label| self.labels.values().filter(|&&own| own == label).count();
        std::array::from_fn(|label| rows(label) as f64 / self.labels.len() as f64)
    }

    /// The most central statements are nearly the same words, so these are spread over the first third.
    fn quotes(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let texts = self.statements.iter().map(|statement| statement.text);
        let distinct = Vec::from_iter(texts.filter(|text| seen.insert(text.to_lowercase())));
        let spread = distinct.iter().step_by((distinct.len() / 6).max(1));
        let mut quotes = Vec::from_iter(spread.take(3).map(|&text| text.to_owned()));
        // Where all rows use the same words, two of them are quoted.
        quotes.resize(quotes.len().max(2), quotes[0].clone());
        quotes
    }
}
