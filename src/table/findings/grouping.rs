//! Finds a table's date and rating columns, and groups its rows by them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::dates::{self, Date, DateOrder, Month};
use super::ratings::{self, Rating};
use super::tally::Tally;
use crate::read::Table;
use crate::row::{Row, sample};

/// With more months than this, the rows are grouped by year.
const MOST_MONTHS: usize = 36;
/// With more different ratings than this, their fractions are dropped.
const MOST_RATINGS: usize = 11;

/// What the rows of one group have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupKind {
    /// The month of their date.
    Month,
    /// The year of their date, where the months are too many or cannot be told from the days.
    Year,
    /// Their stars or score.
    Rating,
}

/// A table's rows, divided into two or more groups by one column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grouping {
    /// What divides the rows.
    pub kind: GroupKind,
    /// The index of the column that was read.
    pub column: usize,
    /// The groups in ascending order, such as `2025-03`, `2025` or `4`.
    pub names: Vec<String>,
    /// Each row's index in `names`. A row whose cell is empty or unreadable has none.
    pub of_row: Vec<Option<usize>>,
}

impl Grouping {
    /// Counts, for each group, the label that is `given` to each of the table's rows.
    pub fn tallies<T: PartialEq>(
        &self,
        labels: &[T],
        given: impl IntoIterator<Item = Option<T>>,
    ) -> Vec<Tally> {
        let mut groups: Vec<Vec<Option<T>>> = self.names.iter().map(|_| Vec::new()).collect();
        for (group, label) in self.of_row.iter().zip(given) {
            if let Some(rows) = group.and_then(|group| groups.get_mut(group)) {
                rows.push(label);
            }
        }
        groups.into_iter().map(|given| Tally::of(labels, given)).collect()
    }

    fn new(
        (kind, column): (GroupKind, usize),
        groups: BTreeSet<u32>,
        of_row: impl Iterator<Item = Option<u32>>,
        name: impl Fn(u32) -> String,
    ) -> Option<Self> {
        let groups = Vec::from_iter(groups);
        let of_row = of_row.map(|group| groups.binary_search(&group?).ok()).collect();
        let names = groups.iter().copied().map(name).collect();
        (groups.len() > 1).then_some(Self { kind, column, names, of_row })
    }
}

impl Table {
    /// The rows by date and by rating, where the table has such a column.
    pub fn groupings(&self) -> Vec<Grouping> {
        let first = sample(self.rows().filter(|row| row.problem.is_none()));
        let dates = self.best_column(&first, dates::name_fit, dates::parse);
        let ratings = self.best_column(&first, ratings::name_fit, ratings::parse);
        dates.and_then(by_date).into_iter().chain(ratings.and_then(by_rating)).collect()
    }

    /// Finds the best-named column in which `parse` reads four cells in five, and reads all of it.
    /// `parse` is told whether the name fits at all, as a bare number means nothing without it.
    fn best_column<T>(
        &self,
        first: &[Row],
        name_fit: fn(&str) -> u8,
        parse: fn(&str, bool) -> Option<T>,
    ) -> Option<(usize, Vec<Option<T>>)> {
        let fits = self.header.iter().map(|name| name_fit(&name.to_lowercase())).enumerate();
        let is_readable = |&(column, fit): &(usize, u8)| {
            let filled =
                || first.iter().map(|row| row.cells[column].trim()).filter(|cell| !cell.is_empty());
            let read = filled().filter_map(|cell| parse(cell, fit > 0)).count();
            read > 0 && 5 * read >= 4 * filled().count()
        };
        // The list is reversed because a tie goes to the last, and should go to the leftmost.
        let (column, fit) = fits.rev().filter(is_readable).max_by_key(|&(_, fit)| fit)?;
        let read =
            |row: Row| parse(row.cells[column].trim(), fit > 0).filter(|_| row.problem.is_none());
        Some((column, self.rows().map(read).collect()))
    }
}

fn by_date((column, dates): (usize, Vec<Option<Date>>)) -> Option<Grouping> {
    if let Some(order) = DateOrder::of(dates.iter().flatten()) {
        let of_row = || dates.iter().map(|date| date.as_ref()?.month(order));
        let mut months: BTreeSet<Month> = of_row().flatten().collect();
        let span = *months.first()?..*months.last()? + 1;
        // A month without rows is a gap that a chart should show.
        if span.len() <= MOST_MONTHS {
            months.extend(span);
        }
        if months.len() <= MOST_MONTHS {
            let name = |month: Month| format!("{}-{:02}", month / 12, month % 12 + 1);
            return Grouping::new((GroupKind::Month, column), months, of_row(), name);
        }
    }
    let of_row = || dates.iter().map(|date| Some(date.as_ref()?.year));
    let years = of_row().flatten().collect();
    Grouping::new((GroupKind::Year, column), years, of_row(), |year| year.to_string())
}

fn by_rating((column, ratings): (usize, Vec<Option<Rating>>)) -> Option<Grouping> {
    let are_few = ratings.iter().flatten().collect::<BTreeSet<_>>().len() <= MOST_RATINGS;
    let step = if are_few { 1 } else { 10 };
    let of_row = || ratings.iter().map(|&tenths| Some(tenths? / step * step));
    let name = |tenths: Rating| (f64::from(tenths) / 10.0).to_string();
    Grouping::new((GroupKind::Rating, column), of_row().flatten().collect(), of_row(), name)
}
