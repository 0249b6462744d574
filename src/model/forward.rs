//! One forward pass for every architecture, over any number of sequences at once.

use super::config::{Architecture, Config};
use super::{Layer, Model, Read, Span};
use crate::kernel::{Activations, Cpu, Run};
use std::sync::Arc;

/// Buffers that grow to the largest batch and are then reused. `rows` is the tokens in the batch.
#[derive(Default)]
struct Scratch {
    runs: Vec<Run>,
    hidden: Vec<f32>,   // rows × hidden
    turns: Vec<f32>,    // rows × head size: RoPE's cosines, then its sines
    qkv: Vec<f32>,      // rows × (queries + keys + values)
    attended: Vec<f32>, // rows × queries
    scores: Vec<f32>,
    input: Activations,
    gated: Activations,
    last_rows: Vec<f32>, // spans that want logits × hidden
    logits: Vec<f32>,    // those spans × 2 terms × vocabulary
}

pub(crate) struct Runner {
    pub cpu: Cpu,
    model: Arc<Model>,
    frequencies: Vec<f64>,
    scratch: Scratch,
}

impl Runner {
    pub fn new(model: Arc<Model>, cpu: Cpu) -> Self {
        let (base, half) = (model.config.rope_base, model.config.heads.size / 2);
        let frequencies = (0..half).map(|i| libm::pow(base, -(i as f64) / half as f64)).collect();
        Self { cpu, model, frequencies, scratch: Scratch::default() }
    }

    /// Feeds each span its allowance of tokens. The model must reach as deep as their caches, and
    /// be whole where they read logits.
    pub fn forward(&mut self, spans: &mut [Span]) {
        let model = Arc::clone(&self.model);
        self.embed(spans);
        for (index, layer) in model.layers.iter().map_while(|layer| layer.get()).enumerate() {
            let depth = index + 1;
            if self.scratch.runs.is_empty() {
                break;
            }
            self.project_and_remember(layer, index, spans);
            // In a span's last layer the cache is now complete, so only rows that are read go on.
            self.keep_rows(spans, |span, rows| match span.read {
                _ if depth < span.cache.depth() => rows,
                Read::EveryState => rows,
                Read::Nothing => 0,
                _ => usize::from(span.tokens_left() == 0),
            });
            if !self.scratch.runs.is_empty() {
                self.attend_and_mix(layer, index, spans);
                self.read_states(depth, spans);
                self.keep_rows(
                    spans,
                    |span, rows| if depth < span.cache.depth() { rows } else { 0 },
                );
            }
        }
        self.read_logits(spans);
    }

    /// Runs the first layer with every size of tile. A browser then optimises the kernels while
    /// the other layers are still loading.
    pub fn warm_up(&mut self) {
        for tokens in [7, 2, 1] {
            self.forward(&mut [Span::new(self.model.cache(1), vec![0; tokens], Read::EveryState)]);
        }
    }

    fn embed(&mut self, spans: &mut [Span]) {
        let Scratch { runs, hidden, turns, .. } = &mut self.scratch;
        let (width, half) = (self.model.config.hidden, self.frequencies.len());
        let embedding = self.model.embedding.get().expect("spans wait for their layers");
        hidden.clear();
        turns.clear();
        runs.clear();
        for (sequence, span) in spans.iter_mut().enumerate() {
            let (rows, first_position) = (span.allowance.min(span.tokens_left()), span.cache.len());
            runs.push(Run { sequence, first_row: hidden.len() / width, rows, first_position });
            let tokens = &span.tokens[span.fed..][..rows];
            span.cache.extend(tokens);
            span.fed += rows;
            for (position, &token) in (first_position..).zip(tokens) {
                let (row, turn) = (hidden.len(), turns.len());
                hidden.resize(row + width, 0.0);
                embedding.read_row(token as usize, &mut hidden[row..]);
                turns.resize(turn + 2 * half, 0.0);
                for (pair, frequency) in self.frequencies.iter().enumerate() {
                    let (sine, cosine) = libm::sincos(position as f64 * frequency);
                    (turns[turn + pair], turns[turn + half + pair]) = (cosine as f32, sine as f32);
                }
            }
        }
    }

    fn project_and_remember(&mut self, layer: &Layer, index: usize, spans: &mut [Span]) {
        let (cpu, config) = (&self.cpu, &self.model.config);
        let Scratch { runs, hidden, turns, qkv, input, .. } = &mut self.scratch;
        cpu.quantise(hidden, config.hidden, Some((&layer.attention_norm, config.epsilon)), input);
        qkv.clear();
        (0..hidden.len() / config.hidden).for_each(|_| qkv.extend_from_slice(&layer.bias));
        cpu.add_products(&[&layer.query, &layer.key, &layer.value], input, qkv);

        let mut rows =
            qkv.chunks_exact_mut(layer.bias.len()).zip(turns.chunks_exact(config.heads.size));
        for run in runs {
            let span = &mut spans[run.sequence];
            span.tallying = index + 1 < span.cache.depth();
            for (position, (row, turns)) in (run.first_position..).zip(rows.by_ref().take(run.rows))
            {
                let (turned, values) = row.split_at_mut(config.query_width() + config.key_width());
                for (at, head) in turned.chunks_exact_mut(config.heads.size).enumerate() {
                    if let Some(norms) = &layer.head_norms {
                        let norm = &norms[usize::from(at >= config.heads.queries)];
                        cpu.normalise(head, Some(norm), config.epsilon);
                    }
                    rotate(head, turns, config);
                }
                span.cache.store(index, position, &turned[config.query_width()..], values);
            }
        }
    }

