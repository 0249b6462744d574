//! The reference that every instruction set is tested against, and what runs where there is none.

use super::contract::{Codes, LANES, Simd};
use std::array::from_fn;

#[derive(Debug, Clone, Copy)]
pub struct Scalar;

impl Simd for Scalar {
    type F = [f32; LANES];
    type I = [i32; LANES];

    #[inline(never)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    fn splat(self, value: f32) -> Self::F {
        [value; LANES]
    }
    fn load(self, values: &[f32; LANES]) -> Self::F {
        *values
    }
    fn to_array(self, a: Self::F) -> [f32; LANES] {
        a
    }
    fn add(self, a: Self::F, b: Self::F) -> Self::F {
        from_fn(|i| a[i] + b[i])
    }
    fn sub(self, a: Self::F, b: Self::F) -> Self::F {
        from_fn(|i| a[i] - b[i])
    }
    fn mul(self, a: Self::F, b: Self::F) -> Self::F {
        from_fn(|i| a[i] * b[i])
    }
    fn div(self, a: Self::F, b: Self::F) -> Self::F {
        from_fn(|i| a[i] / b[i])
    }
    fn max(self, a: Self::F, b: Self::F) -> Self::F {
        from_fn(|i| if a[i] < b[i] { b[i] } else { a[i] })
    }
    fn min(self, a: Self::F, b: Self::F) -> Self::F {
        from_fn(|i| if b[i] < a[i] { b[i] } else { a[i] })
    }

    fn splat_int(self, value: i32) -> Self::I {
        [value; LANES]
    }
    fn load_int(self, values: &[i32; LANES]) -> Self::I {
        *values
    }
    fn to_int_array(self, a: Self::I) -> [i32; LANES] {
        a
    }
    fn to_i16(self, a: Self::I) -> [i16; LANES] {
        a.map(|lane| lane as i16)
    }
    fn xor(self, a: Self::I, b: Self::I) -> Self::I {
        from_fn(|i| a[i] ^ b[i])
    }
    fn and(self, a: Self::I, b: Self::I) -> Self::I {
        from_fn(|i| a[i] & b[i])
    }
    fn shift_left<const N: i32>(self, a: Self::I) -> Self::I {
        a.map(|lane| lane << N)
    }
    fn shift_right<const N: i32>(self, a: Self::I) -> Self::I {
        a.map(|lane| lane >> N)
    }
    fn shift_right_unsigned<const N: i32>(self, a: Self::I) -> Self::I {
        a.map(|lane| (lane as u32 >> N) as i32)
    }
    fn add_pair_products(self, sums: Self::I, a: Self::I, b: Self::I) -> Self::I {
        let low = |lane: i32| i32::from(lane as i16);
        from_fn(|i| sums[i] + low(a[i]) * low(b[i]) + (a[i] >> 16) * (b[i] >> 16))
    }
    fn to_float(self, a: Self::I) -> Self::F {
        a.map(|lane| lane as f32)
    }
    fn as_int(self, a: Self::F) -> Self::I {
        a.map(|lane| lane.to_bits() as i32)
    }
    fn as_float(self, a: Self::I) -> Self::F {
        a.map(|lane| f32::from_bits(lane as u32))
    }

    fn store_codes(self, codes: [Self::I; 4], zero: i32, out: &mut Codes) {
        let (fours, _) = codes.as_flattened().as_chunks::<4>();
        for (step, four) in fours.iter().enumerate() {
            out.words[step] = i32::from_le_bytes(four.map(|code| code as u8));
            out.words[8 + step] = i32::from_le_bytes(four.map(|code| (code - zero) as u8));
        }
        let sum = codes.as_flattened().iter().map(|code| code - zero).sum();
        out.set_narrow_starts([sum, 0], false);
        out.zero = zero;
    }

    fn start_dot(self, weight_sums: Self::I, codes: &Codes) -> Self::I {
        weight_sums.map(|sum| -sum * codes.zero)
    }

    fn dot<const T: usize>(
        self,
        sums: &mut [Self::I; T],
        weights: Self::I,
        codes: &[&Codes; T],
        step: usize,
    ) {
        for (sums, codes) in sums.iter_mut().zip(codes) {
            let codes = codes.words[step].to_le_bytes();
            for (sum, row) in sums.iter_mut().zip(weights) {
                for (weight, code) in row.to_le_bytes().into_iter().zip(codes) {
                    *sum += i32::from(weight as i8) * i32::from(code as i8);
                }
            }
        }
    }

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
