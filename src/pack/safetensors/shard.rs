//! Reads a safetensors file one tensor at a time, as the whole may be gigabytes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use safetensors::tensor::{Metadata, TensorView};

use super::files::check_source_size;
use crate::failure::damaged;
use emochat_core::limits::MODEL_JSON_BYTES;
use emochat_core::{Error, Result, cannot};

pub(super) struct Shard {
    path: PathBuf,
    file: File,
    index: Metadata,
    data_start: u64,
}

fn not_whole(path: &Path, cause: impl std::fmt::Display) -> Error {
    damaged(format!("{} is not whole safetensors ({cause})", path.display()))
}

impl Shard {
    pub fn open(path: &Path) -> Result<Self> {
        check_source_size(path)?;
        let mut file = File::open(path).map_err(cannot("read", path))?;
        let (mut length, mut header) = ([0; 8], Vec::new());
        file.read_exact(&mut length).map_err(|cause| not_whole(path, cause))?;
        let length = u64::from_le_bytes(length).min(MODEL_JSON_BYTES);
        (&file).take(length).read_to_end(&mut header).map_err(cannot("read", path))?;
        let index: Metadata =
            serde_json::from_slice(&header).map_err(|cause| not_whole(path, cause))?;
        let (data_start, size) = (8 + length, file.metadata().map_err(cannot("read", path))?.len());
        if size.checked_sub(data_start) != Some(index.data_len() as u64) {
            return Err(not_whole(path, "its size is not what its header says"));
        }
        Ok(Self { path: path.into(), file, index, data_start })
    }

    pub fn names(&self) -> Vec<String> {
        self.index.offset_keys()
    }

    /// `name` is one of [`Self::names`].
    pub fn read<'a>(&mut self, name: &str, bytes: &'a mut Vec<u8>) -> Result<TensorView<'a>> {
        let info = self.index.info(name).expect("the index lists it");
        let (start, end) = info.data_offsets;
        bytes.resize(end - start, 0);
        let place = self.file.seek(SeekFrom::Start(self.data_start + start as u64));
        place.and_then(|_| self.file.read_exact(bytes)).map_err(cannot("read", &self.path))?;
        TensorView::new(info.dtype, info.shape.clone(), bytes)
            .map_err(|cause| not_whole(&self.path, cause))
    }
}
