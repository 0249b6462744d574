//! The bindings of `src/grammar`, which the engine calls through `src/engine/grammar/remote.rs`.

use emochat_wasm_boundary::Result;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Compiler(emochat_grammar::Compiler);

#[wasm_bindgen]
pub struct Matcher(emochat_grammar::Matcher);

#[wasm_bindgen]
impl Compiler {
    #[wasm_bindgen(constructor)]
    pub fn new(bytes: &[u8], starts: &[usize]) -> Result<Self> {
        Ok(Self(emochat_grammar::Compiler::new(bytes, starts)?))
    }

    pub fn compile(&self, schema: &str, input: &str) -> Result<Matcher> {
        Ok(Matcher(self.0.compile(schema, input)?))
    }

    #[wasm_bindgen(js_name = compileCall)]
    pub fn compile_call(&self, tools: &str, input: &str) -> Result<Matcher> {
        Ok(Matcher(self.0.compile_call(tools, input)?))
    }
}

#[wasm_bindgen]
impl Matcher {
    pub fn mask(&mut self) -> Result<Vec<u32>> {
        Ok(self.0.mask()?)
    }

    pub fn forced(&mut self) -> String {
        self.0.forced()
    }

    pub fn advance(&mut self, token: u32) -> Result<()> {
        Ok(self.0.advance(token)?)
    }

    pub fn check(&self, json: &str) -> Result<()> {
        Ok(self.0.check(json)?)
    }

    #[wasm_bindgen(js_name = isComplete)]
    pub fn is_complete(&self) -> bool {
        self.0.is_complete()
    }
}
