//! One forward pass for every architecture, over any number of sequences at once.

use super::adapter::Projection;
use super::architecture::RopePairs;
use super::config::Config;
use super::output_head::{HeadBatch, quantise_for_head};
use super::span::{Readout, Span};
use super::weights::{Layer, Model};
use emochat_kernel::{Activations, Bits, Cpu, Isa, Lora, LoraChoice, Pool, Run};
use std::sync::Arc;

/// Buffers that grow to the largest batch and are then reused. `rows` is the tokens in the batch.
#[derive(Default)]
struct Scratch {
    runs: Vec<Run>,
    hidden: Vec<f32>,   // rows × hidden
    rope: Vec<f32>,     // rows × head size: RoPE's cosines, then its sines
    qkv: Vec<f32>,      // rows × (queries + keys + values)
    attended: Vec<f32>, // rows × queries
    scores: Vec<f32>,
    low_rank: Vec<f32>, // rows × the adapters' rank
    state: Vec<f32>,    // hidden: one row, normalised
    input: Activations,
    gated: Activations,
    exact: HeadBatch,
    screened: HeadBatch,
    recorder: InputRecorder,
}

/// Keeps the inputs of matmuls, while `pack` calibrates.
#[derive(Default)]
struct InputRecorder(Option<Vec<Vec<f32>>>);

impl InputRecorder {
    fn record(&mut self, input: &Activations) {
        self.0.iter_mut().for_each(|inputs| inputs.push(input.to_floats()));
    }
}

/// Runs forward passes of one model.
pub(crate) struct Runner {
    cpu: Cpu,
    model: Arc<Model>,
    scratch: Scratch,
}

impl Runner {
    pub fn new(model: Arc<Model>, pool: Pool) -> Self {
        let cpu = Cpu { isa: Isa::fastest(), pool };
        Self { cpu, model, scratch: Scratch::default() }
    }

    pub fn threads(&self) -> usize {
        self.cpu.pool.threads()
    }

