//! Walks a page's content, and writes down each paragraph with the headings and lists around it.

use super::document::{SAMPLED_NODES, parent, previous_element, selector, tag};
use super::panels::Panels;
use super::text::{code_of, is_block, is_bold, name_of, replacement, stands_apart, text_of};
use super::{pagefind, table};
use crate::Paragraph;
use crate::sentences::{announces, ends_in_colon, is_unfinished, sentences};
use scraper::{ElementRef, Node};

/// Deeper elements are read as plain text, which bounds the recursion.
const MAX_DEPTH: usize = 200;
/// The heading level of a question that is only set in bold, below that of `h6`.
const QUESTION_LEVEL: usize = 7;
/// A definition, a tab or a `details` is a scope: its name and its headings end with it. The levels in
/// a scope are this much higher than those around it.
const SCOPE_LEVELS: usize = 10;
/// The leads of lists within each other are joined up to this length.
const LEAD_BYTES: usize = 300;
/// A shorter row is one sentence. A longer one is prose, and is split like prose.
const ROW_BYTES: usize = 400;

pub(super) struct Reader<'a> {
    panels: &'a Panels,
    /// The first `h1`.
    title: Option<String>,
    /// Each paragraph, and whether it has any text outside links.
    paragraphs: Vec<(Paragraph, bool)>,
    headings: Vec<(usize, String)>,
    /// The level of the innermost scope's name.
    scope: usize,
    /// The anchor, the lead, the depth and the marker that the next paragraph gets.
    next: Paragraph,
    /// The paragraph so far, and whether any of it is outside a link.
    text: String,
    has_prose: bool,
    open_links: usize,
    nesting: usize,
}

