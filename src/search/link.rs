//! Links to a sentence. They are only ever http, https or relative.

use super::page::{Page, Paragraph};
use emochat_core::{Result, ensure, is_han};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ANCHOR: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
/// The text fragment of a long quote has only this many words from each end.
const END_WORDS: usize = 4;

/// Refuses any scheme but http and https. It also refuses control characters and backslashes, which a
/// browser drops or reads as slashes, so that they could hide a scheme.
pub(crate) fn check_link(url: &str) -> Result<()> {
    let scheme = url.split(['/', '?', '#']).next().and_then(|start| start.split_once(':'));
    let is_web =
        |(scheme, _): (&str, _)| ["http", "https"].contains(&scheme.to_lowercase().as_str());
    let is_odd = |c: char| c.is_control() || c == '\\';
    let is_safe = scheme.is_none_or(is_web) && !url.contains(is_odd);
    ensure!(is_safe, InvalidInput, "The link {url:?} is not http, https or relative.");
    Ok(())
}

/// The page's URL with the paragraph's anchor, and a text fragment that makes the browser highlight
/// `text`.
pub(super) fn link(page: &Page, paragraph: &Paragraph, text: &str) -> String {
    if page.id.is_some() {
        return page.url.clone();
    }
    let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let text = if paragraph.is_row() { &paragraph.first_cell } else { text.trim() };
    // A fragment matches within one line of code.
    let text = text.lines().next().unwrap_or_default();
    let words: Vec<_> = text.split(' ').collect();
    // A fragment must end at a word boundary, which Chinese does not mark, so Chinese is not shortened.
    let fragment = match words.len() > 2 * END_WORDS && !text.contains(is_han) {
        true => [&words[..END_WORDS], &words[words.len() - END_WORDS..]]
            .map(|end| encode(&end.join(" ")))
            .join(","),
        false => encode(text),
    };
    format!("{}#{}:~:text={fragment}", page.url, utf8_percent_encode(&paragraph.anchor, ANCHOR))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_web_and_relative_links_pass() {
        for url in ["", "/a:b", "faq.html?q=a:b", "HTTPS://example.com/", "../退货.html"] {
            assert!(check_link(url).is_ok(), "{url}");
        }
        for url in [
            "javascript:alert(1)",
            " JavaScript:x",
            "java\tscript:x",
            "data:text/html,x",
            "\\\\host",
        ] {
            assert!(check_link(url).is_err(), "{url}");
        }
    }
}
