//! Converts a model from Hugging Face's layout to llama.cpp's.

mod config;
mod vocabulary;
mod weights;

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::failure::{cannot, damaged};
use super::hub::Hub;
use super::options::OnProgress;
use super::staged::Staged;
use crate::error::error;
use crate::limits::{MODEL_JSON_BYTES, SOURCE_BYTES};
use crate::{Error, Result};
use config::Config;

pub(super) const CONFIG: &str = "config.json";

/// The weights come last, so that a model that cannot run is refused before they are downloaded.
pub(super) fn convert(files: &Files, on_progress: OnProgress) -> Result<Staged> {
    let (mut model, config) = describe(files, on_progress)?;
    weights::convert(files, &config, &mut model, on_progress)?;
    Ok(model)
}

/// All but the weights.
pub(super) fn describe(files: &Files, on_progress: OnProgress) -> Result<(Staged, Config)> {
    let config = Config::parse(read_json(&files.require(CONFIG, on_progress)?)?)?;
    let mut model = Staged::default();
    model.set_text("general.name", &files.model_name());
    config.describe(&mut model);
    vocabulary::describe(files, &config, &mut model, on_progress)?;
    Ok((model, config))
}

pub(super) enum Files {
    Folder(PathBuf),
    Hub(String),
}

impl Files {
    fn find(&self, name: &str, on_progress: OnProgress) -> Result<Option<PathBuf>> {
        match self {
            Self::Folder(folder) => Ok(Some(folder.join(name)).filter(|path| path.is_file())),
            Self::Hub(repository) => Hub::from_env().fetch(repository, name, on_progress),
        }
    }

    fn require(&self, name: &str, on_progress: OnProgress) -> Result<PathBuf> {
        let path = self.find(name, on_progress)?;
        path.ok_or_else(|| self.missing(name))
    }

    fn missing(&self, name: &str) -> Error {
        match self {
            Self::Folder(folder) => error!(
                InvalidModel,
                "{} has no {name}. Save the model and its tokenizer there with save_pretrained.",
                folder.display()
            ),
            Self::Hub(repository) => error!(
                InvalidModel,
                "Hugging Face has no {name} in {repository}. Check the name; for a GGUF, give \
                 {repository}/FILE.gguf."
            ),
        }
    }

    fn model_name(&self) -> String {
        let path = match self {
            Self::Folder(folder) => folder.canonicalize().unwrap_or_default(),
            Self::Hub(repository) => repository.into(),
        };
        let name = path.file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }
}

pub(super) fn check_source_size(path: &Path) -> Result<()> {
    check_size(path, SOURCE_BYTES)
}

fn check_size(path: &Path, limit: u64) -> Result<()> {
    if fs::metadata(path).map_err(cannot("read", path))?.len() <= limit {
        return Ok(());
    }
    Err(error!(
        ModelTooLarge,
        "{} is over the limit of {} MB. Choose a smaller model.",
        path.display(),
        limit / 1_000_000
    ))
}

fn read_text(path: &Path) -> Result<String> {
    check_size(path, MODEL_JSON_BYTES)?;
    fs::read_to_string(path).map_err(cannot("read", path))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?)
        .map_err(|error| damaged(format!("{}: {error}", path.display())))
}
