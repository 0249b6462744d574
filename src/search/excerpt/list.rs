//! Quotes the list that an item was found in.

use super::Excerpt;
use super::bubble::Bubble;
use std::ops::Range;

impl<'a> Excerpt<'a> {
    /// The list at this depth that holds the paragraph at `at`.
    pub(super) fn list_around(&self, at: usize, depth: u8) -> Range<usize> {
        let heading = &self.paragraphs[at].heading;
        self.run(at, |other| other.depth >= depth && other.heading == *heading)
    }

    /// The widest list around the found item that fits. If none does, the innermost is cut down.
    pub(super) fn list_of_own(&self) -> Bubble<'a> {
        let depth = self.paragraphs[self.own].depth;
        for list in (1..=depth).map(|depth| self.list_around(self.own, depth)) {
            let mut bubble = self.opened_for(list.start);
            if bubble.add_all(list) {
                return bubble;
            }
        }
        let list = self.list_around(self.own, depth);
        let mut bubble = self.opened_for(list.start);
        bubble.insert(self.own, self.found_text());
        bubble.promise(list.clone());

        let item = self.own_item(&list);
        if !bubble.add_all(item.clone()) {
            bubble.add_all(self.own..self.own + 1);
            bubble.add_abridged(item);
        }

        let telling = self.telling_terms(list.clone());
        let own_terms = &telling[self.own - list.start];
        if own_terms.is_empty() {
            // The question is about the list as a whole.
            bubble.add_abridged(list);
            return bubble;
        }
        for (at, _) in list.zip(&telling).filter(|(_, terms)| terms.is_superset(own_terms)) {
            bubble.add_all(at..at + 1);
        }
        bubble
    }

    /// The paragraphs of the found item, with its code and the lists within it.
    fn own_item(&self, list: &Range<usize>) -> Range<usize> {
        let opens_item = |&at: &usize| {
            let other = &self.paragraphs[at];
            !other.marker.is_empty() && other.depth == self.paragraphs[self.own].depth
        };
        let start = (list.start..=self.own).rfind(opens_item).unwrap_or(list.start);
        start..(self.own + 1..list.end).find(opens_item).unwrap_or(list.end)
    }
}
