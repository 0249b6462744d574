//! `manifest.json`: the list of parts that, joined in order, are one GGUF file.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::error::error;
use crate::limits::{MANIFEST_BYTES, PART_BYTES};
use crate::{Error, Result};

pub(crate) const FORMAT: &str = "emochat-pack";
pub(crate) const VERSION: u64 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub name: String,
    pub parts: Vec<Part>,
    /// The parts of a second GGUF, cut down to what labels need. Most are among `parts` too.
    #[serde(default)]
    pub emo: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub name: String,
    pub size: u64,
    pub sha256: String,
}

/// What every version of the format starts with.
#[derive(Deserialize)]
pub(crate) struct Envelope {
    pub format: String,
    pub version: u64,
}

impl Manifest {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MANIFEST_BYTES {
            return Err(invalid(format!("it is over {MANIFEST_BYTES} bytes")));
        }
        let envelope: Envelope = serde_json::from_str(text).map_err(invalid)?;
        if envelope.format != FORMAT {
            return Err(invalid(format!("its format is not \"{FORMAT}\"")));
        }
        if envelope.version != VERSION {
            return Err(error!(
                UnsupportedVersion,
                "This model was packed in format version {}, and this emochat reads version \
                     {VERSION}. Update emochat, or pack the model again.",
                envelope.version
            ));
        }
        let manifest: Self = serde_json::from_str(text).map_err(invalid)?;
        manifest.check()?;
        Ok(manifest)
    }

    fn check(&self) -> Result<()> {
        if self.parts.is_empty() {
            return Err(invalid("it lists no parts"));
        }
        for parts in [&self.parts, &self.emo] {
            let mut names = HashSet::new();
            for part in parts {
                part.problem().map_or(Ok(()), |problem| Err(invalid(problem)))?;
                if !names.insert(&part.name) {
                    return Err(invalid(format!("it lists {:?} twice", part.name)));
                }
            }
        }
        Ok(())
    }
}

impl Part {
    pub fn problem(&self) -> Option<String> {
        let is_hex = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        let problem = if !is_plain_name(&self.name) {
            "is not a plain file name inside the folder".into()
        } else if !(1..=PART_BYTES).contains(&self.size) {
            format!("must have between 1 and {PART_BYTES} bytes")
        } else if self.sha256.len() != 64 || !self.sha256.bytes().all(is_hex) {
            "needs a SHA-256 of 64 lower-case hex digits".into()
        } else {
            return None;
        };
        Some(format!("part {:?} {problem}", self.name))
    }
}

/// Whether `name` means the same file of a folder as a path and as a relative URL.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (1..=255).contains(&name.len()) && !name.starts_with('.') && name.bytes().all(is_plain)
}

fn invalid(problem: impl std::fmt::Display) -> Error {
    error!(
        InvalidModel,
        "manifest.json does not describe a packed model: {problem}. Make the folder with \
             `emochat pack`."
    )
}
