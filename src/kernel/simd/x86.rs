//! AVX2, with a VNNI dot product where the CPU has one.
//!
//! Each `unsafe` here is sound for the same two reasons: an `Avx2` comes only from `detect`, and
//! memory is reached only through references to arrays of a register's size.

use super::contract::{Codes, LANES, Simd};
use std::arch::x86_64::*;

/// The dot products. A CPU may have either encoding of VNNI without the other.
pub const IN_PAIRS: u8 = 0;
pub const AVX_VNNI: u8 = 1;
pub const AVX512_VNNI: u8 = 2;

#[derive(Debug, Clone, Copy)]
pub struct Avx2<const DOT: u8>(());

impl<const DOT: u8> Avx2<DOT> {
    pub fn detect() -> Option<Self> {
        let dot = match DOT {
            AVX_VNNI => is_x86_feature_detected!("avxvnni"),
            AVX512_VNNI => {
                is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512vl")
            }
            _ => true,
        };
        (dot && is_x86_feature_detected!("avx2")).then_some(Self(()))
    }
}

#[target_feature(enable = "avx2")]
fn with_avx2<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

#[target_feature(enable = "avx2,avxvnni")]
fn with_avx_vnni<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

#[target_feature(enable = "avx2,avx512vnni,avx512vl")]
fn with_avx512_vnni<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

impl<const DOT: u8> Simd for Avx2<DOT> {
    type F = __m256;
    type I = __m256i;

    const TILE_TOKENS: usize = if DOT == IN_PAIRS { 4 } else { 8 };

