//! Which page a question is about. One product's page must not answer a question about another.

use super::page::Page;
use super::terms::{fold, terms};
use std::cell::LazyCell;
use std::collections::BTreeSet;

type Terms = BTreeSet<String>;

/// The terms of each page's title.
pub(super) struct Titles(Vec<Terms>);

impl Titles {
    pub fn new<'a>(pages: impl Iterator<Item = &'a Page>) -> Self {
        Self(pages.map(|page| terms(&fold(&page.title))).collect())
    }

    /// Whether a question with the terms `asked` names a page that is similar to `pages[own]` but is
    /// not it. `unmentioned` holds the question's terms that `pages[own]` lacks, and the other page's
    /// title must have one of them.
    pub fn name_another(
        &self,
        asked: &Terms,
        unmentioned: &Terms,
        pages: &[&Page],
        own: usize,
    ) -> bool {
        let (page, title) = (pages[own], &self.0[own]);
        // Of the terms that only `title` has, the share that is in the question.
        let share_named = |title: &Terms, other: &Terms| {
            let name = title - other;
            name.intersection(asked).count() as f32 / name.len().max(1) as f32
        };
        let lines = LazyCell::new(|| BTreeSet::from_iter(lines_of(page)));
        pages.iter().zip(&self.0).filter(|(_, other)| !other.is_disjoint(unmentioned)).any(
            |(other_page, other)| {
                let share = share_named(other, title);
                share >= 0.5
                    && share > share_named(title, other)
                    && (!other.is_disjoint(title) || shares_a_line(other_page, &lines))
            },
        )
    }

    /// Whether two pages, each given with its place, share a word of their titles or a line.
    pub fn are_alike(&self, (at, page): (usize, &Page), (other_at, other): (usize, &Page)) -> bool {
        !self.0[at].is_disjoint(&self.0[other_at])
            || shares_a_line(other, &lines_of(page).collect())
    }
}

fn shares_a_line(page: &Page, lines: &BTreeSet<&str>) -> bool {
    lines_of(page).any(|line| lines.contains(line))
}

/// A page's headings and sentences. Pages that are made from one template have some in common.
fn lines_of(page: &Page) -> impl Iterator<Item = &str> {
    let headings = page.paragraphs.iter().map(|paragraph| paragraph.heading.as_str());
    headings
        .filter(|heading| !heading.is_empty())
        .chain(page.statements().map(|(_, sentence)| sentence))
}
