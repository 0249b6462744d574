//! Grammars: linked into a native build, and a module of their own in the browser.

#[cfg(not(target_arch = "wasm32"))]
mod local;
#[cfg(target_arch = "wasm32")]
mod remote;

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use local::{Compiler, Matcher};
#[cfg(target_arch = "wasm32")]
pub(crate) use remote::{Compiler, Matcher, is_loaded};
