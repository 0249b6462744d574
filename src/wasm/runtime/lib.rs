//! The bindings of the engine, which the worker calls. They convert values and decide nothing.

mod completions;
mod runtime;
#[cfg(feature = "chat")]
mod saved_kv;

use emochat_core::{limits, parts};
use emochat_engine::model::Helper;
use emochat_engine::model::manifest::Manifest;
use emochat_engine::preset::Preset;
use emochat_wasm_boundary::{Result, from_js, to_js};
use sha2::{Digest, Sha256};
use std::sync::Mutex;
use wasm_bindgen::prelude::*;

/// The handles that helper threads serve. They find their pool here, as the memory is shared.
static HELPERS: Mutex<Vec<Helper>> = Mutex::new(Vec::new());

#[wasm_bindgen(js_name = readManifest)]
pub fn read_manifest(text: &str) -> Result<JsValue> {
    Ok(to_js(&Manifest::parse(text)?))
}

#[wasm_bindgen(js_name = findPreset)]
pub fn find_preset(name: Option<String>, language: JsValue) -> Result<JsValue> {
    let default = Preset::default_for(from_js(&language, "language")?);
    Ok(name.map_or(Some(default), |name| Preset::find(&name)).map_or(JsValue::UNDEFINED, to_js))
}

#[wasm_bindgen(js_name = checkModelSize)]
pub fn check_model_size(bytes: f64, device_bytes: f64, page_bytes: f64) -> Result<()> {
    limits::check_model_bytes(bytes as u64)?;
    Ok(limits::check_device_holds(bytes, device_bytes, page_bytes)?)
}

/// For pages that are not secure contexts, and so lack `crypto.subtle`.
#[wasm_bindgen]
pub fn sha256(bytes: &[u8]) -> String {
    parts::sha256(bytes)
}

/// The SHA-256 of a file that arrives in pieces, which `crypto.subtle` cannot give.
#[wasm_bindgen]
#[derive(Default)]
pub struct Hasher(Sha256);

#[wasm_bindgen]
impl Hasher {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// The hash of the bytes so far.
    pub fn hex(&self) -> String {
        format!("{:x}", self.0.clone().finalize())
    }
}

/// The checksum of a block of a cached model.
#[wasm_bindgen]
pub fn xxh64(bytes: &[u8], seed: u64) -> u64 {
    twox_hash::XxHash64::oneshot(seed, bytes)
}

#[wasm_bindgen(js_name = chooseThreads)]
pub fn choose_threads(requested: JsValue, cores: usize) -> Result<usize> {
    Ok(emochat_engine::choose_threads(from_js(&requested, "number of threads")?, cores)?)
}

/// Makes this thread a helper of a runtime's pool, until the pool is dropped.
#[wasm_bindgen(js_name = serveThread)]
pub fn serve_thread(address: usize) {
    let helper = HELPERS.lock().ok().and_then(|helpers| helpers.get(address).cloned());
    helper.expect("the address came from threadAddress").serve();
}
