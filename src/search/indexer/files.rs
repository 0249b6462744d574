//! Finds the files of a site that may be pages.

use super::summary::{Reason, Summary};
use emochat_core::{Result, error};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// Files with text that a site's owner may expect to be read.
const OTHER_FORMATS: [&str; 12] =
    ["pdf", "doc", "docx", "odt", "rst", "adoc", "org", "ipynb", "php", "astro", "njk", "liquid"];

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

pub(super) fn is_html(path: &Path) -> bool {
    has_extension(path, &["html", "htm", "xhtml"])
}

/// The paths of the HTML and Markdown files within `site`, which is a canonical path.
pub(super) fn page_files(site: &Path, summary: &mut Summary) -> Result<Vec<PathBuf>> {
    let (mut files, mut linked) = (Vec::new(), HashSet::new());
    let within = |path: &Path| path.strip_prefix(site).unwrap_or(path).to_owned();
    let mut entries =
        WalkDir::new(site).follow_links(true).sort_by_file_name().min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(cause) => {
                let link = cause.path().filter(|path| path.is_symlink());
                let link = link.ok_or_else(|| error!(Io, "Cannot read the site: {cause}."))?;
                summary.leave_out(&within(link), Reason::Link);
                continue;
            }
        };
        let (path, is_folder) = (within(entry.path()), entry.file_type().is_dir());
        let is_page = entry.file_type().is_file()
            && (is_html(&path) || has_extension(&path, &["md", "markdown", "mdx"]));
        if !is_folder && !is_page && !has_extension(&path, &OTHER_FORMATS) {
            continue;
        }
        let reason = match () {
            _ if is_tooling(&path) => Some(Reason::Tooling),
            _ if is_second_name(&entry, site, &mut linked) => Some(Reason::Link),
            _ if is_folder => None,
            _ if !is_page => Some(Reason::OtherFormat),
            _ if is_error_page(&path) => Some(Reason::ErrorPage),
            _ if !is_html(&path) && entry.path().with_extension("html").exists() => {
                Some(Reason::Source)
            }
            _ => None,
        };
        match reason {
            Some(reason) => summary.leave_out(&path, reason),
            None if is_page => files.push(path),
            None => {}
        }
        if is_folder && reason.is_some() {
            entries.skip_current_dir();
        }
    }
    Ok(files)
}

fn is_tooling(within: &Path) -> bool {
    within.iter().any(|name| name.as_encoded_bytes().starts_with(b".") || name == "node_modules")
        || within.starts_with("vendor/bundle")
}

fn is_error_page(within: &Path) -> bool {
    let name = within.with_extension("");
    name.ends_with("404") || name == Path::new("404/index") || name == Path::new("500")
}

/// Whether it is a link to something that is read anyway, or to a folder around the site.
fn is_second_name(entry: &DirEntry, site: &Path, linked: &mut HashSet<PathBuf>) -> bool {
    let target = entry.path_is_symlink().then(|| entry.path().canonicalize().ok()).flatten();
    target.is_some_and(|target| {
        site.starts_with(&target)
            || target.strip_prefix(site).is_ok_and(|within| !is_tooling(within))
            || !linked.insert(target)
    })
}
