//! The kernels of a BERT encoder: LayerNorm, linear layers with GELU, and attention with no mask.
//!
//! Every width and head size here is a multiple of eight.

mod attention;
mod linear;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use super::Cpu;
use super::float_rows::Lanes;
use super::pool::DisjointSlice;
use super::simd::{Isa, LANES, Simd, dispatch};
use super::vector::sum_lanes;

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

impl Cpu {
    /// Normalises each of `rows`, which are as wide as `scale`.
    pub fn layer_norm(&self, rows: &mut [f32], scale: &[f32], bias: &[f32], epsilon: f32) {
        let (isa, scale, bias) = (self.isa, scale.as_chunks().0, bias.as_chunks().0);
        let rows = rows.as_chunks_mut().0;
        let (tokens, rows) = (rows.len() / scale.len(), DisjointSlice::new(rows));
        self.pool.run(tokens, &|tokens, _| {
            for token in tokens {
                // SAFETY: a task owns its token's row.
                let row = unsafe { rows.part(token * scale.len(), scale.len()) };
                dispatch!(isa, |s| layer_norm(s, row, scale, bias, epsilon));
            }
        });
    }
}
