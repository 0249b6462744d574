//! The input of a matmul, quantised once for all the matrices that read it.
//!
//! Codes have seven bits, because that is what relaxed SIMD multiplies the same way on every CPU.
//! A zero point for each block wins most of the eighth bit back, since outliers are one-sided.

use super::Cpu;
use super::matrix::BLOCK;
use super::pool::DisjointSlice;
use super::simd::{Codes, Isa, LANES, Simd, dispatch};
use super::vector::{ROUNDER, inverse_rms, max_lane};

const TOP_CODE: f32 = 127.0;

#[derive(Default)]
pub struct Activations {
    codes: Vec<Codes>,
    pub(super) tokens: usize,
    pub(super) blocks: usize,
    /// 1, or 2 where each token has a second set of blocks for what rounding the first lost.
    pub(super) terms: usize,
    #[cfg(all(target_arch = "wasm32", not(target_feature = "relaxed-simd")))]
    pub(super) triples: super::triples::Triples,
}

impl Activations {
    pub(super) fn reshape(
        &mut self,
        tokens: usize,
        terms: usize,
        columns: usize,
    ) -> DisjointSlice<'_, Codes> {
        (self.tokens, self.terms, self.blocks) = (tokens, terms, columns / BLOCK);
        #[cfg(all(target_arch = "wasm32", not(target_feature = "relaxed-simd")))]
        self.triples.clear();
        self.codes.resize(self.codes.len().max(tokens * terms * self.blocks), Codes::default());
        DisjointSlice::new(&mut self.codes)
    }

    /// To be called once all the codes are written. Plain wasm SIMD wants them in a second form.
    pub(super) fn finish(&mut self) {
        #[cfg(all(target_arch = "wasm32", not(target_feature = "relaxed-simd")))]
        self.triples.fill(&self.codes[..self.tokens * self.terms * self.blocks], self.blocks);
    }

    /// The rows as their first terms give them.
    pub fn to_floats(&self) -> Vec<f32> {
        let firsts = self.codes.chunks(self.terms * self.blocks).take(self.tokens);
        let floats = |codes: &Codes| {
            let (centred, scale) = (codes.words.map(i32::to_le_bytes), codes.scale);
            let float = |at: usize| f32::from(centred[8 + at / 4][at % 4] as i8) * scale;
            std::array::from_fn::<_, BLOCK, _>(float)
        };
        firsts.flat_map(|terms| &terms[..self.blocks]).flat_map(floats).collect()
    }

    /// The blocks from those of term `first` on. With one term each, terms are tokens.
    #[inline(always)]
    pub(super) fn since_term(&self, first: usize) -> &[Codes] {
        &self.codes[first * self.blocks..]
    }
}

/// Returns what the rounding lost.
#[inline(always)]
pub(super) fn quantise_block<S: Simd>(
    s: S,
    mut values: [S::F; BLOCK / LANES],
    out: &mut Codes,
) -> [S::F; BLOCK / LANES] {
    let [a, b, c, d] = values;
    let nought = s.splat(0.0);
    let above = s.max(s.max(s.max(a, b), s.max(c, d)), nought);
    let below = s.sub(nought, s.min(s.min(s.min(a, b), s.min(c, d)), nought));
    let below = max_lane(s.to_array(below));
    let range = max_lane(s.to_array(above)) + below;
    let steps = if range > 1e-20 { TOP_CODE / range } else { 0.0 };
    let offset = below * steps + ROUNDER;

    let mut codes = [s.splat_int(0); BLOCK / LANES];
    let scale = range / TOP_CODE;
    for (codes, values) in codes.iter_mut().zip(&mut values) {
        let rounded = s.add(s.mul(*values, s.splat(steps)), s.splat(offset));
        let clamped = s.min(s.max(rounded, s.splat(ROUNDER)), s.splat(ROUNDER + TOP_CODE));
        *codes = s.and(s.as_int(clamped), s.splat_int(0x7f));
        *values = s.sub(*values, s.mul(s.sub(clamped, s.splat(offset)), s.splat(scale)));
    }
    s.store_codes(codes, offset.to_bits() as i32 & 0x7f, out);
    out.scale = scale;
    values
}

/// If `out` has room for a second term, that gets what the rounding of the first lost.
#[inline(always)]
fn quantise_row<S: Simd>(s: S, row: &[f32], norm: Option<(&[f32], f32)>, out: &mut [Codes]) {
    let (out, remainders) = out.split_at_mut(row.len() / BLOCK);
    let factor = match norm {
        Some((_, epsilon)) => inverse_rms(s, row, epsilon),
        None => 1.0,
    };
    for (block, out) in out.iter_mut().enumerate() {
        let mut values = [s.splat(0.0); BLOCK / LANES];
        for (index, values) in values.iter_mut().enumerate() {
            let at = block * (BLOCK / LANES) + index;
            *values = s.load(&row.as_chunks().0[at]);
            if let Some((weights, _)) = norm {
                let weights = s.load(&weights.as_chunks().0[at]);
                *values = s.mul(s.mul(*values, s.splat(factor)), weights);
            }
        }
        let lost = quantise_block(s, values, out);
        if let Some(out) = remainders.get_mut(block) {
            quantise_block(s, lost, out);
        }
    }
}

impl Cpu {
    /// Quantises `rows`, first RMS-normalising each when given weights and an epsilon. Two `terms`
    /// give about 14 bits, and double the work of a matmul.
    pub fn quantise(
        &self,
        terms: usize,
        rows: &[f32],
        columns: usize,
        norm: Option<(&[f32], f32)>,
        out: &mut Activations,
    ) {
        let (isa, tokens, blocks) = (self.isa, rows.len() / columns, terms * columns / BLOCK);
        let codes = out.reshape(tokens, terms, columns);
        self.pool.run(tokens, &|tokens, _| {
            for token in tokens {
                let row = &rows[token * columns..][..columns];
                // SAFETY: a task owns its token's blocks.
                let out = unsafe { codes.part(token * blocks, blocks) };
                dispatch!(isa, |s| quantise_row(s, row, norm, out));
            }
        });
        out.finish();
    }
}
