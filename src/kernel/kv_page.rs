//! Keys and values of a fixed number of positions, laid out as attention reads them.
//!
//! They are 16-bit fixed point with a scale for each head and position. That is the size of `f16`,
//! which wasm cannot convert quickly, and 16 to 32 times finer on the largest entries, which are
//! the ones that decide a score.

use super::simd::LANES;
use super::vector::{ROUNDER, max_lane};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Positions in a page.
pub const PAGE: usize = 32;

/// Two 16-bit numbers for each lane.
pub(super) type Pairs = [[i16; 2]; LANES];

/// One key-value head of one layer is a slot. It holds its keys as [8 positions][2 dimensions]
/// and then its values as [8 dimensions][2 positions]: a lane is always an output, it holds the two
/// numbers that one instruction multiplies, and reading is in order.
pub struct KvPage {
    pub codes: Vec<i16>,
    pub scales: Vec<f32>,
    head_size: usize,
    /// The bytes of all the live pages that share it.
    meter: Arc<AtomicUsize>,
}

/// The scale, and the codes, of one key or value.
fn fixed_point(values: &[f32]) -> (f32, impl Iterator<Item = i16>) {
    let mut peaks = [0.0; LANES];
    for values in values.as_chunks::<LANES>().0 {
        for (peak, value) in peaks.iter_mut().zip(values) {
            *peak = if value.abs() <= *peak { *peak } else { value.abs() };
        }
    }
    let (peak, top) = (max_lane(peaks), f32::from(i16::MAX));
    let steps = if peak > 1e-20 { top / peak } else { 0.0 };
    let code = move |value: &f32| (value * steps + ROUNDER).to_bits() as i16;
    (peak / top, values.iter().map(code))
}

impl KvPage {
    pub fn new(slots: usize, head_size: usize, meter: &Arc<AtomicUsize>) -> Self {
        meter.fetch_add(Self::bytes(slots, head_size), Relaxed);
        Self {
            codes: vec![0; slots * 2 * PAGE * head_size],
            scales: vec![0.0; slots * 2 * PAGE],
            head_size,
            meter: Arc::clone(meter),
        }
    }

    pub fn bytes(slots: usize, head_size: usize) -> usize {
        slots * 2 * PAGE * (head_size * size_of::<i16>() + size_of::<f32>())
    }

    pub fn slots(&self) -> usize {
        self.scales.len() / (2 * PAGE)
    }

    /// A copy with only the first `slots`.
    pub fn with_slots(&self, slots: usize) -> Self {
        self.meter.fetch_add(Self::bytes(slots, self.head_size), Relaxed);
        Self {
            codes: self.codes[..slots * 2 * PAGE * self.head_size].to_vec(),
            scales: self.scales[..slots * 2 * PAGE].to_vec(),
            head_size: self.head_size,
            meter: Arc::clone(&self.meter),
        }
    }

    pub fn store(&mut self, slot: usize, position: usize, key: &[f32], value: &[f32]) {
        let half = PAGE * self.head_size;
        let (keys, values) = self.codes[2 * slot * half..][..2 * half].split_at_mut(half);

        let (scale, codes) = fixed_point(key);
        self.scales[2 * slot * PAGE + position] = scale;
        let keys = &mut keys[position / LANES * LANES * self.head_size + position % LANES * 2..];
        for (dimension, code) in codes.enumerate() {
            keys[dimension / 2 * 2 * LANES + dimension % 2] = code;
        }

        let (scale, codes) = fixed_point(value);
        self.scales[(2 * slot + 1) * PAGE + position] = scale;
        let values = &mut values[position / 2 * 2 * LANES + position % 2..];
        for (dimension, code) in codes.enumerate() {
            values[dimension / LANES * LANES * PAGE + dimension % LANES * 2] = code;
        }
    }

    #[inline(always)]
    fn half(&self, index: usize) -> (&[Pairs], &[[f32; LANES]]) {
        let len = PAGE * self.head_size;
        let codes = &self.codes[index * len..][..len];
        (codes.as_chunks().0.as_chunks().0, self.scales[index * PAGE..][..PAGE].as_chunks().0)
    }

    #[inline(always)]
    pub(super) fn keys(&self, slot: usize) -> (&[Pairs], &[[f32; LANES]]) {
        self.half(2 * slot)
    }

    #[inline(always)]
    pub(super) fn values(&self, slot: usize) -> (&[Pairs], &[[f32; LANES]]) {
        self.half(2 * slot + 1)
    }
}

impl Drop for KvPage {
    fn drop(&mut self) {
        self.meter.fetch_sub(Self::bytes(self.slots(), self.head_size), Relaxed);
    }
}
