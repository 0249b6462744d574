//! The grammar crate's API, for the browser, where it is a separate wasm module. The worker fetches
//! that when a call first needs it, and leaves its exports in a global.

use emochat_core::{Error, ErrorCode, Result};
use wasm_bindgen::prelude::*;

type Thrown<T> = std::result::Result<T, JsValue>;

#[wasm_bindgen(js_namespace = emochatGrammar)]
extern "C" {
    #[wasm_bindgen(js_name = Compiler)]
    type JsCompiler;
    #[wasm_bindgen(constructor, catch, js_class = Compiler)]
    fn new(bytes: &[u8], starts: &[usize]) -> Thrown<JsCompiler>;
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(method, catch)]
    fn compile(this: &JsCompiler, schema: &str, input: &str) -> Thrown<JsMatcher>;
    #[wasm_bindgen(method, catch, js_name = compileCall)]
    fn compile_call(this: &JsCompiler, tools: &str, input: &str) -> Thrown<JsMatcher>;

    type JsMatcher;
    #[wasm_bindgen(method, catch)]
    fn mask(this: &JsMatcher) -> Thrown<Vec<u32>>;
    #[wasm_bindgen(method)]
    fn forced(this: &JsMatcher) -> String;
    #[wasm_bindgen(method, catch)]
    fn advance(this: &JsMatcher, token: u32) -> Thrown<()>;
    #[wasm_bindgen(method, catch)]
    fn check(this: &JsMatcher, json: &str) -> Thrown<()>;
    #[wasm_bindgen(method, js_name = isComplete)]
    fn is_complete(this: &JsMatcher) -> bool;
    #[wasm_bindgen(method)]
    fn free(this: &JsMatcher);
}

pub(crate) fn is_loaded() -> bool {
    js_sys::Reflect::has(&js_sys::global(), &"emochatGrammar".into()).unwrap_or(false)
}

/// Converts what the grammar module threw. Its errors come as `{code, message}`. Anything else is a
/// trap, which ends the worker.
fn received(thrown: JsValue) -> Error {
    let field = |name: &str| js_sys::Reflect::get(&thrown, &name.into()).ok()?.as_string();
    let (Some(code), Some(message)) = (field("code"), field("message")) else {
        wasm_bindgen::throw_val(thrown)
    };
    let is_option = code == "invalid_option";
    Error::new(if is_option { ErrorCode::InvalidOption } else { ErrorCode::BadOutput }, message)
}

pub(crate) struct Compiler(JsCompiler);

pub(crate) struct Matcher(JsMatcher);

impl Compiler {
    pub fn new(bytes: &[u8], starts: &[usize]) -> Result<Self> {
        JsCompiler::new(bytes, starts).map(Self).map_err(received)
    }

    pub fn compile(&self, schema: &str, input: &str) -> Result<Matcher> {
        self.0.compile(schema, input).map(Matcher).map_err(received)
    }

    pub fn compile_call(&self, tools: &str, input: &str) -> Result<Matcher> {
        self.0.compile_call(tools, input).map(Matcher).map_err(received)
    }
}

impl Matcher {
    pub fn mask(&mut self) -> Result<Vec<u32>> {
        self.0.mask().map_err(received)
    }

    pub fn forced(&mut self) -> String {
        self.0.forced()
    }

    pub fn advance(&mut self, token: u32) -> Result<()> {
        self.0.advance(token).map_err(received)
    }

    pub fn check(&self, json: &str) -> Result<()> {
        self.0.check(json).map_err(received)
    }

    pub fn is_complete(&self) -> bool {
        self.0.is_complete()
    }
}

impl Drop for Matcher {
    fn drop(&mut self) {
        self.0.free();
    }
}
