//! What indexing read, and what it left out.

use serde::Serialize;
use std::path::Path;

#[derive(Default, Serialize)]
pub struct Summary {
    /// How many of the indexed pages were HTML, and how many Markdown.
    pub html_pages: usize,
    pub markdown_pages: usize,
    pub left_out: Vec<LeftOut>,
    /// What went wrong with single pages, and advice.
    pub notes: Vec<String>,
}

/// The files and folders that were left out for one reason.
#[derive(Serialize)]
pub struct LeftOut {
    pub reason: &'static str,
    /// Their paths within the site.
    pub files: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Reason {
    Tooling,
    Link,
    OtherFormat,
    ErrorPage,
    Source,
    NotBuilt,
    Repository,
    NotPublic,
    Unreadable,
    Robots,
    Redirect,
    NoText,
    NoPagefindBody,
    Copy,
}

impl Reason {
    fn text(self) -> &'static str {
        match self {
            Self::Tooling => "hidden, or installed packages",
            Self::Link => "a link that is broken, or leads to what is read under another name",
            Self::OtherFormat => "neither HTML nor Markdown",
            Self::ErrorPage => "an error page",
            Self::Source => "the source of a page that is there as HTML",
            Self::NotBuilt => "not among the generator's pages",
            Self::Repository => "about the repository",
            Self::NotPublic => "not public",
            Self::Unreadable => "cannot be read",
            Self::Robots => "a robots tag forbids it",
            Self::Redirect => "only a redirect",
            Self::NoText => "no text of its own, or only what a script writes",
            Self::NoPagefindBody => "no data-pagefind-body, which other pages have",
            Self::Copy => "a copy of another page",
        }
    }
}

impl Summary {
    /// `within` is a path within the site.
    pub(super) fn leave_out(&mut self, within: &Path, reason: Reason) {
        let (reason, file) = (reason.text(), within.display().to_string());
        match self.left_out.iter_mut().find(|group| group.reason == reason) {
            Some(group) => group.files.push(file),
            None => self.left_out.push(LeftOut { reason, files: vec![file] }),
        }
    }
}
