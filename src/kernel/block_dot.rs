//! One block of a panel times the same block of some tokens, in exact integers.

use super::narrow;
use super::simd::{Codes, Simd, Vector, opaque, unrolled};

/// The vectors of a block of narrow weights that is ready to multiply.
pub(super) const UNPACKED: usize = 1 + 8;

/// A block's number of steps and the mask for narrow weights, both hidden from the compiler. The
/// browser would otherwise rebuild the mask at each use.
#[inline(always)]
pub(super) fn hidden_constants<S: Simd, const BITS: usize>(s: S) -> (usize, S::I) {
    (opaque(8), s.splat_int(opaque(narrow::mask(BITS) as usize) as i32))
}

/// For 8-bit weights: Σ weight × (code − zero) for each row and token, and the rows' scales.
#[inline(always)]
pub(super) fn wide_block<S: Simd, const T: usize>(
    s: S,
    vectors: &[Vector],
    codes: &[&Codes; T],
    steps: usize,
) -> ([S::I; T], S::F) {
    let weight_sums = s.shift_right::<19>(s.shift_left::<19>(s.load_int(&vectors[0].0)));
    let mut sums = [weight_sums; T];
    for (sums, codes) in sums.iter_mut().zip(codes) {
        *sums = s.start_dot(weight_sums, codes);
    }
    unrolled!(steps, |step| {
        s.dot(&mut sums, s.load_int(&vectors[1 + step].0), codes, step);
    });
    (sums, s.as_float(s.shift_left::<13>(s.shift_right::<13>(s.load_int(&vectors[0].0)))))
}

/// The same for 4-bit and 5-bit weights, packed or unpacked.
#[inline(always)]
pub(super) fn narrow_block<S: Simd, const BITS: usize, const T: usize>(
    s: S,
    vectors: &[Vector],
    codes: &[&Codes; T],
    (steps, mask): (usize, S::I),
) -> ([S::I; T], S::F) {
    let mut sums = [mask; T];
    for (sums, codes) in sums.iter_mut().zip(codes) {
        *sums = s.splat_int(codes.narrow_starts[usize::from(BITS == 5)]);
    }
    // One token leaves registers free, so steps that share words follow each other with no exit between.
    let shares_words = BITS == 5 && T == 1;
    unrolled!(if shares_words && place % 3 != 2 { 8 } else { steps }, |place| {
        let step = if shares_words { narrow::SHARING_ORDER[place] } else { place };
        let weights = match vectors.len() {
            UNPACKED => s.load_int(&vectors[1 + step].0),
            _ => s.and(narrow::unmasked(s, &vectors[1..], step), mask),
        };
        s.narrow_dot(&mut sums, weights, codes, step);
    });
    for sums in &mut sums {
        *sums = s.finish_narrow(*sums);
    }
    (sums, s.as_float(s.load_int(&vectors[0].0)))
}

/// A block of narrow weights with a byte for each.
#[inline(always)]
pub(super) fn unpack_block<S: Simd>(s: S, vectors: &[Vector], mask: S::I) -> [Vector; UNPACKED] {
    let mut unpacked = [vectors[0]; UNPACKED];
    unrolled!(8, |step| {
        let weights = s.and(narrow::unmasked(s, &vectors[1..], step), mask);
        unpacked[1 + step] = Vector(s.to_int_array(weights));
    });
    unpacked
}
