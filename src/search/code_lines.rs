//! Tells which lines of a quote are code, so that a page can show them as such.

use super::page::Page;
use std::collections::BTreeSet;

/// The numbers, from 0, of the lines of `quote` that stand in one of the page's blocks of code.
pub(super) fn code_lines(quote: &str, page: &Page) -> Vec<usize> {
    let blocks = page.paragraphs.iter().filter(|paragraph| paragraph.is_code);
    let lines = blocks.flat_map(|block| &block.sentences).flat_map(|code| code.lines());
    let code = BTreeSet::from_iter(lines.map(str::trim));
    let numbered = quote.lines().enumerate();
    numbered.filter(|(_, line)| code.contains(line.trim())).map(|(number, _)| number).collect()
}