    #[inline(always)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        if DOT == AVX_VNNI {
            unsafe { with_avx_vnni(kernel) }
        } else if DOT == AVX512_VNNI {
            unsafe { with_avx512_vnni(kernel) }
        } else {
            unsafe { with_avx2(kernel) }
        }
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::F {
        unsafe { _mm256_set1_ps(value) }
    }
    #[inline(always)]
    fn load(self, values: &[f32; LANES]) -> Self::F {
        unsafe { _mm256_loadu_ps(values.as_ptr()) }
    }
    #[inline(always)]
    fn to_array(self, a: Self::F) -> [f32; LANES] {
        unsafe { std::mem::transmute(a) }
    }
    #[inline(always)]
    fn add(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe { _mm256_add_ps(a, b) }
    }
    #[inline(always)]
    fn sub(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe { _mm256_sub_ps(a, b) }
    }
    #[inline(always)]
    fn mul(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe { _mm256_mul_ps(a, b) }
    }
    #[inline(always)]
    fn div(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe { _mm256_div_ps(a, b) }
    }
    #[inline(always)]
    fn max(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe { _mm256_max_ps(b, a) }
    }
    #[inline(always)]
    fn min(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe { _mm256_min_ps(b, a) }
    }

    #[inline(always)]
    fn splat_int(self, value: i32) -> Self::I {
        unsafe { _mm256_set1_epi32(value) }
    }
    #[inline(always)]
    fn load_int(self, values: &[i32; LANES]) -> Self::I {
        unsafe { _mm256_loadu_si256(values.as_ptr().cast()) }
    }
    #[inline(always)]
    fn to_int_array(self, a: Self::I) -> [i32; LANES] {
        unsafe { std::mem::transmute(a) }
    }
    #[inline(always)]
    fn to_i16(self, a: Self::I) -> [i16; LANES] {
        unsafe {
            let (low, high) = (_mm256_castsi256_si128(a), _mm256_extracti128_si256::<1>(a));
            std::mem::transmute(_mm_packs_epi32(low, high))
        }
    }
    #[inline(always)]
    fn xor(self, a: Self::I, b: Self::I) -> Self::I {
        unsafe { _mm256_xor_si256(a, b) }
    }
    #[inline(always)]
    fn and(self, a: Self::I, b: Self::I) -> Self::I {
        unsafe { _mm256_and_si256(a, b) }
    }
    #[inline(always)]
    fn shift_left<const N: i32>(self, a: Self::I) -> Self::I {
        unsafe { _mm256_slli_epi32::<N>(a) }
    }
    #[inline(always)]
    fn shift_right<const N: i32>(self, a: Self::I) -> Self::I {
        unsafe { _mm256_srai_epi32::<N>(a) }
    }
    #[inline(always)]
    fn shift_right_unsigned<const N: i32>(self, a: Self::I) -> Self::I {
        unsafe { _mm256_srli_epi32::<N>(a) }
    }
    #[inline(always)]
    fn add_pair_products(self, sums: Self::I, a: Self::I, b: Self::I) -> Self::I {
        unsafe { _mm256_add_epi32(sums, _mm256_madd_epi16(a, b)) }
    }
    #[inline(always)]
    fn to_float(self, a: Self::I) -> Self::F {
        unsafe { _mm256_cvtepi32_ps(a) }
    }
    #[inline(always)]
    fn as_int(self, a: Self::F) -> Self::I {
        unsafe { _mm256_castps_si256(a) }
    }
    #[inline(always)]
    fn as_float(self, a: Self::I) -> Self::F {
        unsafe { _mm256_castsi256_ps(a) }
    }

    #[inline(always)]
    fn store_codes(self, codes: [Self::I; 4], zero: i32, out: &mut Codes) {
        unsafe {
            let [a, b, c, d] = codes;
            let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            // Packing works within each half of a register.
            let in_order =
                _mm256_permutevar8x32_epi32(bytes, self.load_int(&[0, 4, 1, 5, 2, 6, 3, 7]));
            let centred = _mm256_sub_epi8(in_order, _mm256_set1_epi8(zero as i8));
            out.words = std::mem::transmute::<[__m256i; 2], [i32; 16]>([in_order, centred]);
            let [a, b, c, d, e, f, g, h] =
                self.to_int_array(_mm256_add_epi32(_mm256_add_epi32(a, b), _mm256_add_epi32(c, d)));
            let sums = [a + b + e + f - 16 * zero, c + d + g + h - 16 * zero];
            out.set_narrow_starts(sums, DOT == IN_PAIRS);
        }
        // As the low half of a pair, for a 16-bit multiply.
        out.zero = -zero & 0xffff;
    }

    #[inline(always)]
    fn start_dot(self, weight_sums: Self::I, codes: &Codes) -> Self::I {
        unsafe { _mm256_madd_epi16(weight_sums, self.splat_int(codes.zero)) }
    }

    #[inline(always)]
    fn dot<const T: usize>(
        self,
        sums: &mut [Self::I; T],
        weights: Self::I,
        codes: &[&Codes; T],
        step: usize,
    ) {
        for (sums, codes) in sums.iter_mut().zip(codes) {
            let codes = self.splat_int(codes.words[step]);
            *sums = if DOT == AVX_VNNI {
                unsafe { _mm256_dpbusd_avx_epi32(*sums, codes, weights) }
            } else if DOT == AVX512_VNNI {
                unsafe { _mm256_dpbusd_epi32(*sums, codes, weights) }
            } else {
                // Seven-bit codes cannot saturate the 16-bit pairs.
                unsafe {
                    let pairs = _mm256_maddubs_epi16(codes, weights);
                    _mm256_add_epi32(*sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
                }
            };
        }
    }

    #[inline(always)]
    fn narrow_dot<const T: usize>(
        self,
        sums: &mut [Self::I; T],
        weights: Self::I,
        codes: &[&Codes; T],
        step: usize,
    ) {
        for (sums, codes) in sums.iter_mut().zip(codes) {
            let codes = self.splat_int(codes.words[8 + step]);
            *sums = if DOT == AVX_VNNI {
                unsafe { _mm256_dpbusd_avx_epi32(*sums, weights, codes) }
            } else if DOT == AVX512_VNNI {
                unsafe { _mm256_dpbusd_epi32(*sums, weights, codes) }
            } else {
                unsafe { _mm256_add_epi16(*sums, _mm256_maddubs_epi16(weights, codes)) }
            };
        }
    }

    #[inline(always)]
    fn finish_narrow(self, sums: Self::I) -> Self::I {
        if DOT == IN_PAIRS {
            unsafe { _mm256_madd_epi16(sums, _mm256_set1_epi16(1)) }
        } else {
            sums
        }
    }
}
