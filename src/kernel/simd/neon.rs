//! NEON with the dot-product extension.
//!
//! Each `unsafe` here is sound for the same two reasons: a `Neon` comes only from `detect`, and
//! memory is reached only through references to arrays of the size moved.

use super::contract::{Codes, LANES, Simd};
use std::arch::{aarch64::*, asm, is_aarch64_feature_detected};

#[derive(Debug, Clone, Copy)]
pub struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("dotprod").then_some(Self(()))
    }
}

#[target_feature(enable = "dotprod")]
fn with_dotprod<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

/// `vdotq_s32`, which stable Rust lacks.
#[inline]
#[target_feature(enable = "dotprod")]
fn signed_dot(mut sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    unsafe {
        asm!(
            "sdot {sum:v}.4s, {a:v}.16b, {b:v}.16b",
            sum = inout(vreg) sum, a = in(vreg) a, b = in(vreg) b,
            options(pure, nomem, nostack),
        );
    }
    sum
}

impl Simd for Neon {
    type F = [float32x4_t; 2];
    type I = [int32x4_t; 2];

    #[inline(always)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        unsafe { with_dotprod(kernel) }
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::F {
        unsafe { [vdupq_n_f32(value); 2] }
    }
    #[inline(always)]
    fn load(self, values: &[f32; LANES]) -> Self::F {
        unsafe { std::mem::transmute(*values) }
    }
    #[inline(always)]
    fn to_array(self, a: Self::F) -> [f32; LANES] {
        unsafe { std::mem::transmute(a) }
    }
    #[inline(always)]
    fn add(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe { [vaddq_f32(a[0], b[0]), vaddq_f32(a[1], b[1])] }
    }
    #[inline(always)]
    fn sub(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe { [vsubq_f32(a[0], b[0]), vsubq_f32(a[1], b[1])] }
    }
    #[inline(always)]
    fn mul(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe { [vmulq_f32(a[0], b[0]), vmulq_f32(a[1], b[1])] }
    }
    #[inline(always)]
    fn div(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe { [vdivq_f32(a[0], b[0]), vdivq_f32(a[1], b[1])] }
    }
    #[inline(always)]
    fn max(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe {
            [
                vbslq_f32(vcltq_f32(a[0], b[0]), b[0], a[0]),
                vbslq_f32(vcltq_f32(a[1], b[1]), b[1], a[1]),
            ]
        }
    }
    #[inline(always)]
    fn min(self, a: Self::F, b: Self::F) -> Self::F {
        unsafe {
            [
                vbslq_f32(vcltq_f32(b[0], a[0]), b[0], a[0]),
                vbslq_f32(vcltq_f32(b[1], a[1]), b[1], a[1]),
            ]
        }
    }

    #[inline(always)]
    fn splat_int(self, value: i32) -> Self::I {
        unsafe { [vdupq_n_s32(value); 2] }
    }
    #[inline(always)]
    fn load_int(self, values: &[i32; LANES]) -> Self::I {
        unsafe { std::mem::transmute(*values) }
    }
    #[inline(always)]
    fn to_int_array(self, a: Self::I) -> [i32; LANES] {
        unsafe { std::mem::transmute(a) }
    }
    #[inline(always)]
    fn to_i16(self, a: Self::I) -> [i16; LANES] {
        unsafe { std::mem::transmute(vmovn_high_s32(vmovn_s32(a[0]), a[1])) }
    }
    #[inline(always)]
    fn xor(self, a: Self::I, b: Self::I) -> Self::I {
        unsafe { [veorq_s32(a[0], b[0]), veorq_s32(a[1], b[1])] }
    }
    #[inline(always)]
    fn and(self, a: Self::I, b: Self::I) -> Self::I {
        unsafe { [vandq_s32(a[0], b[0]), vandq_s32(a[1], b[1])] }
    }
    #[inline(always)]
    fn shift_left<const N: i32>(self, a: Self::I) -> Self::I {
        unsafe { [vshlq_n_s32::<N>(a[0]), vshlq_n_s32::<N>(a[1])] }
    }
    #[inline(always)]
    fn shift_right<const N: i32>(self, a: Self::I) -> Self::I {
        unsafe { [vshrq_n_s32::<N>(a[0]), vshrq_n_s32::<N>(a[1])] }
    }
    #[inline(always)]
    fn shift_right_unsigned<const N: i32>(self, a: Self::I) -> Self::I {
        a.map(|half| unsafe {
            vreinterpretq_s32_u32(vshrq_n_u32::<N>(vreinterpretq_u32_s32(half)))
        })
    }
    #[inline(always)]
    fn add_pair_products(self, sums: Self::I, a: Self::I, b: Self::I) -> Self::I {
        [0, 1].map(|half| unsafe {
            let (a, b) = (vreinterpretq_s16_s32(a[half]), vreinterpretq_s16_s32(b[half]));
            let low = vmull_s16(vget_low_s16(a), vget_low_s16(b));
            vaddq_s32(sums[half], vpaddq_s32(low, vmull_high_s16(a, b)))
        })
    }
    #[inline(always)]
    fn to_float(self, a: Self::I) -> Self::F {
        unsafe { [vcvtq_f32_s32(a[0]), vcvtq_f32_s32(a[1])] }
    }
    #[inline(always)]
    fn as_int(self, a: Self::F) -> Self::I {
        unsafe { [vreinterpretq_s32_f32(a[0]), vreinterpretq_s32_f32(a[1])] }
    }
    #[inline(always)]
    fn as_float(self, a: Self::I) -> Self::F {
        unsafe { [vreinterpretq_f32_s32(a[0]), vreinterpretq_f32_s32(a[1])] }
    }

    #[inline(always)]
    fn store_codes(self, codes: [Self::I; 4], zero: i32, out: &mut Codes) {
        let mut sum = 0;
        for (index, [low, high]) in codes.into_iter().enumerate() {
            unsafe {
                let bytes = vmovn_s16(vmovn_high_s32(vmovn_s32(low), high));
                let centred = vsub_s8(bytes, vdup_n_s8(zero as i8));
                vst1_s8(out.words[2 * index..][..2].as_mut_ptr().cast(), bytes);
                vst1_s8(out.words[8 + 2 * index..][..2].as_mut_ptr().cast(), centred);
                sum += i32::from(vaddlv_s8(centred));
            }
        }
        out.set_narrow_starts([sum, 0], false);
        out.zero = -zero;
    }

    #[inline(always)]
    fn start_dot(self, weight_sums: Self::I, codes: &Codes) -> Self::I {
        let [low, high] = weight_sums;
        unsafe { [vmulq_n_s32(low, codes.zero), vmulq_n_s32(high, codes.zero)] }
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
            let [codes, _] = self.splat_int(codes.words[step]);
            for (sum, weights) in sums.iter_mut().zip(weights) {
                *sum = unsafe { signed_dot(*sum, weights, codes) };
            }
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
        self.dot(sums, weights, codes, 8 + step);
    }
}
