//! An element's text, as it reads on the page.

use super::document::{SAMPLED_NODES, selector, style, tag};
use crate::sentences::one_line;
use scraper::{ElementRef, Node};

/// A heading or a name is cut to this, as it is stored with every paragraph under it.
const NAME_BYTES: usize = 240;
/// A block of code is cut to this, so that it fits a quote with the sentence that introduces it.
const CODE_BYTES: usize = 700;
/// A price with its currency is no longer than this.
const PRICE_BYTES: usize = 24;
const CURRENCIES: [char; 9] = ['$', '€', '£', '¥', '￥', '₹', '₩', '₽', '元'];

pub(super) fn is_block(element: ElementRef) -> bool {
    [
        "address",
        "article",
        "aside",
        "blockquote",
        "body",
        "caption",
        "center",
        "dd",
        "details",
        "div",
        "dl",
        "dt",
        "fieldset",
        "figcaption",
        "figure",
        "footer",
        "form",
        "h1",
        "h2",
        "h3",
        "h4",
        "h5",
        "h6",
        "header",
        "hgroup",
        "hr",
        "legend",
        "li",
        "main",
        "menu",
        "ol",
        "p",
        "pre",
        "section",
        "summary",
        "table",
        "td",
        "th",
        "tr",
        "ul",
    ]
    .contains(&tag(element))
}

/// An element's text on one line.
pub(super) fn text_of(element: ElementRef) -> String {
    flattened(element, usize::MAX, |_| None)
}

/// The text of a heading, a term or a tab, without a trailing permalink sign.
pub(super) fn name_of(element: ElementRef) -> String {
    let text = flattened(element, SAMPLED_NODES, |_| None);
    let name = text.trim_end_matches('¶').trim_end_matches(" #");
    name[..name.floor_char_boundary(NAME_BYTES)].trim_end().into()
}

/// The text of a table's cell, where a picture often stands for "yes" or "no".
pub(super) fn cell_text(cell: ElementRef) -> String {
    let text = flattened(cell, usize::MAX, picture_text);
    match text.is_empty() {
        true => cell.attr("aria-label").map(one_line).unwrap_or_default(),
        false => text,
    }
}

fn picture_text(element: ElementRef) -> Option<String> {
    if element.has_children() && element.value().name() != "svg" {
        return None;
    }
    let label = ["alt", "aria-label", "title"].iter().find_map(|name| element.attr(name));
    let tick = selector!(
        "input[checked], .fa-check, .fa-circle-check, .fa-check-circle, .bi-check, .bi-check-lg"
    );
    let cross =
        selector!("input[type=checkbox], .fa-times, .fa-xmark, .fa-circle-xmark, .bi-x, .bi-x-lg");
    let sign = [(tick, "✓"), (cross, "✗")].into_iter().find(|(kind, _)| kind.matches(&element));
    let text = label.filter(|_| element.value().name() != "input").or(sign.map(|(_, sign)| sign));
    let in_svg = || (element.value().name() == "svg").then(|| element.text().collect());
    text.map(String::from).or_else(in_svg).map(|text| format!(" {text} "))
}

fn flattened(
    root: ElementRef,
    most_nodes: usize,
    picture: fn(ElementRef) -> Option<String>,
) -> String {
    // `None` stands for the end of a block.
    let (mut text, mut waiting) = (String::new(), Vec::from_iter(root.children().rev().map(Some)));
    for _ in 0..most_nodes {
        let Some(next) = waiting.pop() else { break };
        let Some(node) = next else {
            text.push(' ');
            continue;
        };
        if let Node::Text(own) = node.value() {
            text += own;
        }
        let Some(element) = ElementRef::wrap(node) else { continue };
        if let Some(own) = picture(element).or_else(|| replacement(element, &text)) {
            text += &own;
            continue;
        }
        if tag(element) == "li" {
            text.truncate(text.trim_end().len());
            text.extend(text.ends_with(char::is_alphanumeric).then_some(','));
        }
        if is_block(element) || stands_apart(element, &text) {
            text.push(' ');
            waiting.extend(is_block(element).then_some(None));
        }
        waiting.extend(node.children().rev().map(Some));
    }
    one_line(&text)
}

