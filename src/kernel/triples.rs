//! The matmul of a prompt with plain wasm SIMD: three tokens for the multiplications of two.
//!
//! Plain SIMD multiplies nothing narrower than 16 bits, and a code fills half of that. So tokens
//! `a`, `b` and `c` go through a block as `a + 256b` and `b + 256c`. If their own sums are A, B and
//! C, that gives X = A + 256B and Y = B + 256C, and so X − 256Y = A − 65536C. While A and C fit 16
//! bits, all three come out of that exactly, and the products have the bits of any other kernel's.

use super::matrix::{BLOCK, Bits};
use super::narrow;
use super::read_ahead::ReadAhead;
use super::simd::{Codes, Isa, LANES, Simd, Vector, Wasm, opaque, unrolled};
use super::tiles::{Group, Products, SEGMENT};
use std::arch::wasm32::*;
use std::array::from_fn;
use std::mem::{MaybeUninit, transmute};

type Plain = Wasm<false>;
type Ints = <Plain as Simd>::I;
type Totals = [[f32; LANES]; 3];

/// With fewer tokens, unpacking the weights apart costs more than the triples save.
const FEWEST_TOKENS: usize = 5;
/// The most tokens for which a panel is widened once.
const MOST_TOKENS: usize = 144;
/// Weights of five bits are 16 at most, so codes whose magnitudes add up to this give a 16-bit sum.
/// With four bits any codes do.
const LARGEST_MAGNITUDE: i32 = i16::MAX as i32 / 16;
const PAIRS: usize = BLOCK / 2;

/// One block of three tokens.
#[repr(C)]
struct Triple {
    /// For X and for Y: two 16-bit factors in each word.
    factors: [[i32; PAIRS]; 2],
    /// Where X and Y start, for 4-bit and for 5-bit weights.
    starts: [[i32; 2]; 2],
    /// Of A, 256B and 65536C.
    scales: [f32; 3],
}

/// One block of a panel, with each weight in 16 bits.
struct WideBlock {
    pairs: [Ints; PAIRS],
    scales: <Plain as Simd>::F,
}

/// A matmul's input. The last triple is filled up with zeros.
#[derive(Default)]
pub(super) struct Triples {
    /// Each triple's blocks, one triple after another. Empty for an input of few tokens.
    triples: Vec<Triple>,
    blocks: usize,
    /// False only if a block holds nearly equal values.
    fits_five_bits: bool,
}

/// A block's centred codes: those of the even columns and then of the odd, for each step.
#[inline(always)]
fn centred(codes: &Codes) -> [v128; 4] {
    // SAFETY: the sizes are the same, and any bytes are numbers.
    let factors = unsafe { transmute::<[i32; PAIRS], [v128; 4]>(codes.words) };
    // The low byte of each factor is the code itself.
    from_fn(|at| i16x8_shr(i16x8_shl(factors[at], 8), 8))
}

#[inline(always)]
fn sums_fit(codes: &[v128; 4]) -> bool {
    let sum = |a, b| i16x8_add(i16x8_abs(a), i16x8_abs(b));
    let sums = i32x4_extadd_pairwise_i16x8(sum(sum(codes[0], codes[1]), sum(codes[2], codes[3])));
    // SAFETY: as above.
    unsafe { transmute::<v128, [i32; 4]>(sums) }.iter().sum::<i32>() <= LARGEST_MAGNITUDE
}

impl Triple {
    /// `codes` is the centred codes of `tokens`.
    #[inline(always)]
    fn new(tokens: [&Codes; 3], codes: &[[v128; 4]; 3]) -> Self {
        let factors = |first: usize| {
            let both = |at: usize| i16x8_add(codes[first][at], i16x8_shl(codes[first + 1][at], 8));
            // SAFETY: as above.
            unsafe { transmute::<[v128; 4], [i32; PAIRS]>(from_fn(both)) }
        };
        let start = |bits: usize, first: usize| {
            tokens[first].narrow_starts[bits] + 256 * tokens[first + 1].narrow_starts[bits]
        };
        Self {
            factors: from_fn(factors),
            starts: from_fn(|bits| from_fn(|first| start(bits, first))),
            scales: [tokens[0].scale, tokens[1].scale / 256.0, tokens[2].scale / 65536.0],
        }
    }
}

#[inline(never)]
fn widen<'a, const BITS: usize, const V: usize>(
    s: Plain,
    packed: &[[Vector; V]],
    out: &'a mut [MaybeUninit<WideBlock>],
) -> &'a [WideBlock] {
    let low_bytes = s.splat_int(opaque(narrow::mask(BITS) & 0x00ff_00ff) as i32);
    for (vectors, out) in packed.iter().zip(&mut *out) {
        let mut pairs = [low_bytes; PAIRS];
        unrolled!(8, |step| {
            let bytes = narrow::unmasked(s, &vectors[1..], step);
            pairs[2 * step] = s.and(bytes, low_bytes);
            pairs[2 * step + 1] = s.and(s.shift_right_unsigned::<8>(bytes), low_bytes);
        });
        out.write(WideBlock { pairs, scales: s.as_float(s.load_int(&vectors[0].0)) });
    }
    // SAFETY: these blocks have just been written.
    unsafe { out[..packed.len()].assume_init_ref() }
}

