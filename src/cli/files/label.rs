//! `emo --file`: every row goes back out with its label.

use std::path::Path;

use emochat_engine::{CallOptions, Output, Task};
use serde_json::{Value, json};

use super::annotate::{Annotation, annotate};
use super::batch::emotion_of;
use super::texts::Texts;
use crate::failure::Result;
use crate::flags::EngineFlags;
use crate::output::caveat;

pub fn label(
    texts: &Texts,
    out: Option<&Path>,
    json: bool,
    flags: &EngineFlags,
    options: &CallOptions,
) -> Result<()> {
    let columns = &["label", "confidence", "note"];
    annotate(
        texts,
        out,
        json,
        flags,
        options,
        &Annotation { columns, task: &Task::Emo, results: &results },
    )
}

fn results(output: Output, is_json: bool) -> Value {
    let emotion = emotion_of(output);
    if is_json {
        return json!(emotion);
    }
    json!({ "label": emotion.label, "confidence": emotion.confidence, "note": caveat(&emotion) })
}
