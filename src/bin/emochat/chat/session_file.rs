//! The file of `chat --session`, which other processes may write too.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::disk::{self, NewFile};
use crate::failure::{Failure, InFile, Result};

/// Far longer than a save takes. Whatever holds the lock for longer is another program.
const LOCK_WAIT: Duration = Duration::from_secs(10);

pub struct SessionFile {
    pub path: PathBuf,
    /// What it held when this process last read or wrote it.
    pub seen: Option<String>,
}

impl SessionFile {
    /// Also finds out now, and not after a reply, whether the file can be written.
    pub fn open(path: &Path) -> Result<Self> {
        NewFile::create(path)?;
        Ok(Self { path: path.to_owned(), seen: read(path)? })
    }

    /// If others have saved turns, gives the file's export with the unsaved turns of `ours` after them.
    pub fn merge(&mut self, ours: &str) -> Result<Option<String>> {
        let stored = read(&self.path)?;
        if stored == self.seen {
            return Ok(None);
        }
        let parse = |text: Option<&str>| -> Value {
            text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
        };
        let [known, ours, mut theirs] =
            [self.seen.as_deref(), Some(ours), stored.as_deref()].map(parse);
        let known = messages(&known);
        let continued = theirs.get_mut("messages").and_then(Value::as_array_mut);
        let Some(continued) = continued.filter(|messages| messages.starts_with(known)) else {
            let message = "It was deleted or replaced during this conversation, which is not written back. Run the command again to go on from what is there.";
            return Err(Failure::new("invalid_session", message)).in_file(&self.path);
        };
        continued.extend(messages(&ours).iter().skip(known.len()).cloned());
        self.seen = stored;
        Ok(Some(theirs.to_string()))
    }

    pub fn write(&mut self, export: String) -> Result<()> {
        NewFile::create(&self.path)?.finish_with(&export)?;
        self.seen = self.path.is_file().then_some(export);
        Ok(())
    }

    /// Keeps other processes from saving until the result is dropped, on systems that lock folders.
    /// A lock on the file would be lost when a save replaces it.
    pub fn lock(&self) -> Option<File> {
        let path = self.path.canonicalize().or_else(|_| std::path::absolute(&self.path)).ok()?;
        let (folder, start) = (File::open(path.parent()?).ok()?, Instant::now());
        while matches!(folder.try_lock(), Err(TryLockError::WouldBlock))
            && start.elapsed() < LOCK_WAIT
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        Some(folder)
    }
}

fn read(path: &Path) -> Result<Option<String>> {
    let saved = path.is_file().then(|| disk::read_text(path)).transpose()?;
    Ok(saved.filter(|text| !text.trim().is_empty()))
}

fn messages(export: &Value) -> &[Value] {
    export["messages"].as_array().map_or(&[], Vec::as_slice)
}
