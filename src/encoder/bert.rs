//! The forward pass of a BERT encoder.

use crate::file::{EncoderFile, WORDS};
use emochat_core::{Result, ensure, limits};
use emochat_kernel::{Activations, BLOCK, Cpu, Lora, LoraChoice, Matrix, Run};
use serde::{Deserialize, Serialize};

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
pub(crate) type Adapter = Vec<Vec<Lora>>;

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

    /// Each token's last state, text after text. A text gets the same bits in any company.
    pub fn states(
        &self,
        cpu: &Cpu,
        texts: &[Sequence],
        adapter: Option<&Adapter>,
    ) -> Result<Vec<f32>> {
        let (width, head_size) = (self.width(), self.width() / self.config.num_attention_heads);
        let norm = |rows: &mut [f32], Norm { scale, bias }: &Norm| {
            cpu.layer_norm(rows, scale, bias, self.config.layer_norm_eps);
        };
        let mut hidden = Vec::new();
        texts.iter().try_for_each(|&text| self.embed(text, &mut hidden))?;
        norm(&mut hidden, &self.norm);
        let (mut attended, mut pass) =
            (vec![0.0; hidden.len()], Pass::new(cpu, hidden.len() / width));
        for (index, layer) in self.layers.iter().enumerate() {
            let mut apply = |matmul: usize, rows: &[f32], residual: &[f32]| {
                let lora = adapter.and_then(|adapter| adapter[index].get(matmul));
                pass.project(&layer.linears[matmul], lora, rows, residual)
            };
            let (qkv, mut start) = (apply(0, &hidden, &[]), 0);
            for len in texts.iter().map(|text| text.tokens.len() * width) {
                let out = &mut attended[start..][..len];
                cpu.attend_all(&qkv[3 * start..][..3 * len], width, head_size, out);
                start += len;
            }
            hidden = apply(1, &attended, &hidden);
            norm(&mut hidden, &layer.attention_norm);
            let mut inner = apply(2, &hidden, &[]);
            cpu.gelu(&mut inner);
            hidden = apply(3, &inner, &hidden);
            norm(&mut hidden, &layer.norm);
        }
        Ok(hidden)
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
}

/// The scratch memory for the matmuls of some tokens.
pub(crate) struct Pass<'a> {
    cpu: &'a Cpu,
    runs: [Run; 1],
    input: Activations,
    low_rank: Vec<f32>,
}

struct ForEveryRun<'a>(Option<&'a Lora>);

impl LoraChoice for ForEveryRun<'_> {
    fn of(&self, _: &Run) -> Option<&Lora> {
        self.0
    }
}

impl<'a> Pass<'a> {
    pub fn new(cpu: &'a Cpu, tokens: usize) -> Self {
        let runs = [Run { sequence: 0, first_row: 0, rows: tokens, first_position: 0 }];
        Self { cpu, runs, input: Activations::default(), low_rank: Vec::new() }
    }

    /// `rows` through each matrix of `linear`, side by side, plus `residual` if there is one.
    pub fn project(
        &mut self,
        linear: &Linear,
        lora: Option<&Lora>,
        rows: &[f32],
        residual: &[f32],
    ) -> Vec<f32> {
        let (Self { cpu, runs, input, low_rank }, choice) = (self, ForEveryRun(lora));
        let mut out = linear.biases.repeat(runs[0].rows);
        out.iter_mut().zip(residual).for_each(|(sum, value)| *sum += value);
        cpu.quantise(1, rows, rows.len() / runs[0].rows, None, input);
        let lora = cpu.lora_down(runs, &choice, input, low_rank);
        cpu.add_products(&Vec::from_iter(&linear.weights), input, lora, 1.0, &mut out);
        out
    }
}
