//! The leading `'` that keeps a spreadsheet from running a cell of CSV or TSV as a formula.

/// Whether a cell gets a `'`. One that looks guarded already gets another, so that it reads back the same.
pub(super) fn needs_guard(cell: &str) -> bool {
    let content = cell.trim_start_matches('\'').trim();
    let is_number = content.strip_prefix(['-', '+']).is_some_and(|digits| {
        digits.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            && digits.replace(',', ".").parse::<f64>().is_ok()
    });
    content.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number
}

/// Takes the guard off each cell that has one.
pub(super) fn remove_guards(cells: &mut [String]) {
    for cell in cells.iter_mut().filter(|cell| cell.starts_with('\'') && needs_guard(cell)) {
        cell.remove(0);
    }
}
