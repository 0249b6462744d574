//! The head in which an aspect's name attends over a text's tokens. `train/aspects/head.py` is its twin.

use crate::file::EncoderFile;
use emochat_core::Result;
use emochat_kernel::Cpu;

/// Positive, neutral and negative.
pub const ASPECT_LABELS: usize = 3;
/// The width of the layer that reads a label from the attended state and the name together.
const INNER: usize = 96;

/// An aspect's name, as the head uses it.
pub struct AspectQuery {
    name: Vec<f32>,
    /// A token's score is its state times this, plus `bias`.
    weights: Vec<f32>,
    bias: f32,
}

/// What one passage says of one aspect.
pub struct Evidence {
    /// The chance that it speaks of the aspect.
    pub presence: f32,
    /// The chance of each label, if it does.
    pub labels: [f32; ASPECT_LABELS],
    /// For each token, how much it speaks of the aspect with each label.
    pub support: Vec<[f32; ASPECT_LABELS]>,
}

/// A layer that is too small, and runs too seldom, to need the kernels.
struct Dense {
    rows: Vec<Vec<f32>>,
    biases: Vec<f32>,
}

impl Dense {
    fn read(file: &EncoderFile, name: &str, rows: usize, columns: usize) -> Result<Self> {
        let matrix = file.matrix(&[format!("{name}.weight")], Some(rows), columns)?;
        let row = |at| {
            let mut row = vec![0.0; columns];
            matrix.read_row(at, &mut row);
            row
        };
        let biases = file.vector(&format!("{name}.bias"), rows)?;
        Ok(Self { rows: (0..rows).map(row).collect(), biases })
    }

    /// Values that `input` lacks at its end count as zeros.
    fn apply(&self, input: &[f32]) -> Vec<f32> {
        self.rows.iter().zip(&self.biases).map(|(row, bias)| dot(row, input) + bias).collect()
    }
}

pub(crate) struct AspectHead {
    /// The mean state of many names.
    centre: Vec<f32>,
    query: Dense,
    inner: Dense,
    label: Dense,
    /// How much a token loses for an aspect, for each unit by which it suits another better.
    rivalry: f32,
    /// The scale and the bias that calibrate the logit of presence.
    calibration: Vec<f32>,
}

impl AspectHead {
    pub fn read(file: &EncoderFile, width: usize) -> Result<Self> {
        Ok(Self {
            centre: file.vector("centre", width)?,
            query: Dense::read(file, "query", width + 1, width)?,
            inner: Dense::read(file, "inner", INNER, 2 * width)?,
            label: Dense::read(file, "label", ASPECT_LABELS, width + INNER)?,
            rivalry: file.vector("rivalry", 1)?[0],
            calibration: file.vector("calibration", 2)?,
        })
    }

    pub fn bytes(&self) -> usize {
        let rows = [&self.query, &self.inner, &self.label].into_iter().flat_map(|each| &each.rows);
        rows.map(|row| size_of_val(row.as_slice())).sum()
    }

    pub fn query(&self, state: &[f32]) -> AspectQuery {
        let mut name = Vec::from_iter(state.iter().zip(&self.centre).map(|(own, mean)| own - mean));
        let length = dot(&name, &name).sqrt();
        name.iter_mut().for_each(|value| *value /= length);
        let mut weights = self.query.apply(&name);
        let bias = weights.pop().unwrap_or(0.0);
        AspectQuery { name, weights, bias }
    }

    /// The evidence for each query in one passage's states.
    pub fn weigh(&self, cpu: &Cpu, states: &[f32], queries: &[AspectQuery]) -> Vec<Evidence> {
        let states = Vec::from_iter(states.chunks_exact(self.centre.len()));
        let mut scores = vec![Vec::with_capacity(states.len()); queries.len()];
        for state in &states {
            let own =
                Vec::from_iter(queries.iter().map(|each| dot(&each.weights, state) + each.bias));
            let best = own.iter().copied().fold(f32::MIN, f32::max);
            for (scores, own) in scores.iter_mut().zip(own) {
                scores.push(own - self.rivalry * (best - own));
            }
        }
        let votes = Vec::from_iter(states.iter().map(|state| self.labels(state)));
        let evidence = |(query, mut attention): (&AspectQuery, Vec<f32>)| {
            let logit = self.calibration[0] * softmax(&mut attention) + self.calibration[1];
            let mut read = vec![0.0; self.centre.len()];
            for (state, share) in states.iter().zip(&attention) {
                read.iter_mut().zip(*state).for_each(|(sum, value)| *sum += share * value);
            }
            let mut inner = self.inner.apply(&[&read[..], &query.name].concat());
            cpu.gelu(&mut inner);
            let support =
                votes.iter().zip(attention).map(|(votes, share)| votes.map(|each| each * share));
            Evidence {
                presence: 1.0 / (1.0 + libm::expf(-logit)),
                labels: self.labels(&[read, inner].concat()),
                support: support.collect(),
            }
        };
        queries.iter().zip(scores).map(evidence).collect()
    }

    fn labels(&self, input: &[f32]) -> [f32; ASPECT_LABELS] {
        let mut logits = self.label.apply(input);
        softmax(&mut logits);
        std::array::from_fn(|label| logits[label])
    }
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// Turns logits into probabilities, and returns the log of the sum of their exponentials.
fn softmax(logits: &mut [f32]) -> f32 {
    let most = logits.iter().copied().fold(f32::MIN, f32::max);
    logits.iter_mut().for_each(|logit| *logit = libm::expf(*logit - most));
    let sum: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|share| *share /= sum);
    most + libm::logf(sum)
}