impl<'a> Reader<'a> {
    /// Returns the first `h1` and the paragraphs.
    pub fn read<'e>(
        roots: impl IntoIterator<Item = ElementRef<'e>>,
        panels: &'a Panels,
    ) -> (Option<String>, Vec<Paragraph>) {
        let (title, paragraphs, headings, next, text) = Default::default();
        let mut reader = Self {
            panels,
            title,
            paragraphs,
            headings,
            scope: 0,
            next,
            text,
            has_prose: false,
            open_links: 0,
            nesting: 0,
        };
        for root in roots {
            reader.element(root);
            reader.end_paragraph();
        }
        (reader.title, reader.paragraphs.into_iter().map(|(paragraph, _)| paragraph).collect())
    }

    fn children(&mut self, parent: ElementRef) {
        for child in parent.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (Node::Text(text), _) => self.push(text),
                (_, Some(element)) => self.element(element),
                _ => {}
            }
        }
    }

    fn push(&mut self, text: &str) {
        // A link whose text is an address tells the reader that address.
        let is_prose = self.open_links == 0 || text.contains("://") || text.starts_with("www.");
        self.has_prose |= is_prose && text.contains(char::is_alphanumeric);
        self.text += if self.text.is_empty() { text.trim_start() } else { text };
    }

    fn element(&mut self, element: ElementRef) {
        if self.nesting >= MAX_DEPTH {
            return self.push(&text_of(element));
        }
        for value in pagefind::indexed_attributes(element) {
            self.end_paragraph();
            self.add(Paragraph { sentences: sentences(value), ..Paragraph::default() }, true);
        }
        let panel = self.panels.name(element).filter(|name| !name.is_empty());
        if is_block(element) || panel.is_some() {
            self.end_paragraph();
        }
        self.nesting += 1;
        match panel {
            Some(name) => self.in_scope(|reader| {
                reader.set_heading(reader.scope, name.into());
                reader.content(element);
            }),
            None => self.content(element),
        }
        self.nesting -= 1;
    }

    fn content(&mut self, element: ElementRef) {
        if let Some(id) = anchor(element).filter(|_| self.text.is_empty()) {
            self.next.anchor = id.into();
        }
        let footnotes = selector!(".footnotes > ol, .footnote > ol, ol.footnote-definition");
        match tag(element) {
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                self.heading(element, (name.as_bytes()[1] - b'0').into())
            }
            "dt" | "summary" => self.term(element),
            "dl" | "details" => self.in_scope(|reader| reader.children(element)),
            "ul" | "ol" if !footnotes.matches(&element) => {
                self.with_lead(|reader| reader.list(element))
            }
            "table" if !table::is_layout(element) => self.with_lead(|reader| reader.table(element)),
            "pre" => self.with_lead(|reader| reader.code(element)),
            "a" => {
                // An email or phone link is content. A paragraph with only links to pages is navigation.
                let leads_away = usize::from(leads_to_page(element));
                self.open_links += leads_away;
                self.inline(element);
                self.open_links -= leads_away;
            }
            _ if is_callout_title(element) => {
                // "Note" and "Tip" say nothing, but a title of the author's own does.
                let name = name_of(element);
                if name.contains(' ') || !name.is_ascii() && name.chars().count() > 2 {
                    self.set_heading(self.scope, name);
                }
            }
            _ if element.child_elements().take(2).any(is_callout_title) => {
                self.in_scope(|reader| reader.children(element))
            }
            "p" if self.next.depth == 0
                && is_bold(element)
                && name_of(element).ends_with(['?', '？']) =>
            {
                self.heading(element, QUESTION_LEVEL);
            }
            _ if is_block(element) => {
                self.children(element);
                self.end_paragraph();
            }
            _ => self.inline(element),
        }
    }

    fn inline(&mut self, element: ElementRef) {
        if let Some(text) = replacement(element, &self.text) {
            return self.push(&text);
        }
        if stands_apart(element, &self.text) {
            self.text.push(' ');
        }
        self.children(element);
    }

    fn in_scope(&mut self, read: impl FnOnce(&mut Self)) {
        let anchor = self.next.anchor.clone();
        self.scope += SCOPE_LEVELS;
        read(self);
        self.end_paragraph();
        self.set_heading(self.scope, String::new());
        self.scope -= SCOPE_LEVELS;
        self.next.anchor = anchor;
    }

    fn heading(&mut self, element: ElementRef, level: usize) {
        self.take_anchor_within(element);
        let mut name = name_of(element);
        if level == 1 && self.title.as_ref().is_none_or(|title| *title == name) {
            self.title = Some(std::mem::take(&mut name)).filter(|name| !name.is_empty());
        }
        self.set_heading(self.scope + level, name);
    }

    /// A `dt` or a `summary` is the heading of the text after it. Two terms in a row share that text.
    fn term(&mut self, element: ElementRef) {
        self.take_anchor_within(element);
        let mut name = name_of(element);
        if previous_element(element).is_some_and(|other| tag(other) == "dt")
            && let Some((_, earlier)) = self.headings.pop_if(|(level, _)| *level == self.scope)
        {
            name = if earlier.len() < LEAD_BYTES { format!("{earlier}, {name}") } else { earlier };
        }
        self.set_heading(self.scope.max(QUESTION_LEVEL), name);
    }

    fn take_anchor_within(&mut self, heading: ElementRef) {
        if let Some(id) = heading.descendent_elements().take(SAMPLED_NODES).find_map(anchor) {
            self.next.anchor = id.into();
        }
    }

    /// Ends the headings from this level down, and opens one with this name unless it is empty.
    fn set_heading(&mut self, level: usize, name: String) {
        self.headings.retain(|&(outer, _)| outer < level);
        self.headings.extend(Some((level, name)).filter(|(_, name)| !name.is_empty()));
    }

    /// The paragraph just before, if no heading has come since.
    fn previous(&self) -> Option<&Paragraph> {
        self.paragraphs
            .last()
            .map(|(last, _)| last)
            .filter(|last| last.heading == self.heading_text())
    }

    /// Reads a list, a table or code. If the sentence before announces it, or is the item that it stands
    /// in, that sentence is the lead of all its paragraphs.
    fn with_lead(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = self.next.lead.clone();
        let is_beside = |last: &&Paragraph| {
            last.depth == self.next.depth
                && self.next.marker.is_empty()
                && !last.is_row()
                && !last.is_code
        };
        let opening = self.previous().filter(is_beside).map(Paragraph::last_sentence);
        let leads = |own: &&str| self.next.depth > 0 || announces(own) || is_unfinished(own);
        if let Some(opening) = opening.filter(leads) {
            self.next.lead = self.lead_with(opening);
        }
        read(self);
        self.next.lead = outer;
    }

    fn lead_with(&self, text: &str) -> String {
        let outer =
            Some(self.next.lead.as_str()).filter(|outer| outer.len() + text.len() <= LEAD_BYTES);
        format!("{} {text}", outer.unwrap_or_default()).trim().into()
    }

    fn list(&mut self, list: ElementRef) {
        let start = self.paragraphs.len();
        let number_in = |element: ElementRef, name| {
            element.attr(name).and_then(|own| own.trim().parse::<u32>().ok())
        };
        let mut number = number_in(list, "start").unwrap_or(1);
        self.next.depth += 1;
        for child in list.children() {
            let Some(item) = ElementRef::wrap(child) else {
                self.push(child.value().as_text().map_or("", |text| text));
                continue;
            };
            if tag(item) == "li" {
                self.end_paragraph();
                number = number_in(item, "value").unwrap_or(number);
                self.next.marker = marker(list, number);
                number = number.saturating_add(1);
            }
            self.element(item);
        }
        self.end_paragraph();
        self.next.marker.clear();
        self.next.depth -= 1;

        // Links that nothing introduces are navigation, unless they are a few among other items.
        let items = &self.paragraphs[start..];
        let with_prose = items.iter().filter(|(_, has_prose)| *has_prose).count();
        if self.next.depth == 0 && !announces(&self.next.lead) && 3 * with_prose < items.len() {
            self.paragraphs.extract_if(start.., |(_, has_prose)| !*has_prose).for_each(drop);
        }
    }

    fn table(&mut self, element: ElementRef) {
        if let Some(caption) = table::caption(element) {
            self.next.lead = self.lead_with(&caption);
        }
        for table::Row { first_cell, text, cell_starts } in table::rows(element) {
            let split = sentences(&text);
            let sentences =
                if text.len() < ROW_BYTES && !split.is_empty() { vec![text] } else { split };
            self.add(
                Paragraph { first_cell, cell_starts, sentences, ..Paragraph::default() },
                true,
            );
        }
    }

    fn code(&mut self, pre: ElementRef) {
        let code = Some(code_of(pre)).filter(|code| code.contains(char::is_alphanumeric));
        self.add(
            Paragraph { is_code: true, sentences: Vec::from_iter(code), ..Paragraph::default() },
            true,
        );
    }

    fn end_paragraph(&mut self) {
        let (text, has_prose) =
            (std::mem::take(&mut self.text), std::mem::take(&mut self.has_prose));
        let is_promised =
            || self.previous().is_some_and(|last| ends_in_colon(last.last_sentence()));
        if has_prose || !text.is_empty() && (self.next.depth > 0 || is_promised()) {
            self.add(Paragraph { sentences: sentences(&text), ..Paragraph::default() }, has_prose);
        }
    }

    fn add(&mut self, paragraph: Paragraph, has_prose: bool) {
        if !paragraph.sentences.is_empty() {
            let paragraph = Paragraph {
                anchor: self.next.anchor.clone(),
                heading: self.heading_text(),
                lead: self.next.lead.clone(),
                depth: self.next.depth,
                is_in_panel: self.scope > 0,
                marker: std::mem::take(&mut self.next.marker),
                ..paragraph
            };
            self.paragraphs.push((paragraph, has_prose));
        }
    }

    fn heading_text(&self) -> String {
        Vec::from_iter(self.headings.iter().map(|(_, text)| text.as_str())).join(" › ")
    }
}

