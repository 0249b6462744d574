//! The pages of a built site.

use super::{html, markdown};
use crate::error::{Error, Result, cannot, ensure, error};
use crate::limits::PAGE_BYTES;
use crate::search::{Page, Paragraph};
use crate::table::decode;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// A paragraph is the site's frame if it stands on half of the pages, and on at least this many.
const FRAME_PAGES: usize = 4;

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

fn is_html(path: &Path) -> bool {
    has_extension(path, &["html", "htm"])
}

/// `base` ends in a slash. A file that cannot be read as a page is left out, with a line in `notes`.
pub(super) fn read_site(site: &Path, base: &str, notes: &mut Vec<String>) -> Result<Vec<Page>> {
    ensure!(
        site.is_dir(),
        InvalidInput,
        "{} is not a folder. Give the folder of the built site.",
        site.display()
    );
    let mut pages = Vec::new();
    for path in files(site)? {
        match read_file(&path, url_of(path.strip_prefix(site).unwrap_or(&path), base)) {
            Ok(page) => pages.extend(page),
            Err(error) => notes.push(format!("Left out {}: {error}", path.display())),
        }
    }
    drop_frame(&mut pages);
    pages.retain(|page| !page.paragraphs.is_empty());
    ensure!(
        !pages.is_empty(),
        EmptyInput,
        "{} has no HTML or Markdown page with text to index. Build the site first. {}",
        site.display(),
        notes.first().map_or("", String::as_str)
    );
    Ok(pages)
}

fn files(site: &Path) -> Result<Vec<PathBuf>> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !name.starts_with('.') && !["node_modules", "404.html"].contains(&&*name)
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(site).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        let path = entry.map_err(|cause| error!(Io, "Cannot read the site: {cause}."))?.into_path();
        // Markdown beside its HTML is that page's source.
        let is_markdown =
            has_extension(&path, &["md", "markdown"]) && !path.with_extension("html").exists();
        if path.is_file() && (is_html(&path) || is_markdown) {
            files.push(path);
        }
    }
    Ok(files)
}

fn read_file(path: &Path, url: String) -> Result<Option<Page>> {
    let bytes = fs::metadata(path).map_err(cannot("read", path))?.len();
    ensure!(
        bytes <= PAGE_BYTES,
        InputTooLarge,
        "it is over the limit of {} MiB.",
        PAGE_BYTES >> 20
    );
    let not_text = |_: Error| error!(InvalidFile, "it is not text.");
    let text = decode(fs::read(path).map_err(cannot("read", path))?).map_err(not_text)?.text;
    let text = if is_html(path) { Some(text) } else { markdown::to_html(&text) };
    Ok(text.and_then(|text| html::read_page(&text, url)))
}

fn url_of(path: &Path, base: &str) -> String {
    let segment = |name: &std::ffi::OsStr| match &*name.to_string_lossy() {
        "index.html" => String::new(),
        name => utf8_percent_encode(name, SEGMENT).to_string(),
    };
    base.to_owned() + &Vec::from_iter(path.iter().map(segment)).join("/")
}

/// Keeps what every page repeats, such as an address or a notice, on the first page only.
fn drop_frame(pages: &mut [Page]) {
    let text = |paragraph: &Paragraph| paragraph.lead.clone() + &paragraph.sentences.concat();
    let mut holders: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, page) in pages.iter().enumerate() {
        for text in page.paragraphs.iter().map(text).collect::<HashSet<_>>() {
            holders.entry(text).or_default().push(index);
        }
    }
    let least = FRAME_PAGES.max(pages.len().div_ceil(2));
    for (index, page) in pages.iter_mut().enumerate() {
        page.paragraphs.retain(|paragraph| {
            let holders = &holders[&text(paragraph)];
            holders.len() < least || holders[0] == index
        });
    }
}
