//! The forward pass of a BERT encoder.

use crate::file::{EncoderFile, WORDS};
use emochat_core::{Result, ensure, limits};
use emochat_kernel::{Activations, BLOCK, Cpu, Lora, LoraChoice, Matrix, Run};
use serde::{Deserialize, Serialize};
use std::array::from_fn;

/// As in transformers' `config.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct BertConfig {
    pub model_type: String,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub layer_norm_eps: f32,
}

/// Matrices of one shape that read the same input, and so make one matmul.
pub(crate) struct Matmul {
    /// transformers' name of each.
    pub modules: Vec<String>,
    pub rows: usize,
    pub columns: usize,
}

impl BertConfig {
    /// A layer's matmuls, in their order.
    pub fn matmuls(&self, layer: usize) -> [Matmul; 4] {
        let (width, inner) = (self.hidden_size, self.intermediate_size);
        let qkv = ["attention.self.query", "attention.self.key", "attention.self.value"];
        let matmul = |names: &[&str], rows, columns| Matmul {
            modules: names.iter().map(|name| format!("encoder.layer.{layer}.{name}")).collect(),
            rows,
            columns,
        };
        [
            matmul(&qkv, width, width),
            matmul(&["attention.output.dense"], width, width),
            matmul(&["intermediate.dense"], inner, width),
            matmul(&["output.dense"], width, inner),
        ]
    }
}

/// The weights of a [`Matmul`], with their biases side by side.
pub(crate) struct Linear {
    weights: Vec<Matrix>,
    biases: Vec<f32>,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
}

struct Layer {
    linears: Vec<Linear>,
    attention_norm: Norm,
    norm: Norm,
}

/// For each layer, a LoRA for each of its matmuls, or none at all.
pub struct Adapter(pub(crate) Vec<Vec<Lora>>);

impl Adapter {
    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        self.0.iter().flatten().map(Lora::bytes).sum()
    }
}

/// The tokens of each text whose last states are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    All,
    /// Most of the last layer is then left out for the others.
    #[cfg_attr(not(feature = "search"), allow(dead_code))]
    First,
}

/// One text's tokens. `types` says which text of a pair each belongs to, and is empty for a lone text.
#[derive(Clone, Copy)]
pub(crate) struct Sequence<'a> {
    pub tokens: &'a [u32],
    pub types: &'a [u32],
}

pub(crate) struct Bert {
    pub config: BertConfig,
    words: Matrix,
    positions: Matrix,
    types: Matrix,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn read(config: BertConfig, file: &EncoderFile) -> Result<Self> {
        let BertConfig { hidden_size: width, intermediate_size: inner, .. } = config;
        let is_side =
            |side: usize| (1..=limits::MATRIX_SIDE).contains(&side) && side.is_multiple_of(BLOCK);
        let is_usual = ["bert", "xlm-roberta"].contains(&config.model_type.as_str())
            && is_side(width)
            && is_side(inner)
            && width.is_multiple_of(config.num_attention_heads.saturating_mul(8));
        ensure!(
            is_usual,
            UnsupportedModel,
            "The encoder is no BERT or XLM-RoBERTa of a usual shape."
        );
        let norm = |name: &str| -> Result<_> {
            let part = |part: &str| file.vector(&format!("{name}.LayerNorm.{part}"), width);
            Ok(Norm { scale: part("weight")?, bias: part("bias")? })
        };
        let layer = |index| -> Result<_> {
            let linears = config.matmuls(index).map(|matmul| Linear::read(&matmul, file));
            Ok(Layer {
                linears: linears.into_iter().collect::<Result<_>>()?,
                attention_norm: norm(&format!("encoder.layer.{index}.attention.output"))?,
                norm: norm(&format!("encoder.layer.{index}.output"))?,
            })
        };
        let table = |name: &str| file.matrix(&[name.into()], None, width);
        Ok(Self {
            words: table(WORDS)?,
            positions: table("embeddings.position_embeddings.weight")?,
            types: table("embeddings.token_type_embeddings.weight")?,
            norm: norm("embeddings")?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            config,
        })
    }

    pub fn width(&self) -> usize {
        self.config.hidden_size
    }

    /// The memory that its matrices take.
    pub fn weight_bytes(&self) -> usize {
        let linears = self.layers.iter().flat_map(|layer| &layer.linears);
        let matrices = linears.flat_map(|linear| &linear.weights);
        matrices.chain([&self.words, &self.positions, &self.types]).map(Matrix::bytes).sum()
    }

    /// Each text's last states, from one pass. A text gets the same bits in any company.
    pub fn states(
        &self,
        cpu: &Cpu,
        texts: &[Sequence],
        adapter: Option<&Adapter>,
        wanted: Wanted,
    ) -> Result<Vec<Vec<f32>>> {
        let (width, head_size) = (self.width(), self.width() / self.config.num_attention_heads);
        let norm = |rows: &mut [f32], Norm { scale, bias }: &Norm| {
            cpu.layer_norm(rows, scale, bias, self.config.layer_norm_eps);
        };
        let (mut hidden, mut runs) = (Vec::new(), Vec::new());
        for &text in texts {
            runs.push(run(hidden.len() / width, text.tokens.len()));
            self.embed(text, &mut hidden)?;
        }
        norm(&mut hidden, &self.norm);
        let (mut qkv, mut attended) = (vec![0.0; 3 * hidden.len()], vec![0.0; hidden.len()]);
        let mut pass = Pass::new(cpu, width);
        for (index, layer) in self.layers.iter().enumerate() {
            let [to_qkv, from_heads, up, down] = from_fn(|matmul| Adapted {
                linear: &layer.linears[matmul],
                lora: adapter.and_then(|adapter| adapter.0[index].get(matmul)),
            });
            pass.project(&to_qkv, &hidden, false, &mut qkv);
            cpu.attend_all(&runs, &qkv, (width, head_size), &mut attended);
            if wanted == Wanted::First && index + 1 == self.layers.len() {
                keep_first_rows(&mut runs, width, [&mut hidden, &mut attended]);
            }
            pass.project(&from_heads, &attended, true, &mut hidden);
            norm(&mut hidden, &layer.attention_norm);
            pass.feed_forward(&up, &down, &mut hidden);
            norm(&mut hidden, &layer.norm);
        }
        Ok(runs
            .iter()
            .map(|run| hidden[run.first_row * width..][..run.rows * width].into())
            .collect())
    }

