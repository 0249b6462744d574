//! Files of a Hugging Face repository, by way of the hub's usual cache.

use std::path::PathBuf;

use hf_hub::Cache;
use hf_hub::api::Progress;
use hf_hub::api::sync::{ApiBuilder, ApiError};

use super::options::{OnProgress, PackStage};
use crate::{Error, ErrorCode, Result};

const RETRIES: usize = 3;

/// The file's place on disk, or `None` if the repository has no such file.
pub(super) fn fetch(
    repository: &str,
    file: &str,
    on_progress: OnProgress,
) -> Result<Option<PathBuf>> {
    if let Some(path) = Cache::from_env().model(repository.to_owned()).get(file) {
        return Ok(Some(path));
    }
    let mut builder = ApiBuilder::from_env().with_retries(RETRIES);
    if let Ok(token) = std::env::var("HF_TOKEN") {
        builder = builder.with_token(Some(token));
    }
    let download = Download {
        on_progress,
        done: 0,
        total: 0,
    };
    let result = builder.build().and_then(|api| {
        api.model(repository.to_owned())
            .download_with_progress(file, download)
    });
    let error = match result {
        Ok(path) => return Ok(Some(path)),
        Err(error) => error,
    };
    let advice = match status(&error) {
        Some(404) => return Ok(None),
        // The hub also answers 401 for a repository that does not exist.
        Some(401 | 403) => "Check the name, and set HF_TOKEN if the repository is gated or private",
        _ => "Check the connection, or set HF_ENDPOINT to a mirror",
    };
    let message = format!("Cannot download {file} of {repository}: {error}. {advice}.");
    Err(Error::new(ErrorCode::DownloadFailed, message))
}

fn status(error: &ApiError) -> Option<u16> {
    match error {
        ApiError::RequestError(error) => match **error {
            ureq::Error::Status(status, _) => Some(status),
            ureq::Error::Transport(_) => None,
        },
        _ => None,
    }
}

struct Download<'a> {
    on_progress: OnProgress<'a>,
    done: usize,
    total: usize,
}

impl Progress for Download<'_> {
    fn init(&mut self, size: usize, _file: &str) {
        (self.done, self.total) = (0, size);
    }

    fn update(&mut self, size: usize) {
        self.done += size;
        (self.on_progress)(PackStage::Download.at(self.done, self.total));
    }

    fn finish(&mut self) {}
}
