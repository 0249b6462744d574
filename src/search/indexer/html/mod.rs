//! What a visitor sees of an HTML page, as paragraphs with their headings and anchors.
//!
//! Everything else is first removed from the parsed page, so the readers need not ask what is shown.

mod charset;
mod document;
mod margins;
mod pagefind;
mod panels;
mod reader;
mod table;
mod text;
mod unseen;

use super::publication::forbids_indexing;
use crate::{Page, Paragraph};
use document::{outermost, select, selector};
use emochat_core::Result;
use panels::Panels;
use reader::Reader;
use scraper::{ElementRef, Html};

pub(super) use charset::declared_encoding;

pub(super) enum Content {
    Shown(HtmlPage),
    /// A robots tag asks that it is not indexed.
    Unwanted,
    Redirect,
}

pub(super) struct HtmlPage {
    pub page: Page,
    /// The facts in its header and footer, which other pages are likely to repeat.
    pub margins: Vec<Paragraph>,
    pub has_pagefind_body: bool,
}

pub(super) fn read_page(html: &str, url: String) -> Result<Content> {
    let mut document = document::parse(html)?;
    let robots =
        selector!("meta[name=robots i], meta[name=googlebot i], meta[http-equiv=x-robots-tag i]");
    if select(&document, robots).filter_map(|tag| tag.attr("content")).any(forbids_indexing) {
        return Ok(Content::Unwanted);
    }
    let redirect = selector!("meta[http-equiv=refresh i][content*=url i]");
    if select(&document, redirect).next().is_some() {
        return Ok(Content::Redirect);
    }
    let has_pagefind_body = select(&document, pagefind::body()).next().is_some();
    let (tagged_title, any_heading) =
        (pagefind::tagged_title(&document), pagefind::default_title(&document));
    let panels = Panels::find(&document);
    unseen::remove(&mut document, &panels);
    let margins = match has_pagefind_body {
        true => Vec::new(),
        false => margins::take(&mut document, &panels),
    };

    let (heading, paragraphs) = Reader::read(roots(&document), &panels);
    let in_head = || select(&document, selector!("head title")).next().map(text::text_of);
    let title = tagged_title.or(heading).or(any_heading).or_else(in_head);
    let title = title.filter(|title| !title.is_empty()).unwrap_or_else(|| url.clone());
    let page = Page { id: None, url, title, paragraphs };
    Ok(Content::Shown(HtmlPage { page, margins, has_pagefind_body }))
}

/// The elements that hold the page's own content.
fn roots(document: &Html) -> Vec<ElementRef<'_>> {
    let has_text = |root: &ElementRef| root.text().any(|text| text.contains(char::is_alphanumeric));
    [pagefind::body(), selector!("main, [role=main]"), selector!("body")]
        .into_iter()
        .map(|wanted| outermost(document.root_element(), |element| wanted.matches(&element)))
        .find(|roots| roots.iter().any(has_text))
        .unwrap_or_default()
}
