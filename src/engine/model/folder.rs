//! Reads a packed folder as the one model file that it holds.

use super::manifest::Manifest;
use emochat_core::folder::{manifest_text, read_part};
use emochat_core::limits::{ENCODER_BYTES, check};
use emochat_core::parts::Part;
use emochat_core::{Result, error};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

pub const MANIFEST: &str = "manifest.json";

/// Streams the parts in order, each verified before any of it is handed out.
/// A failed read wraps an [`Error`], which `io::Error::downcast` gives back.
pub fn read_folder(folder: &Path) -> Result<impl Read + use<>> {
    Ok(Parts {
        folder: folder.to_owned(),
        remaining: read_manifest(folder)?.parts.into_iter(),
        current: Cursor::default(),
    })
}

/// The verified file of the folder's adapter for aspects.
pub fn read_aspects(folder: &Path) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    for part in read_manifest(folder)?.aspect_parts()? {
        check(file.len() + part.size as usize, ENCODER_BYTES, "bytes in an adapter for aspects")?;
        file.extend(read_part(folder, part, Vec::new())?);
    }
    Ok(file)
}

fn read_manifest(folder: &Path) -> Result<Manifest> {
    let path = folder.join(MANIFEST);
    if !path.exists() {
        return Err(error!(
            InvalidModel,
            "{} is not a packed model: it has no {MANIFEST}. Make one with `emochat pack`.",
            folder.display()
        ));
    }
    Manifest::parse(&manifest_text(&path)?)
}

struct Parts {
    folder: PathBuf,
    remaining: std::vec::IntoIter<Part>,
    current: Cursor<Vec<u8>>,
}

impl Read for Parts {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let exhausted = self.current.position() == self.current.get_ref().len() as u64;
        if exhausted && let Some(part) = self.remaining.next() {
            let spent = std::mem::take(&mut self.current).into_inner();
            self.current =
                Cursor::new(read_part(&self.folder, &part, spent).map_err(io::Error::other)?);
        }
        self.current.read(buffer)
    }
}
