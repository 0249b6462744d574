//! Weighted sums of float rows, for LoRA's B matrix, an encoder's attention and packing.

use super::matrix::{BLOCK, PANELS};
use super::simd::{Isa, LANES, Simd, dispatch};
use super::tiles::Products;

pub(super) type Lanes = [f32; LANES];

/// The sums that share each row in [`add_weighted_lanes`]: as many as stay in registers on wasm.
pub(super) const SUMS: usize = 4;

/// Adds Σ `factors[i]` × `rows[i * stride]` to each sum, with its own factors, in the order of the
/// rows. All have as many factors as the first.
#[inline(always)]
pub(super) fn add_weighted_lanes<S: Simd>(
    s: S,
    mut sums: [S::F; SUMS],
    factors: [&[f32]; SUMS],
    rows: &[Lanes],
    stride: usize,
) -> [S::F; SUMS] {
    let count = factors[0].len();
    assert!(factors.iter().all(|own| own.len() == count) && (count - 1) * stride < rows.len());
    for at in 0..count {
        // SAFETY: that was just checked.
        let row = s.load(unsafe { rows.get_unchecked(at * stride) });
        for (sum, factors) in sums.iter_mut().zip(factors) {
            *sum = s.add(*sum, s.mul(row, s.splat(factors[at])));
        }
    }
    sums
}

/// Adds Σ `factors[i]` × `rows[i]` to `out`, in the order of the rows and as far as both go.
#[inline(always)]
pub(super) fn add_weighted<S: Simd>(s: S, factors: &[f32], rows: &[Products], out: &mut Products) {
    let mut sums = [s.splat(0.0); PANELS];
    for (sum, out) in sums.iter_mut().zip(&*out) {
        *sum = s.load(out);
    }
    for (row, &factor) in rows.iter().zip(factors) {
        let factor = s.splat(factor);
        for (sum, values) in sums.iter_mut().zip(row) {
            *sum = s.add(*sum, s.mul(s.load(values), factor));
        }
    }
    for (out, sum) in out.iter_mut().zip(sums) {
        *out = s.to_array(sum);
    }
}

/// Σ `factors[i]` × `rows[i]`, as far as both go.
pub fn weighted_sum(factors: &[f32], rows: &[[f32; BLOCK]]) -> [f32; BLOCK] {
    let mut sum = [0.0; BLOCK];
    let rows: &[Products] = rows.as_flattened().as_chunks().0.as_chunks().0;
    let out: &mut Products = &mut sum.as_chunks_mut().0.as_chunks_mut().0[0];
    dispatch!(Isa::fastest(), |s| add_weighted(s, factors, rows, out));
    sum
}
