//! The bindings that pass KV files between the engine and the browser's storage.

use super::runtime::Runtime;
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;

fn bytes_of(words: &[u32]) -> Uint8Array {
    Uint8Array::new(&js_sys::Uint32Array::from(words).buffer())
}

#[wasm_bindgen]
impl Runtime {
    #[wasm_bindgen(js_name = saveKv)]
    pub fn save_kv(&mut self, file_hash: &str) {
        self.loading.save_kv(file_hash);
    }

    #[wasm_bindgen(js_name = wantedPrefix)]
    pub fn wanted_prefix(&mut self) -> Option<String> {
        self.loading.saved_kv()?.wanted_prefix()
    }

    #[wasm_bindgen(js_name = supplyPrefix)]
    pub fn supply_prefix(&mut self, mut file: Vec<u8>) -> bool {
        self.loading.saved_kv().is_some_and(|mut saved| saved.supply_prefix(&mut file))
    }

    /// The name and the bytes.
    #[wasm_bindgen(js_name = unsavedPrefix)]
    pub fn unsaved_prefix(&mut self) -> Option<Array> {
        let (name, words) = self.loading.saved_kv()?.unsaved_prefix()?;
        let pair = Array::new();
        pair.push(&name.into());
        pair.push(&bytes_of(&words));
        Some(pair)
    }

    #[wasm_bindgen(js_name = sessionKv)]
    pub fn session_kv(&mut self, id: &str, turns: usize) -> Option<Uint8Array> {
        Some(bytes_of(&self.loading.saved_kv()?.session_file(id, turns)?))
    }

    #[wasm_bindgen(js_name = restoreSessionKv)]
    pub fn restore_session_kv(&mut self, id: &str, mut file: Vec<u8>) -> bool {
        self.loading.saved_kv().is_some_and(|saved| saved.restore_session(id, &mut file))
    }
}

#[wasm_bindgen(js_name = kvFilesToKeep)]
pub fn kv_files_to_keep(sizes: &[f64]) -> usize {
    emochat_engine::model::kv_files_to_keep(sizes.iter().map(|&size| size as u64))
}
