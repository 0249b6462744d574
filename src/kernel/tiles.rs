//! The inner loops of the matmul: one group of a matrix's rows times some tokens, tile by tile.

use super::activations::Activations;
use super::block_dot::{UNPACKED, hidden_constants, narrow_block, unpack_block, wide_block};
use super::matrix::{Bits, Matrix, PANELS};
use super::read_ahead::ReadAhead;
use super::simd::{Codes, Isa, LANES, Simd, Vector, dispatch, opaque, unrolled};
use std::array::from_fn;
use std::mem::MaybeUninit;
use std::ops::Range;

/// A group's outputs for one token.
pub(super) type Products = [[f32; LANES]; PANELS];

/// Blocks of a panel that are unpacked at a time, to stay in the first-level cache.
pub(super) const SEGMENT: usize = 32;

/// The same blocks of a group's panels, and the tokens that they are multiplied with.
/// `V` is the vectors in a block.
struct Strip<'a, const BITS: usize, const V: usize> {
    panels: [&'a [[Vector; V]]; PANELS],
    /// The same blocks of the next group, as the matrix holds them.
    next: [&'a [Vector]; PANELS],
    /// From the first token's first block on, with `stride` blocks from one token to the next.
    codes: &'a [Codes],
    stride: usize,
}

impl<const BITS: usize, const V: usize> Strip<'_, BITS, V> {
    /// Adds the `set`th `P` panels by `T` tokens to `out`, with the sums in registers.
    #[inline(always)]
    fn tile<S: Simd, const P: usize, const T: usize>(
        &self,
        s: S,
        (set, first_token): (usize, usize),
        hidden: (usize, S::I),
        out: &mut [Products; T],
        ahead: &mut ReadAhead,
    ) {
        let (panels, blocks) = (&self.panels.as_chunks::<P>().0[set], self.panels[0].len());
        assert!(panels.iter().all(|panel| panel.len() == blocks));
        let tokens: [_; T] = from_fn(|t| &self.codes[(first_token + t) * self.stride..][..blocks]);
        // The totals stay in memory. In registers, a browser puts off adding to them, and spills.
        let out = opaque(out);
        for block in 0..blocks {
            if T >= 4 {
                ahead.touch();
            }
            // SAFETY: each token and panel has that many blocks.
            let codes: [&Codes; T] = from_fn(|t| unsafe { tokens[t].get_unchecked(block) });
            unrolled!(P, |panel| {
                // SAFETY: as above.
                let vectors = unsafe { panels[panel].get_unchecked(block) };
                let (sums, scales) = match BITS {
                    8 => wide_block(s, vectors, &codes, hidden.0),
                    _ => narrow_block::<S, BITS, T>(s, vectors, &codes, hidden),
                };
                for (t, out) in out.iter_mut().enumerate() {
                    let total = &mut out[set * P + panel];
                    let scales = s.mul(scales, s.splat(codes[t].scale));
                    *total = s.to_array(s.add(s.load(total), s.mul(s.to_float(sums[t]), scales)));
                }
            });
        }
    }

    /// Does as many whole tiles of those `sets` as there are from token `first` on, and returns the
    /// token after them. With few tokens, memory sets the pace, so those tiles read several planes at once.
    #[inline(always)]
    fn tiles<S: Simd, const P: usize, const T: usize>(
        &self,
        s: S,
        sets: Range<usize>,
        first: usize,
        out: &mut [Products],
    ) -> usize {
        let (whole, _) = out[first..].as_chunks_mut::<T>();
        let end = first + whole.len() * T;
        if end == first {
            return end;
        }
        s.enter(
            #[inline(always)]
            move || {
                let hidden = hidden_constants::<S, BITS>(s);
                for set in opaque(sets) {
                    let turns = whole.len() * self.panels[0].len();
                    let ahead = &mut ReadAhead::new(self.next[set], turns);
                    for (index, out) in whole.iter_mut().enumerate() {
                        self.tile::<S, P, T>(s, (set, first + index * T), hidden, out, ahead);
                    }
                }
            },
        );
        end
    }

    #[inline(always)]
    fn large_tiles<S: Simd>(&self, s: S, panels: Range<usize>, out: &mut [Products]) -> usize {
        let mut done = 0;
        if S::TILE_TOKENS == 8 {
            done = self.tiles::<S, 1, 8>(s, panels.clone(), done, out);
        }
        self.tiles::<S, 1, 4>(s, panels, done, out)
    }

    /// As [`Self::large_tiles`] for narrow weights, which are unpacked once for all the tokens.
    #[inline(always)]
    fn unpacked_tiles<S: Simd>(&self, s: S, out: &mut [Products]) -> usize {
        let copy = &mut [MaybeUninit::uninit(); SEGMENT];
        let mut done = 0;
        for panel in 0..opaque(PANELS) {
            for (segment, packed) in self.panels[panel].chunks(SEGMENT).enumerate() {
                s.enter(
                    #[inline(always)]
                    || {
                        let (_, mask) = hidden_constants::<S, BITS>(s);
                        for (vectors, copy) in packed.iter().zip(&mut *copy) {
                            copy.write(unpack_block(s, vectors, mask));
                        }
                    },
                );
                let first = segment * SEGMENT;
                let next = self.next[panel].get(first * V..(first + packed.len()) * V);
                let unpacked = Strip::<BITS, UNPACKED> {
                    // SAFETY: these blocks have just been written.
                    panels: [unsafe { copy[..packed.len()].assume_init_ref() }; PANELS],
                    next: [next.unwrap_or_default(); PANELS],
                    codes: &self.codes[first..],
                    stride: self.stride,
                };
                done = unpacked.large_tiles(s, panel..panel + 1, out);
            }
        }
        done
    }
}