    fn attend_and_mix(&mut self, layer: &Layer, index: usize, spans: &[Span]) {
        let (cpu, config) = (&self.cpu, &self.model.config);
        let Scratch { runs, hidden, qkv, attended, scores, input, gated, .. } = &mut self.scratch;
        attended.resize(hidden.len() / config.hidden * config.query_width(), 0.0);
        cpu.attend(config.heads, index, spans, runs, qkv, scores, attended);
        cpu.quantise(attended, config.query_width(), None, input);
        cpu.add_products(&[&layer.attention_out], input, hidden);

        cpu.quantise(hidden, config.hidden, Some((&layer.ffn_norm, config.epsilon)), input);
        cpu.gate(&layer.gate, &layer.up, input, gated);
        cpu.add_products(&[&layer.down], gated, hidden);
    }

    /// Shrinks each run to its last `keep(span, rows)` rows, and closes the gaps.
    fn keep_rows(&mut self, spans: &[Span], keep: impl Fn(&Span, usize) -> usize) {
        let Scratch { runs, hidden, turns, qkv, .. } = &mut self.scratch;
        let before = hidden.len() / self.model.config.hidden;
        let mut buffers = [hidden, turns, qkv].map(|buffer| (buffer.len() / before, buffer));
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

    /// A span that wants logits holds its last state in `output` until the head has run.
    fn read_states(&mut self, depth: usize, spans: &mut [Span]) {
        let Config { hidden: width, epsilon, .. } = self.model.config;
        for run in &self.scratch.runs {
            let span = &mut spans[run.sequence];
            let (last_layer, last_token) = (depth == span.cache.depth(), span.tokens_left() == 0);
            let (rows, normalised) = match span.read {
                Read::States { from_depth } if last_token && depth >= from_depth => (1, true),
                Read::EveryState if last_layer => (run.rows, true),
                Read::Logits | Read::LogitsOf(_) if last_layer => (1, false),
                _ => continue,
            };
            let (start, end) = (span.output.len(), run.first_row + run.rows);
            span.output.extend_from_slice(&self.scratch.hidden[(end - rows) * width..end * width]);
            for row in span.output[start..].chunks_exact_mut(width).filter(|_| normalised) {
                self.cpu.normalise(row, None, epsilon);
            }
        }
    }

    /// The output head. All the spans that want every logit share one reading of it.
    /// Its input has two terms: the last state's outliers would otherwise cause a third of all error.
    fn read_logits(&mut self, spans: &mut [Span]) {
        let (cpu, config) = (&self.cpu, &self.model.config);
        let Scratch { input, last_rows, logits, .. } = &mut self.scratch;
        let Some(head) = self.model.head.get() else { return };
        let norm = Some((head.norm.as_slice(), config.epsilon));
        last_rows.clear();
        for span in spans.iter_mut().filter(|span| span.tokens_left() == 0) {
            if let Read::LogitsOf(tokens) = &span.read {
                cpu.quantise_in_terms(2, &span.output, config.hidden, norm, input);
                let terms = |&token: &u32| cpu.row_products(&head.matrix, token as usize, input);
                span.output.clear();
                span.output.extend(tokens.iter().map(terms).map(|[coarse, fine]| coarse + fine));
            } else if span.read == Read::Logits {
                last_rows.append(&mut span.output);
            }
        }
        if last_rows.is_empty() {
            return;
        }
        cpu.quantise_in_terms(2, last_rows, config.hidden, norm, input);
        logits.clear();
        logits.resize(last_rows.len() / config.hidden * 2 * config.vocabulary, 0.0);
        cpu.add_products(&[&head.matrix], input, logits);
        let readers =
            spans.iter_mut().filter(|span| span.tokens_left() == 0 && span.read == Read::Logits);
        for (span, terms) in readers.zip(logits.chunks_exact(2 * config.vocabulary)) {
            let (coarse, fine) = terms.split_at(config.vocabulary);
            span.output.extend(coarse.iter().zip(fine).map(|(coarse, fine)| coarse + fine));
        }
    }
}

/// RoPE on one head.
fn rotate(head: &mut [f32], turns: &[f32], config: &Config) {
    let (cosines, sines) = turns.split_at(turns.len() / 2);
    let angles = cosines.iter().zip(sines);
    let turn = |((x, y), (cosine, sine)): ((&mut f32, &mut f32), (&f32, &f32))| {
        (*x, *y) = (*x * cosine - *y * sine, *x * sine + *y * cosine);
    };
    if config.architecture == Architecture::Llama {
        head.as_chunks_mut().0.iter_mut().map(|[x, y]| (x, y)).zip(angles).for_each(turn);
    } else {
        let (xs, ys) = head.split_at_mut(cosines.len());
        xs.iter_mut().zip(ys).zip(angles).for_each(turn);
    }
}