/// An id is stored with every paragraph after it, so a very long one is not used.
fn anchor(element: ElementRef<'_>) -> Option<&str> {
    let id =
        element.value().id().or(element.attr("name").filter(|_| element.value().name() == "a"));
    let is_content = !matches!(tag(element), "body" | "main" | "input");
    id.filter(|id| is_content && id.len() <= LEAD_BYTES)
}

fn leads_to_page(link: ElementRef) -> bool {
    link.attr("href").is_some_and(|href| !href.starts_with("mailto:") && !href.starts_with("tel:"))
}

/// The title of a note or a warning, as Sphinx, MkDocs, VitePress, Docusaurus and GitHub write it.
fn is_callout_title(element: ElementRef) -> bool {
    let titles = selector!(
        ".admonition-title, .custom-block-title, [class^=admonitionHeading], .markdown-alert-title, .blockquote-tag-title"
    );
    titles.matches(&element)
        && parent(element)
            .is_some_and(|outer| outer.child_elements().take(2).any(|own| own == element))
}

fn marker(list: ElementRef, number: u32) -> String {
    let letter = |first: char| char::from_u32(u32::from(first) + number - 1).unwrap_or(first);
    match (tag(list), list.attr("type").unwrap_or("1")) {
        ("ol", _) if list.attr("reversed").is_some() => "•".into(),
        ("ol", "1") => format!("{number}."),
        ("ol", "a") if (1..=26).contains(&number) => format!("{}.", letter('a')),
        ("ol", "A") if (1..=26).contains(&number) => format!("{}.", letter('A')),
        _ => "•".into(),
    }
}
