//! Texts, or pairs of texts, through one of search's encoders.

use crate::bert::{Bert, Linear, Matmul, Sequence, Wanted};
use crate::file::{CONFIG, EncoderFile, TOKENIZER, damaged};
use crate::tokenizer_check::check_tokenizer;
use emochat_core::{Result, ensure, limits};
use emochat_kernel::{Cpu, Isa, Pool};
use tokenizers::{EncodeInput, Encoding, Tokenizer, TruncationParams};

/// The most tokens that are read, as in sentence-transformers for all-MiniLM-L6-v2.
const MOST_TOKENS: usize = 256;
/// The most bytes that are tokenised, which is far more than those tokens need.
const MOST_BYTES: usize = 16 * MOST_TOKENS;
/// The most tokens of a pass that several texts share. Longer ones would be no faster.
const PASS_TOKENS: usize = 128;

pub struct Encoder {
    tokenizer: Tokenizer,
    network: Bert,
    /// A cross-encoder's two layers on the first token's state.
    classifier: Option<[Linear; 2]>,
    isa: Isa,
}

fn read_classifier(file: &EncoderFile, width: usize) -> Result<Option<[Linear; 2]>> {
    let linear = |name: &str, rows| {
        Linear::read(&Matmul { modules: vec![name.into()], rows, columns: width }, file)
    };
    [["pooler.dense", "classifier"], ["classifier.dense", "classifier.out_proj"]]
        .into_iter()
        .find(|[_, last]| file.has(&format!("{last}.weight")))
        .map(|[first, last]| Ok([linear(first, width)?, linear(last, 1)?]))
        .transpose()
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(MOST_BYTES)]
}

fn check_finite(values: &[f32]) -> Result<()> {
    let are_finite = values.iter().all(|value| value.is_finite());
    ensure!(are_finite, BadOutput, "The encoder's output is not finite.");
    Ok(())
}

impl Encoder {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let file = EncoderFile::parse(bytes)?;
        let tokenizer = file.bytes(TOKENIZER)?;
        check_tokenizer(tokenizer)?;
        let mut tokenizer = Tokenizer::from_bytes(tokenizer).map_err(damaged)?;
        let truncation = TruncationParams { max_length: MOST_TOKENS, ..Default::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(damaged)?;
        let config = serde_json::from_slice(file.bytes(CONFIG)?).map_err(damaged)?;
        let network = Bert::read(config, &file)?;
        let classifier = read_classifier(&file, network.width())?;
        Ok(Self { tokenizer, network, classifier, isa: Isa::fastest() })
    }

    /// The mean of the tokens' states, at unit length, and how many tokens were read.
    pub fn embed(&self, text: &str) -> Result<(Vec<f32>, usize)> {
        Ok(self.embed_all(&[text])?.remove(0))
    }

    /// What [`Self::embed`] gives for each text, with short texts sharing passes.
    pub fn embed_all(&self, texts: &[&str]) -> Result<Vec<(Vec<f32>, usize)>> {
        for text in texts {
            limits::check(text.len(), limits::TEXT_BYTES, "bytes in the text")?;
        }
        let (width, mut embedded) = (self.network.width(), Vec::new());
        let mut inputs = texts.iter().map(|text| start_of(text).into());
        self.read_states(&mut inputs, Wanted::All, &mut |states| {
            let mut sum = vec![0.0; width];
            for state in states.chunks(width) {
                sum.iter_mut().zip(state).for_each(|(sum, value)| *sum += value);
            }
            let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-12);
            embedded.push((sum.iter().map(|value| value / length).collect(), states.len() / width));
        })?;
        embedded.iter().try_for_each(|(vector, _): &(Vec<f32>, _)| check_finite(vector))?;
        Ok(embedded)
    }

    /// For each passage, a cross-encoder's logit that it answers `question`.
    pub fn relevances(&self, question: &str, passages: &[&str]) -> Result<Vec<f32>> {
        let [dense, out] =
            self.classifier.as_ref().ok_or_else(|| damaged("it is no cross-encoder"))?;
        let (cpu, mut logits) = (self.cpu(), Vec::new());
        let mut inputs = passages.iter().map(|own| (start_of(question), start_of(own)).into());
        self.read_states(&mut inputs, Wanted::First, &mut |states| {
            let mut pooled = dense.apply(&cpu, &states[..self.network.width()]);
            pooled.iter_mut().for_each(|value| *value = libm::tanhf(*value));
            logits.push(out.apply(&cpu, &pooled)[0]);
        })?;
        check_finite(&logits).map(|()| logits)
    }

    /// Whether `word` is one token, and so is common enough to be no misspelling.
    pub fn knows(&self, word: &str) -> bool {
        self.tokenizer.encode_fast(word, false).is_ok_and(|tokens| tokens.len() == 1)
    }

    /// Gives `read` each input's last states, in order. It holds only one pass's at a time.
    fn read_states(
        &self,
        inputs: &mut dyn Iterator<Item = EncodeInput>,
        wanted: Wanted,
        read: &mut dyn FnMut(&[f32]),
    ) -> Result<()> {
        let mut run_pass = |batch: &[Encoding]| -> Result<()> {
            let texts = batch
                .iter()
                .map(|own| Sequence { tokens: own.get_ids(), types: own.get_type_ids() });
            for states in self.network.states(&self.cpu(), &Vec::from_iter(texts), None, wanted)? {
                read(&states);
            }
            Ok(())
        };
        let mut batch = Vec::<Encoding>::new();
        for input in inputs {
            let encoding = self.tokenizer.encode_fast(input, true).map_err(damaged)?;
            let tokens: usize = batch.iter().map(Encoding::len).sum();
            if tokens > 0 && tokens + encoding.len() > PASS_TOKENS {
                run_pass(&std::mem::take(&mut batch))?;
            }
            batch.push(encoding);
        }
        if batch.is_empty() { Ok(()) } else { run_pass(&batch) }
    }

    /// One thread for each call, so that many calls can run side by side.
    fn cpu(&self) -> Cpu {
        Cpu { isa: self.isa, pool: Pool::new(1) }
    }
}
