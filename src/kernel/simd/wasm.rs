//! WebAssembly SIMD: two 128-bit vectors make eight lanes.
//!
//! Each `unsafe` here moves exactly the bytes of an array that it holds a reference to.

use super::contract::{Codes, LANES, Simd};
use std::arch::wasm32::*;
use std::hint::black_box;

pub use integer::NAME;

/// `IN_PAIRS` spells the relaxed dot product out, for CPUs that have no instruction for it.
#[derive(Debug, Clone, Copy)]
pub struct Wasm<const IN_PAIRS: bool> {
    /// Two 16-bit ones, hidden from the compilers so that they stay in a register.
    ones: i32,
}

impl<const IN_PAIRS: bool> Wasm<IN_PAIRS> {
    pub fn new() -> Self {
        Self { ones: black_box(0x0001_0001) }
    }
}

/// Whether this is x86 without VNNI, where V8 builds a vector of ones anew for each dot product.
/// Only there do products of bytes past 127 saturate in pairs, as the relaxed-SIMD spec allows.
#[cfg(target_feature = "relaxed-simd")]
pub fn emulates_dot() -> bool {
    let [weights, codes, start] = black_box([i8x16_splat(127), u8x16_splat(255), i32x4_splat(0)]);
    let sums = i32x4_relaxed_dot_i8x16_i7x16_add(weights, codes, start);
    i32x4_extract_lane::<0>(sums) == 2 * i32::from(i16::MAX)
}

/// As [`max_lane`](crate::vector::max_lane). Browsers would branch on each comparison of scalars.
#[inline(always)]
pub fn max_lane(lanes: [f32; LANES]) -> f32 {
    let [low, high] = unsafe { std::mem::transmute::<[f32; LANES], [v128; 2]>(lanes) };
    let four = f32x4_pmax(low, high);
    let two = f32x4_pmax(four, i32x4_shuffle::<2, 3, 0, 1>(four, four));
    f32x4_extract_lane::<0>(f32x4_pmax(two, i32x4_shuffle::<1, 0, 3, 2>(two, two)))
}

impl<const IN_PAIRS: bool> Simd for Wasm<IN_PAIRS> {
    type F = [v128; 2];
    type I = [v128; 2];

    const MULTIPLIES_BYTES: bool = cfg!(target_feature = "relaxed-simd");

