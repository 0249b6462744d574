//! JSON in a template, spaced and escaped as transformers has it, which is what models are trained on.

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use std::io::{Result, Write};

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        out.write_all(b": ")
    }
}

/// A template's arguments, such as an indent, are ignored.
pub(super) fn tojson(
    value: minijinja::Value,
    _: minijinja::value::Rest<minijinja::Value>,
) -> std::result::Result<String, minijinja::Error> {
    let mut json = Vec::new();
    let written = value.serialize(&mut Serializer::with_formatter(&mut json, Spaced));
    written.map_err(|cause| {
        minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, cause.to_string())
    })?;
    Ok(String::from_utf8_lossy(&json).into_owned())
}
