//! Measures how far packed models, run by the engine, are from the unquantised model in f32.
//!
//! A trimmed model has no probability for the tokens that it lacks. So both models read the text as
//! the packed one cuts it, the KL is over the tokens that it has, and "lost" is the probability that
//! the unquantised model gives to the others. The perplexity needs no such care: it compares the
//! probability of the whole text, which each model cuts in its own way.

use std::error::Error;
use std::path::PathBuf;

use clap::Parser;
use emochat::{Engine, Options};
use emochat_tools::trimmed::{SourceVocabulary, restricted};
use emochat_tools::unquantised::{CHINESE, Divergence, ENGLISH, Unquantised, perplexity};

#[derive(Parser)]
struct Arguments {
    /// The folder of safetensors that the models were packed from
    source: PathBuf,
    /// Packed folders or GGUF files
    #[arg(required = true)]
    models: Vec<PathBuf>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    let unquantised = Unquantised::open(&arguments.source)?;
    let vocabulary = SourceVocabulary::open(&arguments.source)?;
    println!("| model | text | tokens | KL | lost | same top token | perplexity |");
    println!("|---|---|---|---|---|---|---|");
    for (language, text) in [("English", ENGLISH), ("Chinese", CHINESE)] {
        let source_tokens = vocabulary.encode(text)?;
        let source_logits = unquantised.logits_each(&source_tokens)?;
        let base = perplexity(&source_logits, &source_tokens[1..]);
        for model in &arguments.models {
            let mut engine = Engine::open(model, Options::default())?;
            let (tokens, source_ids) = (engine.tokenize(text)?, vocabulary.ids_of(model)?);
            let logits = engine.logits_each(&tokens)?;
            let read: Vec<u32> = tokens.iter().map(|&token| source_ids[token as usize]).collect();
            let (reference, lost) = match read == source_tokens {
                true => restricted(&source_logits, &source_ids),
                false => restricted(&unquantised.logits_each(&read)?, &source_ids),
            };
            let divergence = Divergence::between(&reference, &logits);
            let length_ratio = (tokens.len() - 1) as f64 / (source_tokens.len() - 1) as f64;
            println!(
                "| {} | {language} | {} | {:.4} | {:.2}% | {:.0}% | {:+.1}% |",
                model.display(),
                tokens.len(),
                divergence.kl,
                100.0 * lost,
                100.0 * divergence.same_top_token,
                100.0 * (perplexity(&logits, &tokens[1..]).powf(length_ratio) / base - 1.0),
            );
        }
    }
    Ok(())
}
