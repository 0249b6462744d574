//! The operations that each instruction set provides.

pub const LANES: usize = 8;

/// Eight lanes in memory.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Vector(pub [i32; LANES]);

/// One block of one token: value = scale × (code − zero). The instruction set that stores `words`
/// and `zero` chooses their form.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Codes {
    /// For most: the codes as bytes, and then each code − zero as a signed byte.
    pub words: [i32; 16],
    /// Where sums start, to take off the 8 that 4-bit weights are stored with, and the 16 of 5-bit ones.
    pub narrow_starts: [i32; 2],
    pub scale: f32,
    pub zero: i32,
}

impl Codes {
    /// Fills `narrow_starts` from Σ (code − zero) over the first two of every four codes, and over
    /// the last two. Sums that are `in_pairs` keep those apart, in 16 bits each.
    #[inline(always)]
    pub fn set_narrow_starts(&mut self, [first, last]: [i32; 2], in_pairs: bool) {
        let start = |offset: i32| match in_pairs {
            true => (-offset * first) & 0xffff | (-offset * last) << 16,
            false => -offset * (first + last),
        };
        self.narrow_starts = [start(8), start(16)];
    }
}

/// Operations on eight lanes. A value of an implementing type exists only where the CPU has the
/// instructions, which is what makes these methods safe.
pub trait Simd: Copy {
    type F: Copy;
    type I: Copy;

    /// Tokens in a matmul tile: as many as leave the sums in registers.
    const TILE_TOKENS: usize = 4;
    /// False for plain wasm SIMD, whose narrowest product is of 16-bit numbers.
    const MULTIPLIES_BYTES: bool = true;

    /// Runs `kernel` compiled for this instruction set, as a function of its own.
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R;

    fn splat(self, value: f32) -> Self::F;
    fn load(self, values: &[f32; LANES]) -> Self::F;
    fn to_array(self, a: Self::F) -> [f32; LANES];
    fn add(self, a: Self::F, b: Self::F) -> Self::F;
    fn sub(self, a: Self::F, b: Self::F) -> Self::F;
    fn mul(self, a: Self::F, b: Self::F) -> Self::F;
    fn div(self, a: Self::F, b: Self::F) -> Self::F;
    /// `if a < b { b } else { a }`, so a NaN in `a` is kept.
    fn max(self, a: Self::F, b: Self::F) -> Self::F;
    /// `if b < a { b } else { a }`.
    fn min(self, a: Self::F, b: Self::F) -> Self::F;

    fn splat_int(self, value: i32) -> Self::I;
    fn load_int(self, values: &[i32; LANES]) -> Self::I;
    /// Two 16-bit numbers in each lane, for [`Simd::add_pair_products`].
    #[inline(always)]
    fn load_pairs(self, pairs: &[[i16; 2]; LANES]) -> Self::I {
        // SAFETY: any bytes are numbers, and the sizes are the same.
        self.load_int(&unsafe { std::mem::transmute::<[[i16; 2]; LANES], [i32; LANES]>(*pairs) })
    }
    #[inline(always)]
    fn splat_pair(self, pair: &[i16; 2]) -> Self::I {
        // SAFETY: as above.
        self.splat_int(unsafe { std::mem::transmute::<[i16; 2], i32>(*pair) })
    }
    fn to_int_array(self, a: Self::I) -> [i32; LANES];
    /// The low 16 bits of lanes that fit them.
    fn to_i16(self, a: Self::I) -> [i16; LANES];
    fn and(self, a: Self::I, b: Self::I) -> Self::I;
    fn xor(self, a: Self::I, b: Self::I) -> Self::I;
    fn shift_left<const N: i32>(self, a: Self::I) -> Self::I;
    /// Keeps the sign.
    fn shift_right<const N: i32>(self, a: Self::I) -> Self::I;
    fn shift_right_unsigned<const N: i32>(self, a: Self::I) -> Self::I;
    /// Each lane of `a` and `b` is two 16-bit numbers. Adds their dot product to `sums`.
    fn add_pair_products(self, sums: Self::I, a: Self::I, b: Self::I) -> Self::I;
    fn to_float(self, a: Self::I) -> Self::F;
    fn as_int(self, a: Self::F) -> Self::I;
    fn as_float(self, a: Self::I) -> Self::F;

    /// Stores 32 codes, each in 0..=127, in the form that the dot products read.
    fn store_codes(self, codes: [Self::I; 4], zero: i32, out: &mut Codes);

    /// What [`Simd::dot`] starts from so that a whole block comes to Σ weight × (code − zero),
    /// given each row's Σ weight.
    fn start_dot(self, weight_sums: Self::I, codes: &Codes) -> Self::I;

    /// Each lane of `weights` is four signed bytes of one row. Adds their products with codes
    /// `4 * step..4 * step + 4` of each token to that token's sums.
    fn dot<const T: usize>(
        self,
        sums: &mut [Self::I; T],
        weights: Self::I,
        codes: &[&Codes; T],
        step: usize,
    );

    /// As [`Simd::dot`], for unsigned weights below 32, times code − zero. The products of a whole
    /// block fit two sums of 16 bits, which saves widening each where there is no dot instruction.
    fn narrow_dot<const T: usize>(
        self,
        sums: &mut [Self::I; T],
        weights: Self::I,
        codes: &[&Codes; T],
        step: usize,
    );

    /// The sums of [`Simd::narrow_dot`] as one number in each lane.
    #[inline(always)]
    fn finish_narrow(self, sums: Self::I) -> Self::I {
        sums
    }
}
