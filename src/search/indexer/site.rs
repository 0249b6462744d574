//! The pages of a site, and the choices that depend on all of them.

use super::files::{is_html, page_files};
use super::generator::{Generator, Project};
use super::page_file::{Outcome, PageFile, PageReader};
use super::summary::{Reason, Summary};
use crate::{Page, Paragraph};
use emochat_core::parts::sha256;
use emochat_core::{Result, cannot, ensure};
use std::collections::HashSet;
use std::path::Path;

/// `base` ends in a slash. Whatever is left out goes into `summary`.
pub(super) fn read_site(site: &Path, base: &str, summary: &mut Summary) -> Result<Vec<Page>> {
    ensure!(
        site.is_dir(),
        InvalidInput,
        "{} is not a folder. Give the folder of the built site.",
        site.display()
    );
    let folder = site.canonicalize().map_err(cannot("read", site))?;
    let project = Project::find(&folder);
    let (mut reader, mut files) = (PageReader::new(&folder, base, &project)?, Vec::new());
    for within in page_files(&folder, summary)? {
        let (reason, cause) = match reader.read(&within) {
            Ok(Outcome::Read(file)) => {
                files.push(*file);
                continue;
            }
            Ok(Outcome::LeftOut(reason)) => (reason, None),
            Ok(Outcome::Withheld(cause)) => (Reason::NotPublic, Some(format!("{cause}."))),
            Err(error) => (Reason::Unreadable, Some(error.to_string())),
        };
        summary.leave_out(&within, reason);
        summary.notes.extend(
            cause.map(|cause| format!("Left out {}: {cause}", site.join(&within).display())),
        );
    }
    choose(&mut files, &folder, summary);
    let built = project.output.as_ref().filter(|output| output.is_dir());
    let built = built.map(|output| format!("The built site seems to be in {}.", output.display()));
    let why = summary
        .left_out
        .first()
        .map(|group| format!("Left out {}: {}.", group.files[0], group.reason));
    ensure!(
        !files.is_empty(),
        EmptyInput,
        "{} has no HTML or Markdown page with text to index. Build the site first. {}",
        site.display(),
        built.or(summary.notes.first().cloned()).or(why).unwrap_or_default()
    );
    summary.html_pages = files.iter().filter(|file| is_html(&file.path)).count();
    summary.markdown_pages = files.len() - summary.html_pages;
    summary.notes.extend(advice_on_sources(&files, &project, base));
    Ok(files.into_iter().map(|file| file.html.page).collect())
}

/// Keeps the pages that have something of their own to say.
fn choose(files: &mut Vec<PageFile>, site: &Path, summary: &mut Summary) {
    let needs_pagefind_body = follows_pagefind(files, site, summary);
    let mut leave_out =
        |files: &mut Vec<PageFile>, reason, is_unwanted: &mut dyn FnMut(&PageFile) -> bool| {
            for file in files.extract_if(.., |file| is_unwanted(file)) {
                summary.leave_out(&file.path, reason);
            }
        };
    leave_out(files, Reason::NoPagefindBody, &mut |file| {
        needs_pagefind_body && !file.is_source && !file.html.has_pagefind_body
    });
    if !files.iter().all(|file| file.is_about_repository) {
        leave_out(files, Reason::Repository, &mut |file| file.is_about_repository);
    }
    let address = |file: &PageFile| file.html.page.url.trim_end_matches('/').to_owned();
    let built =
        HashSet::<String>::from_iter(files.iter().filter(|file| !file.is_source).map(address));
    leave_out(files, Reason::Source, &mut |file| file.is_source && built.contains(&address(file)));

    let mut seen = HashSet::new();
    leave_out(files, Reason::Copy, &mut |PageFile { html, is_source, .. }| {
        let text = serde_json::to_vec(&(&html.page.title, &html.page.paragraphs))
            .expect("strings serialise");
        !is_source && !html.page.paragraphs.is_empty() && !seen.insert(sha256(&text))
    });
    remove_teasers(files);
    keep_margins_once(files);
    leave_out(files, Reason::NoText, &mut |file| file.html.page.paragraphs.is_empty());
}

/// Pagefind reads no page without `data-pagefind-body` once any page has it. On a site that shows no
/// other sign of Pagefind, a few such pages are more likely to come from a theme, and decide nothing.
fn follows_pagefind(files: &[PageFile], site: &Path, summary: &mut Summary) -> bool {
    let marked = files.iter().filter(|file| file.html.has_pagefind_body).count();
    let built = files.iter().filter(|file| !file.is_source).count();
    let signs = [
        "pagefind",
        "_pagefind",
        "../pagefind.yml",
        "../pagefind.yaml",
        "../pagefind.toml",
        "../pagefind.json",
    ];
    let follows =
        marked > 0 && (2 * marked >= built || signs.iter().any(|name| site.join(name).exists()));
    if marked > 0 && !follows {
        summary.notes.push(format!(
            "Only {marked} of {built} pages have data-pagefind-body, so the others were read too. Pagefind would leave them out."
        ));
    }
    follows
}

/// A list of posts repeats the start of each under its title. The post's own page should answer.
fn remove_teasers(files: &mut [PageFile]) {
    let key = |title: &str, paragraph: &Paragraph| {
        sha256(format!("{title}\n{}", paragraph.sentences.concat()).as_bytes())
    };
    let pages = files.iter().map(|file| &file.html.page);
    let originals = HashSet::<String>::from_iter(
        pages.flat_map(|page| page.paragraphs.iter().map(|own| key(&page.title, own))),
    );
    for Page { title, paragraphs, .. } in files.iter_mut().map(|file| &mut file.html.page) {
        paragraphs.retain(|own| {
            let name = own.heading.rsplit(" › ").next().unwrap_or_default();
            name == title || !originals.contains(&key(name, own))
        });
    }
}

/// Gives each fact from a header or a footer to one page: the one with the shortest address.
fn keep_margins_once(files: &mut [PageFile]) {
    let mut pages = Vec::from_iter(files.iter_mut().map(|file| &mut file.html));
    pages.sort_by_key(|html| html.page.url.len());
    let mut seen = HashSet::new();
    for html in pages {
        let facts = html.margins.drain(..).filter(|fact| seen.insert(fact.sentences.concat()));
        html.page.paragraphs.extend(facts);
    }
}

fn advice_on_sources(files: &[PageFile], project: &Project, base: &str) -> Option<String> {
    let example = files
        .iter()
        .rfind(|file| file.is_source && file.html.page.url != base)
        .or(files.iter().find(|file| file.is_source))?;
    let whose = match (project.generator, &project.unreadable_settings) {
        (_, Some(file)) => {
            format!("{} cannot be read, so the sources' addresses are guesses", file.display())
        }
        (Generator::Unknown, _) => {
            "No generator's settings were found, so the sources' addresses are guesses".into()
        }
        (generator, _) => format!("The sources' addresses follow the rules of {generator:?}"),
    };
    let missing = match files.iter().filter(|file| file.is_incomplete).count() {
        0 => String::new(),
        1 => " The text that templates add is missing from 1 page.".into(),
        count => format!(" The text that templates add is missing from {count} pages."),
    };
    let output = project.output.as_ref().map(|folder| format!(", in {},", folder.display()));
    Some(format!(
        "{whose}: {} links to {}.{missing} It is better to index the built site{} as that has the real addresses and all the text.",
        example.path.display(),
        example.html.page.url,
        output.as_deref().unwrap_or(",")
    ))
}
