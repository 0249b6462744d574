//! The options for writing a table.

use std::ops::Range;

use crate::format::Layout;

/// How a table is written, and what is added to its rows.
pub struct Plan<'a> {
    /// The shape of the output.
    pub layout: Layout,
    /// The results that get a column in a sheet. JSON takes all the results of a row.
    pub columns: &'a [&'a str],
    /// The result columns of an earlier run, if the new results replace those.
    pub replaces: Option<Range<usize>>,
    /// Every label that a row may get, as one of them may need quotes.
    pub labels: &'a [String],
    /// A file keeps its titles, `sep=` line and line ends. A pipe gets a plain table.
    pub is_file: bool,
    /// Whether CSV and TSV start with the mark that tells Excel they are UTF-8.
    pub byte_order_mark: bool,
}

impl Plan<'_> {
    pub(super) fn replaced(&self) -> Range<usize> {
        self.replaces.clone().unwrap_or_default()
    }

    /// Returns a name for a result column, such as `emo_label` if the file already has a `label`.
    pub(super) fn unused_name(&self, name: &str, header: &[String]) -> String {
        let (given, mut name, replaced) = (name, name.to_owned(), self.replaced());
        let own = || header.iter().enumerate().filter(|(column, _)| !replaced.contains(column));
        while own().any(|(_, taken)| taken.eq_ignore_ascii_case(&name))
            || (name != given && self.columns.contains(&name.as_str()))
        {
            name.insert_str(0, "emo_");
        }
        name
    }
}
