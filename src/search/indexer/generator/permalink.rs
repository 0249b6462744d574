//! Fills in the patterns of Hugo's and Jekyll's addresses, such as `/:year/:slug/`.

use crate::indexer::front_matter::{Fields, field, items, text_of};
use jiff::civil::Date;

const DATE_BYTES: usize = "2000-01-31".len();
const DATE_PARTS: [(&str, &str); 8] = [
    ("year", "%Y"),
    ("short_year", "%y"),
    ("month", "%m"),
    ("i_month", "%-m"),
    ("monthname", "%B"),
    ("day", "%d"),
    ("i_day", "%-d"),
    ("y_day", "%j"),
];

/// A page's source file.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    /// Its folder among the sources, which is empty or ends in a slash.
    pub folder: &'a str,
    /// Its name without the extension.
    pub name: &'a str,
    pub fields: &'a Fields,
}

impl<'a> Source<'a> {
    pub fn field(&self, name: &str) -> Option<String> {
        field(self.fields, name).map(text_of).filter(|text| !text.is_empty())
    }

    /// Whether it is the page of its folder.
    pub fn is_index(&self) -> bool {
        ["index", "_index", "readme"].contains(&self.name.to_lowercase().as_str())
    }

    /// Its name, or its folder's if it is the page of that folder.
    pub fn own_name(&self) -> &'a str {
        if self.is_index() { self.folder.rsplit('/').nth(1).unwrap_or_default() } else { self.name }
    }

    /// Its name without the date that a post's name starts with.
    pub fn undated(&self) -> &'a str {
        date_in(self.name).and(self.name.get(DATE_BYTES + 1..)).unwrap_or(self.name)
    }

    pub fn categories(&self) -> Vec<String> {
        let given =
            ["category", "categories"].into_iter().filter_map(|name| field(self.fields, name));
        let names = given.flat_map(|value| match value.as_str() {
            Some(words) => Vec::from_iter(words.split_whitespace().map(String::from)),
            None => items(value).iter().map(text_of).collect(),
        });
        names.collect()
    }

    /// Replaces each `:name` in `pattern` by its value, or by that part of the page's date.
    pub fn expand(&self, pattern: &str, values: &[(&str, &str)]) -> String {
        // TOML's dates arrive as a table of one string.
        let given = field(self.fields, "date")
            .map(|date| date.as_object().and_then(|table| table.values().next()).unwrap_or(date));
        let date = given.and_then(|date| date_in(&text_of(date))).or(date_in(self.name));
        let mut parts = pattern.split(':');
        let mut address = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) = part.split_at(
                part.find(|c: char| !c.is_ascii_lowercase() && c != '_').unwrap_or(part.len()),
            );
            let format = DATE_PARTS.iter().find(|(own, _)| *own == name);
            let of_date =
                date.zip(format).map(|(date, (_, format))| date.strftime(format).to_string());
            let value = values.iter().find(|(own, _)| *own == name).map(|(_, value)| *value);
            address += value.or(of_date.as_deref()).unwrap_or(self.undated());
            address += rest;
        }
        address
    }
}

fn date_in(text: &str) -> Option<Date> {
    text.get(..DATE_BYTES)?.parse().ok()
}

/// A path in lower case, with hyphens for its spaces and without other punctuation.
pub(super) fn urlized(path: &str) -> String {
    let kept =
        path.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" /-_.~+".contains(c), "");
    Vec::from_iter(kept.split_whitespace()).join("-")
}