    pub fn simd(&self) -> &'static str {
        self.cpu.isa.name()
    }

    /// Feeds each span its next chunk of tokens. The model must reach as deep as their caches, and
    /// be whole where they read logits.
    pub fn forward(&mut self, spans: &mut [Span]) {
        let model = Arc::clone(&self.model);
        self.embed(spans);
        for (index, layer) in model.layers.iter().map_while(|layer| layer.get()).enumerate() {
            let depth = index + 1;
            if self.scratch.runs.is_empty() {
                break;
            }
            self.project_qkv(layer, index, spans);
            // In a span's last layer the cache is now complete, so only rows that are read go on.
            self.keep_rows(spans, |span, rows| match span.readout {
                _ if depth < span.cache.depth() => rows,
                Readout::EveryState | Readout::EveryLogits | Readout::Pooled { .. } => rows,
                Readout::ScreenedLogits { last } => {
                    rows.min(last.saturating_sub(span.tokens_left()))
                }
                Readout::Nothing => 0,
                _ => usize::from(span.tokens_left() == 0),
            });
            if !self.scratch.runs.is_empty() {
                self.attention(layer, index, spans);
                self.feed_forward(layer, index, spans);
                self.read_states(depth, spans);
                self.keep_rows(
                    spans,
                    |span, rows| if depth < span.cache.depth() { rows } else { 0 },
                );
            }
        }
        let Scratch { exact, screened, input, .. } = &mut self.scratch;
        exact.finish((&self.cpu, &model), false, input, spans);
        screened.finish((&self.cpu, &model), true, input, spans);
    }

    /// The inputs that `tokens` produce for each matmul of each layer, in order, and then for the
    /// output head.
    pub fn matmul_inputs(&mut self, tokens: &[u32]) -> Vec<Vec<f32>> {
        let cache = self.model.cache(self.model.config.layers);
        let mut spans = [Span::new(cache, tokens.to_vec(), Readout::EveryState)];
        self.scratch.recorder.0 = Some(Vec::new());
        self.forward(&mut spans);
        let mut inputs = self.scratch.recorder.0.take().unwrap_or_default();
        let norm = self.model.head.get().expect("the model is whole").norm.iter().cycle();
        inputs
            .push(spans[0].output.iter().zip(norm).map(|(state, weight)| state * weight).collect());
        inputs
    }

    /// Runs the first layer with every size of tile. A browser then optimises the kernels while
    /// the other layers are still loading.
    pub fn warm_up(&mut self) {
        for tokens in [7, 2, 1] {
            self.forward(&mut [Span::new(
                self.model.cache(1),
                vec![0; tokens],
                Readout::EveryState,
            )]);
        }
    }

    fn embed(&mut self, spans: &mut [Span]) {
        let Scratch { runs, hidden, rope, .. } = &mut self.scratch;
        let frequencies = self.model.rope_frequencies.get().expect("spans wait for their layers");
        let (width, half) = (self.model.config.hidden, frequencies.len());
        let embedding = self.model.embedding.get().expect("spans wait for their layers");
        hidden.clear();
        rope.clear();
        runs.clear();
        for (sequence, span) in spans.iter_mut().enumerate() {
            let (rows, first_position) =
                (span.chunk_limit.min(span.tokens_left()), span.cache.len());
            runs.push(Run { sequence, first_row: hidden.len() / width, rows, first_position });
            let tokens = &span.tokens[span.fed..][..rows];
            span.cache.extend(tokens);
            span.fed += rows;
            for (position, &token) in (first_position..).zip(tokens) {
                let (row, angles) = (hidden.len(), rope.len());
                hidden.resize(row + width, 0.0);
                embedding.read_row(token as usize, &mut hidden[row..]);
                hidden[row..]
                    .iter_mut()
                    .for_each(|value| *value *= self.model.config.embedding_scale);
                rope.resize(angles + 2 * half, 0.0);
                for (pair, frequency) in frequencies.iter().enumerate() {
                    let (sin, cos) = libm::sincos(position as f64 * frequency);
                    (rope[angles + pair], rope[angles + half + pair]) = (cos as f32, sin as f32);
                }
            }
        }
    }

    /// The QKV projection and RoPE. Keys and values go into the caches.
    fn project_qkv(&mut self, layer: &Layer, index: usize, spans: &mut [Span]) {
        let (cpu, config) = (&self.cpu, &self.model.config);
        let Scratch { runs, hidden, rope, qkv, input, low_rank, recorder, .. } = &mut self.scratch;
        cpu.quantise(
            activation_terms(config, layer, index),
            hidden,
            config.hidden,
            Some((&layer.attention_norm, config.epsilon)),
            input,
        );
        qkv.clear();
        (0..hidden.len() / config.hidden).for_each(|_| qkv.extend_from_slice(&layer.bias));
        let site =
            LoraSite { model: &self.model, spans, layer: index, projection: Projection::Qkv };
        recorder.record(input);
        let lora = cpu.lora_down(runs, &site, input, low_rank);
        cpu.add_products(&[&layer.query, &layer.key, &layer.value], input, lora, 1.0, qkv);

        let mut rows =
            qkv.chunks_exact_mut(layer.bias.len()).zip(rope.chunks_exact(config.heads.size));
        for run in runs {
            let span = &mut spans[run.sequence];
            span.sums_attention = index + 1 < span.cache.depth();
            for (position, (row, rope)) in (run.first_position..).zip(rows.by_ref().take(run.rows))
            {
                let (rotated, values) = row.split_at_mut(config.query_width() + config.key_width());
                for (at, head) in rotated.chunks_exact_mut(config.heads.size).enumerate() {
                    if let Some(norms) = &layer.head_norms {
                        let norm = &norms[usize::from(at >= config.heads.queries)];
                        cpu.normalise(head, Some(norm), config.epsilon);
                    }
                    apply_rope(head, rope, config.architecture.rope_pairs);
                }
                span.cache.store(index, position, &rotated[config.query_width()..], values);
            }
        }
    }

    fn attention(&mut self, layer: &Layer, index: usize, spans: &[Span]) {
        let (cpu, config) = (&self.cpu, &self.model.config);
        let Scratch { runs, hidden, qkv, attended, scores, input, low_rank, recorder, .. } =
            &mut self.scratch;
        attended.resize(hidden.len() / config.hidden * config.query_width(), 0.0);
        let history_of = |sequence: usize| spans[sequence].history();
        cpu.attend(config.heads, index, &history_of, runs, qkv, scores, attended);
        cpu.quantise(
            activation_terms(config, layer, index),
            attended,
            config.query_width(),
            None,
            input,
        );
        let site = LoraSite {
            model: &self.model,
            spans,
            layer: index,
            projection: Projection::AttentionOut,
        };
        recorder.record(input);
        let lora = cpu.lora_down(runs, &site, input, low_rank);
        cpu.add_products(&[&layer.attention_out], input, lora, config.residual_scale, hidden);
    }

    fn feed_forward(&mut self, layer: &Layer, index: usize, spans: &[Span]) {
        let (cpu, config) = (&self.cpu, &self.model.config);
        let Scratch { runs, hidden, input, gated, low_rank, recorder, .. } = &mut self.scratch;
        cpu.quantise(
            activation_terms(config, layer, index),
            hidden,
            config.hidden,
            Some((&layer.ffn_norm, config.epsilon)),
            input,
        );
        let site =
            LoraSite { model: &self.model, spans, layer: index, projection: Projection::GateUp };
        recorder.record(input);
        let lora = cpu.lora_down(runs, &site, input, low_rank);
        cpu.gate(&layer.gate, &layer.up, input, lora, gated);
        let site =
            LoraSite { model: &self.model, spans, layer: index, projection: Projection::Down };
        recorder.record(gated);
        let lora = cpu.lora_down(runs, &site, gated, low_rank);
        cpu.add_products(&[&layer.down], gated, lora, config.residual_scale, hidden);
    }

    /// Shrinks each run to its last `keep(span, rows)` rows, and closes the gaps.
    fn keep_rows(&mut self, spans: &[Span], keep: impl Fn(&Span, usize) -> usize) {
        let Scratch { runs, hidden, rope, qkv, .. } = &mut self.scratch;
        let before = hidden.len() / self.model.config.hidden;
        let mut buffers = [hidden, rope, qkv].map(|buffer| (buffer.len() / before, buffer));
        let mut next_row = 0;
        runs.retain_mut(|run| {
            let rows = keep(&spans[run.sequence], run.rows);
            let from = run.first_row + run.rows - rows;
            for (width, buffer) in buffers.iter_mut().filter(|_| from != next_row) {
                buffer.copy_within(from * *width..(from + rows) * *width, next_row * *width);
            }
            let first_position = run.first_position + run.rows - rows;
            *run = Run { first_row: next_row, rows, first_position, ..*run };
            next_row += rows;
            rows > 0
        });
        buffers.into_iter().for_each(|(width, buffer)| buffer.truncate(next_row * width));
    }

    /// Writes each span's readout for the states after `depth` layers. Rows that need all logits
    /// are set aside instead, so that they share one pass over the output head.
    fn read_states(&mut self, depth: usize, spans: &mut [Span]) {
        let (cpu, model) = (&self.cpu, &*self.model);
        let Scratch { runs, hidden, input, state, exact, screened, .. } = &mut self.scratch;
        let Config { hidden: width, epsilon, .. } = model.config;
        let scale = model.config.logit_scale.recip();
        for run in runs {
            let span = &mut spans[run.sequence];
            let (last_layer, last_token) = (depth == span.cache.depth(), span.tokens_left() == 0);
            let rows = &hidden[run.first_row * width..][..run.rows * width];
            let states = match &span.readout {
                &Readout::States { from_depth } if last_token && depth >= from_depth => {
                    &rows[rows.len() - width..]
                }
                Readout::Pooled { depths } => {
                    let Some(slot) = depths.iter().position(|&own| own == depth) else { continue };
                    for row in rows.chunks_exact(width) {
                        row.clone_into(state);
                        cpu.normalise(state, None, epsilon);
                        span.pool(slot, state);
                    }
                    span.exit_if_sure(depth, 2 * width * (slot + 1));
                    continue;
                }
                Readout::EveryState if last_layer => rows,
                Readout::Logits | Readout::EveryLogits if last_layer => {
                    exact.push(run.sequence, run.rows, rows);
                    continue;
                }
                Readout::ScreenedLogits { .. } if last_layer => {
                    screened.push(run.sequence, run.rows, rows);
                    continue;
                }
                Readout::LogitsOf(tokens) if last_layer => {
                    let head = quantise_for_head(cpu, model, rows, input);
                    let logit = |&token: &u32| scale * cpu.row_product(head, token as usize, input);
                    span.output.extend(tokens.iter().map(logit));
                    continue;
                }
                _ => continue,
            };
            let start = span.output.len();
            span.output.extend_from_slice(states);
            for row in span.output[start..].chunks_exact_mut(width) {
                cpu.normalise(row, None, epsilon);
            }
        }
    }
}

