//! `logits MODEL TOKEN...` writes the native logits as little-endian `f32`, for browsers to match.

use std::io::Write;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let model = arguments.next().ok_or("usage: logits MODEL TOKEN...")?;
    let tokens = arguments.map(|token| token.parse()).collect::<Result<Vec<u32>, _>>()?;
    let logits = emochat::Engine::open(model, emochat::Options::default())?.logits(&tokens)?;
    let bytes: Vec<u8> = logits.into_iter().flat_map(f32::to_le_bytes).collect();
    Ok(std::io::stdout().write_all(&bytes)?)
}
