//! The file of `--out`. A run that fails leaves nothing beside it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::disk::{NewFile, is_same_file};
use crate::failure::{Failure, InFile, Result};

/// A file that replaces its path once it is whole. Its partial file is made at the first write, so an
/// interruption leaves one only if that holds rows.
pub struct OutFile {
    path: PathBuf,
    file: Option<NewFile>,
}

impl OutFile {
    /// Call this before long work, so that a path that cannot be written is found early.
    pub fn check(path: &Path) -> Result<Self> {
        survive_size_limit().in_file(path)?;
        let file = NewFile::create(path)?;
        // A pipe stays open, as closing it would end its reader.
        let is_device = path.metadata().is_ok_and(|old| !old.is_file());
        Ok(Self { path: path.to_owned(), file: is_device.then_some(file) })
    }

    /// Writes the whole file at once.
    pub fn write(mut self, bytes: &[u8]) -> Result<()> {
        let written = self.stream().write_all(bytes);
        written.in_file(&self.path)?;
        self.finish()
    }

    /// Writes the file piece by piece, until [`Self::finish`].
    pub fn stream(&mut self) -> impl Write {
        Stream(self)
    }

    pub fn finish(self) -> Result<()> {
        self.file.map_or_else(|| NewFile::create(&self.path), Ok)?.finish()
    }
}

struct Stream<'a>(&'a mut OutFile);

impl Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let OutFile { path, file } = self.0;
        let file = match file {
            Some(file) => file,
            None => file.insert(
                NewFile::create(path).map_err(|failure| io::Error::other(failure.message))?,
            ),
        };
        file.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A write past the limit on a file's size kills a process before it can clean up, unless the process
/// handles SIGXFSZ. Then the write fails like any other.
fn survive_size_limit() -> io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        const SIGXFSZ: i32 = 25;
        // The handler stays for the life of the process.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        drop(runtime.block_on(async { signal(SignalKind::from_raw(SIGXFSZ)) })?);
    }
    Ok(())
}

/// Refuses an `--out` that is one of the command's other inputs.
pub fn refuse_to_replace<'a>(
    out: Option<&Path>,
    mut inputs: impl Iterator<Item = &'a Path>,
) -> Result<()> {
    match inputs.find(|input| out.is_some_and(|out| is_same_file(input, out))) {
        Some(input) => Err(Failure::new(
            "invalid_option",
            format!("--out would replace {}. Choose another file.", input.display()),
        )),
        None => Ok(()),
    }
}
