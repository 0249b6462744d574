//! Reads one file of a site as a page.

use super::files::{has_extension, is_html};
use super::front_matter::{self, Fields, field, text_of};
use super::generator::{Generator, Project};
use super::html::{self, Content, HtmlPage};
use super::publication::Publication;
use super::summary::Reason;
use super::text_file::{read_html, read_text};
use super::{markdown, template};
use emochat_core::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// The names, in capitals, of the files that a repository has about itself.
const REPOSITORY_FILES: [&str; 10] = [
    "README",
    "LICENSE",
    "LICENCE",
    "COPYING",
    "NOTICE",
    "CONTRIBUTING",
    "CODE_OF_CONDUCT",
    "SECURITY",
    "AGENTS",
    "CLAUDE",
];

pub(super) struct PageFile {
    /// Its path within the site.
    pub path: PathBuf,
    pub html: HtmlPage,
    /// Whether a generator has yet to build it.
    pub is_source: bool,
    /// Whether its templates would add text.
    pub is_incomplete: bool,
    pub is_about_repository: bool,
}

pub(super) enum Outcome {
    Read(Box<PageFile>),
    /// It is not public, and this says why.
    Withheld(String),
    LeftOut(Reason),
}

pub(super) struct PageReader<'a> {
    site: &'a Path,
    /// The address of the site's folder, which ends in a slash.
    base: &'a str,
    project: &'a Project,
    publication: Publication,
    /// What a template's variables are read from.
    values: Value,
}

impl<'a> PageReader<'a> {
    pub fn new(site: &'a Path, base: &'a str, project: &'a Project) -> Result<Self> {
        Ok(Self {
            site,
            base,
            project,
            publication: Publication::new(site)?,
            values: json!({ "site": project.settings }),
        })
    }

    /// `within` is the file's path within the site.
    pub fn read(&mut self, within: &Path) -> Result<Outcome> {
        if !self.project.builds(within) {
            return Ok(Outcome::LeftOut(Reason::NotBuilt));
        }
        let path = self.site.join(within);
        let text = if is_html(within) { read_html(&path) } else { read_text(&path) }?;
        let (fields, body) = front_matter::split(&text)?;
        let is_about_repository = fields.is_none() && self.is_about_repository(within);
        // Markdown is a source even without front matter.
        let mut fields = fields.or_else(|| (!is_html(within)).then(Default::default));
        if let Some(reason) = self.publication.why_withheld(within, fields.as_mut())? {
            return Ok(Outcome::Withheld(reason));
        }
        let (content, is_incomplete) = match &fields {
            Some(fields) => self.read_source(within, fields, body)?,
            None => (html::read_page(body, self.url_of_file(within))?, false),
        };
        Ok(match content {
            Content::Shown(html) => {
                let is_source = fields.is_some();
                Outcome::Read(Box::new(PageFile {
                    path: within.into(),
                    html,
                    is_source,
                    is_incomplete,
                    is_about_repository,
                }))
            }
            Content::Unwanted => Outcome::LeftOut(Reason::Robots),
            Content::Redirect => Outcome::LeftOut(Reason::Redirect),
        })
    }

    fn read_source(
        &mut self,
        within: &Path,
        fields: &Fields,
        body: &str,
    ) -> Result<(Content, bool)> {
        let generator = self.project.generator;
        self.values["page"] = Value::Object(fields.clone());
        let strip = |text| template::strip(text, &self.values, generator == Generator::Jekyll);
        let (body, title) = (strip(body), field(fields, "title").map(text_of));
        let title = title.as_deref().map(|title| strip(title).text);
        let html = match is_html(within) {
            true => body.text,
            false => markdown::to_html(
                &body.text,
                title.as_deref(),
                generator,
                has_extension(within, &["mdx"]),
            ),
        };
        let url = self.url_of_source(within, fields);
        let mut content = html::read_page(&html, url.clone())?;
        if let (Content::Shown(HtmlPage { page, .. }), Some(title)) = (&mut content, title)
            && page.title == url
        {
            page.title = title;
        }
        Ok((content, body.is_incomplete))
    }

    fn is_about_repository(&self, within: &Path) -> bool {
        let name = within.file_name().unwrap_or_default().to_string_lossy();
        let name = name.split(['.', '-']).next().unwrap_or_default();
        let is_readme = name.eq_ignore_ascii_case("readme") || name.starts_with("README_");
        let is_at_top = within.iter().count() == 1;
        // A README is its folder's page, unless another file is.
        let has_index = || {
            ["index.md", "_index.md", "index.html"]
                .iter()
                .any(|own| self.site.join(within).with_file_name(own).exists())
        };
        match () {
            _ if is_html(within) => false,
            _ if self.project.publishes_readme() => is_readme && has_index(),
            _ if is_readme => is_at_top || has_index(),
            _ => REPOSITORY_FILES.contains(&name),
        }
    }

    fn url_of_file(&self, within: &Path) -> String {
        let names = within.iter().map(|name| name.to_string_lossy());
        let path =
            Vec::from_iter(names.map(|name| if name == "index.html" { "".into() } else { name }))
                .join("/");
        url(self.base, &path)
    }

    fn url_of_source(&self, within: &Path, fields: &Fields) -> String {
        // A code host shows the source itself, as in github.com/owner/name/blob/main/.
        let is_on_code_host = self.base.contains("/blob/");
        let is_plain_html = is_html(within)
            && self.project.generator == Generator::Unknown
            && field(fields, "permalink").is_none();
        if is_on_code_host || is_plain_html {
            return self.url_of_file(within);
        }
        // The base may be the address of the whole site, or of the part that is in the indexed folder.
        let part = url("", &format!("{}/", self.project.path_of_site()));
        let root =
            self.base.strip_suffix(&part).filter(|root| root.is_empty() || root.ends_with('/'));
        url(root.unwrap_or(self.base), &self.project.address(within, fields))
    }
}

/// Empty names and dots are dropped, so that no address in front matter can lead off the site.
fn url(base: &str, path: &str) -> String {
    let names = path.split('/').filter(|name| !["", ".", ".."].contains(name));
    let escaped =
        Vec::from_iter(names.map(|name| utf8_percent_encode(name, SEGMENT).to_string())).join("/");
    let slash = if path.ends_with('/') && !escaped.is_empty() { "/" } else { "" };
    format!("{base}{escaped}{slash}")
}
