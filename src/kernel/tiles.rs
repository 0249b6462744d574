//! The inner loops of the matmul: one group of a matrix's rows times some tokens, tile by tile.

use super::activations::Activations;
use super::matrix::{Bits, GROUP, Matrix, Vector};
use super::simd::{Codes, Isa, LANES, Simd, dispatch, opaque, unrolled};
use std::array::from_fn;

pub(super) const PANELS: usize = GROUP / LANES;

/// A group's outputs for one token.
pub(super) type Products = [[f32; LANES]; PANELS];

/// One panel by `T` tokens, with the integer sums in registers. `V` is vectors per block.
#[inline(always)]
fn tile<S: Simd, const V: usize, const T: usize>(
    s: S,
    panel: &[[Vector; V]],
    tokens: &[Codes],
) -> [S::F; T] {
    assert_eq!(tokens.len(), T * panel.len());
    let steps = opaque(8);
    // Hidden too, or the browser would build the constant anew at each use.
    let high_nibbles = s.splat_int(opaque(0xf0f0_f0f0) as i32);
    let mut totals = [s.splat(0.0); T];
    for (block, vectors) in panel.iter().enumerate() {
        // SAFETY: the length was checked above.
        let codes: [&Codes; T] =
            from_fn(|t| unsafe { tokens.get_unchecked(t * panel.len() + block) });
        let weight_sums = s.shift_right::<19>(s.shift_left::<19>(s.load_int(&vectors[0].0)));
        let mut sums = [weight_sums; T];
        for (sums, codes) in sums.iter_mut().zip(codes) {
            *sums = s.start_dot(weight_sums, codes);
        }
        unrolled!(steps, |step| {
            if V == Bits::Eight.vectors_per_block() {
                s.dot(&mut sums, s.load_int(&vectors[1..][step].0), &codes, step);
            } else {
                let packed = s.load_int(&vectors[1 + step / 2].0);
                let nibbles =
                    if step.is_multiple_of(2) { s.shift_left::<4>(packed) } else { packed };
                s.dot(&mut sums, s.and(nibbles, high_nibbles), &codes, step);
            }
        });
        let scales = s.as_float(s.shift_left::<13>(s.shift_right::<13>(s.load_int(&vectors[0].0))));
        for t in 0..T {
            let scales = s.mul(scales, s.splat(codes[t].scale));
            totals[t] = s.add(totals[t], s.mul(s.to_float(sums[t]), scales));
        }
    }
    totals
}

/// Fills lane group `column` of as many whole tiles as `out` holds, and returns what is left over.
#[inline(always)]
fn tiles<'a, S: Simd, const V: usize, const T: usize>(
    s: S,
    panel: &[[Vector; V]],
    column: usize,
    (tokens, out): (&'a [Codes], &'a mut [Products]),
) -> (&'a [Codes], &'a mut [Products]) {
    let (whole, rest) = out.as_chunks_mut::<T>();
    let (tokens, rest_of_tokens) = tokens.split_at(whole.len() * T * panel.len());
    if !whole.is_empty() {
        s.enter(
            #[inline(always)]
            move || {
                for (out, tokens) in whole.iter_mut().zip(tokens.chunks_exact(T * panel.len())) {
                    for (out, total) in out.iter_mut().zip(tile::<S, V, T>(s, panel, tokens)) {
                        out[column] = s.to_array(total);
                    }
                }
            },
        );
    }
    (rest_of_tokens, rest)
}

pub(super) struct Group<'a> {
    pub matrix: &'a Matrix,
    pub index: usize,
    pub input: &'a Activations,
}

impl Group<'_> {
    /// Panel after panel, so that the weights are one stream: hardware prefetch then delivers
    /// twice what it does for several short ones.
    #[inline(always)]
    fn cover<S: Simd, const V: usize>(&self, s: S, first_token: usize, out: &mut [Products]) {
        let tokens = self.input.terms(first_token, out.len());
        for column in 0..PANELS {
            let (panel, _) = self.matrix.panel(self.index * PANELS + column).as_chunks::<V>();
            let mut left = (tokens, &mut *out);
            if S::TILE_TOKENS == 8 {
                left = tiles::<S, V, 8>(s, panel, column, left);
            }
            left = tiles::<S, V, 4>(s, panel, column, left);
            left = tiles::<S, V, 3>(s, panel, column, left);
            left = tiles::<S, V, 2>(s, panel, column, left);
            tiles::<S, V, 1>(s, panel, column, left);
        }
    }

    /// Fills `out` with the products of as many tokens.
    pub(super) fn multiply(&self, isa: Isa, first_token: usize, out: &mut [Products]) {
        const TOKENS: usize = 4;
        if self.input.terms == 1 {
            return self.multiply_terms(isa, first_token, out);
        }
        let mut terms = [[Products::default(); 2]; TOKENS];
        for (first, out) in (first_token..).step_by(TOKENS).zip(out.chunks_mut(TOKENS)) {
            self.multiply_terms(isa, 2 * first, terms[..out.len()].as_flattened_mut());
            for (out, [coarse, fine]) in out.iter_mut().zip(&terms) {
                *out = from_fn(|panel| from_fn(|lane| coarse[panel][lane] + fine[panel][lane]));
            }
        }
    }

    fn multiply_terms(&self, isa: Isa, first_token: usize, out: &mut [Products]) {
        const FOUR: usize = Bits::Four.vectors_per_block();
        const EIGHT: usize = Bits::Eight.vectors_per_block();
        dispatch!(isa, |s| match self.matrix.bits {
            Bits::Four => self.cover::<_, FOUR>(s, first_token, out),
            Bits::Eight => self.cover::<_, EIGHT>(s, first_token, out),
        });
    }
}