/// Every `step`th term of the input, from `first` on.
#[derive(Clone, Copy)]
struct Terms {
    first: usize,
    step: usize,
}

pub(super) struct Group<'a> {
    pub matrix: &'a Matrix,
    pub index: usize,
    pub input: &'a Activations,
}

impl Group<'_> {
    #[inline(always)]
    fn cover<S: Simd, const BITS: usize, const V: usize>(
        &self,
        s: S,
        terms: Terms,
        out: &mut [Products],
    ) {
        let strip = Strip::<BITS, V> {
            panels: self.matrix.group(self.index).map(|panel| panel.as_chunks().0),
            next: self.matrix.group(self.index + 1),
            codes: self.input.since_term(terms.first),
            stride: terms.step * self.input.blocks,
        };
        out.fill(Products::default());
        let mut done = if BITS < 8 && S::MULTIPLIES_BYTES && out.len() >= 2 * S::TILE_TOKENS {
            strip.unpacked_tiles(s, out)
        } else {
            strip.large_tiles(s, 0..PANELS, out)
        };
        done = strip.tiles::<S, 1, 3>(s, 0..PANELS, done, out);
        done = strip.tiles::<S, 2, 2>(s, 0..PANELS / 2, done, out);
        strip.tiles::<S, PANELS, 1>(s, 0..1, done, out);
    }

    /// Fills `out` with the products of as many tokens.
    pub(super) fn multiply(&self, isa: Isa, first_token: usize, out: &mut [Products]) {
        const TOKENS: usize = 16;
        if self.input.terms == 1 {
            return self.multiply_coarse(isa, first_token, out);
        }
        let mut terms = [[Products::default(); 2]; TOKENS];
        for (first, out) in (first_token..).step_by(TOKENS).zip(out.chunks_mut(TOKENS)) {
            let both = Terms { first: 2 * first, step: 1 };
            self.multiply_terms(isa, both, terms[..out.len()].as_flattened_mut());
            for (out, [coarse, fine]) in out.iter_mut().zip(&terms) {
                *out = from_fn(|panel| from_fn(|lane| coarse[panel][lane] + fine[panel][lane]));
            }
        }
    }

    /// The same from each token's first term alone.
    pub(super) fn multiply_coarse(&self, isa: Isa, first_token: usize, out: &mut [Products]) {
        let step = self.input.terms;
        self.multiply_terms(isa, Terms { first: first_token * step, step }, out);
    }

    fn multiply_terms(&self, isa: Isa, terms: Terms, out: &mut [Products]) {
        #[cfg(all(target_arch = "wasm32", not(target_feature = "relaxed-simd")))]
        if terms.step == 1 && self.multiply_in_triples(isa, terms.first, out) {
            return;
        }
        dispatch!(isa, |s| match self.matrix.bits {
            Bits::Four => self.cover::<_, 4, 5>(s, terms, out),
            Bits::Five => self.cover::<_, 5, 6>(s, terms, out),
            Bits::Eight => self.cover::<_, 8, 9>(s, terms, out),
        });
    }
}
