//! An index in memory: its pages, and what is derived from them.

use super::encoders::Encoders;
use super::keywords::Keywords;
use super::link::check_link;
use super::page::{Page, Paragraph};
use super::repeats::RepeatedSentences;
use super::subject::Titles;
use super::vector::Vector;
use emochat_core::limits::{self, check};
use emochat_core::{Result, ensure, error};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Default)]
pub struct Index {
    entries: Vec<Entry>,
    /// Built at the first question after a change.
    derived: OnceCell<Derived>,
}

struct Entry {
    page: Page,
    sentences: usize,
    /// One for each sentence, or none before the page has been embedded.
    vectors: Vec<Vector>,
}

struct Derived {
    /// For each passage, five indices: its page, its paragraph in the page, and its place in the
    /// paragraph, in the page and under its heading.
    positions: Vec<[u32; 5]>,
    /// The passages that start a paragraph and those that start a section, and then the number of all.
    bounds: [Vec<usize>; 2],
    keywords: Keywords,
    repeats: RepeatedSentences,
    titles: Titles,
}

/// A sentence with its page and paragraph. Passages are numbered across the whole index.
pub(super) struct Passage<'a> {
    pub page: &'a Page,
    pub paragraph: &'a Paragraph,
    pub sentence: usize,
    pub place_in_section: usize,
    pub vector: Option<&'a Vector>,
}

impl Index {
    /// `json` is what [`Self::pages_json`] wrote.
    pub fn read(json: &[u8]) -> Result<Self> {
        let pages = serde_json::from_slice(json)
            .map_err(|cause| error!(InvalidFile, "The index's pages cannot be read: {cause}."))?;
        let mut index = Self::default();
        index.add(pages)?;
        Ok(index)
    }

    /// Adds pages. A note replaces one with the same id. If any page is refused, none is added.
    pub fn add(&mut self, pages: Vec<Page>) -> Result<()> {
        pages.iter().try_for_each(|page| check_link(&page.url))?;
        let mut ids = BTreeSet::new();
        for id in pages.iter().filter_map(|page| page.id.clone()) {
            ensure!(!ids.contains(&id), InvalidInput, "Two texts have the id {id:?}.");
            ids.insert(id);
        }
        let entry = |page: Page| {
            let sentences = page.paragraphs.iter().map(|paragraph| paragraph.sentences.len()).sum();
            Entry { page, sentences, vectors: Vec::new() }
        };
        let added: Vec<_> = pages.into_iter().map(entry).collect();
        let all = self.entries.iter().filter(|entry| !entry.is_among(&ids)).chain(&added);
        check(
            all.map(|entry| entry.sentences).sum(),
            limits::INDEX_SENTENCES,
            "sentences in the index",
        )?;
        self.remove(&ids);
        self.entries.extend(added);
        Ok(())
    }

    pub fn remove(&mut self, ids: &BTreeSet<String>) {
        self.entries.retain(|entry| !entry.is_among(ids));
        self.derived.take();
    }

    pub fn pages(&self) -> impl Iterator<Item = &Page> {
        self.entries.iter().map(|entry| &entry.page)
    }

    pub fn pages_json(&self) -> Vec<u8> {
        serde_json::to_vec(&Vec::from_iter(self.pages())).expect("strings serialise")
    }

    pub fn sentences(&self) -> usize {
        self.entries.iter().map(|entry| entry.sentences).sum()
    }

    /// `bytes` holds the vectors of all sentences, concatenated.
    pub fn set_vectors(&mut self, bytes: &[u8]) -> Result<()> {
        let mut vectors = Vector::split(bytes, self.sentences())
            .ok_or_else(|| error!(InvalidFile, "The index's vectors do not fit its pages."))?;
        for entry in &mut self.entries {
            entry.vectors = vectors.by_ref().take(entry.sentences).collect();
        }
        Ok(())
    }

    pub(super) fn is_embedded(&self) -> bool {
        self.unembedded().is_none()
    }

    /// The first page that has no vectors.
    pub fn unembedded(&self) -> Option<&Page> {
        self.entries.iter().find(|entry| entry.lacks_vectors()).map(|entry| &entry.page)
    }

