//! What a column holds, judged by its cells.

use super::row::Row;

/// Counts over the cells of one column.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Profile {
    filled: usize,
    numbers: usize,
    nested: usize,
    pub words: usize,
}

impl Profile {
    pub fn add(&mut self, cell: &str) {
        let cell = cell.trim();
        if cell.is_empty() {
            return;
        }
        self.filled += 1;
        if is_number(cell) {
            self.numbers += 1;
        } else if is_nested(cell) {
            self.nested += 1;
        } else {
            self.words += count_words(cell);
        }
    }

    pub fn is_numbers(&self) -> bool {
        self.numbers > 0 && 2 * self.numbers >= self.filled
    }

    /// Numbers or JSON, whatever the column is called. Half is not enough: "10/10" is a review too.
    pub fn is_no_text(&self) -> bool {
        2 * (self.numbers + self.nested) > self.filled
    }

    pub fn words_per_cell(&self) -> f64 {
        self.words as f64 / self.filled.max(1) as f64
    }
}

/// Adds a row to the profiles of its columns.
pub(super) fn add_row(profiles: &mut Vec<Profile>, row: &Row) {
    profiles.resize(profiles.len().max(row.cells.len()), Profile::default());
    profiles.iter_mut().zip(&row.cells).for_each(|(profile, cell)| profile.add(cell));
}

/// A number, amount, date or time in any notation: digits, with no word before or among them.
pub(super) fn is_number(cell: &str) -> bool {
    let cell = cell.trim();
    let letters = || cell.chars().map(char::is_alphabetic);
    letters().next() == Some(false)
        && !letters().zip(letters().skip(1)).any(|(one, next)| one && next)
        && cell.contains(char::is_numeric)
}

fn is_nested(cell: &str) -> bool {
    cell.starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(cell).is_ok()
}

/// Scripts without spaces have about two characters to the word.
fn count_words(cell: &str) -> usize {
    let in_word = |word: &str| {
        let unspaced = |c: &char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
        let halves = word.chars().filter(unspaced).count();
        (halves / 2).max(usize::from(word.contains(char::is_alphabetic)))
    };
    cell.split_whitespace().map(in_word).sum()
}
