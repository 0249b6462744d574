//! How 4-bit and 5-bit weights lie in memory, and how they come out again.
//!
//! A step is four weights of a row, one to a byte, with 8 or 16 added to make them unsigned. Two
//! 4-bit steps share a word. The first five 5-bit steps have the low bits of a word each. Each of the
//! other three is the XOR of some of those words, shifted: the spare bits are chosen to make that
//! come out right, which saves masking each part.

use super::simd::{Simd, Vector};

/// A 1 in each byte.
const ONES: u32 = 0x0101_0101;

/// The parts that are XORed to give 5-bit steps 5 to 7. Each is a word, how far it is shifted
/// right, and the bits of the step that it decides.
const PARTS: [&[(usize, u32, u32)]; 3] = [
    &[(0, 3, 0b11100), (1, 6, 0b00011)],
    &[(2, 3, 0b11100), (3, 6, 0b00011)],
    &[(4, 3, 0b11100), (1, 5, 0b00001), (3, 4, 0b00010)],
];

/// The 5-bit steps in threes that read the same words, and then the other two.
pub(super) const SHARING_ORDER: [usize; 8] = [0, 1, 5, 2, 3, 6, 4, 7];

/// The bits of a step's four weights.
pub(super) const fn mask(bits: usize) -> u32 {
    ONES * ((1 << bits) - 1)
}

/// What is added to each of them.
const fn offset(bits: usize) -> u32 {
    ONES << (bits - 1)
}

fn mix(words: &[u32; 8], parts: &[(usize, u32, u32)]) -> u32 {
    parts.iter().fold(0, |mixed, &(word, shift, _)| mixed ^ words[word] >> shift)
}

/// Eight steps of signed bytes, as four or five words.
pub(super) fn pack(bits: usize, steps: [u32; 8]) -> [u32; 8] {
    let mut words = steps.map(|step| step & mask(bits) ^ offset(bits));
    if bits == 4 {
        return std::array::from_fn(|i| words[2 * i % 8] | words[(2 * i + 1) % 8] << 4);
    }
    for (step, parts) in (5..).zip(PARTS) {
        let missing = words[step] ^ mix(&words, parts);
        parts
            .iter()
            .for_each(|&(word, shift, own)| words[word] |= (missing & (own * ONES)) << shift);
    }
    words
}

/// The reverse of [`pack`].
pub(super) fn unpack_words(bits: usize, words: [u32; 8]) -> [u32; 8] {
    std::array::from_fn(|step| {
        let unsigned = match (bits, step) {
            (4, _) => words[step / 2] >> (step % 2 * 4),
            (_, ..5) => words[step],
            _ => mix(&words, PARTS[step - 5]),
        };
        // The top bit of each byte keeps the subtraction from borrowing from the next.
        ((unsigned & mask(bits) | ONES << 7) - offset(bits)) ^ ONES << 7
    })
}

/// One step of eight rows, as unsigned bytes with other bits above them, which [`mask`] removes.
/// `words` is a block without its header.
#[inline(always)]
pub(super) fn unmasked<S: Simd>(s: S, words: &[Vector], step: usize) -> S::I {
    // A macro, because a shift must be a constant.
    macro_rules! part {
        ($step:literal, $index:literal) => {{
            const PART: (usize, u32, u32) = PARTS[$step - 5][$index];
            s.shift_right_unsigned::<{ PART.1 as i32 }>(s.load_int(&words[PART.0].0))
        }};
    }
    match (words.len(), step) {
        (4, 0 | 2 | 4 | 6) => s.load_int(&words[step / 2].0),
        (4, _) => s.shift_right_unsigned::<4>(s.load_int(&words[step / 2].0)),
        (_, ..5) => s.load_int(&words[step].0),
        (_, 5) => s.xor(part!(5, 0), part!(5, 1)),
        (_, 6) => s.xor(part!(6, 0), part!(6, 1)),
        _ => s.xor(s.xor(part!(7, 0), part!(7, 1)), part!(7, 2)),
    }
}