    /// Embeds the first page that has no vectors, and returns them concatenated. If `known` holds the
    /// page's vectors from an earlier call, they are used instead.
    pub fn embed_next(
        &mut self,
        encoders: &dyn Encoders,
        known: Option<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.lacks_vectors()) else {
            return Ok(Vec::new());
        };
        entry.vectors =
            match known.as_deref().and_then(|bytes| Vector::split(bytes, entry.sentences)) {
                Some(vectors) => vectors.collect(),
                None => {
                    let passages = Vec::from_iter(entry.page.passages());
                    let texts = Vec::from_iter(passages.iter().map(String::as_str));
                    encoders.embed(&texts)?.iter().map(|values| Vector::new(values)).collect()
                }
            };
        Ok(entry.vectors.iter().flat_map(|vector| &vector.bytes).copied().collect())
    }

    fn derived(&self) -> &Derived {
        self.derived.get_or_init(|| {
            let mut positions = Vec::new();
            for (page, Entry { page: Page { paragraphs, .. }, .. }) in (0..).zip(&self.entries) {
                let (mut nth, mut section_start, mut heading) = (0, 0, "");
                for (at, paragraph) in (0..).zip(paragraphs) {
                    if paragraph.heading != heading {
                        (section_start, heading) = (nth, &paragraph.heading);
                    }
                    for sentence in 0..paragraph.sentences.len() as u32 {
                        positions.push([page, at, sentence, nth, nth - section_start]);
                        nth += 1;
                    }
                }
            }
            let bounds = |place: usize| {
                let starts = (0..positions.len()).filter(|&at| positions[at][place] == 0);
                starts.chain([positions.len()]).collect()
            };
            Derived {
                bounds: [2, 4].map(bounds),
                positions,
                keywords: Keywords::new(self.pages().flat_map(Page::passages)),
                repeats: RepeatedSentences::new(self.pages()),
                titles: Titles::new(self.pages()),
            }
        })
    }

    pub(super) fn keywords(&self) -> &Keywords {
        &self.derived().keywords
    }

    /// Where paragraphs start and end, and where sections do.
    pub(super) fn bounds(&self) -> &[Vec<usize>; 2] {
        &self.derived().bounds
    }

    pub(super) fn repeats(&self) -> &RepeatedSentences {
        &self.derived().repeats
    }

    pub(super) fn page(&self, page: usize) -> &Page {
        &self.entries[page].page
    }

    pub(super) fn page_of(&self, passage: usize) -> usize {
        self.derived().positions[passage][0] as usize
    }

    pub(super) fn passages_of(&self, page: usize) -> Range<usize> {
        let positions = &self.derived().positions;
        let start = positions.partition_point(|position| (position[0] as usize) < page);
        start..start + self.entries[page].sentences
    }

    /// Whether a question with the terms `asked` is about a page like this one, but not about this one.
    pub(super) fn names_another_page(&self, page: usize, asked: &BTreeSet<String>) -> bool {
        let Derived { keywords, titles, .. } = self.derived();
        let whole_page = self.passages_of(page);
        let unmentioned = asked.iter().filter(|term| !keywords.occurs(term, &whole_page));
        titles.name_another(
            asked,
            &unmentioned.cloned().collect(),
            &Vec::from_iter(self.pages()),
            page,
        )
    }

    pub(super) fn are_alike(&self, page: usize, other: usize) -> bool {
        self.derived().titles.are_alike((page, self.page(page)), (other, self.page(other)))
    }

    pub(super) fn passage(&self, passage: usize) -> Passage<'_> {
        let [page, paragraph, sentence, nth, place_in_section] =
            self.derived().positions[passage].map(|at| at as usize);
        let Entry { page, vectors, .. } = &self.entries[page];
        Passage {
            page,
            paragraph: &page.paragraphs[paragraph],
            sentence,
            place_in_section,
            vector: vectors.get(nth),
        }
    }
}

impl Entry {
    fn lacks_vectors(&self) -> bool {
        self.vectors.len() < self.sentences
    }

    fn is_among(&self, ids: &BTreeSet<String>) -> bool {
        self.page.id.as_ref().is_some_and(|id| ids.contains(id))
    }
}

impl Passage<'_> {
    pub fn text(&self) -> &str {
        &self.paragraph.sentences[self.sentence]
    }
}
