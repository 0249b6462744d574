//! Where kernels run.

use super::pool::Pool;
use super::simd::Isa;

/// An instruction set and the threads to run it on. The kernels are its methods.
pub struct Cpu {
    pub isa: Isa,
    pub pool: Pool,
}
