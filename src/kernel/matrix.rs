//! Quantised weights, laid out as the matmul reads them.
//!
//! Eight rows make a panel, stored block by block. A block is 32 columns: one vector of headers,
//! then vectors that each hold four bytes of every row, so that a lane is an output row.

use super::simd::LANES;
use std::array::from_fn;

/// Columns that share a scale.
pub const BLOCK: usize = 32;
/// A scale, and the weights that it multiplies.
pub type Block = (f32, [i8; BLOCK]);
/// Rows in one task of a matmul: a block of the next matmul's input.
pub(super) const GROUP: usize = BLOCK;

/// A scale that came from an `f16` leaves the low 13 bits of an `f32` free. The sum of the block's
/// weights, which takes off the activations' zero point, fits them exactly.
const SUM_MASK: i32 = 0x1fff;

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Vector(pub [i32; LANES]);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bits {
    /// Two weights to a byte, each read as sixteen times its value so that masking unpacks it.
    Four,
    Eight,
}

impl Bits {
    pub(super) const fn vectors_per_block(self) -> usize {
        match self {
            Self::Four => 1 + 4,
            Self::Eight => 1 + 8,
        }
    }

    /// Memory for a matrix of this shape.
    pub fn bytes(self, rows: usize, columns: usize) -> u64 {
        let panels = rows.next_multiple_of(GROUP) / LANES;
        let panel = columns / BLOCK * self.vectors_per_block() * size_of::<Vector>();
        panels as u64 * panel as u64
    }
}

pub struct Matrix {
    rows: usize,
    blocks: usize,
    pub bits: Bits,
    vectors: Vec<Vector>,
    filled_rows: usize,
}

impl Matrix {
    /// An empty matrix to push rows into, or `None` when there is no memory for it.
    pub fn reserve(rows: usize, columns: usize, bits: Bits) -> Option<Self> {
        assert!(columns.is_multiple_of(BLOCK));
        let bytes = usize::try_from(bits.bytes(rows, columns)).ok()?;
        let mut vectors = Vec::new();
        vectors.try_reserve_exact(bytes / size_of::<Vector>()).ok()?;
        Some(Self { rows, blocks: columns / BLOCK, bits, vectors, filled_rows: 0 })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn groups(&self) -> usize {
        self.rows.div_ceil(GROUP)
    }

    fn panel_len(&self) -> usize {
        self.blocks * self.bits.vectors_per_block()
    }

    #[inline(always)]
    pub(super) fn panel(&self, index: usize) -> &[Vector] {
        &self.vectors[index * self.panel_len()..][..self.panel_len()]
    }

    /// Adds the next row from its blocks: a scale with at most the precision of an `f16`, and
    /// weights that fit the matrix's bits.
    pub fn push_row(&mut self, blocks: &[Block]) {
        let (row, panel_len) = (self.filled_rows, self.panel_len());
        assert!(row < self.rows);
        if row.is_multiple_of(GROUP) {
            let len = self.vectors.len() + GROUP / LANES * panel_len;
            self.vectors.resize(len, Vector([0; LANES]));
        }
        self.filled_rows += 1;
        let panel = &mut self.vectors[row / LANES * panel_len..][..panel_len];
        let slots = panel.chunks_exact_mut(self.bits.vectors_per_block());
        for (slot, &(scale, weights)) in slots.zip(blocks) {
            let sum: i32 = weights.iter().map(|&weight| i32::from(weight)).sum();
            let bytes = weights.map(|weight| weight as u8);
            let words: [i32; 8] = from_fn(|i| i32::from_le_bytes(bytes.as_chunks().0[i]));
            let header = |scale: f32, sum: i32| scale.to_bits() as i32 & !SUM_MASK | sum & SUM_MASK;
            let lane = row % LANES;
            if self.bits == Bits::Eight {
                slot[0].0[lane] = header(scale, sum);
                for (vector, word) in slot[1..].iter_mut().zip(words) {
                    vector.0[lane] = word;
                }
            } else {
                slot[0].0[lane] = header(scale / 16.0, sum * 16);
                for (vector, [low, high]) in slot[1..].iter_mut().zip(words.as_chunks().0) {
                    vector.0[lane] = low & 0x0f0f_0f0f | (high & 0x0f0f_0f0f) << 4;
                }
            }
        }
    }

    /// A row's blocks, as they were pushed.
    pub fn row(&self, row: usize) -> Vec<Block> {
        self.blocks_of(row).collect()
    }

    fn blocks_of(&self, row: usize) -> impl Iterator<Item = Block> {
        self.panel(row / LANES).chunks_exact(self.bits.vectors_per_block()).map(move |slot| {
            let word = |index: usize| slot[index].0[row % LANES];
            let byte = |step: usize, column: usize| word(1 + step).to_le_bytes()[column % 4] as i8;
            let scale = f32::from_bits((word(0) & !SUM_MASK) as u32);
            match self.bits {
                Bits::Eight => (scale, from_fn(|column| byte(column / 4, column))),
                Bits::Four => {
                    let nibble = |column| byte(column / 8, column) << (4 - column / 4 % 2 * 4) >> 4;
                    (scale * 16.0, from_fn(nibble))
                }
            }
        })
    }

    /// A row as floats, such as a token's embedding.
    pub fn read_row(&self, row: usize, out: &mut [f32]) {
        for ((scale, weights), out) in self.blocks_of(row).zip(out.as_chunks_mut().0) {
            *out = weights.map(|weight| f32::from(weight) * scale);
        }
    }
}
