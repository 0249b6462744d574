//! A table's rows as text, with each cell after its column's headers.

use super::document::{SAMPLED_NODES, is_cell, outermost, parent, tag};
use super::text::{cell_text, is_bold, name_of};
use crate::excerpt::CELL_SEPARATOR;
use scraper::ElementRef;
use std::rc::Rc;

const WIDEST_SPAN: usize = 100;
/// A header is repeated in every row, so it is cut to this.
const HEADER_BYTES: usize = 160;

pub(super) struct Row {
    /// Text that the page has as such, for a link to point at.
    pub first_cell: String,
    pub text: String,
    pub cell_starts: Vec<usize>,
}

/// A cell's text. A cell that spans several columns or rows is shared by them.
type Cell = Rc<str>;

/// Old sites lay whole pages out in tables, and highlighters set code beside its line numbers in one.
pub(super) fn is_layout(table: ElementRef) -> bool {
    let inner = Vec::from_iter(table.descendent_elements().skip(1).take(SAMPLED_NODES).map(tag));
    let is_one_row = inner.iter().filter(|&&name| name == "tr").count() == 1;
    matches!(table.attr("role"), Some("presentation" | "none"))
        || inner.iter().any(|name| ["table", "h1", "h2"].contains(name))
        || inner.contains(&"h3") && !inner.contains(&"th")
        || is_one_row && inner.iter().any(|name| ["pre", "p", "ul", "ol"].contains(name))
}

pub(super) fn caption(table: ElementRef) -> Option<String> {
    table.child_elements().find(|child| tag(*child) == "caption").map(name_of)
}

pub(super) fn rows(table: ElementRef) -> Vec<Row> {
    let (mut rows, mut carried) = (Vec::new(), Vec::new());
    let (mut headers, mut group) = (Vec::<String>::new(), String::new());
    let mut follows_headers = false;
    let all = outermost(table, |element| tag(element) == "tr");
    for (at, &row) in all.iter().enumerate() {
        let own = outermost(row, is_cell);
        let cells = columns(&own, &mut carried);
        let filled = Vec::from_iter(
            own.iter().map(|&cell| (cell, cell_text(cell))).filter(|(_, text)| !text.is_empty()),
        );
        let Some((_, first_cell)) = filled.first() else { continue };
        let is_all = |is: fn(ElementRef) -> bool| filled.iter().all(|&(cell, _)| is(cell));
        let is_in_head = parent(row).is_some_and(|outer| tag(outer) == "thead");
        let is_banner = own.len() == 1
            && cells.len() > 1
            && cells.iter().all(|cell| Rc::ptr_eq(cell, &cells[0]));
        let is_heading = is_in_head
            || is_all(|cell| tag(cell) == "th")
            || (at == 0 || is_banner) && is_all(is_bold);
        // A row's own header may have only empty cells beside it.
        let is_label = filled.len() == 1 && own.len() > 1 && !rows.is_empty();
        if !is_heading || is_label || at + 1 == all.len() {
            let (text, cell_starts) = match is_banner {
                true => (first_cell.clone(), Vec::new()),
                false => labelled(&cells, &headers, &group, tag(own[0]) == "th"),
            };
            rows.push(Row { first_cell: first_cell.clone(), text, cell_starts });
            follows_headers = false;
        } else if is_banner {
            group = shortened(first_cell).into();
        } else {
            if !std::mem::replace(&mut follows_headers, true) {
                headers.clear();
            }
            stack(&mut headers, &cells);
        }
    }
    rows
}

/// The cell in each column of a row. For each column, `carried` has the cell that spans down from
/// above, and how many more rows it covers.
fn columns(own: &[ElementRef], carried: &mut Vec<(Cell, usize)>) -> Vec<Cell> {
    let (mut cells, mut rest) = (Vec::new(), own.iter());
    loop {
        if let Some((cell, left @ 1..)) = carried.get_mut(cells.len()) {
            *left -= 1;
            cells.push(cell.clone());
        } else if let Some(element) = rest.next() {
            let span = |name| {
                let span = element.attr(name).and_then(|span| span.trim().parse().ok());
                span.unwrap_or(1).clamp(1, WIDEST_SPAN)
            };
            let (cell, end) = (Cell::from(cell_text(*element)), cells.len() + span("colspan"));
            carried.resize(carried.len().max(end), Default::default());
            carried[cells.len()..end].fill((cell.clone(), span("rowspan") - 1));
            cells.resize(end, cell);
        } else {
            return cells;
        }
    }
}

/// Adds a row of headers below those so far, so that "Express" over "Price" gives "Express Price".
fn stack(headers: &mut Vec<String>, cells: &[Cell]) {
    headers.resize(headers.len().max(cells.len()), String::new());
    for (header, cell) in headers.iter_mut().zip(cells) {
        let cell = shortened(cell);
        if !header.ends_with(cell) {
            *header = shortened(&format!("{header} {cell}")).into();
        }
    }
}

fn shortened(header: &str) -> &str {
    header[..header.floor_char_boundary(HEADER_BYTES)].trim_matches([' ', ':', '：'])
}

/// A row's text, and where its later cells start. `group` is the banner that the row stands under.
fn labelled(
    cells: &[Cell],
    headers: &[String],
    group: &str,
    opens_with_header: bool,
) -> (String, Vec<usize>) {
    let (mut parts, mut column) = (Vec::new(), 0);
    for span in cells.chunk_by(Rc::ptr_eq) {
        let mut names =
            Vec::from_iter(headers.iter().skip(column).take(span.len()).map(String::as_str));
        names.retain(|name| !name.is_empty());
        names.dedup();
        column += span.len();
        match &*span[0] {
            "" => {}
            cell if names.is_empty() => parts.push(cell.to_owned()),
            cell => parts.push(format!("{}: {cell}", names.join(", "))),
        }
    }
    let mut text = if group.is_empty() { String::new() } else { format!("{group} – ") };
    if headers.is_empty() {
        text += &match &parts[..] {
            [name, value] if opens_with_header || name.ends_with([':', '：']) => {
                format!("{}: {value}", shortened(name))
            }
            _ => parts.join(" – "),
        };
        return (text, Vec::new());
    }
    let ends = parts.iter().scan(text.len(), |end, part| {
        *end += part.len() + CELL_SEPARATOR.len();
        Some(*end)
    });
    let starts = ends.take(parts.len().saturating_sub(1)).collect();
    (text + &parts.join(CELL_SEPARATOR), starts)
}
