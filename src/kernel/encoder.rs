//! What a BERT encoder needs beside the matmul: LayerNorm, GELU, and attention with no mask.

use super::Cpu;
use super::simd::{Isa, LANES, Simd, dispatch};
use super::vector::{exp, max_lane, sum_lanes};

type Lanes = [f32; LANES];

#[inline(always)]
fn layer_norm<S: Simd>(s: S, row: &mut [Lanes], scale: &[Lanes], bias: &[Lanes], epsilon: f32) {
    let (width, mut sums, mut squares) = ((row.len() * LANES) as f32, s.splat(0.0), s.splat(0.0));
    for values in &*row {
        sums = s.add(sums, s.load(values));
    }
    let mean = s.splat(sum_lanes(s.to_array(sums)) / width);
    for values in &*row {
        let centred = s.sub(s.load(values), mean);
        squares = s.add(squares, s.mul(centred, centred));
    }
    let factor = s.splat(1.0 / (sum_lanes(s.to_array(squares)) / width + epsilon).sqrt());
    for (values, (scale, bias)) in row.iter_mut().zip(scale.iter().zip(bias)) {
        let normal = s.mul(s.sub(s.load(values), mean), factor);
        *values = s.to_array(s.add(s.mul(normal, s.load(scale)), s.load(bias)));
    }
}

/// The tanh form, written as a sigmoid. It is within 5e-4 of the exact one.
#[inline(always)]
fn gelu<S: Simd>(s: S, all: &mut [Lanes]) {
    for values in all {
        let x = s.load(values);
        let slope = s.sub(s.splat(-1.595_769), s.mul(s.splat(0.071_354_8), s.mul(x, x)));
        *values = s.to_array(s.div(x, s.add(s.splat(1.0), exp(s, s.mul(x, slope)))));
    }
}

/// Σ `factors[i]` × `rows[i]`, where a row is as long as `out` and they lie `stride` apart.
#[inline(always)]
fn combine<S: Simd>(s: S, factors: &[f32], rows: &[Lanes], stride: usize, out: &mut [Lanes]) {
    for (column, out) in out.iter_mut().enumerate() {
        let mut sum = s.splat(0.0);
        for (row, &factor) in factors.iter().enumerate() {
            sum = s.add(sum, s.mul(s.splat(factor), s.load(&rows[row * stride + column])));
        }
        *out = s.to_array(sum);
    }
}

/// Turns scores into weights that sum to 1.
#[inline(always)]
fn softmax<S: Simd>(s: S, scores: &mut [Lanes], scale: f32) {
    let (mut top, mut total) = (s.splat(f32::MIN), s.splat(0.0));
    for scores in &*scores {
        top = s.max(top, s.load(scores));
    }
    let top = s.splat(max_lane(s.to_array(top)));
    for scores in &mut *scores {
        let weights = exp(s, s.mul(s.sub(s.load(scores), top), s.splat(scale)));
        (total, *scores) = (s.add(total, weights), s.to_array(weights));
    }
    let total = s.splat(sum_lanes(s.to_array(total)));
    for scores in scores {
        *scores = s.to_array(s.div(s.load(scores), total));
    }
}

#[inline(always)]
fn attend_all<S: Simd>(s: S, qkv: &[f32], width: usize, size: usize, out: &mut [f32]) {
    let tokens = out.len() / width;
    let padded = tokens.div_ceil(LANES);
    let (mut keys, mut scores) = (vec![[0.0; LANES]; size * padded], vec![[0.0; LANES]; padded]);
    for head in (0..width).step_by(size) {
        for (token, row) in qkv.chunks_exact(3 * width).enumerate() {
            for (feature, &key) in row[width + head..][..size].iter().enumerate() {
                keys[feature * padded + token / LANES][token % LANES] = key;
            }
        }
        let values = qkv[2 * width + head..].as_chunks().0;
        for (row, out) in qkv.chunks_exact(3 * width).zip(out.chunks_exact_mut(width)) {
            combine(s, &row[head..][..size], &keys, padded, &mut scores);
            scores.as_flattened_mut()[tokens..].fill(-1e30);
            softmax(s, &mut scores, (size as f32).sqrt().recip());
            let (weights, out) = (&scores.as_flattened()[..tokens], &mut out[head..][..size]);
            combine(s, weights, values, 3 * width / LANES, out.as_chunks_mut().0);
        }
    }
}

/// Every width and head size here is a multiple of eight.
impl Cpu {
    /// Normalises each of `rows`, which are as wide as `scale`.
    pub fn layer_norm(&self, rows: &mut [f32], scale: &[f32], bias: &[f32], epsilon: f32) {
        for row in rows.chunks_exact_mut(scale.len()) {
            let (row, scale, bias) =
                (row.as_chunks_mut().0, scale.as_chunks().0, bias.as_chunks().0);
            dispatch!(self.isa, |s| layer_norm(s, row, scale, bias, epsilon));
        }
    }

    pub fn gelu(&self, values: &mut [f32]) {
        dispatch!(self.isa, |s| gelu(s, values.as_chunks_mut().0));
    }

    /// Each row of `qkv` is a token's queries, keys and values, each of them `width` wide.
    pub fn attend_all(&self, qkv: &[f32], width: usize, head_size: usize, out: &mut [f32]) {
        dispatch!(self.isa, |s| attend_all(s, qkv, width, head_size, out));
    }
}
