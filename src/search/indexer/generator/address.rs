//! The address that a generator gives to the page that it builds from a source.

use super::permalink::{self, Source};
use super::{Generator, Project};
use crate::indexer::front_matter::{Fields, field, text_of};
use percent_encoding::percent_decode_str;
use std::path::Path;

impl Project {
    /// The built page's path below the site's root, without escapes. It may start with a slash.
    pub fn address(&self, within: &Path, fields: &Fields) -> String {
        let (path, served_at) = self.locate(within).unwrap_or_default();
        let path = path.rsplit_once('.').map_or(&*path, |(path, _)| path);
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let source = Source { folder, name, fields };
        let given = |name| {
            let address = field(fields, name)
                .map(text_of)
                .filter(|own| !own.is_empty() && !own.contains("://"));
            address.map(|own| percent_decode_str(&own).decode_utf8_lossy().into_owned())
        };
        let as_file = || if source.is_index() { folder.into() } else { format!("{path}.html") };
        let address = match self.generator {
            Generator::Hugo => given("url").map_or_else(|| self.in_hugo(&source), as_folder),
            Generator::Zola => given("path")
                .map_or_else(|| pretty(&Source { name: source.undated(), ..source }), as_folder),
            Generator::Jekyll => self.in_jekyll(&source, given("permalink")),
            Generator::MkDocs
                if self.settings["use_directory_urls"] != false && !source.is_index() =>
            {
                format!("{path}/")
            }
            Generator::VitePress | Generator::Sphinx if name != "index" => format!("{path}.html"),
            Generator::MkDocs | Generator::MdBook | Generator::VitePress | Generator::Sphinx => {
                as_file()
            }
            Generator::Docusaurus => format!("{served_at}{}", in_docusaurus(&source, served_at)),
            Generator::Starlight => {
                given("slug").map_or_else(|| permalink::urlized(&pretty(&source)), as_folder)
            }
            Generator::Unknown => {
                let from_root = given("url").or(given("slug")).filter(|own| own.starts_with('/'));
                let pattern = given("permalink")
                    .filter(|own| !own.contains('{'))
                    .or(from_root.map(as_folder));
                pattern.map_or_else(|| pretty(&source), |pattern| source.expand(&pattern, &[]))
            }
        };
        address.strip_suffix("index.html").unwrap_or(&address).into()
    }

    /// The path that the indexed folder is served at below the site's root, such as "docs/".
    pub fn path_of_site(&self) -> String {
        let (folder, served_at) = self.locate(Path::new("")).unwrap_or_default();
        format!("{served_at}{folder}")
    }

    fn in_hugo(&self, source: &Source) -> String {
        // A translation is named "about.de.md", and all but the default language get a folder.
        let is_language = |code: &str| self.settings["languages"].get(code).is_some();
        let (name, language) = source
            .name
            .rsplit_once('.')
            .filter(|(_, code)| is_language(code))
            .unwrap_or((source.name, ""));
        let default = self.settings["defaultContentLanguage"].as_str().unwrap_or("en");
        let language = Some(language).filter(|own| !own.is_empty()).unwrap_or(default);
        let has_folder =
            language != default || self.settings["defaultContentLanguageInSubdir"] == true;
        let source = Source { name, ..*source };

        let section = source.folder.split('/').next().unwrap_or_default();
        let patterns = &self.settings["permalinks"];
        let pattern = patterns[section].as_str().or(patterns["page"][section].as_str());
        let address = match pattern.filter(|_| name != "_index") {
            Some(pattern) => {
                let title = source.field("title").unwrap_or_default();
                let file = source.own_name();
                let [slug, slug_or_file] =
                    [&*title, file].map(|other| source.field("slug").unwrap_or(other.into()));
                let values = [
                    ("title", &*title),
                    ("slug", &slug),
                    ("slugorfilename", &slug_or_file),
                    ("slugorcontentbasename", &slug_or_file),
                    ("filename", file),
                    ("contentbasename", file),
                    ("section", section),
                    ("sections", source.folder),
                ];
                as_folder(source.expand(pattern, &values))
            }
            None => pretty(&source),
        };
        let address = match self.settings["uglyURLs"] == true && name != "_index" {
            true => format!("{}.html", address.trim_end_matches('/')),
            false => address,
        };
        let address = if self.settings["disablePathToLower"] == true {
            address
        } else {
            permalink::urlized(&address)
        };
        if has_folder { format!("{language}/{address}") } else { address }
    }