/// The text of an inline element that does not read as its characters do. `before` is the text so far.
pub(super) fn replacement(element: ElementRef, before: &str) -> Option<String> {
    let is_raised = selector!("sup, .cents, .price-cents, .price-fraction, .price-decimal")
        .matches(&element)
        || style(element).contains("vertical-align:super");
    let own = || {
        one_line(&String::from_iter(
            element
                .descendants()
                .take(SAMPLED_NODES)
                .filter_map(|node| node.value().as_text().map(|text| &**text)),
        ))
    };
    match element.value().name() {
        "br" => Some(" ".into()),
        "svg" => Some(String::new()),
        "sub" if before.ends_with(|c: char| c.is_ascii_digit()) => in_digits(&own(), "₀₁₂₃₄₅₆₇₈₉₋"),
        _ if is_raised => raised(&own(), before, element),
        _ => None,
    }
}

/// Raised text is a price's cents, a power or a note's mark. Run into the number before it, it would
/// make another number.
fn raised(text: &str, before: &str, element: ElementRef) -> Option<String> {
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(PRICE_BYTES))..];
    let amount = before.trim_end_matches(|c: char| c.is_ascii_digit() || c == ',');
    let follows_digit = before.ends_with(|c: char| c.is_ascii_digit());
    let after = element
        .next_sibling()
        .and_then(|next| next.value().as_text().map(|text| text.trim_start()));
    let is_price = amount.trim_end().ends_with(CURRENCIES)
        || after.is_some_and(|after| after.starts_with(CURRENCIES))
        || element.value().name() != "sup";
    let is_cents = text.trim_end_matches(CURRENCIES).trim_end().len() == 2
        && text.bytes().take(2).all(|byte| byte.is_ascii_digit());
    match text {
        _ if is_cents && follows_digit && (is_price || text.ends_with(CURRENCIES)) => {
            Some(format!(".{text}"))
        }
        _ if is_cents
            && before.ends_with(['.', ','])
            && before[..before.len() - 1].ends_with(|c: char| c.is_ascii_digit()) =>
        {
            None
        }
        _ if element.value().name() != "sup" => None,
        "TM" => Some("™".into()),
        "st" | "nd" | "rd" | "th" | "e" | "er" | "re" => None,
        _ => in_digits(text, "⁰¹²³⁴⁵⁶⁷⁸⁹⁻").or_else(|| {
            (follows_digit && text.starts_with(char::is_alphanumeric)).then(|| format!("^{text}"))
        }),
    }
}

/// Writes a whole number in `signs`, which are ten digits and a minus.
fn in_digits(number: &str, signs: &str) -> Option<String> {
    number.replace('−', "-").chars().map(|c| signs.chars().nth("0123456789-".find(c)?)).collect()
}

/// Whether an element directly follows another of its kind, as a label and its value do when a style
/// sheet sets them apart.
pub(super) fn stands_apart(element: ElementRef, before: &str) -> bool {
    let is_box = |own: ElementRef| {
        let starts_with_word =
            own.first_child().and_then(|first| first.value().as_text()).is_some_and(|text| {
                text.starts_with(|c: char| c.is_ascii_alphanumeric() || CURRENCIES.contains(&c))
                    && text.len() > 1
            });
        starts_with_word && ["span", "a", "small", "time", "label"].contains(&own.value().name())
    };
    before.ends_with(|c: char| c.is_ascii_alphanumeric())
        && is_box(element)
        && element.prev_sibling().and_then(ElementRef::wrap).is_some_and(is_box)
}

/// The lines of a `pre`, without their common indent. A long one is cut after a line.
pub(super) fn code_of(pre: ElementRef) -> String {
    let mut text = String::new();
    for node in pre.descendants() {
        match (node.value(), ElementRef::wrap(node)) {
            (Node::Text(own), _) => text += own,
            (_, Some(element)) if element.value().name() == "br" => text.push('\n'),
            (_, Some(element)) if is_block(element) && !text.ends_with('\n') => text.push('\n'),
            _ => {}
        }
    }
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let indent =
        text.lines().filter(|line| !line.trim().is_empty()).map(indent_of).min().unwrap_or(0);
    let lines = text.lines().map(|line| line.get(indent..).unwrap_or_default().trim_end());
    let code = Vec::from_iter(lines).join("\n");
    let code = code.trim_matches('\n');
    if code.len() <= CODE_BYTES {
        return code.into();
    }
    let start = &code[..code.floor_char_boundary(CODE_BYTES)];
    format!("{}\n…", start.rsplit_once('\n').map_or(start, |(lines, _)| lines.trim_end()))
}

/// Whether all of an element's text is bold.
pub(super) fn is_bold(element: ElementRef) -> bool {
    let mut parts = element
        .children()
        .filter(|node| node.value().as_text().is_none_or(|text| !text.trim().is_empty()));
    let first = parts.next().and_then(ElementRef::wrap);
    first.is_some_and(|first| matches!(first.value().name(), "b" | "strong"))
        && parts.next().is_none()
}
