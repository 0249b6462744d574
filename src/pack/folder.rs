//! Writes a packed model's folder.

use std::path::Path;

use super::parts::{self, Split};
use emochat_core::folder::{Contents, manifest_text, replace_contents};
use emochat_core::parts::Part;
use emochat_core::progress::OnProgress;
use emochat_core::{Result, error};
use emochat_engine::model::folder::MANIFEST;
use emochat_engine::model::manifest::{FORMAT, Manifest};

/// Refuses a folder whose `manifest.json` is someone else's, such as a web app's.
pub(super) fn check_destination(folder: &Path) -> Result<()> {
    let path = folder.join(MANIFEST);
    let problem = if folder.is_file() {
        "is a file"
    } else if path.exists() && !manifest_text(&path)?.contains(&format!("{:?}", FORMAT.name)) {
        "holds a manifest.json that is not a packed model's"
    } else {
        return Ok(());
    };
    Err(error!(InvalidOption, "{} {problem}. Pack into another folder.", folder.display()))
}

pub(super) fn write_folder(
    folder: &Path,
    Split { manifest, files }: &Split,
    on_progress: OnProgress,
) -> Result<()> {
    let contents =
        Contents { manifest_name: MANIFEST, manifest_text: &to_json(manifest), parts: files };
    replace_contents(folder, &contents, own_parts, on_progress)
}

fn to_json(Manifest { name, kind, parts, emo, aspects }: &Manifest) -> String {
    // A chat model's folder stays version 1, so that it keeps its bytes.
    let version = if kind.is_some() { FORMAT.version } else { 1 };
    let mut json = serde_json::json!({ "format": FORMAT.name, "version": version, "name": name, "parts": parts });
    if kind.is_some() {
        json["kind"] = serde_json::json!(kind);
    }
    for (key, parts) in [("emo", emo), ("aspects", aspects)] {
        if !parts.is_empty() {
            json[key] = serde_json::json!(parts);
        }
    }
    format!("{json:#}\n")
}

/// The files that `pack` may delete: those that a manifest lists under a name of its making.
fn own_parts(manifest: &str) -> Vec<Part> {
    let Ok(Manifest { parts, emo, aspects, .. }) = Manifest::parse(manifest) else {
        return Vec::new();
    };
    parts
        .into_iter()
        .chain(emo)
        .chain(aspects)
        .filter(|part| parts::is_own_name(&part.name))
        .collect()
}
