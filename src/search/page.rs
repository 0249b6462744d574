//! What an index holds of a page.

use super::sentences::sentences;
use emochat_core::Result;
use emochat_core::limits::{self, check};
use serde::{Deserialize, Serialize};

/// At most this much of a title, a heading or a lead is indexed with each sentence under it, and at
/// most this much of a block of code.
const CONTEXT_BYTES: usize = 240;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Page {
    /// The id of a note. A site's pages have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub url: String,
    pub title: String,
    pub paragraphs: Vec<Paragraph>,
}

/// A paragraph, a list item, a table row or a block of code.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Paragraph {
    /// The nearest HTML id at or above the paragraph.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub anchor: String,
    /// The headings that it stands under, outermost first, without the page's title.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub heading: String,
    /// The line that opens its list, such as "We do not ship to:". It is quoted too.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub lead: String,
    /// A table row's first cell. Links point to it, because the row's text is assembled and is not on
    /// the page as such.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub first_cell: String,
    /// Where each of a row's cells but the first starts in its text, in bytes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cell_starts: Vec<usize>,
    /// How many lists it stands in.
    #[serde(skip_serializing_if = "is_default")]
    pub depth: u8,
    /// The bullet or the number, if the paragraph opens a list item.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub marker: String,
    /// Whether it is in a tab, a `details` or a definition, whose name is among its headings.
    #[serde(skip_serializing_if = "is_default")]
    pub is_in_panel: bool,
    /// Code keeps its lines, and is one sentence.
    #[serde(skip_serializing_if = "is_default")]
    pub is_code: bool,
    /// Each sentence keeps its trailing space, so that concatenating them gives the text.
    pub sentences: Vec<String>,
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(CONTEXT_BYTES)]
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Paragraph {
    pub(crate) fn is_row(&self) -> bool {
        !self.first_cell.is_empty()
    }

    /// Whether it is running text: not in a list, a row or code.
    pub(crate) fn is_prose(&self) -> bool {
        self.depth == 0 && !self.is_row() && !self.is_code
    }

    pub(crate) fn last_sentence(&self) -> &str {
        self.sentences.last().map_or("", String::as_str)
    }
}

/// A text on the device, such as a journal's entry.
#[derive(Deserialize)]
pub struct Note {
    id: String,
    text: String,
    title: Option<String>,
    url: Option<String>,
}

impl TryFrom<Note> for Page {
    type Error = emochat_core::Error;

    fn try_from(Note { id, text, title, url }: Note) -> Result<Self> {
        check(text.len(), limits::TEXT_BYTES, "bytes in one text")?;
        let url = url.unwrap_or_default();
        let paragraphs = text
            .lines()
            .map(|line| Paragraph { sentences: sentences(line), ..Paragraph::default() });
        let paragraphs = paragraphs.filter(|paragraph| !paragraph.sentences.is_empty()).collect();
        Ok(Self { id: Some(id), url, title: title.unwrap_or_default(), paragraphs })
    }
}

/// The text that is indexed for a sentence: the title, the heading and the lead, and then the sentence.
pub(super) fn in_context(
    title: &str,
    heading: &str,
    paragraph: &Paragraph,
    sentence: &str,
) -> String {
    let mut text = String::new();
    // The later sentences of a long row do not say which row they are in.
    let is_later = paragraph.sentences.first().is_some_and(|first| first != sentence);
    let row = if is_later { &paragraph.first_cell } else { "" };
    // Of many headings, the innermost say the most.
    let heading =
        &heading[heading.ceil_char_boundary(heading.len().saturating_sub(CONTEXT_BYTES))..];
    for part in [title, heading, &paragraph.lead, row].map(start_of) {
        text += part;
        text += match part.chars().last() {
            None => "",
            Some(last) if last.is_alphanumeric() => ". ",
            Some(_) => " ",
        };
    }
    text + if paragraph.is_code { start_of(sentence) } else { sentence }.trim_end()
}

impl Page {
    /// Each sentence with the lead of its list, if it has one. A quote shows those two.
    pub(super) fn statements(&self) -> impl Iterator<Item = (&str, &str)> {
        self.paragraphs.iter().flat_map(|paragraph| {
            paragraph
                .sentences
                .iter()
                .map(|sentence| (paragraph.lead.as_str(), sentence.trim_end()))
        })
    }

    /// The indexed text of every sentence, as [`in_context`] gives it.
    pub(crate) fn passages(&self) -> impl Iterator<Item = String> {
        self.paragraphs.iter().flat_map(|paragraph| {
            paragraph
                .sentences
                .iter()
                .map(|sentence| in_context(&self.title, &paragraph.heading, paragraph, sentence))
        })
    }
}
