//! Which generator a folder of sources is for, and which of its files that generator makes pages of.

mod address;
mod permalink;

use super::front_matter::parse_yaml;
use super::text_file::read_text;
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Generator {
    Hugo,
    Zola,
    Jekyll,
    MkDocs,
    VitePress,
    Docusaurus,
    MdBook,
    Sphinx,
    Starlight,
    Unknown,
}

/// The files that show a generator's project. The first that is there decides.
const SETTINGS: [(&str, Generator); 21] = [
    ("hugo.toml", Generator::Hugo),
    ("hugo.yaml", Generator::Hugo),
    ("hugo.json", Generator::Hugo),
    ("config/_default/hugo.toml", Generator::Hugo),
    ("config/_default/config.toml", Generator::Hugo),
    ("mkdocs.yml", Generator::MkDocs),
    ("mkdocs.yaml", Generator::MkDocs),
    ("book.toml", Generator::MdBook),
    ("docusaurus.config.js", Generator::Docusaurus),
    ("docusaurus.config.ts", Generator::Docusaurus),
    ("docusaurus.config.mjs", Generator::Docusaurus),
    (".vitepress", Generator::VitePress),
    ("docs/.vitepress", Generator::VitePress),
    ("astro.config.mjs", Generator::Starlight),
    ("_config.yml", Generator::Jekyll),
    ("_config.yaml", Generator::Jekyll),
    ("_posts", Generator::Jekyll),
    ("config.toml", Generator::Hugo),
    ("config.yaml", Generator::Hugo),
    ("conf.py", Generator::Sphinx),
    ("zola.toml", Generator::Zola),
];
/// Starlight's pages are three folders below its settings.
const FOLDERS_ABOVE: usize = 3;

pub(super) struct Project {
    pub generator: Generator,
    pub settings: Value,
    /// The file of settings, if it is not valid.
    pub unreadable_settings: Option<PathBuf>,
    /// The folder that is being indexed, as an absolute path.
    site: PathBuf,
    /// The folders of pages' sources, each with the path that it is served at.
    content: Vec<(PathBuf, String)>,
    /// The folder that the generator builds into.
    pub output: Option<PathBuf>,
    /// mdBook's `SUMMARY.md`, which lists its pages.
    summary: Option<String>,
}

impl Project {
    /// Looks for a generator's settings in `site`, which is an absolute path, and just above it.
    pub fn find(site: &Path) -> Self {
        let candidates =
            site.ancestors().take(1 + FOLDERS_ABOVE).enumerate().flat_map(|(level, root)| {
                let present = SETTINGS.iter().filter(move |(name, _)| root.join(name).exists());
                present.map(move |&(name, generator)| {
                    (level, root, Self::read(site, root, name, generator))
                })
            });
        let mut fitting = candidates.filter(|(level, root, project)| {
            let holds_site =
                |folder: &PathBuf| site.starts_with(folder) && (folder != root || *level < 2);
            let is_built = project.output.as_ref().is_some_and(|output| site.starts_with(output));
            !is_built
                && project
                    .content
                    .iter()
                    .any(|(folder, _)| folder.is_dir() && (*level == 0 || holds_site(folder)))
        });
        fitting
            .next()
            .map_or_else(|| Self::read(site, site, "", Generator::Unknown), |(.., project)| project)
    }

    fn read(site: &Path, root: &Path, name: &str, generator: Generator) -> Self {
        let text = read_text(&root.join(name)).unwrap_or_default();
        let settings = match name.rsplit('.').next() {
            Some("toml") => toml::from_str(&text).ok(),
            Some("yml" | "yaml" | "json") => parse_yaml(&text).ok(),
            _ => Some(Default::default()),
        };
        let unreadable_settings = settings.is_none().then(|| root.join(name));
        let settings = Value::Object(settings.unwrap_or_default());
        let generator = if generator == Generator::Hugo && settings["base_url"].is_string() {
            Generator::Zola
        } else {
            generator
        };
        let set =
            |pointer, default| settings.pointer(pointer).and_then(Value::as_str).unwrap_or(default);
        let (content, output) = match generator {
            Generator::Hugo | Generator::Zola => {
                (set("/contentDir", "content"), set("/publishDir", "public"))
            }
            Generator::Jekyll => (set("/source", ""), set("/destination", "_site")),
            Generator::MkDocs => (set("/docs_dir", "docs"), set("/site_dir", "site")),
            Generator::VitePress => (name.trim_end_matches(".vitepress"), ".vitepress/dist"),
            Generator::Docusaurus => ("src/pages", "build"),
            Generator::MdBook => (set("/book/src", "src"), set("/build/build-dir", "book")),
            Generator::Sphinx => ("", "_build"),
            Generator::Starlight => ("src/content/docs", "dist"),
            Generator::Unknown => ("", ""),
        };
        let folder =
            |name: &str| root.join(name).canonicalize().unwrap_or_else(|_| root.join(name));
        let mut content = vec![(folder(content), String::new())];
        if generator == Generator::Docusaurus {
            let docs_are_home = text.replace([' ', '"', '\''], "").contains("routeBasePath:/,");
            content.push((folder("docs"), if docs_are_home { "" } else { "docs/" }.into()));
            content.push((folder("blog"), "blog/".into()));
        }
        let summary = read_text(&content[0].0.join("SUMMARY.md"))
            .ok()
            .filter(|_| generator == Generator::MdBook);
        // MkDocs' pages may be in a folder that has the usual name of its output.
        let output = Some(folder(output)).filter(|output| !content[0].0.starts_with(output));
        Self {
            generator,
            site: site.into(),
            content,
            output,
            summary,
            settings,
            unreadable_settings,
        }
    }

    /// A file's path within its folder of sources, and the path that this folder is served at. `within`
    /// is its path in the indexed folder.
    fn locate(&self, within: &Path) -> Option<(String, &str)> {
        let file = self.site.join(within);
        self.content.iter().find_map(|(folder, served_at)| {
            let names = file.strip_prefix(folder).ok()?.iter().map(|name| name.to_string_lossy());
            Some((Vec::from_iter(names).join("/"), served_at.as_str()))
        })
    }

    /// Whether the generator would make a page of this file.
    pub fn builds(&self, within: &Path) -> bool {
        let is_listed = |summary: &String, path: &str| {
            let links = [path.to_owned(), path.replace(' ', "%20")];
            ["(", "(./", "(<"]
                .iter()
                .any(|start| links.iter().any(|link| summary.contains(&format!("{start}{link}"))))
        };
        !self.output.as_ref().is_some_and(|output| self.site.join(within).starts_with(output))
            && self.locate(within).is_some_and(|(path, _)| {
                self.summary.as_ref().is_none_or(|own| is_listed(own, &path))
            })
    }

    /// Whether a `README.md` among the sources is a page of the site, and not a repository's own.
    pub fn publishes_readme(&self) -> bool {
        matches!(self.generator, Generator::MkDocs | Generator::MdBook | Generator::Docusaurus)
    }
}
