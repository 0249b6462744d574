//! An encoder that is a model of its own: a network, its tokenizer, and the adapter and heads that
//! were trained on it for labels.
//!
//! Its file is [`MAGIC`], a version as a `u32`, and then an encoder's safetensors.

use crate::bert::{Adapter, Bert, BertConfig, Matmul, Sequence, Wanted};
use crate::file::{CONFIG, EncoderFile, damaged};
use crate::unigram::{END, START, Unigram};
use emochat_core::{Result, limits};
use emochat_kernel::{Cpu, Isa, Lora, LoraB, Pool};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// The first bytes of the file, where a chat model has `GGUF`.
pub const MAGIC: [u8; 4] = *b"EMOE";
pub(crate) const VERSION: u32 = 1;
pub(crate) const ABOUT: &str = "about.json";
/// The pieces, one on each line, and their log probabilities.
pub(crate) const PIECES: [&str; 2] = ["pieces.txt", "piece_scores"];
pub(crate) const PROBES: &str = "probes.json";
pub(crate) const NGRAMS: &str = "ngrams.bin";

#[derive(Serialize, Deserialize)]
pub(crate) struct About {
    pub name: String,
    pub adapter_rank: usize,
    /// A hash of the tokenizer and the weights, and then one of those and the adapter.
    pub fingerprints: [String; 2],
}

/// The stored name of a half of the adapter. B is stored transposed, as its rows are too short for
/// a block.
pub(crate) fn lora_name(module: &str, half: char) -> String {
    format!("emo.{module}.lora_{half}")
}

/// The files of the heads, which the engine reads.
pub struct Heads<'a> {
    pub probes: &'a str,
    pub ngrams: &'a [u8],
}

pub struct LabelEncoder {
    about: About,
    tokenizer: Unigram,
    network: Bert,
    adapter: Rc<Adapter>,
    cpu: Cpu,
}

impl LabelEncoder {
    /// The most tokens of one text, which leaves positions for its start and end.
    pub const MOST_TOKENS: usize = 510;
    /// The tokens that it adds to each text: its start and its end.
    pub const FRAME_TOKENS: usize = 2;

    pub fn read(bytes: &[u8], pool: Pool) -> Result<(Self, Heads<'_>)> {
        let file = EncoderFile::parse_versioned(bytes, MAGIC, "The encoder", VERSION)?;
        let about: About = serde_json::from_slice(file.bytes(ABOUT)?).map_err(damaged)?;
        let config = serde_json::from_slice(file.bytes(CONFIG)?).map_err(damaged)?;
        let network = Bert::read(config, &file)?;
        let adapter = read_adapter(&file, &network.config, about.adapter_rank, 0)?;
        let pieces = file.text(PIECES[0])?.split('\n');
        let tokenizer = Unigram::new(pieces.clone(), &file.vector(PIECES[1], pieces.count())?);
        let heads = Heads { probes: file.text(PROBES)?, ngrams: file.bytes(NGRAMS)? };
        let cpu = Cpu { isa: Isa::fastest(), pool };
        Ok((Self { about, tokenizer, network, adapter, cpu }, heads))
    }

    pub fn name(&self) -> &str {
        &self.about.name
    }

    /// Tells these weights from all others.
    pub fn fingerprint(&self, adapted: bool) -> &str {
        &self.about.fingerprints[usize::from(adapted)]
    }

    pub fn width(&self) -> usize {
        self.network.width()
    }

    pub fn layers(&self) -> usize {
        self.network.config.num_hidden_layers
    }

    pub fn weight_bytes(&self) -> usize {
        self.network.weight_bytes() + self.adapter.bytes()
    }

    pub fn threads(&self) -> usize {
        self.cpu.pool.threads()
    }

    pub fn simd(&self) -> &'static str {
        self.cpu.isa.name()
    }

    /// `text` must be in Unicode's NFKC.
    pub fn tokenize(&self, text: &str) -> Vec<u32> {
        self.tokenizer.encode(text)
    }

    /// It makes the states good for sentiment, and without it they tell topics apart.
    pub fn adapter(&self) -> &Rc<Adapter> {
        &self.adapter
    }

    /// Runs one pass, and gives each text's last states, with those of its start and end.
    pub fn states(&self, texts: &[&[u32]], adapter: Option<&Adapter>) -> Result<Vec<Vec<f32>>> {
        let framed = Vec::from_iter(texts.iter().map(|&text| [&[START], text, &[END]].concat()));
        let sequences = Vec::from_iter(framed.iter().map(|tokens| Sequence { tokens, types: &[] }));
        self.network.states(&self.cpu, &sequences, adapter, Wanted::All)
    }

    /// The mean of one text's states.
    pub fn mean(&self, states: &[f32]) -> Vec<f32> {
        let states = states.chunks_exact(self.width());
        let (mut mean, share) = (vec![0.0; self.width()], (states.len() as f32).recip());
        for state in states {
            mean.iter_mut().zip(state).for_each(|(mean, value)| *mean += share * value);
        }
        mean
    }

    pub(crate) fn config(&self) -> &BertConfig {
        &self.network.config
    }

    pub(crate) fn cpu(&self) -> &Cpu {
        &self.cpu
    }
}

pub(crate) fn read_adapter(
    file: &EncoderFile,
    config: &BertConfig,
    rank: usize,
    first_layer: usize,
) -> Result<Rc<Adapter>> {
    if !(1..=limits::ADAPTER_RANK).contains(&rank) {
        return Err(damaged("its adapter has an impossible rank"));
    }
    let lora = |Matmul { modules, rows, columns }| -> Result<Lora> {
        let names = Vec::from_iter(modules.iter().map(|module| lora_name(module, 'A')));
        let b = |(index, module): (usize, &String)| -> Result<_> {
            let transposed = file.matrix(&[lora_name(module, 'B')], Some(rank), rows)?;
            let (mut values, mut column) = (vec![0.0; rows * rank], vec![0.0; rows]);
            for at in 0..rank {
                transposed.read_row(at, &mut column);
                let places = values[at..].iter_mut().step_by(rank);
                places.zip(&column).for_each(|(place, value)| *place = *value);
            }
            Ok(Some(LoraB::new(index * rank..(index + 1) * rank, &values)))
        };
        let b = modules.iter().enumerate().map(b).collect::<Result<_>>()?;
        Ok(Lora { a: file.matrix(&names, Some(rank), columns)?, b })
    };
    let layer = |index| {
        config.matmuls(index).into_iter().filter(|_| index >= first_layer).map(lora).collect()
    };
    Ok(Rc::new(Adapter((0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?)))
}
