//! The float arithmetic that packing needs, with the same bits on every machine.

use super::matrix::{BLOCK, PANELS};
use super::simd::{Isa, Simd, dispatch};

#[inline(always)]
fn sum<S: Simd>(s: S, factors: &[f32], rows: &[[f32; BLOCK]]) -> [f32; BLOCK] {
    let mut sums = [s.splat(0.0); PANELS];
    for (&factor, row) in factors.iter().zip(rows) {
        for (sum, values) in sums.iter_mut().zip(row.as_chunks().0) {
            *sum = s.add(*sum, s.mul(s.load(values), s.splat(factor)));
        }
    }
    let mut out = [0.0; BLOCK];
    for (out, sum) in out.as_chunks_mut().0.iter_mut().zip(sums) {
        *out = s.to_array(sum);
    }
    out
}

/// Σ `factors[i]` × `rows[i]`, as far as both go.
pub fn weighted_sum(factors: &[f32], rows: &[[f32; BLOCK]]) -> [f32; BLOCK] {
    dispatch!(Isa::fastest(), |s| sum(s, factors, rows))
}