    fn in_jekyll(&self, source: &Source, given: Option<String>) -> String {
        let style = match self.settings["permalink"].as_str().unwrap_or("date") {
            "date" => "/:categories/:year/:month/:day/:title:output_ext",
            "pretty" => "/:categories/:year/:month/:day/:title/",
            "ordinal" => "/:categories/:year/:y_day/:title:output_ext",
            "none" => "/:categories/:title:output_ext",
            pattern => pattern,
        };
        // Pages and collections take only the ending from the site's style.
        let ending =
            ["/", ":output_ext"].into_iter().find(|own| style.ends_with(own)).unwrap_or_default();
        let (outer, rest) = source
            .folder
            .split_once('_')
            .filter(|(outer, _)| outer.is_empty() || outer.ends_with('/'))
            .unwrap_or_default();
        let (collection, inner) = rest
            .split_once('/')
            .filter(|(name, _)| {
                *name == "posts" || self.settings["collections"].get(name).is_some()
            })
            .unwrap_or(("", source.folder));
        let of_collection =
            self.settings["collections"][collection]["permalink"].as_str().map(String::from);
        let pattern = given.or(of_collection).unwrap_or_else(|| match collection {
            "posts" => style.into(),
            "" if source.is_index() => source.folder.into(),
            "" => format!("/:path{ending}"),
            _ => format!("/:collection/:path{ending}"),
        });
        let title = source.field("slug").unwrap_or(source.undated().into()).replace(' ', "-");
        let categories = format!("{outer}{}", source.categories().join("/")).to_lowercase();
        let values = [
            ("categories", &*categories),
            ("collection", collection),
            ("path", &format!("{inner}{}", source.name)),
            ("name", &permalink::urlized(source.name)),
            ("basename", source.name),
            ("title", &title),
            ("slug", &permalink::urlized(&title)),
            ("output_ext", ".html"),
        ];
        source.expand(&pattern, &values)
    }
}

/// The address that most generators give: a folder of the page's own, named by its slug or its file.
fn pretty(source: &Source) -> String {
    let folder = source.folder;
    match source.field("slug").filter(|_| source.name != "_index") {
        Some(slug) if source.is_index() && !folder.is_empty() => {
            format!("{}{slug}/", folder.trim_end_matches('/').trim_end_matches(|c| c != '/'))
        }
        _ if source.is_index() => folder.into(),
        slug => format!("{folder}{}/", slug.as_deref().unwrap_or(source.name)),
    }
}

fn as_folder(address: String) -> String {
    if address.ends_with(".html") || address.ends_with('/') { address } else { address + "/" }
}

fn in_docusaurus(source: &Source, served_at: &str) -> String {
    let slug = source.field("slug");
    if served_at == "blog/" {
        let post = Source { name: source.own_name(), ..*source };
        let day = post.name.strip_suffix(post.undated()).unwrap_or_default().replace('-', "/");
        return slug.unwrap_or_else(|| day + post.undated());
    }
    // A number before a name only sets the order, but a date or a version stays.
    let unnumbered = |name: &'_ str| {
        let rest = name.trim_start_matches(|c: char| c.is_ascii_digit());
        let bare = rest.trim_start_matches([' ', '-', '_', '.']);
        let is_numbered = rest.len() < name.len()
            && bare.len() < rest.len()
            && !bare.starts_with(|c: char| c.is_ascii_digit());
        if is_numbered { bare } else { name }.to_owned()
    };
    let folder = Vec::from_iter(source.folder.split('/').map(unnumbered)).join("/");
    let is_index = source.is_index() || source.folder.rsplit('/').nth(1) == Some(source.name);
    match slug {
        Some(slug) if slug.starts_with('/') => slug,
        Some(slug) => folder + &slug,
        None if is_index => folder,
        None => folder + &source.field("id").unwrap_or_else(|| unnumbered(source.name)),
    }
}
