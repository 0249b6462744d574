//! The choice between instruction sets.

mod contract;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(any(test, not(target_arch = "wasm32")))]
mod scalar;
#[cfg(target_arch = "wasm32")]
mod wasm;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use contract::{Codes, LANES, Simd, Vector};
#[cfg(all(target_arch = "wasm32", not(target_feature = "relaxed-simd")))]
pub use wasm::Wasm;
#[cfg(target_arch = "wasm32")]
pub use wasm::max_lane;

#[derive(Debug, Clone, Copy)]
pub enum Isa {
    #[cfg(any(test, not(target_arch = "wasm32")))]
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

    #[cfg(any(test, not(target_arch = "wasm32")))]
    pub const SCALAR: Self = Self::Scalar(scalar::Scalar);

    pub fn fastest() -> Self {
        // Every wasm build has SIMD, so visitors need not download the scalar kernels.
        #[cfg(target_arch = "wasm32")]
        let slowest = Self::Wasm(wasm::Wasm::new());
        #[cfg(not(target_arch = "wasm32"))]
        let slowest = Self::SCALAR;
        Self::vectorised().next().unwrap_or(slowest)
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(any(test, not(target_arch = "wasm32")))]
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
            #[cfg(any(test, not(target_arch = "wasm32")))]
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

/// Hides a value from the compiler on wasm, such as the count for `unrolled!`. Given straight-line
/// code, LLVM's wasm back end puts all the loads first, and the browser then spills them. An exit
/// that might be taken after each step keeps the steps in order, which triples the speed.
#[inline(always)]
pub fn opaque<T>(value: T) -> T {
    if cfg!(target_arch = "wasm32") { std::hint::black_box(value) } else { value }
}

/// Runs `body` for each `step` below `steps`, of at most eight, with no loop left in the code.
/// `steps` is read after each step, and may depend on it.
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
