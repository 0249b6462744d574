//! Quantised weights, laid out as the matmul reads them.
//!
//! Eight rows make a panel, stored block by block. A block is 32 columns: one vector of headers,
//! then vectors that each hold four bytes of every row, so that a lane is an output row.
//!
//! Four panels make a group, and each goes to another of four planes. A matmul reads the planes side
//! by side: hardware prefetch delivers nearly twice as much for four long streams as for one.

use super::narrow;
use super::simd::{LANES, Vector};
use std::array::from_fn;

/// Columns that share a scale.
pub const BLOCK: usize = 32;
/// A scale, and the weights that it multiplies.
pub type Block = (f32, [i8; BLOCK]);
/// Rows in one task of a matmul: a block of the next matmul's input.
pub(super) const GROUP: usize = BLOCK;
pub(super) const PANELS: usize = GROUP / LANES;

/// A scale that came from an `f16` leaves the low 13 bits of an `f32` free. The sum of a block's
/// 8-bit weights, which takes off the activations' zero point, fits them exactly.
const SUM_MASK: i32 = 0x1fff;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bits {
    Four = 4,
    Five = 5,
    Eight = 8,
}

impl Bits {
    pub(super) const fn vectors_per_block(self) -> usize {
        1 + self as usize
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
    planes: [Vec<Vector>; PANELS],
    filled_rows: usize,
}

impl Matrix {
    /// An empty matrix to push rows into, or `None` when there is no memory for it.
    pub fn reserve(rows: usize, columns: usize, bits: Bits) -> Option<Self> {
        assert!(columns.is_multiple_of(BLOCK));
        let bytes = usize::try_from(bits.bytes(rows, columns)).ok()?;
        let mut planes: [Vec<Vector>; PANELS] = Default::default();
        for plane in &mut planes {
            plane.try_reserve_exact(bytes / PANELS / size_of::<Vector>()).ok()?;
        }
        Some(Self { rows, blocks: columns / BLOCK, bits, planes, filled_rows: 0 })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.bits.bytes(self.rows, self.blocks * BLOCK) as usize
    }

    pub(super) fn groups(&self) -> usize {
        self.rows.div_ceil(GROUP)
    }

    fn panel_len(&self) -> usize {
        self.blocks * self.bits.vectors_per_block()
    }

    fn panel(&self, index: usize) -> &[Vector] {
        &self.planes[index % PANELS][index / PANELS * self.panel_len()..][..self.panel_len()]
    }

    /// The panels of a group. Past the last group they are empty.
    #[inline(always)]
    pub(super) fn group(&self, index: usize) -> [&[Vector]; PANELS] {
        let range = index * self.panel_len()..(index + 1) * self.panel_len();
        from_fn(|panel| self.planes[panel].get(range.clone()).unwrap_or_default())
    }

    /// Adds the next row from its blocks: a scale with at most the precision of an `f16`, and
    /// weights that fit the matrix's bits.
    pub fn push_row(&mut self, blocks: &[Block]) {
        let (row, panel_len) = (self.filled_rows, self.panel_len());
        assert!(row < self.rows);
        if row.is_multiple_of(GROUP) {
            for plane in &mut self.planes {
                plane.resize(plane.len() + panel_len, Vector([0; LANES]));
            }
        }
        self.filled_rows += 1;
        let panel = &mut self.planes[row / LANES % PANELS][row / GROUP * panel_len..];
        let slots = panel.chunks_exact_mut(self.bits.vectors_per_block());
        for (slot, &(scale, weights)) in slots.zip(blocks) {
            let bytes = weights.map(|weight| weight as u8);
            let mut words: [u32; 8] = from_fn(|i| u32::from_le_bytes(bytes.as_chunks().0[i]));
            let mut header = scale.to_bits() as i32 & !SUM_MASK;
            match self.bits {
                Bits::Eight => header |= weights.map(i32::from).iter().sum::<i32>() & SUM_MASK,
                bits => words = narrow::pack(bits as usize, words),
            }
            slot[0].0[row % LANES] = header;
            for (vector, word) in slot[1..].iter_mut().zip(words) {
                vector.0[row % LANES] = word as i32;
            }
        }
    }

    /// A row's blocks, as they were pushed.
    pub fn row(&self, row: usize) -> Vec<Block> {
        self.blocks_of(row).collect()
    }

    fn blocks_of(&self, row: usize) -> impl Iterator<Item = Block> {
        self.panel(row / LANES).chunks_exact(self.bits.vectors_per_block()).map(move |slot| {
            let word = |index: usize| slot.get(index).map_or(0, |vector| vector.0[row % LANES]);
            let mut words = from_fn(|step| word(1 + step) as u32);
            if self.bits != Bits::Eight {
                words = narrow::unpack_words(self.bits as usize, words);
            }
            let weights = from_fn(|column| words[column / 4].to_le_bytes()[column % 4] as i8);
            (f32::from_bits((word(0) & !SUM_MASK) as u32), weights)
        })
    }

    /// A row as floats, such as a token's embedding.
    pub fn read_row(&self, row: usize, out: &mut [f32]) {
        for ((scale, weights), out) in self.blocks_of(row).zip(out.as_chunks_mut().0) {
            *out = weights.map(|weight| f32::from(weight) * scale);
        }
    }
}