/// One matmul of one layer, at which each span gets the LoRA of its own adapter.
struct LoraSite<'a> {
    model: &'a Model,
    spans: &'a [Span],
    layer: usize,
    projection: Projection,
}

impl LoraChoice for LoraSite<'_> {
    fn of(&self, run: &Run) -> Option<&Lora> {
        self.model.lora(self.spans[run.sequence].cache.adapter(), self.layer, self.projection)
    }
}

/// The terms of a layer's quantised inputs. Beside the error of narrow weights, a second gains little.
fn activation_terms(config: &Config, layer: &Layer, index: usize) -> usize {
    let is_sensitive = config.architecture.sensitive_layers.contains(&index);
    if is_sensitive && layer.query.bits == Bits::Eight { 2 } else { 1 }
}

fn apply_rope(head: &mut [f32], rope: &[f32], pairs: RopePairs) {
    let (cos, sin) = rope.split_at(rope.len() / 2);
    let angles = cos.iter().zip(sin);
    let rotate = |((x, y), (cos, sin)): ((&mut f32, &mut f32), (&f32, &f32))| {
        (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
    };
    match pairs {
        RopePairs::Interleaved => {
            head.as_chunks_mut().0.iter_mut().map(|[x, y]| (x, y)).zip(angles).for_each(rotate);
        }
        RopePairs::Halves => {
            let (xs, ys) = head.split_at_mut(cos.len());
            xs.iter_mut().zip(ys).zip(angles).for_each(rotate);
        }
    }
}
