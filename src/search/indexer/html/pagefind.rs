//! The attributes that a site may have for Pagefind, with the meaning that its manual gives them.

use super::document::{outermost, select, selector};
use super::text::text_of;
use crate::sentences::one_line;
use scraper::{ElementRef, Html, Selector};

pub(super) fn body() -> &'static Selector {
    selector!("[data-pagefind-body]")
}

pub(super) fn is_ignored(element: ElementRef) -> bool {
    element.attr("data-pagefind-ignore").is_some()
}

/// The values of the attributes that `data-pagefind-index-attrs` lists.
pub(super) fn indexed_attributes(element: ElementRef<'_>) -> impl Iterator<Item = &str> {
    let names = element.attr("data-pagefind-index-attrs").unwrap_or_default();
    names.split(',').filter_map(move |name| element.attr(name.trim()))
}

/// The title that `data-pagefind-meta` sets, as `title`, `title[attribute]` or `title:text`.
pub(super) fn tagged_title(document: &Html) -> Option<String> {
    let is_tagged = |element: ElementRef| {
        element.attr("data-pagefind-meta").and_then(|keys| title_in(element, keys))
    };
    first(document, is_tagged)
}

/// On a page that is marked up for Pagefind, the first `h1` is the title wherever it stands.
pub(super) fn default_title(document: &Html) -> Option<String> {
    select(document, selector!("[data-pagefind-body], [data-pagefind-ignore]")).next()?;
    first(document, |element| (element.value().name() == "h1").then(|| text_of(element)))
}

/// Only `data-pagefind-ignore="all"` hides an element from the search for a title.
fn first(document: &Html, title_of: impl Fn(ElementRef) -> Option<String>) -> Option<String> {
    let mut title = None;
    outermost(document.root_element(), |element| {
        if title.is_some() || element.attr("data-pagefind-ignore") == Some("all") {
            return true;
        }
        title = title_of(element);
        title.is_some()
    });
    title.filter(|title| !title.is_empty())
}

fn title_in(element: ElementRef, keys: &str) -> Option<String> {
    // Only the last key may have its text inline, and that text may have commas.
    let (keys, inline) =
        keys.split_once(':').map_or((keys, None), |(keys, text)| (keys, Some(text)));
    let key = keys.split(',').map(str::trim).find(|key| key.split('[').next() == Some("title"))?;
    let is_last = keys.trim_end().ends_with(key);
    match (key.strip_prefix("title[").and_then(|rest| rest.strip_suffix(']')), inline) {
        (Some(attribute), _) => element.attr(attribute).map(one_line),
        (None, Some(text)) if is_last => Some(one_line(text)),
        (None, _) => Some(text_of(element)),
    }
}
