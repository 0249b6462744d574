//! Whether a site's generator would publish a page. An index is public, so in doubt a page stays out.

mod dates;
mod folder_rules;
mod marks;
mod patterns;

use super::front_matter::{Fields, field, normalized_name};
use emochat_core::{Result, cannot};
use folder_rules::FolderRules;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub(super) use marks::forbids_indexing;

/// Folders that hold no published page, whatever kind of file is in them.
const NEVER_PUBLISHED: [&str; 4] = ["_drafts", "_draft", "_includes", "_layouts"];
/// Names that are published in spite of their underscore.
const PUBLISHED: [&str; 3] = ["_index", "_posts", "_pages"];

pub(super) struct Publication {
    site: PathBuf,
    /// The rules of each folder, which are read with its first page.
    folders: HashMap<PathBuf, Result<FolderRules>>,
}

impl Publication {
    pub fn new(site: &Path) -> Result<Self> {
        Ok(Self {
            site: site.canonicalize().map_err(cannot("read", site))?,
            folders: HashMap::new(),
        })
    }

    /// Returns the reason why the page at `path` within the site is not public, if it is not. `own` is
    /// the front matter of a page's source, and gains the fields that the page inherits. It is `None` for
    /// a built page, which its generator has already chosen to publish.
    pub fn why_withheld(
        &mut self,
        path: &Path,
        own: Option<&mut Fields>,
    ) -> Result<Option<String>> {
        let names: Vec<_> = path.iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
        if let Some(name) = names.iter().find(|name| NEVER_PUBLISHED.contains(&name.as_str())) {
            return Ok(Some(format!("it is in {name}")));
        }
        let Some(fields) = own else { return Ok(None) };
        let file = self.site.join(path);
        inherit(fields, &folder_rules::data_of(&file.with_extension(""))?);
        let mut published = Vec::from(PUBLISHED.map(String::from));
        // A generator's settings are often one folder above its pages.
        for folder in file.ancestors().skip(1).take(names.len() + 1) {
            let rules = self.folders.entry(folder.to_owned());
            let rules = rules.or_insert_with(|| FolderRules::read(folder, &self.site));
            let rules = rules.as_ref().map_err(Clone::clone)?;
            if let Some(reason) = rules.why_excluded(&file) {
                return Ok(Some(reason));
            }
            rules.defaults_for(&file).for_each(|defaults| inherit(fields, defaults));
            published.extend(rules.published_names.iter().map(|name| name.to_lowercase()));
        }
        let is_private = |name: &&String| {
            name.starts_with('_')
                && !published.iter().any(|own| name.split('.').next() == Some(own))
        };
        if let Some(name) = names.iter().find(is_private) {
            return Ok(Some(format!("{name} starts with an underscore")));
        }
        // Jekyll takes a post's date from its name.
        if names.iter().any(|name| name == "_posts")
            && let Some(date) = names.last().and_then(|name| name.get(.."2000-01-01".len()))
        {
            inherit(fields, &Fields::from_iter([("date".to_owned(), date.into())]));
        }
        Ok(marks::why_withheld(fields))
    }
}

/// Adds the defaults that the page does not set itself.
fn inherit(fields: &mut Fields, defaults: &Fields) {
    for (name, default) in defaults {
        match (
            field(fields, &normalized_name(name)).is_some(),
            fields.get_mut(name),
            default.as_object(),
        ) {
            (false, ..) => drop(fields.insert(name.clone(), default.clone())),
            (true, Some(serde_json::Value::Object(own)), Some(defaults)) => inherit(own, defaults),
            _ => {}
        }
    }
}