/// Adds one panel's `weights` times `T` triples to `out`.
#[inline(never)]
fn tile<const T: usize>(
    s: Plain,
    weights: &[WideBlock],
    is_five_bits: bool,
    triples: [&[Triple]; T],
    out: &mut [Totals; T],
    ahead: &mut ReadAhead,
) {
    assert!(triples.iter().all(|triples| triples.len() == weights.len()));
    let (steps, low_half, out) = (opaque(8), s.splat_int(opaque(1)), opaque(out));
    for (block, weights) in weights.iter().enumerate() {
        ahead.touch();
        // SAFETY: each triple has that many blocks.
        let triples: [_; T] = from_fn(|t| unsafe { triples[t].get_unchecked(block) });
        let start = |t: usize, sum: usize| triples[t].starts[usize::from(is_five_bits)][sum];
        let mut sums: [[Ints; 2]; T] = from_fn(|t| from_fn(|sum| s.splat_int(start(t, sum))));
        unrolled!(steps, |step| {
            for pair in [2 * step, 2 * step + 1] {
                for (sums, triple) in sums.iter_mut().zip(triples) {
                    for (sum, factors) in sums.iter_mut().zip(&triple.factors) {
                        let factors = s.splat_int(factors[pair]);
                        *sum = s.add_pair_products(*sum, weights.pairs[pair], factors);
                    }
                }
            }
        });
        for (([x, y], triple), out) in sums.into_iter().zip(triples).zip(&mut *out) {
            let minus = |a: Ints, b: Ints| [i32x4_sub(a[0], b[0]), i32x4_sub(a[1], b[1])];
            let outer = minus(x, s.shift_left::<8>(y));
            let first = s.add_pair_products(s.splat_int(0), outer, low_half);
            let sums = [first, minus(x, first), minus(first, outer)];
            for ((sum, scale), total) in sums.into_iter().zip(triple.scales).zip(out) {
                let scales = s.mul(weights.scales, s.splat(scale));
                *total = s.to_array(s.add(s.load(total), s.mul(s.to_float(sum), scales)));
            }
        }
    }
}

impl Triples {
    pub fn clear(&mut self) {
        self.triples.clear();
    }

    /// `codes` is whole tokens of `blocks` each.
    pub fn fill(&mut self, codes: &[Codes], blocks: usize) {
        if codes.len() < FEWEST_TOKENS * blocks {
            return;
        }
        (self.blocks, self.fits_five_bits) = (blocks, true);
        let zeros = Codes::default();
        for three in codes.chunks(3 * blocks) {
            for block in 0..blocks {
                let tokens = from_fn(|t| three.get(t * blocks + block).unwrap_or(&zeros));
                let codes = [centred(tokens[0]), centred(tokens[1]), centred(tokens[2])];
                self.fits_five_bits &= sums_fit(&codes[0]) && sums_fit(&codes[2]);
                self.triples.push(Triple::new(tokens, &codes));
            }
        }
    }

    /// Fills `out` with the products of a `group` and as many tokens, from token `first` on.
    fn multiply(&self, s: Plain, group: &Group, first: usize, out: &mut [Products]) {
        let (matrix, is_five_bits) = (group.matrix, group.matrix.bits == Bits::Five);
        let (skipped, count) = (first % 3, (first % 3 + out.len()).div_ceil(3));
        let triples = &self.triples[first / 3 * self.blocks..];
        let mut wide = [const { MaybeUninit::uninit() }; SEGMENT];
        let totals = &mut [Totals::default(); MOST_TOKENS / 3 + 1][..count];
        let panels = matrix.group(group.index).into_iter().zip(matrix.group(group.index + 1));
        for (panel, (packed, next)) in panels.enumerate() {
            let mut ahead = ReadAhead::new(next, self.blocks * count.div_ceil(2));
            let segments = packed.chunks(SEGMENT * matrix.bits.vectors_per_block());
            for (segment, packed) in segments.enumerate() {
                let weights = match is_five_bits {
                    true => widen::<5, 6>(s, packed.as_chunks().0, &mut wide),
                    false => widen::<4, 5>(s, packed.as_chunks().0, &mut wide),
                };
                let triple =
                    |t: usize| &triples[t * self.blocks + segment * SEGMENT..][..weights.len()];
                let (twos, last) = totals.as_chunks_mut::<2>();
                for (at, out) in twos.iter_mut().enumerate() {
                    let triples = [triple(2 * at), triple(2 * at + 1)];
                    tile(s, weights, is_five_bits, triples, out, &mut ahead);
                }
                if let Some(out) = last.first_chunk_mut() {
                    tile(s, weights, is_five_bits, [triple(count - 1)], out, &mut ahead);
                }
            }
            for (out, total) in out.iter_mut().zip(&totals.as_flattened()[skipped..]) {
                out[panel] = *total;
            }
            totals.fill(Totals::default());
        }
    }
}

impl Group<'_> {
    /// Fills `out` with the products of as many terms from `first` on, or returns false if it cannot.
    pub(super) fn multiply_in_triples(&self, isa: Isa, first: usize, out: &mut [Products]) -> bool {
        let triples = &self.input.triples;
        let fits = match self.matrix.bits {
            Bits::Four => true,
            Bits::Five => triples.fits_five_bits,
            Bits::Eight => false,
        };
        match isa {
            Isa::Wasm(s) if fits && out.len() >= FEWEST_TOKENS && !triples.triples.is_empty() => {
                for (first, out) in (first..).step_by(MOST_TOKENS).zip(out.chunks_mut(MOST_TOKENS))
                {
                    triples.multiply(s, self, first, out);
                }
                true
            }
            _ => false,
        }
    }
}
