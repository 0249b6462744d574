//! Finds a model to run, packing it into the user's cache folder the first time.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use super::options::{PackOptions, Quant};
use super::pipeline::pack;
use super::safetensors::Files;
use super::source::ModelSource;
use super::trained;
use emochat_core::parts::sha256;
use emochat_core::progress::PackProgress;
use emochat_core::{Language, Result, cannot, error};
use emochat_engine::model::folder::MANIFEST;
use emochat_engine::preset::{EMO_MINI, EMO_SMALL, Preset};

/// A file in a cached folder, with the digest of the trained adapter and probes that it was packed
/// with.
const TRAINED_STAMP: &str = "trained.sha256";

/// Returns a path for [`Engine::open`](emochat_engine::Engine::open). A packed folder or a GGUF file is
/// used as it is. Anything else that [`pack`](super::pack) takes is packed into the cache, once.
/// Without `model`, it is the language's default model.
pub fn locate(
    model: Option<&str>,
    language: Language,
    on_progress: impl FnMut(PackProgress),
) -> Result<PathBuf> {
    let model = model.unwrap_or(Preset::default_for(language).name);
    let source = ModelSource::resolve(model)?;
    let entry = match &source {
        ModelSource::Gguf(path) | ModelSource::Packed(path) => return Ok(path.clone()),
        ModelSource::Preset(preset) => preset.name.to_owned(),
        ModelSource::EmoMini => EMO_MINI.to_owned(),
        ModelSource::EmoSmall => EMO_SMALL.to_owned(),
        ModelSource::Safetensors(Files::Folder(folder)) => {
            format!("local-{}", fingerprint(folder)?)
        }
        ModelSource::Safetensors(Files::Hub(_)) | ModelSource::HubGguf { .. } => {
            model.replace('/', "--")
        }
    };
    let folder = cache_folder()?.join(env!("CARGO_PKG_VERSION")).join(entry);
    let (stamp, digest) = (folder.join(TRAINED_STAMP), trained::digest(&source));
    let is_packed = folder.join(MANIFEST).exists();
    if is_packed && fs::read_to_string(&stamp).ok() == digest {
        return Ok(folder);
    }
    // 8 bits suit a small model in a local cache: size matters little, packing takes seconds, and users' classifiers are
    // tied to these weights.
    let quant = source.default_quant().filter(|_| !source.is_large()).map(|_| Quant::Q8_0);
    match (pack(model, &folder, &PackOptions { quant, ..Default::default() }, on_progress), digest)
    {
        (Ok(_), Some(digest)) => fs::write(&stamp, digest).map_err(cannot("write", &stamp))?,
        (Err(error), _) if !is_packed => return Err(error),
        // If packing again fails, as it does offline, the older folder still works.
        _ => {}
    }
    Ok(folder)
}

/// A hash that changes when one of the folder's files does, so that a retrained model is packed again.
fn fingerprint(folder: &Path) -> Result<String> {
    let describe_files = || -> std::io::Result<Vec<String>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(folder.canonicalize()?)? {
            let path = entry?.path();
            if path.is_file() {
                let file = path.metadata()?;
                files.push(format!("{path:?} {} {:?}", file.len(), file.modified()?));
            }
        }
        files.sort();
        Ok(files)
    };
    let files = describe_files().map_err(cannot("read", folder))?;
    Ok(sha256(files.concat().as_bytes())[..16].to_owned())
}

fn cache_folder() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let caches = variable("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    caches.map(|caches| caches.join("emochat")).ok_or_else(|| {
        error!(Io, "There is no home folder to keep packed models in. Set XDG_CACHE_HOME.")
    })
}
