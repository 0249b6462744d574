//! Reads a question in the light of the last answer, and of the page that the visitor is on.

mod address;
mod fragment;
mod wording;

use super::index::Index;
use super::terms::{fold, terms};
use address::{path_of, position_of};
use emochat_core::Result;
use emochat_core::limits::{QUESTION_BYTES, check};
use serde::Deserialize;
use wording::Wording;

/// A page with more sentences than this, or more bytes in its title, is not about one thing.
const PRODUCT_SENTENCES: usize = 80;
const PRODUCT_TITLE_BYTES: usize = 60;

/// What a question may refer to.
#[derive(Default, Deserialize)]
pub struct Context {
    pub after: Option<LastAnswer>,
    /// The URL that the visitor is on.
    pub page: Option<String>,
}

/// What is read of a [`Quote`](crate::Quote) that comes back.
#[derive(Clone, Deserialize)]
pub struct LastAnswer {
    quote: String,
    url: String,
    id: Option<String>,
    #[serde(default)]
    title: String,
    #[serde(default)]
    heading: String,
    #[serde(default)]
    question: String,
}

/// A question as it is searched for.
pub(super) struct Question {
    pub text: String,
    /// The same with a name for its pronoun, so that it needs no earlier question.
    pub standalone: String,
    /// The page whose answer is preferred to an equally good one.
    pub focus: Option<usize>,
    /// Whether a pronoun stands for that page's subject, so that no page like it may answer.
    pub is_about_focus: bool,
}

impl Question {
    fn new(text: &str, focus: Option<usize>) -> Self {
        Self { text: text.into(), standalone: text.into(), focus, is_about_focus: false }
    }
}

impl Index {
    pub(super) fn understand(&self, question: &str, context: &Context) -> Result<Question> {
        check(question.len(), QUESTION_BYTES, "bytes in the question")?;
        let visited = context.page.as_deref().and_then(|url| self.page_at(url));
        let mut understood = Question::new(question, visited);
        let (mut answered, mut subject) = (None, None);
        if let Some(last) = &context.after {
            check(last.question.len(), QUESTION_BYTES, "bytes in the last answer's question")?;
            answered = match last.id {
                Some(_) => self.pages().position(|page| page.id == last.id),
                None => self.page_at(&last.url),
            };
            subject = self.subject_of(last, answered);
            let fragment = Wording::new(question).fragment();
            if let Some(text) =
                fragment.and_then(|own| self.completed(&own, last, subject.as_deref()))
            {
                understood = Question::new(&text, answered);
            }
        }
        let understood =
            self.resolved(&understood.text, visited, answered, subject).unwrap_or(understood);
        Ok(if understood.standalone.len() > QUESTION_BYTES {
            Question::new(question, visited)
        } else {
            understood
        })
    }

    /// If `text` has a pronoun, takes it for the page that is `visited` or the one that `answered` last.
    fn resolved(
        &self,
        text: &str,
        visited: Option<usize>,
        answered: Option<usize>,
        subject: Option<String>,
    ) -> Option<Question> {
        let (wording, asked) = (Wording::new(text), terms(&fold(text)));
        let pronoun = wording.pronoun()?;
        let is_visited = visited.is_some() && (pronoun.is_near || answered.is_none());
        let page = if is_visited { visited } else { answered }
            .filter(|&page| !self.names_another_page(page, &asked))?;
        // On a page that is one of no series, "it" more likely means what the whole site is about.
        let is_named_by_title = self.is_about_one_thing(page)
            && (pronoun.is_near && is_visited || self.has_rivals(page));
        let title = &self.page(page).title;
        let Some(name) =
            subject.filter(|_| !is_visited).or(is_named_by_title.then(|| title.clone()))
        else {
            return Some(Question::new(text, Some(page)));
        };
        let standalone = wording.replaced(pronoun.place, &name) + "?";
        // A page's name would match all of its sentences, and hide the one on returns on another page.
        let is_page_enough =
            !asked.is_empty() && terms(&fold(&name)).is_subset(&terms(&fold(title)));
        let text = if is_page_enough { text.into() } else { standalone.clone() };
        Some(Question { text, standalone, focus: Some(page), is_about_focus: true })
    }

    /// Whether these are two pages about one thing each, and of a kind, as two products are.
    pub(super) fn are_rivals(&self, page: usize, other: usize) -> bool {
        page != other
            && self.is_about_one_thing(page)
            && self.is_about_one_thing(other)
            && self.are_alike(page, other)
    }

    fn has_rivals(&self, page: usize) -> bool {
        (0..self.pages().count()).any(|other| self.are_rivals(page, other))
    }

    fn is_about_one_thing(&self, page: usize) -> bool {
        let own = self.page(page);
        let is_home = own.id.is_none() && path_of(&own.url).is_empty();
        self.passages_of(page).len() <= PRODUCT_SENTENCES
            && (1..=PRODUCT_TITLE_BYTES).contains(&own.title.len())
            && !is_home
    }

    fn page_at(&self, url: &str) -> Option<usize> {
        position_of(url, self.pages().map(|page| page.url.as_str()))
    }

    /// The words of the last question that name its answer's page, section or row.
    fn subject_of(&self, last: &LastAnswer, page: Option<usize>) -> Option<String> {
        let paragraphs = page.into_iter().flat_map(|page| &self.page(page).paragraphs);
        let mut rows = paragraphs.filter(|own| own.is_row() && own.heading == last.heading);
        let quoted = terms(&fold(&last.quote));
        let row = rows.find(|row| terms(&fold(&row.first_cell)).is_subset(&quoted));
        let title = terms(&fold(&last.title));
        let section =
            terms(&fold(&format!("{}\n{}", last.heading, row.map_or("", |row| &row.first_cell))));
        let earlier = Wording::new(&last.question);
        let runs = earlier.runs(|term| title.contains(term) || section.contains(term));
        let is_product = page.is_some_and(|page| self.has_rivals(page));
        let is_whole_title = |text: &str| is_product && title.is_subset(&terms(&fold(text)));
        // One Chinese character is no name.
        let names = runs
            .into_iter()
            .map(|run| earlier.text(run))
            .filter(|name| name.is_ascii() || name.chars().count() > 1);
        names.max_by_key(|name| (is_whole_title(name), name.split(' ').count()))
    }
}
