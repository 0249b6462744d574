//! `logits [--adapted] MODEL TOKEN...` writes the native logits after each token as little-endian
//! `f32`, for browsers and transformers to match.

use std::io::Write;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1).peekable();
    let adapted = arguments.next_if_eq("--adapted").is_some();
    let model = arguments.next().ok_or("usage: logits [--adapted] MODEL TOKEN...")?;
    let tokens = arguments.map(|token| token.parse()).collect::<Result<Vec<u32>, _>>()?;
    let mut engine = emochat::Engine::open(model, emochat::Options::default())?;
    let rows =
        if adapted { engine.chat_logits_each(&tokens) } else { engine.logits_each(&tokens) }?;
    let bytes: Vec<u8> = rows.into_iter().flatten().flat_map(f32::to_le_bytes).collect();
    Ok(std::io::stdout().write_all(&bytes)?)
}
