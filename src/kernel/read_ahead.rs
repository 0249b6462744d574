//! Wasm has no instruction to prefetch. Without one, a prompt waits for each panel to come from
//! memory, and then leaves memory idle while it computes.

use super::simd::{LANES, Vector};

/// Walks through weights that are needed soon, a few bytes in each turn of a tile's loop. That is
/// slow enough for the hardware's own prefetch to keep ahead.
pub(super) struct ReadAhead<'a> {
    vectors: &'a [Vector],
    word: usize,
    stride: usize,
}

impl<'a> ReadAhead<'a> {
    /// Reaches the end of `vectors` after that many `turns`.
    #[inline(always)]
    pub fn new(vectors: &'a [Vector], turns: usize) -> Self {
        Self { vectors, word: 0, stride: (vectors.len() * LANES).div_ceil(turns.max(1)) }
    }

    #[inline(always)]
    pub fn touch(&mut self) {
        if let Some(vector) = self.vectors.get(self.word / LANES) {
            // SAFETY: it reads through a reference.
            unsafe { std::ptr::read_volatile(&vector.0[0]) };
        }
        self.word += self.stride;
    }
}