    // Browsers swap in optimised code only between calls, so kernels stay short functions.
    #[inline(never)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::F {
        [f32x4_splat(value); 2]
    }
    #[inline(always)]
    fn load(self, values: &[f32; LANES]) -> Self::F {
        unsafe { values.as_ptr().cast::<Self::F>().read_unaligned() }
    }
    #[inline(always)]
    fn to_array(self, a: Self::F) -> [f32; LANES] {
        unsafe { std::mem::transmute(a) }
    }
    #[inline(always)]
    fn add(self, a: Self::F, b: Self::F) -> Self::F {
        [f32x4_add(a[0], b[0]), f32x4_add(a[1], b[1])]
    }
    #[inline(always)]
    fn sub(self, a: Self::F, b: Self::F) -> Self::F {
        [f32x4_sub(a[0], b[0]), f32x4_sub(a[1], b[1])]
    }
    #[inline(always)]
    fn mul(self, a: Self::F, b: Self::F) -> Self::F {
        [f32x4_mul(a[0], b[0]), f32x4_mul(a[1], b[1])]
    }
    #[inline(always)]
    fn div(self, a: Self::F, b: Self::F) -> Self::F {
        [f32x4_div(a[0], b[0]), f32x4_div(a[1], b[1])]
    }
    #[inline(always)]
    fn max(self, a: Self::F, b: Self::F) -> Self::F {
        [f32x4_pmax(a[0], b[0]), f32x4_pmax(a[1], b[1])]
    }
    #[inline(always)]
    fn min(self, a: Self::F, b: Self::F) -> Self::F {
        [f32x4_pmin(a[0], b[0]), f32x4_pmin(a[1], b[1])]
    }

    #[inline(always)]
    fn splat_int(self, value: i32) -> Self::I {
        [i32x4_splat(value); 2]
    }
    #[inline(always)]
    fn load_int(self, values: &[i32; LANES]) -> Self::I {
        unsafe { values.as_ptr().cast::<Self::I>().read_unaligned() }
    }
    #[inline(always)]
    fn to_int_array(self, a: Self::I) -> [i32; LANES] {
        unsafe { std::mem::transmute(a) }
    }
    #[inline(always)]
    fn to_i16(self, a: Self::I) -> [i16; LANES] {
        unsafe { std::mem::transmute(i16x8_narrow_i32x4(a[0], a[1])) }
    }
    #[inline(always)]
    fn xor(self, a: Self::I, b: Self::I) -> Self::I {
        [v128_xor(a[0], b[0]), v128_xor(a[1], b[1])]
    }
    #[inline(always)]
    fn and(self, a: Self::I, b: Self::I) -> Self::I {
        [v128_and(a[0], b[0]), v128_and(a[1], b[1])]
    }
    #[inline(always)]
    fn shift_left<const N: i32>(self, a: Self::I) -> Self::I {
        [i32x4_shl(a[0], N as u32), i32x4_shl(a[1], N as u32)]
    }
    #[inline(always)]
    fn shift_right<const N: i32>(self, a: Self::I) -> Self::I {
        [i32x4_shr(a[0], N as u32), i32x4_shr(a[1], N as u32)]
    }
    #[inline(always)]
    fn shift_right_unsigned<const N: i32>(self, a: Self::I) -> Self::I {
        [u32x4_shr(a[0], N as u32), u32x4_shr(a[1], N as u32)]
    }
    #[inline(always)]
    fn add_pair_products(self, sums: Self::I, a: Self::I, b: Self::I) -> Self::I {
        [
            i32x4_add(sums[0], i32x4_dot_i16x8(a[0], b[0])),
            i32x4_add(sums[1], i32x4_dot_i16x8(a[1], b[1])),
        ]
    }
    #[inline(always)]
    fn to_float(self, a: Self::I) -> Self::F {
        [f32x4_convert_i32x4(a[0]), f32x4_convert_i32x4(a[1])]
    }
    #[inline(always)]
    fn as_int(self, a: Self::F) -> Self::I {
        a
    }
    #[inline(always)]
    fn as_float(self, a: Self::I) -> Self::F {
        a
    }

    #[inline(always)]
    fn store_codes(self, codes: [Self::I; 4], zero: i32, out: &mut Codes) {
        let mut halves = [i16x8_splat(0); 4];
        for (half, [low, high]) in halves.iter_mut().zip(codes) {
            *half = i16x8_narrow_i32x4(low, high);
        }
        integer::store_codes(halves, zero, out);
        let [a, b, c, d] = halves;
        let pairs = i32x4_extadd_pairwise_i16x8(i16x8_add(i16x8_add(a, b), i16x8_add(c, d)));
        let [a, b, c, d] = unsafe { std::mem::transmute::<v128, [i32; 4]>(pairs) };
        out.set_narrow_starts([a + c - 16 * zero, b + d - 16 * zero], IN_PAIRS);
    }

    #[inline(always)]
    fn start_dot(self, weight_sums: Self::I, codes: &Codes) -> Self::I {
        integer::start_dot(weight_sums, codes)
    }

    #[inline(always)]
    fn dot<const T: usize>(
        self,
        sums: &mut [Self::I; T],
        weights: Self::I,
        codes: &[&Codes; T],
        step: usize,
    ) {
        integer::dot(sums, weights, codes, step, self.ones, IN_PAIRS);
    }

    #[inline(always)]
    fn narrow_dot<const T: usize>(
        self,
        sums: &mut [Self::I; T],
        weights: Self::I,
        codes: &[&Codes; T],
        step: usize,
    ) {
        integer::narrow_dot(sums, weights, codes, step, IN_PAIRS);
    }

    #[inline(always)]
    fn finish_narrow(self, [low, high]: Self::I) -> Self::I {
        let ones = i32x4_splat(self.ones);
        if IN_PAIRS {
            [i32x4_dot_i16x8(low, ones), i32x4_dot_i16x8(high, ones)]
        } else {
            [low, high]
        }
    }
}

/// Bytes times bytes in one instruction. Its second operand is read as unsigned on x86 and as
/// signed on ARM; codes in 0..=127 mean the same to both, and cannot saturate.
#[cfg(target_feature = "relaxed-simd")]
mod integer {
    use super::*;

    pub const NAME: &str = "relaxed";

    #[inline(always)]
    pub fn store_codes([a, b, c, d]: [v128; 4], zero: i32, out: &mut Codes) {
        let bytes = [i8x16_narrow_i16x8(a, b), i8x16_narrow_i16x8(c, d)];
        let centred = bytes.map(|bytes| i8x16_sub(bytes, i8x16_splat(zero as i8)));
        out.words = unsafe { std::mem::transmute::<[[v128; 2]; 2], [i32; 16]>([bytes, centred]) };
        // As the low half of a pair, for a 16-bit multiply.
        out.zero = -zero & 0xffff;
    }

    #[inline(always)]
    pub fn start_dot([low, high]: [v128; 2], codes: &Codes) -> [v128; 2] {
        let zero = i32x4_splat(codes.zero);
        [i32x4_dot_i16x8(low, zero), i32x4_dot_i16x8(high, zero)]
    }

