//! The operations that each instruction set provides.

pub const LANES: usize = 8;
const WIDENED: bool = cfg!(all(target_arch = "wasm32", not(target_feature = "relaxed-simd")));

/// One block of one token: value = scale × (code − zero). The instruction set that stores `words`
/// and `zero` chooses their form.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Codes {
    pub words: [i32; if WIDENED { 16 } else { 8 }],
    pub zero: i32,
    pub scale: f32,
}

/// Operations on eight lanes. A value of an implementing type exists only where the CPU has the
/// instructions, which is what makes these methods safe.
pub trait Simd: Copy {
    type F: Copy;
    type I: Copy;

    /// Tokens in a matmul tile: as many as leave the sums in registers.
    const TILE_TOKENS: usize = 4;

    /// Runs `kernel` compiled for this instruction set, as a function of its own.
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R;

    fn splat(self, value: f32) -> Self::F;
    fn load(self, values: &[f32; LANES]) -> Self::F;
    fn load_i16(self, values: &[i16; LANES]) -> Self::F;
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
    fn and(self, a: Self::I, b: Self::I) -> Self::I;
    fn shift_left<const N: i32>(self, a: Self::I) -> Self::I;
    /// Keeps the sign.
    fn shift_right<const N: i32>(self, a: Self::I) -> Self::I;
    fn to_float(self, a: Self::I) -> Self::F;
    fn as_int(self, a: Self::F) -> Self::I;
    fn as_float(self, a: Self::I) -> Self::F;

    /// Stores 32 codes, each in 0..=127, in the form that [`Simd::dot`] reads.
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
}