    /// Appends each token's first state to `hidden`.
    fn embed(&self, Sequence { tokens, types }: Sequence, hidden: &mut Vec<f32>) -> Result<()> {
        ensure!(!tokens.is_empty(), InvalidModel, "The encoder's tokenizer gave no tokens.");
        let first_position = if self.config.model_type == "bert" { 0 } else { 2 };
        let (start, mut part) = (hidden.len(), vec![0.0; self.width()]);
        hidden.resize(start + tokens.len() * self.width(), 0.0);
        for (at, row) in hidden[start..].chunks_exact_mut(self.width()).enumerate() {
            for (table, index) in [
                (&self.words, tokens[at] as usize),
                (&self.positions, first_position + at),
                (&self.types, types.get(at).map_or(0, |&kind| kind as usize)),
            ] {
                ensure!(
                    index < table.rows(),
                    InvalidModel,
                    "The encoder's tokenizer does not fit its weights."
                );
                table.read_row(index, &mut part);
                row.iter_mut().zip(&part).for_each(|(sum, value)| *sum += value);
            }
        }
        Ok(())
    }
}

impl Linear {
    pub fn read(Matmul { modules, rows, columns }: &Matmul, file: &EncoderFile) -> Result<Self> {
        let mut linear = Self { weights: Vec::new(), biases: Vec::new() };
        for module in modules {
            linear.weights.push(file.matrix(
                &[format!("{module}.weight")],
                Some(*rows),
                *columns,
            )?);
            linear.biases.extend(file.vector(&format!("{module}.bias"), *rows)?);
        }
        Ok(linear)
    }

    fn parts(&self) -> (&[Matrix], &[f32]) {
        (&self.weights, &self.biases)
    }

    /// Its outputs for one row of inputs. It must have a single matrix, which may have any number
    /// of rows.
    #[cfg(feature = "search")]
    pub fn apply(&self, cpu: &Cpu, row: &[f32]) -> Vec<f32> {
        let (mut input, mut out) = (Activations::default(), self.biases.clone());
        cpu.quantise(1, row, row.len(), None, &mut input);
        cpu.add_products(&[&self.weights[0]], &input, None, 1.0, &mut out);
        out
    }
}

fn run(first_row: usize, rows: usize) -> Run {
    Run { sequence: 0, first_row, rows, first_position: 0 }
}

/// Shrinks each run to its first row, and closes the gaps in `buffers`.
fn keep_first_rows(runs: &mut [Run], width: usize, buffers: [&mut Vec<f32>; 2]) {
    for buffer in buffers {
        for (row, Run { first_row, .. }) in runs.iter().enumerate() {
            buffer.copy_within(first_row * width..(first_row + 1) * width, row * width);
        }
        buffer.truncate(runs.len() * width);
    }
    runs.iter_mut().enumerate().for_each(|(row, own)| *own = run(row, 1));
}

/// A matmul's weights, with the LoRA that all texts of a pass have there.
struct Adapted<'a> {
    linear: &'a Linear,
    lora: Option<&'a Lora>,
}

impl LoraChoice for Adapted<'_> {
    fn of(&self, _: &Run) -> Option<&Lora> {
        self.lora
    }
}

/// The scratch memory for the matmuls of a pass.
struct Pass<'a> {
    cpu: &'a Cpu,
    width: usize,
    input: Activations,
    inner: Activations,
    low_rank: Vec<f32>,
}

impl<'a> Pass<'a> {
    fn new(cpu: &'a Cpu, width: usize) -> Self {
        let (input, inner, low_rank) = Default::default();
        Self { cpu, width, input, inner, low_rank }
    }

    /// Puts `rows` through a matmul. The result is added to `out` if that is a `residual`.
    fn project(&mut self, matmul: &Adapted, rows: &[f32], residual: bool, out: &mut [f32]) {
        let Self { cpu, width, input, low_rank, .. } = self;
        let all = [run(0, rows.len() / *width)];
        cpu.quantise(1, rows, *width, None, input);
        let lora = cpu.lora_down(&all, matmul, input, low_rank);
        cpu.linear(matmul.linear.parts(), input, lora, residual, out);
    }

    /// Adds `down(GELU(up(hidden)))` to `hidden`.
    fn feed_forward(&mut self, up: &Adapted, down: &Adapted, hidden: &mut [f32]) {
        let Self { cpu, width, input, inner, low_rank } = self;
        let all = [run(0, hidden.len() / *width)];
        cpu.quantise(1, hidden, *width, None, input);
        let lora = cpu.lora_down(&all, up, input, low_rank);
        cpu.linear_gelu(up.linear.parts(), input, lora, inner);
        let lora = cpu.lora_down(&all, down, inner, low_rank);
        cpu.linear(down.linear.parts(), inner, lora, true, hidden);
    }
}
