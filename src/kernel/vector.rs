//! Float kernels over one row: reductions, `exp`, norms and activations.

use super::Cpu;
use super::simd::{Isa, LANES, Simd, dispatch};

/// Adding this rounds a small float to a whole number, and leaves that in the sum's low bits.
pub(super) const ROUNDER: f32 = (3 << 22) as f32;

#[inline(always)]
pub(super) fn sum_lanes([a, b, c, d, e, f, g, h]: [f32; LANES]) -> f32 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

#[cfg(target_arch = "wasm32")]
pub(super) use super::simd::max_lane;

#[cfg(not(target_arch = "wasm32"))]
#[inline(always)]
pub(super) fn max_lane([a, b, c, d, e, f, g, h]: [f32; LANES]) -> f32 {
    let max = |a: f32, b: f32| if a < b { b } else { a };
    max(max(max(a, e), max(c, g)), max(max(b, f), max(d, h)))
}

/// Within 3e-7 of e^x for |x| up to 60, and constant beyond, which keeps clear of slow subnormals.
#[inline(always)]
pub(super) fn exp<S: Simd>(s: S, x: S::F) -> S::F {
    // ln 2 in two parts, the first short enough to multiply exactly.
    const LN_2: [f32; 2] = [355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32];
    const BIASED_ROUNDER: f32 = ROUNDER + 127.0;
    let x = s.min(s.max(x, s.splat(-60.0)), s.splat(60.0));
    let rounded = s.add(s.mul(x, s.splat(std::f32::consts::LOG2_E)), s.splat(BIASED_ROUNDER));
    let twos = s.sub(rounded, s.splat(BIASED_ROUNDER));
    let rest = s.sub(s.sub(x, s.mul(twos, s.splat(LN_2[0]))), s.mul(twos, s.splat(LN_2[1])));
    let mut series = s.splat(1.0 / 720.0);
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = s.add(s.mul(series, rest), s.splat(term));
    }
    s.mul(series, s.as_float(s.shift_left::<23>(s.as_int(rounded))))
}

/// SiLU of `gate`, times `up`.
#[inline(always)]
pub(super) fn swiglu<S: Simd>(s: S, gate: S::F, up: S::F) -> S::F {
    let denominator = s.add(s.splat(1.0), exp(s, s.sub(s.splat(0.0), gate)));
    s.mul(s.div(gate, denominator), up)
}

/// What RMS normalisation multiplies `row` by.
#[inline(always)]
pub(super) fn inverse_rms<S: Simd>(s: S, row: &[f32], epsilon: f32) -> f32 {
    let mut squares = s.splat(0.0);
    for values in row.as_chunks().0 {
        let values = s.load(values);
        squares = s.add(squares, s.mul(values, values));
    }
    1.0 / (sum_lanes(s.to_array(squares)) / row.len() as f32 + epsilon).sqrt()
}

impl Cpu {
    /// RMS-normalises `row`, whose length is a multiple of eight, and scales it by `weights`.
    pub fn normalise(&self, row: &mut [f32], weights: Option<&[f32]>, epsilon: f32) {
        let factor = dispatch!(self.isa, |s| inverse_rms(s, row, epsilon));
        row.iter_mut().for_each(|value| *value *= factor);
        for (value, weight) in row.iter_mut().zip(weights.unwrap_or_default()) {
            *value *= weight;
        }
    }
}
