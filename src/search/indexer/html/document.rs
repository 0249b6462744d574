//! Parses a page, and finds elements in it.

use emochat_core::limits::PAGE_LEVELS;
use emochat_core::{Result, ensure};
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::TreeSink;
use scraper::{ElementRef, Html, HtmlTreeSink, Selector};

/// The nesting depth is checked after each chunk of this size is parsed.
const CHUNK_BYTES: usize = 16 << 10;
/// A guess about an element looks at this many of its nodes, so that nested elements take linear time.
pub(super) const SAMPLED_NODES: usize = 500;

pub(super) type NodeId = <HtmlTreeSink as TreeSink>::Handle;

/// A CSS selector that is parsed once.
macro_rules! selector {
    ($css:expr) => {{
        static PARSED: std::sync::LazyLock<scraper::Selector> = std::sync::LazyLock::new(|| {
            scraper::Selector::parse($css).expect("the selectors are constants")
        });
        &*PARSED
    }};
}
pub(super) use selector;

pub(super) fn parse(html: &str) -> Result<Html> {
    let mut parser =
        html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
    let mut rest = html;
    while !rest.is_empty() {
        let chunk;
        (chunk, rest) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        let document = parser.tokenizer.sink.sink.0.borrow();
        let depth = document.tree.nodes().next_back().map_or(0, |last| last.ancestors().count());
        ensure!(
            depth <= PAGE_LEVELS,
            InputTooLarge,
            "its elements nest deeper than the limit of {PAGE_LEVELS} levels."
        );
    }
    Ok(parser.finish())
}

/// The matching elements in page order, without those that have been removed.
pub(super) fn select<'a>(
    document: &'a Html,
    selector: &Selector,
) -> impl Iterator<Item = ElementRef<'a>> {
    document.root_element().select(selector)
}

/// The wanted elements within `root` that are in no other wanted element, in page order.
pub(super) fn outermost<'a>(
    root: ElementRef<'a>,
    mut is_wanted: impl FnMut(ElementRef<'a>) -> bool,
) -> Vec<ElementRef<'a>> {
    let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(root.children().rev()));
    while let Some(node) = waiting.pop() {
        match ElementRef::wrap(node).filter(|&element| is_wanted(element)) {
            Some(element) => found.push(element),
            None => waiting.extend(node.children().rev()),
        }
    }
    found
}

pub(super) fn detach(document: &mut Html, nodes: Vec<NodeId>) {
    for id in nodes {
        document.tree.get_mut(id).expect("the node is from this page").detach();
    }
}

/// An element's name, or that of the element whose part its ARIA role says it plays.
pub(super) fn tag(element: ElementRef<'_>) -> &str {
    match element.attr("role") {
        Some("table" | "grid") => "table",
        Some("row") => "tr",
        Some("cell" | "gridcell") => "td",
        Some("columnheader" | "rowheader") => "th",
        Some("list") if element.value().name() != "ol" => "ul",
        Some("listitem") => "li",
        _ => element.value().name(),
    }
}

pub(super) fn is_cell(element: ElementRef) -> bool {
    matches!(tag(element), "td" | "th")
}

pub(super) fn parent(element: ElementRef) -> Option<ElementRef> {
    element.parent().and_then(ElementRef::wrap)
}

/// The element and the few around it, innermost first.
pub(super) fn surroundings(element: ElementRef) -> impl Iterator<Item = ElementRef> {
    std::iter::successors(Some(element), |&inner| parent(inner)).take(4)
}

pub(super) fn next_element(element: ElementRef) -> Option<ElementRef> {
    element.next_siblings().find_map(ElementRef::wrap)
}

pub(super) fn previous_element(element: ElementRef) -> Option<ElementRef> {
    element.prev_siblings().find_map(ElementRef::wrap)
}

/// An element's `style`, in lower case and without white space.
pub(super) fn style(element: ElementRef) -> String {
    element.attr("style").unwrap_or_default().replace(char::is_whitespace, "").to_lowercase()
}
