//! Quotes the rows and cells of a table that a question asks about.

use super::Excerpt;
use super::bubble::Bubble;
use crate::page::Paragraph;
use crate::terms::{fold, terms, words};
use emochat_core::is_han;
use std::collections::BTreeSet;
use std::ops::Range;

/// The indexer writes this between the cells of a row.
pub(crate) const CELL_SEPARATOR: &str = "; ";
/// A row is compared with at most this many others, which keeps the time linear.
const RIVAL_ROWS: usize = 64;

impl<'a> Excerpt<'a> {
    pub(super) fn table_around(&self, at: usize) -> Range<usize> {
        let Paragraph { heading, lead, .. } = &self.paragraphs[at];
        self.run(at, |other| other.is_row() && other.heading == *heading && other.lead == *lead)
    }

    /// Adds the rows that the question names, or all of them if it names none. If they are too long,
    /// they keep only the columns that it names.
    pub(super) fn with_rows(&self, mut bubble: Bubble<'a>, table: Range<usize>) -> Bubble<'a> {
        let mut rows = self.named_rows(table.clone());
        if rows.is_empty() {
            rows.extend(table.clone());
        }
        if table.contains(&self.own) {
            rows.insert(self.own);
        }
        if bubble.add_all(rows.iter().copied()) {
            return bubble;
        }
        let asked = terms(self.question);
        let narrowed = |at: usize| (at, named_cells(&self.paragraphs[at], &asked));
        if table.contains(&self.own) && !bubble.add([narrowed(self.own)]) {
            let name = &self.paragraphs[self.own].first_cell;
            let text = self.found_text();
            bubble.insert(
                self.own,
                if text.contains(name) { text } else { format!("{name} … {text}") },
            );
        }
        bubble.promise(rows.iter().copied());
        for at in rows.into_iter().filter(|&at| at != self.own) {
            if !bubble.add([narrowed(at)]) {
                break;
            }
        }
        bubble
    }

    /// A row is named by terms that tell it from others, unless another row has those terms and more.
    /// So "fast to Europe" names one row, and "Europe and Asia" all rows of both.
    fn named_rows(&self, table: Range<usize>) -> BTreeSet<usize> {
        let mut telling = self.telling_terms(table.clone());
        for (terms, row) in telling.iter_mut().zip(&self.paragraphs[table.clone()]) {
            // A name such as "US" or "大" has no terms.
            let (name, folded) = (row_name(row), fold(row_name(row)));
            let is_named = match folded.chars().count() {
                1 => folded.starts_with(is_han) && self.question.contains(&folded),
                _ => {
                    self.question.split(|c: char| !c.is_alphanumeric()).any(|word| word == folded)
                        && words(&folded).next().is_none()
                        && !folded.contains(is_han)
                }
            };
            if is_named {
                terms.insert(name);
            }
        }
        let rivals = BTreeSet::from_iter(&telling);
        let is_outdone = |own: &BTreeSet<&str>| {
            let mut rivals = rivals.iter().take(RIVAL_ROWS);
            own.is_empty() || rivals.any(|other| other.len() > own.len() && other.is_superset(own))
        };
        table.zip(&telling).filter(|(_, own)| !is_outdone(own)).map(|(at, _)| at).collect()
    }
}

/// The text in a row's first column, which may span down from a row above.
fn row_name(row: &Paragraph) -> &str {
    let first = row.cell_starts.first().and_then(|&end| row.sentences.first()?.get(..end));
    let name = first.and_then(|cell| cell.trim_end_matches(CELL_SEPARATOR).rsplit(": ").next());
    name.unwrap_or(&row.first_cell)
}

/// A row's first cell, and the cells whose header or text has one of the terms `asked`. If no cell has,
/// it is the whole row.
fn named_cells(row: &Paragraph, asked: &BTreeSet<String>) -> String {
    let text = row.sentences.concat();
    let ends = row.cell_starts.iter().copied().chain([text.len()]);
    let mut cells = [0].iter().chain(&row.cell_starts).zip(ends).filter_map(|(&start, end)| {
        text.get(start..end).map(|cell| cell.trim_end_matches(CELL_SEPARATOR))
    });
    let first = cells.next().unwrap_or_default();
    let named = Vec::from_iter(cells.filter(|cell| !terms(&fold(cell)).is_disjoint(asked)));
    match named.is_empty() {
        true => text.clone(),
        false => [&[first], &named[..]].concat().join(CELL_SEPARATOR),
    }
}
