//! The contract that each instruction set meets, and the choice between them.

#[cfg(target_arch = "aarch64")]
mod neon;
mod scalar;
#[cfg(target_arch = "wasm32")]
mod wasm;
#[cfg(target_arch = "x86_64")]
mod x86;

use super::activations::Codes;

pub const LANES: usize = 8;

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

#[derive(Debug, Clone, Copy)]
pub enum Isa {
    Scalar(scalar::Scalar),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2<{ x86::IN_PAIRS }>),
    #[cfg(target_arch = "x86_64")]
    AvxVnni(x86::Avx2<{ x86::AVX_VNNI }>),
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni(x86::Avx2<{ x86::AVX512_VNNI }>),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
    #[cfg(target_arch = "wasm32")]
    Wasm(wasm::Wasm<false>),
    #[cfg(target_feature = "relaxed-simd")]
    WasmInPairs(wasm::Wasm<true>),
}

impl Isa {
    /// The vector instruction sets of this CPU, fastest first.
    pub fn vectorised() -> impl Iterator<Item = Self> {
        let found: [Option<Self>; _] = [
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Self::AvxVnni),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Self::Avx512Vnni),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            neon::Neon::detect().map(Self::Neon),
            #[cfg(target_feature = "relaxed-simd")]
            wasm::emulates_dot().then(|| Self::WasmInPairs(wasm::Wasm::new())),
            #[cfg(target_arch = "wasm32")]
            Some(Self::Wasm(wasm::Wasm::new())),
            // Right on any CPU, so the tests run it on any.
            #[cfg(target_feature = "relaxed-simd")]
            (!wasm::emulates_dot()).then(|| Self::WasmInPairs(wasm::Wasm::new())),
        ];
        found.into_iter().flatten()
    }

    pub const SCALAR: Self = Self::Scalar(scalar::Scalar);

    pub fn fastest() -> Self {
        Self::vectorised().next().unwrap_or(Self::SCALAR)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar(_) => "scalar",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::AvxVnni(_) => "avx-vnni",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni(_) => "avx512-vnni",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            #[cfg(target_arch = "wasm32")]
            Self::Wasm(_) => wasm::NAME,
            #[cfg(target_feature = "relaxed-simd")]
            Self::WasmInPairs(_) => wasm::NAME,
        }
    }
}

/// `dispatch!(isa, |simd| kernel(simd, ..))` runs a generic kernel on the chosen instruction set.
/// The kernel and all it calls must be `#[inline(always)]`, or they are compiled without it.
macro_rules! dispatch {
    ($isa:expr, |$simd:ident| $kernel:expr) => {
        match $isa {
            Isa::Scalar($simd) => dispatch!(@enter $simd, $kernel),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2($simd) => dispatch!(@enter $simd, $kernel),
            #[cfg(target_arch = "x86_64")]
            Isa::AvxVnni($simd) => dispatch!(@enter $simd, $kernel),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512Vnni($simd) => dispatch!(@enter $simd, $kernel),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon($simd) => dispatch!(@enter $simd, $kernel),
            #[cfg(target_arch = "wasm32")]
            Isa::Wasm($simd) => dispatch!(@enter $simd, $kernel),
            #[cfg(target_feature = "relaxed-simd")]
            Isa::WasmInPairs($simd) => dispatch!(@enter $simd, $kernel),
        }
    };
    (@enter $simd:ident, $kernel:expr) => {
        $simd.enter(#[inline(always)] || $kernel)
    };
}

/// A count for `unrolled!`, which on wasm is hidden from the compiler. Given straight-line code,
/// LLVM's wasm back end puts all the loads first, and the browser then spills them. An exit that
/// might be taken after each step keeps the steps in order, which triples the speed.
#[inline(always)]
pub fn opaque(steps: usize) -> usize {
    if cfg!(target_arch = "wasm32") { std::hint::black_box(steps) } else { steps }
}

/// Runs `body` for each `step` below `steps`, of at most eight, with no loop left in the code.
macro_rules! unrolled {
    ($steps:expr, |$step:ident| $body:block) => {
        unrolled!(@each $steps, $step, $body, 0 1 2 3 4 5 6 7)
    };
    (@each $steps:expr, $step:ident, $body:block, $($index:literal)+) => {
        'steps: {$(
            let $step: usize = $index;
            $body
            if $steps == $index + 1 {
                break 'steps;
            }
        )+}
    };
}

pub(super) use {dispatch, unrolled};
