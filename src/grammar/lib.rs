//! Which tokens keep a reply within a JSON Schema. llguidance holds what a grammar can, and the rest
//! is checked on the finished value.

mod bounds;
mod compiler;
mod endless;
mod formats;
mod keywords;
mod matcher;
mod parser;
mod pattern;
mod probe;
mod quotation;
mod schema;
mod tools;
mod validator;

pub use compiler::Compiler;
pub use matcher::Matcher;
