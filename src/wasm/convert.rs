//! Values on their way between JavaScript and Rust.

use crate::error::{Error, Result, error};
use crate::{limits, options};
use js_sys::{Array, JsString, Object};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use wasm_bindgen::prelude::*;

/// Deeper than any option or task; it also ends a value that holds itself.
const DEPTH: usize = 6;

impl From<Error> for JsValue {
    fn from(error: Error) -> Self {
        to_js(&error).unwrap_or_else(|failure| failure)
    }
}

pub(super) fn to_js(value: &impl Serialize) -> std::result::Result<JsValue, JsValue> {
    Ok(value.serialize(&serde_wasm_bindgen::Serializer::json_compatible())?)
}

/// serde-wasm-bindgen reads only the fields that it expects, so a mistyped option would pass.
/// Going through JSON values refuses it, and lets sizes be checked before anything is copied.
pub(super) fn from_js<T: DeserializeOwned>(value: &JsValue, name: &str) -> Result<T> {
    options::from_json(&to_json(value, name, DEPTH, &mut 0)?, name)
}

fn to_json(value: &JsValue, name: &str, depth: usize, size: &mut usize) -> Result<Value> {
    *size += 32 + value.dyn_ref::<JsString>().map_or(0, JsString::length) as usize;
    limits::check(*size, limits::CALL_BYTES, "bytes or more in one call")?;
    let refusal = |reason: &str| error!(InvalidOption, "The value of {name} {reason}.");
    if let Some(text) = value.as_string() {
        Ok(text.into())
    } else if let Some(number) = value.as_f64() {
        match number {
            _ if !number.is_finite() => Err(refusal("must be a finite number")),
            0.0..1e19 if number.fract() == 0.0 => Ok((number as u64).into()),
            _ => Ok(number.into()),
        }
    } else if let Some(flag) = value.as_bool() {
        Ok(flag.into())
    } else if value.is_null_or_undefined() {
        Ok(Value::Null)
    } else if depth == 0 || !value.is_object() {
        Err(refusal("must be plain data"))
    } else if let Some(items) = value.dyn_ref::<Array>() {
        items.iter().map(|item| to_json(&item, name, depth - 1, size)).collect()
    } else {
        let mut fields = serde_json::Map::new();
        for entry in
            Object::entries(value.unchecked_ref()).iter().map(JsValue::unchecked_into::<Array>)
        {
            let (key, value) = (entry.get(0).as_string().unwrap_or_default(), entry.get(1));
            if !value.is_undefined() {
                fields.insert(key.clone(), to_json(&value, &key, depth - 1, size)?);
            }
        }
        Ok(fields.into())
    }
}
