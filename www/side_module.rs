//! What every wasm module beside the core has: the errors, the limits, and values crossing as JSON.

// Each module uses only a part of these.
#![allow(dead_code, unused_macros)]

#[path = "../src/error.rs"]
pub mod error;
#[path = "../src/language.rs"]
pub mod language;
#[path = "../src/limits.rs"]
pub mod limits;

use error::{Error, ErrorCode, Result};
use serde::{Serialize, de::DeserializeOwned};

impl From<Error> for wasm_bindgen::JsValue {
    fn from(error: Error) -> Self {
        to_json(&error).into()
    }
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|cause| Error::new(ErrorCode::InvalidOption, cause.to_string()))
}
