//! The inner loops of the matmul: one group of a matrix's rows times some tokens, tile by tile.

use super::activations::Activations;
use super::block_dot::{BlockCopy, UNPACKED, hidden_constants, narrow_block, wide_block};
use super::matrix::{Bits, Matrix, PANELS};
use super::simd::{Codes, Isa, LANES, Simd, Vector, dispatch, opaque, unrolled};
use std::array::from_fn;
use std::mem::MaybeUninit;

/// A group's outputs for one token.
pub(super) type Products = [[f32; LANES]; PANELS];

/// Blocks of each panel that are unpacked at a time, to stay in the caches.
const SEGMENT: usize = 32;

/// The same blocks of a group's panels, and the tokens that they are multiplied with.
/// `V` is the vectors in a block.
struct Strip<'a, const BITS: usize, const V: usize> {
    panels: [&'a [[Vector; V]]; PANELS],
    /// From the first token's first block on, with `stride` blocks from one token to the next.
    codes: &'a [Codes],
    stride: usize,
}

impl<const BITS: usize, const V: usize> Strip<'_, BITS, V> {
    /// Adds the `set`th `P` panels by `T` tokens to `out`, with the sums in registers. A tile of one
    /// narrow panel can fill `copy` with its blocks, unpacked.
    #[inline(always)]
    fn tile<S: Simd, const P: usize, const T: usize>(
        &self,
        s: S,
        (set, first_token): (usize, usize),
        hidden: (usize, S::I),
        out: &mut [Products; T],
        mut copy: Option<&mut [BlockCopy; SEGMENT]>,
    ) {
        let (panels, blocks) = (&self.panels.as_chunks::<P>().0[set], self.panels[0].len());
        assert!(panels.iter().all(|panel| panel.len() == blocks));
        let tokens: [_; T] = from_fn(|t| &self.codes[(first_token + t) * self.stride..][..blocks]);
        let mut totals = [[s.splat(0.0); T]; P];
        for (panel, totals) in (set * P..).zip(&mut totals) {
            for (total, out) in totals.iter_mut().zip(&*out) {
                *total = s.load(&out[panel]);
            }
        }
        for block in 0..blocks {
            // SAFETY: each token and panel has that many blocks.
            let codes: [&Codes; T] = from_fn(|t| unsafe { tokens[t].get_unchecked(block) });
            unrolled!(P, |panel| {
                // SAFETY: as above.
                let vectors = unsafe { panels[panel].get_unchecked(block) };
                let copy = copy.as_mut().map(|copy| &mut copy[block]);
                let (sums, scales) = match BITS {
                    8 => wide_block(s, vectors, &codes, hidden.0),
                    _ => narrow_block::<S, BITS, T>(s, vectors, &codes, hidden, copy),
                };
                for (t, total) in totals[panel].iter_mut().enumerate() {
                    let scales = s.mul(scales, s.splat(codes[t].scale));
                    *total = s.add(*total, s.mul(s.to_float(sums[t]), scales));
                }
            });
        }
        for (panel, totals) in (set * P..).zip(totals) {
            for (total, out) in totals.into_iter().zip(&mut *out) {
                out[panel] = s.to_array(total);
            }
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
                let hidden = hidden_constants::<S, BITS>(s);
                for set in 0..opaque(PANELS / P) {
                    for (index, out) in whole.iter_mut().enumerate() {
                        self.tile::<S, P, T>(s, (set, first + index * T), hidden, out, None);
                    }
                }
            },
        );
        end
    }

    #[inline(always)]
    fn large_tiles<S: Simd>(&self, s: S, mut first: usize, out: &mut [Products]) -> usize {
        if S::TILE_TOKENS == 8 {
            first = self.tiles::<S, 1, 8>(s, first, out);
        }
        self.tiles::<S, 1, 4>(s, first, out)
    }

    /// As [`Self::large_tiles`] for narrow weights, which the first `T` tokens' tiles unpack for the
    /// rest. Unpacking them apart would wait for memory with nothing to compute.
    #[inline(always)]
    fn unpacking_tiles<S: Simd, const T: usize>(&self, s: S, out: &mut [Products]) -> usize {
        let copies = &mut [[[MaybeUninit::uninit(); UNPACKED]; SEGMENT]; PANELS];
        let mut done = 0;
        for first in (0..self.panels[0].len()).step_by(SEGMENT) {
            let blocks = SEGMENT.min(self.panels[0].len() - first);
            let (codes, stride) = (&self.codes[first..], self.stride);
            let panels = from_fn(|panel| &self.panels[panel][first..][..blocks]);
            let (packed, leading) = (Self { panels, codes, stride }, &mut out.as_chunks_mut().0[0]);
            s.enter(
                #[inline(always)]
                || {
                    let hidden = hidden_constants::<S, BITS>(s);
                    for (panel, copy) in copies[..opaque(PANELS)].iter_mut().enumerate() {
                        packed.tile::<S, 1, T>(s, (panel, 0), hidden, leading, Some(copy));
                    }
                },
            );
            let panels = from_fn(|panel| {
                // SAFETY: the tiles have filled these blocks.
                unsafe { copies[panel][..blocks].as_flattened().assume_init_ref() }.as_chunks().0
            });
            done = Strip::<BITS, UNPACKED> { panels, codes, stride }.large_tiles(s, T, out);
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
            panels: from_fn(|panel| self.matrix.panel(self.index * PANELS + panel).as_chunks().0),
            codes: self.input.since_term(terms.first),
            stride: terms.step * self.input.blocks,
        };
        out.fill(Products::default());
        let mut done = if BITS == 8 || out.len() < 2 * S::TILE_TOKENS {
            strip.large_tiles(s, 0, out)
        } else if S::TILE_TOKENS == 8 {
            strip.unpacking_tiles::<S, 8>(s, out)
        } else {
            strip.unpacking_tiles::<S, 4>(s, out)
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