    #[inline(always)]
    pub fn dot<const T: usize>(
        sums: &mut [[v128; 2]; T],
        weights: [v128; 2],
        codes: &[&Codes; T],
        step: usize,
        ones: i32,
        in_pairs: bool,
    ) {
        for (sums, codes) in sums.iter_mut().zip(codes) {
            let codes = i32x4_splat(codes.words[step]);
            for (sum, weights) in sums.iter_mut().zip(weights) {
                *sum = match in_pairs {
                    false => i32x4_relaxed_dot_i8x16_i7x16_add(weights, codes, *sum),
                    true => {
                        let pairs = i16x8_relaxed_dot_i8x16_i7x16(weights, codes);
                        i32x4_add(*sum, i32x4_dot_i16x8(pairs, i32x4_splat(ones)))
                    }
                };
            }
        }
    }

    /// Here the weights are the operand in 0..=127.
    #[inline(always)]
    pub fn narrow_dot<const T: usize>(
        sums: &mut [[v128; 2]; T],
        weights: [v128; 2],
        codes: &[&Codes; T],
        step: usize,
        in_pairs: bool,
    ) {
        for (sums, codes) in sums.iter_mut().zip(codes) {
            let codes = i32x4_splat(codes.words[8 + step]);
            for (sum, weights) in sums.iter_mut().zip(weights) {
                *sum = match in_pairs {
                    true => i16x8_add(*sum, i16x8_relaxed_dot_i8x16_i7x16(codes, weights)),
                    false => i32x4_relaxed_dot_i8x16_i7x16_add(codes, weights, *sum),
                };
            }
        }
    }
}

/// Plain SIMD multiplies 16-bit numbers, and two weights `v` and `w` lie in one as `v + 256w`. Their
/// products with `a` and `b` come to `(v + 256w) × a + w × (b − 256a)`, so only `w` needs a shift.
/// Codes are stored as those two factors, with the zero point already taken off.
#[cfg(not(target_feature = "relaxed-simd"))]
mod integer {
    use super::*;

    pub const NAME: &str = "simd128";

    #[inline(always)]
    pub fn store_codes(mut codes: [v128; 4], zero: i32, out: &mut Codes) {
        let mut even_sums = i32x4_splat(0);
        for eight in &mut codes {
            let centred = i16x8_sub(*eight, i16x8_splat(zero as i16));
            even_sums = i32x4_add(even_sums, i32x4_dot_i16x8(centred, i32x4_splat(1)));
            let factors = i16x8_sub(centred, i32x4_shl(centred, 24));
            *eight = i16x8_shuffle::<0, 2, 1, 3, 4, 6, 5, 7>(factors, factors);
        }
        // Takes off the 128 that `dot` adds to each `v`.
        let even_sums = unsafe { std::mem::transmute::<v128, [i32; 4]>(even_sums) };
        out.zero = -128 * even_sums.iter().sum::<i32>();
        out.words = unsafe { std::mem::transmute::<[v128; 4], [i32; 16]>(codes) };
    }

    #[inline(always)]
    pub fn start_dot(_weight_sums: [v128; 2], codes: &Codes) -> [v128; 2] {
        [i32x4_splat(codes.zero); 2]
    }

    #[inline(always)]
    pub fn dot<const T: usize>(
        sums: &mut [[v128; 2]; T],
        [low, high]: [v128; 2],
        codes: &[&Codes; T],
        step: usize,
        ones: i32,
        _in_pairs: bool,
    ) {
        // A low byte counts as unsigned, so its sign is flipped.
        let signs = i32x4_splat(ones << 7);
        add_pairs(sums, [v128_xor(low, signs), v128_xor(high, signs)], codes, 2 * step);
        add_pairs(sums, [i16x8_shr(low, 8), i16x8_shr(high, 8)], codes, 2 * step + 1);
    }

    #[inline(always)]
    pub fn narrow_dot<const T: usize>(
        sums: &mut [[v128; 2]; T],
        [low, high]: [v128; 2],
        codes: &[&Codes; T],
        step: usize,
        _in_pairs: bool,
    ) {
        add_pairs(sums, [low, high], codes, 2 * step);
        add_pairs(sums, [u16x8_shr(low, 8), u16x8_shr(high, 8)], codes, 2 * step + 1);
    }

    #[inline(always)]
    fn add_pairs<const T: usize>(
        sums: &mut [[v128; 2]; T],
        weights: [v128; 2],
        codes: &[&Codes; T],
        word: usize,
    ) {
        for (sums, codes) in sums.iter_mut().zip(codes) {
            let codes = i32x4_splat(codes.words[word]);
            for (sum, weights) in sums.iter_mut().zip(weights) {
                *sum = i32x4_add(*sum, i32x4_dot_i16x8(weights, codes));
            }
        }
    }
}
