//! Reads a packed folder as the one GGUF that it holds.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Result;
use crate::error::cannot;
use crate::error::error;
use crate::limits::MANIFEST_BYTES;
use crate::model::manifest::{Manifest, Part};

pub(crate) const MANIFEST: &str = "manifest.json";

/// Streams the parts in order, each verified before any of it is handed out.
/// A failed read wraps an [`Error`], which `io::Error::downcast` gives back.
pub(crate) fn read_folder(folder: &Path) -> Result<impl Read + use<>> {
    let path = folder.join(MANIFEST);
    if !path.exists() {
        return Err(error!(
            InvalidModel,
            "{} is not a packed model: it has no {MANIFEST}. Make one with `emochat pack`.",
            folder.display()
        ));
    }
    Ok(Parts {
        folder: folder.to_owned(),
        remaining: Manifest::parse(&manifest_text(&path)?)?.parts.into_iter(),
        current: Cursor::default(),
    })
}

pub(crate) fn manifest_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    read_past(path, MANIFEST_BYTES as u64, &mut bytes).map_err(cannot("read", path))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Stops one byte past `limit`, which is enough to tell that a file is too long.
fn read_past(path: &Path, limit: u64, bytes: &mut Vec<u8>) -> io::Result<usize> {
    File::open(path)?.take(limit + 1).read_to_end(bytes)
}

struct Parts {
    folder: PathBuf,
    remaining: std::vec::IntoIter<Part>,
    current: Cursor<Vec<u8>>,
}

/// Reads and verifies a part, into the room of `bytes`.
pub(crate) fn read_part(folder: &Path, part: &Part, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    let path = folder.join(&part.name);
    bytes.clear();
    bytes.reserve_exact(part.size as usize + 1);
    let problem = match read_past(&path, part.size, &mut bytes) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => "is missing".into(),
        Err(error) => return Err(cannot("read", &path)(error)),
        Ok(size) if size as u64 != part.size => format!("is not {} bytes long", part.size),
        Ok(_) if sha256(&bytes) != part.sha256 => "does not match its SHA-256".into(),
        Ok(_) => return Ok(bytes),
    };
    Err(error!(
        InvalidModel,
        "{} {problem}. Copy the folder again, or make it again.",
        path.display()
    ))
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
