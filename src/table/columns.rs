//! Which column holds the texts, and which the labels.

use unicode_normalization::UnicodeNormalization;

use super::rows::{Table, invalid};
use crate::Result;

/// What a column is for, and the names that people give it.
pub(super) struct Purpose {
    /// The name that wins over all the others.
    plain: &'static str,
    names: &'static [&'static str],
}

#[rustfmt::skip]
pub(super) const TEXT: Purpose = Purpose {
    plain: "text",
    names: &[
        "text", "review", "comment", "sentence", "message", "content", "body", "feedback", "tweet", "post",
        "文本", "评论", "评价", "内容", "正文", "留言", "反馈", "句子",
    ],
};

pub(super) const LABEL: Purpose = Purpose {
    plain: "label",
    names: &[
        "label",
        "sentiment",
        "class",
        "category",
        "emotion",
        "polarity",
        "target",
        "标签",
        "情感",
        "情绪",
        "类别",
    ],
};

impl Purpose {
    /// Whether a cell is exactly one of the names.
    pub fn is_in(&self, cells: &[String]) -> bool {
        cells.iter().any(|cell| self.knows(&fold(cell)))
    }

    /// The columns that fit best: by the plain name, else a known name, else one that ends a longer
    /// name, as in `review_text`, `reviewText` or `用户评论`.
    pub fn candidates(&self, header: &[String]) -> Vec<usize> {
        let tests: [&dyn Fn(&str) -> bool; 3] =
            [&|name| fold(name) == self.plain, &|name| self.knows(&fold(name)), &|name| {
                self.ends(name)
            }];
        tests
            .into_iter()
            .map(|test| positions(header, test))
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    fn knows(&self, word: &str) -> bool {
        self.names.contains(&word.strip_suffix('s').unwrap_or(word)) || self.names.contains(&word)
    }

    fn ends(&self, name: &str) -> bool {
        let name = name.trim();
        let last_word = name.rsplit([' ', '_', '-', '.']).next().unwrap_or(name);
        let last_hump = &last_word[last_word.rfind(char::is_uppercase).unwrap_or(0)..];
        let chinese = || self.names.iter().any(|known| !known.is_ascii() && name.ends_with(known));
        // A sentence that happens to end in "review" is no name, and nor is an uncut row.
        let is_name = name.len() <= 30
            && name.split(' ').count() <= 3
            && !name.contains([',', ';', '\t', '|', '，']);
        is_name && (self.knows(&fold(last_word)) || self.knows(&fold(last_hump)) || chinese())
    }
}

/// The columns called `name`, in any letter case unless one is spelled exactly so.
pub(super) fn named(header: &[String], name: &str) -> Vec<usize> {
    let exact = positions(header, &|cell| cell == name);
    let folded = fold(name);
    if exact.is_empty() { positions(header, &|cell| fold(cell) == folded) } else { exact }
}

impl Table {
    /// The column of texts: the one with this name or number, else the one whose name says so.
    pub fn text_column(&self, choice: Option<&str>) -> Result<usize> {
        if self.header.len() == 1 && choice.is_none() && !LABEL.is_in(&self.header) {
            return Ok(0);
        }
        self.column(&TEXT, choice)
    }

    /// The column of known labels, chosen like that of the texts.
    pub fn label_column(&self, choice: Option<&str>) -> Result<usize> {
        self.column(&LABEL, choice)
    }

    fn column(&self, purpose: &Purpose, choice: Option<&str>) -> Result<usize> {
        let found = choice
            .map_or_else(|| purpose.candidates(&self.header), |name| named(&self.header, name));
        let number = choice.and_then(|name| name.parse::<usize>().ok());
        let (plain, all) = (purpose.plain, 0..self.header.len());
        match (found.as_slice(), number, choice) {
            (&[column], ..) => Ok(column),
            ([], Some(number), _) if (1..=self.header.len()).contains(&number) => Ok(number - 1),
            ([], _, Some(name)) => {
                Err(invalid(format!("There is no column {name:?} among {}.", self.list(all))))
            }
            ([], ..) => {
                Err(invalid(format!("No column is named like {plain:?} among {}.", self.list(all))))
            }
            _ => Err(invalid(format!(
                "The {plain} could be in any of {}.",
                self.list(found.into_iter())
            ))),
        }
    }

    fn list(&self, columns: impl Iterator<Item = usize>) -> String {
        let quote = |column: usize| {
            format!("{:?}", self.header[column].chars().take(40).collect::<String>())
        };
        columns.take(40).map(quote).collect::<Vec<_>>().join(", ")
    }
}

fn positions(header: &[String], test: &dyn Fn(&str) -> bool) -> Vec<usize> {
    (0..header.len()).filter(|&column| test(&header[column])).collect()
}

fn fold(name: &str) -> String {
    name.trim().nfkc().flat_map(char::to_lowercase).collect()
}
