//! The fixtures that seeds come from, and how one input holds several.

use emochat_engine::Options;
use emochat_engine::model::folder::read_folder;
use std::borrow::Cow;

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures");

pub fn engine_options() -> Options {
    let mut options = Options::default();
    (options.threads, options.context_tokens) = (Some(1), 1024);
    options
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{FIXTURES}/{name}")).expect(name)
}

pub fn fixtures(names: &[&str]) -> Vec<Vec<u8>> {
    names.iter().copied().map(fixture).collect()
}

/// A packed folder as one file, which is what its reader gets once the checksums have passed.
pub fn joined_parts(name: &str) -> Vec<u8> {
    let (path, mut bytes) = (format!("{FIXTURES}/{name}"), Vec::new());
    std::io::copy(&mut read_folder(path.as_ref()).expect(name), &mut bytes).expect(name);
    bytes
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// The first lines of an input, and then all the rest. Those that it lacks are empty.
pub fn lines<const COUNT: usize>(bytes: &[u8]) -> [&[u8]; COUNT] {
    let mut lines = bytes.splitn(COUNT, |&byte| byte == b'\n');
    std::array::from_fn(|_| lines.next().unwrap_or_default())
}
