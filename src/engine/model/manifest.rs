//! `manifest.json`: the list of parts that, joined in order, are one model file.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use emochat_core::format::JsonFormat;
use emochat_core::limits::MANIFEST_BYTES;
use emochat_core::parts::Part;
use emochat_core::{Error, Result, error};

/// Version 2 added `kind`.
pub const FORMAT: JsonFormat =
    JsonFormat { name: "emochat-pack", subject: "The packed model", version: 2 };

/// A kind of model that is no GGUF, and that a browser runs with another wasm module.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelKind {
    Encoder,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub name: String,
    /// A chat model has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<ModelKind>,
    pub parts: Vec<Part>,
    /// The parts of a second GGUF, cut down to what labels need. Most are among `parts` too.
    #[serde(default)]
    pub emo: Vec<Part>,
    /// The parts of an encoder's adapter for aspects, which are read when it is first used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aspects: Vec<Part>,
}

impl Manifest {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MANIFEST_BYTES {
            return Err(invalid(format!("it is over {MANIFEST_BYTES} bytes")));
        }
        FORMAT.check(text, &|cause| invalid(cause))?;
        let manifest: Self = serde_json::from_str(text).map_err(invalid)?;
        manifest.check()?;
        Ok(manifest)
    }

    pub fn aspect_parts(&self) -> Result<&[Part]> {
        if self.aspects.is_empty() {
            return Err(lacks_aspects(self.kind == Some(ModelKind::Encoder)));
        }
        Ok(&self.aspects)
    }

    fn check(&self) -> Result<()> {
        if self.parts.is_empty() {
            return Err(invalid("it lists no parts"));
        }
        for parts in [&self.parts, &self.emo, &self.aspects] {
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

/// The error for a call for aspects on a model that has no adapter for them.
pub fn lacks_aspects(is_encoder: bool) -> Error {
    let problem = if is_encoder {
        "This model has no adapter for aspects. Load a folder that is newly made"
    } else {
        "This model cannot find aspects. Load emo-mini, whose folder is made"
    };
    error!(UnsupportedModel, "{problem} with `emochat pack emo-mini`.")
}

fn invalid(problem: impl std::fmt::Display) -> Error {
    error!(
        InvalidModel,
        "manifest.json does not describe a packed model: {problem}. Make the folder with \
             `emochat pack`."
    )
}
