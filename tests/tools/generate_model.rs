//! Writes a model with random weights as a folder of safetensors.

mod generated;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Arguments {
    size: Size,
    /// A folder with tokenizer.json and tokenizer_config.json
    #[arg(long)]
    tokenizer: PathBuf,
    #[arg(long)]
    out: PathBuf,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, ValueEnum)]
enum Size {
    /// A few megabytes, for SmolLM2's tokenizer
    Tiny,
    /// Qwen2.5-0.5B's shape
    QwenSize,
}

fn main() {
    let arguments = Arguments::parse();
    let shape = match arguments.size {
        Size::Tiny => generated::TINY,
        Size::QwenSize => generated::QWEN_SIZE,
    };
    shape.save(&arguments.out, arguments.seed);
    generated::copy_tokenizer(&arguments.tokenizer, &arguments.out);
}
