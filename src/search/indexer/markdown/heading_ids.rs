//! The ids that generators give to headings.

use crate::indexer::generator::Generator;
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

pub(super) struct HeadingIds {
    generator: Generator,
    seen: HashMap<String, usize>,
}

impl HeadingIds {
    pub fn new(generator: Generator) -> Self {
        Self { generator, seen: HashMap::new() }
    }

    pub fn next(&mut self, heading: &str) -> String {
        let heading = heading.trim().to_lowercase();
        let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
        let joined = |text: String, is_gap: fn(char) -> bool| {
            Vec::from_iter(text.split(is_gap).filter(|word| !word.is_empty())).join("-")
        };
        let id = match self.generator {
            Generator::MkDocs => {
                joined(heading.nfkd().filter(char::is_ascii).filter(is_kept).collect(), |c| {
                    c == ' ' || c == '-'
                })
            }
            Generator::VitePress | Generator::Sphinx | Generator::Zola => {
                joined(heading, |c| c == ' ' || c.is_ascii_punctuation())
            }
            // The others follow GitHub.
            _ => String::from_iter(heading.chars().filter(is_kept)).replace(' ', "-"),
        };
        let id = match self.generator {
            Generator::VitePress if id.starts_with(|c: char| c.is_ascii_digit()) => {
                format!("_{id}")
            }
            _ => id,
        };
        match *self.seen.entry(id.clone()).and_modify(|count| *count += 1).or_default() {
            0 => id,
            count if self.generator == Generator::MkDocs => format!("{id}_{count}"),
            count => format!("{id}-{count}"),
        }
    }
}
