//! The lines of a quote, kept to what a chat bubble can hold.

use crate::page::Paragraph;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Nothing is added to the sentences that were found once a quote has this many bytes.
const BUBBLE_BYTES: usize = 1000;
/// A list with more items than this is run together on one line, if they are short.
const BUBBLE_LINES: usize = 12;
const SHORT_ITEM_BYTES: usize = 40;
/// Room for a line's marker, its indent and its line break.
const LINE_BYTES: usize = 4;
/// A quote says with this where it leaves something out.
const GAP: &str = "…";

pub(super) struct Bubble<'a> {
    paragraphs: &'a [Paragraph],
    opening: &'a str,
    /// What is quoted of each paragraph.
    lines: BTreeMap<usize, String>,
    bytes: usize,
    /// The paragraphs that the quote should have had. Any that it lacks are marked as a gap.
    promised: BTreeSet<usize>,
}

impl<'a> Bubble<'a> {
    pub fn new(paragraphs: &'a [Paragraph], opening: &'a str) -> Self {
        let (lines, promised) = Default::default();
        Self { paragraphs, opening: opening.trim(), lines, bytes: opening.len(), promised }
    }

    /// Sets the line of the paragraph at `at`, whether or not there is room.
    pub fn insert(&mut self, at: usize, text: String) {
        self.bytes += text.len() + LINE_BYTES;
        self.bytes -= self.lines.insert(at, text).map_or(0, |old| old.len() + LINE_BYTES);
    }

    /// Sets all of these lines if there is room for all, and otherwise none.
    pub fn add(&mut self, lines: impl IntoIterator<Item = (usize, String)>) -> bool {
        let (mut bytes, mut added) = (self.bytes, Vec::new());
        for (at, text) in lines {
            bytes += text.len() + LINE_BYTES;
            bytes -= self.lines.get(&at).map_or(0, |old| old.len() + LINE_BYTES);
            if bytes > BUBBLE_BYTES {
                return false;
            }
            added.push((at, text));
        }
        self.lines.extend(added);
        self.bytes = bytes;
        true
    }

    /// Adds these paragraphs whole, if there is room for all.
    pub fn add_all(&mut self, paragraphs: impl Iterator<Item = usize>) -> bool {
        let page = self.paragraphs;
        self.add(paragraphs.map(|at| (at, page[at].sentences.concat())))
    }

    /// Adds each paragraph's first sentence, from the top, for as long as there is room.
    pub fn add_abridged(&mut self, paragraphs: Range<usize>) {
        self.promise(paragraphs.clone());
        let first = paragraphs.start;
        for at in paragraphs {
            let text = match &self.paragraphs[at].sentences[..] {
                [first, _, ..] => format!("{} {GAP}", first.trim_end()),
                whole => whole.concat(),
            };
            if self.lines.contains_key(&at) || self.add([(at, text.clone())]) {
                continue;
            }
            // The start of what a colon promises is better than none of it.
            if at == first {
                let room = BUBBLE_BYTES.saturating_sub(self.bytes + LINE_BYTES + GAP.len() + 1);
                let start = &text[..text.floor_char_boundary(room.max(SHORT_ITEM_BYTES))];
                let gap = if self.paragraphs[at].is_code { '\n' } else { ' ' };
                let start = start.rsplit_once(gap).map_or(start, |(whole, _)| whole);
                self.insert(at, format!("{start}{gap}{GAP}"));
            }
            break;
        }
    }

    pub fn promise(&mut self, paragraphs: impl Iterator<Item = usize>) {
        self.promised.extend(paragraphs);
    }

    pub fn text(&self) -> String {
        let items = self.lines.iter().filter(|(at, _)| self.paragraphs[**at].depth > 0);
        let outermost = items.clone().map(|(&at, _)| self.paragraphs[at].depth).min().unwrap_or(0);
        let is_short_item = |(&at, text): (&usize, &String)| {
            let Paragraph { depth, marker, .. } = &self.paragraphs[at];
            *depth == outermost
                && marker == "•"
                && text.len() <= SHORT_ITEM_BYTES
                && !text.ends_with(GAP)
        };
        let is_run_together =
            items.clone().count() > BUBBLE_LINES && items.clone().all(is_short_item);
        let places = BTreeSet::from_iter(self.lines.keys().chain(&self.promised).copied());

        let (mut text, mut last) = (self.opening.to_owned(), None::<&Paragraph>);
        for at in places {
            let paragraph = &self.paragraphs[at];
            let Some(line) = self.lines.get(&at).map(|line| line.trim_end()) else {
                if text.lines().next_back() != Some(GAP) {
                    text += &format!("\n{GAP}");
                }
                continue;
            };
            // What a sentence introduces may be terms or tabs, whose names are headings.
            if last.is_some_and(|last| last.heading != paragraph.heading)
                && let Some(name) = paragraph.heading.rsplit(" › ").next()
            {
                text += &format!("\n{name}");
            }
            let indent = "  ".repeat(paragraph.depth.saturating_sub(outermost).into());
            text += &match paragraph.marker.as_str() {
                "•" if is_run_together && last.is_some_and(|last| last.depth > 0) => {
                    format!("; {line}")
                }
                "•" if is_run_together => format!("\n{line}"),
                "" => format!("\n{line}"),
                marker => format!("\n{indent}{marker} {line}"),
            };
            last = Some(paragraph);
        }
        text.trim().into()
    }
}
