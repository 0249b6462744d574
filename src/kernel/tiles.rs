//! The inner loops of the matmul: one group of a matrix's rows times some tokens, tile by tile.

use super::activations::Activations;
use super::block_dot::{hidden_constants, narrow_block, wide_block};
use super::matrix::{Bits, Matrix, PANELS};
use super::narrow;
use super::simd::{Codes, Isa, LANES, Simd, Vector, WIDENED, dispatch, opaque, unrolled};
use std::array::from_fn;
use std::ops::Range;

/// A group's outputs for one token.
pub(super) type Products = [[f32; LANES]; PANELS];

/// The vectors of a block of narrow weights that is ready to multiply.
const UNPACKED: usize = 1 + 8 * WIDENED;
/// Blocks of each panel that are unpacked at a time, to stay in the first-level cache.
const SEGMENT: usize = 8;
/// From this many tokens on, unpacking narrow weights once beats doing it in each tile.
const WORTH_UNPACKING: usize = 8;

/// The same blocks of a group's panels, and the tokens that they are multiplied with.
/// `V` is the vectors in a block.
struct Strip<'a, const BITS: usize, const V: usize> {
    panels: [&'a [[Vector; V]]; PANELS],
    /// From the first token's first block on, with `stride` blocks from one token to the next.
    codes: &'a [Codes],
    stride: usize,
}

impl<const BITS: usize, const V: usize> Strip<'_, BITS, V> {
    /// Adds `P` panels by `T` tokens to `out`, with the sums in registers.
    #[inline(always)]
    fn tile<S: Simd, const P: usize, const T: usize>(
        s: S,
        panels: &[&[[Vector; V]]; P],
        tokens: [&[Codes]; T],
        (steps, mask): (usize, S::I),
        totals: &mut [[S::F; T]; P],
    ) {
        let blocks = panels[0].len();
        assert!(panels.iter().all(|panel| panel.len() == blocks));
        assert!(tokens.iter().all(|token| token.len() == blocks));
        for block in 0..blocks {
            // SAFETY: the lengths were checked above.
            let codes: [&Codes; T] = from_fn(|t| unsafe { tokens[t].get_unchecked(block) });
            unrolled!(P, |panel| {
                // SAFETY: as above.
                let vectors = unsafe { panels[panel].get_unchecked(block) };
                let (sums, scales) = match BITS {
                    8 => wide_block(s, vectors, &codes, steps),
                    _ => narrow_block::<S, BITS, T>(s, vectors, &codes, steps, mask),
                };
                for (t, total) in totals[panel].iter_mut().enumerate() {
                    let scales = s.mul(scales, s.splat(codes[t].scale));
                    *total = s.add(*total, s.mul(s.to_float(sums[t]), scales));
                }
            });
        }
    }

    /// Does as many whole tiles as there are from token `first` on, and returns the token after them.
    /// With few tokens, memory sets the pace, so those tiles read several planes at once.
    #[inline(always)]
    fn tiles<S: Simd, const P: usize, const T: usize>(
        &self,
        s: S,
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
                let (hidden, blocks) = (hidden_constants::<S, BITS>(s), self.panels[0].len());
                let sets = &self.panels.as_chunks::<P>().0[..opaque(PANELS / P)];
                for (set, panels) in sets.iter().enumerate() {
                    for (index, out) in whole.iter_mut().enumerate() {
                        let start = |t: usize| (first + index * T + t) * self.stride;
                        let tokens = from_fn(|t| &self.codes[start(t)..][..blocks]);
                        let mut totals = [[s.splat(0.0); T]; P];
                        for (panel, totals) in (set * P..).zip(&mut totals) {
                            for (total, out) in totals.iter_mut().zip(&*out) {
                                *total = s.load(&out[panel]);
                            }
                        }
                        Self::tile(s, panels, tokens, hidden, &mut totals);
                        for (panel, totals) in (set * P..).zip(totals) {
                            for (total, out) in totals.into_iter().zip(&mut *out) {
                                out[panel] = s.to_array(total);
                            }
                        }
                    }
                }
            },
        );
        end
    }

    #[inline(always)]
    fn large_tiles<S: Simd>(&self, s: S, out: &mut [Products]) -> usize {
        let first = if S::TILE_TOKENS == 8 { self.tiles::<S, 1, 8>(s, 0, out) } else { 0 };
        self.tiles::<S, 1, 4>(s, first, out)
    }

    /// As [`Self::large_tiles`], through a copy of the weights that is unpacked once for all of them.
    #[inline(always)]
    fn unpacked_tiles<S: Simd>(&self, s: S, out: &mut [Products]) -> usize {
        let room = &mut [[[Vector([0; LANES]); UNPACKED]; SEGMENT]; PANELS];
        let mut done = 0;
        for first in (0..self.panels[0].len()).step_by(SEGMENT) {
            let blocks = SEGMENT.min(self.panels[0].len() - first);
            s.enter(
                #[inline(always)]
                || self.unpack(s, first..first + blocks, room),
            );
            let panels = from_fn(|panel| &room[panel][..blocks]);
            let (codes, stride) = (&self.codes[first..], self.stride);
            done = Strip::<BITS, UNPACKED> { panels, codes, stride }.large_tiles(s, out);
        }
        done
    }

    #[inline(always)]
    fn unpack<S: Simd>(&self, s: S, blocks: Range<usize>, room: &mut Room) {
        let (steps, mask) = hidden_constants::<S, BITS>(s);
        for (place, block) in blocks.enumerate() {
            for (panel, room) in self.panels[..opaque(PANELS)].iter().zip(&mut *room) {
                let (vectors, unpacked) = (&panel[block], &mut room[place]);
                unpacked[0] = vectors[0];
                unrolled!(steps, |step| {
                    let parts = s.widen(narrow::unpack(s, &vectors[1..], step, mask));
                    for (part, weights) in parts.into_iter().enumerate() {
                        unpacked[1 + step * WIDENED + part].0 = s.to_int_array(weights);
                    }
                });
            }
        }
    }
}

type Room = [[[Vector; UNPACKED]; SEGMENT]; PANELS];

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
            panels: from_fn(|panel| self.matrix.panel(self.index * PANELS + panel).as_chunks().0),
            codes: self.input.since_term(terms.first),
            stride: terms.step * self.input.blocks,
        };
        out.fill(Products::default());
        let mut done = if BITS < 8 && out.len() >= WORTH_UNPACKING {
            strip.unpacked_tiles(s, out)
        } else {
            strip.large_tiles(s, out)
        };
        done = strip.tiles::<S, 1, 3>(s, done, out);
        done = strip.tiles::<S, 2, 2>(s, done, out);
        strip.tiles::<S, 4, 1>(s, done, out);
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
        dispatch!(isa, |s| match self.matrix.bits {
            Bits::Four => self.cover::<_, 4, 5>(s, terms, out),
            Bits::Five => self.cover::<_, 5, 6>(s, terms, out),
            Bits::Eight => self.cover::<_, 8, 9>(s, terms, out),
        });
    }
}
