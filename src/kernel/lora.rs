//! LoRA: a low-rank term B·A·x, added to a matmul's products for the tokens that have an adapter.
//!
//! A is an ordinary quantised matrix, as the feed-forward's inner activations exist only quantised.
//! B has too few columns for a block, and stays in floats.

use super::attention::Run;
use super::float_rows::{SUMS, add_weighted, add_weighted_lanes};
use super::matrix::{GROUP, Matrix, PANELS};
use super::simd::{Isa, Simd, dispatch};
use super::tiles::Products;
use std::array::from_fn;
use std::ops::Range;

/// One adapter's terms for the matrices of one matmul, which all read the same input.
pub struct Lora {
    /// Their A matrices, stacked.
    pub a: Matrix,
    /// For each matrix of the matmul, unless the adapter leaves it alone.
    pub b: Vec<Option<LoraB>>,
}

impl Lora {
    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.a.bytes() + self.b.iter().flatten().map(|b| size_of_val(&*b.weights)).sum::<usize>()
    }
}

pub struct LoraB {
    /// Its rows of the stacked A.
    ranks: Range<usize>,
    /// For each group of output rows, one entry for each rank.
    weights: Vec<Products>,
}

impl LoraB {
    /// `values` holds a row of `ranks.len()` weights for each output.
    pub fn new(ranks: Range<usize>, values: &[f32]) -> Self {
        let rank = ranks.len();
        let mut weights = vec![Products::default(); (values.len() / rank).div_ceil(GROUP) * rank];
        for (row, values) in values.chunks_exact(rank).enumerate() {
            for (column, &value) in weights[row / GROUP * rank..].iter_mut().zip(values) {
                column.as_flattened_mut()[row % GROUP] = value;
            }
        }
        Self { ranks, weights }
    }
}

/// Which rows of a batch have which adapter, and their A·x from [`super::Cpu::lora_down`].
#[derive(Clone, Copy)]
pub struct LoraBatch<'a> {
    pub(super) runs: &'a [Run],
    pub(super) choice: &'a dyn LoraChoice,
    /// `stride` values for each row.
    pub(super) low_rank: &'a [f32],
    pub(super) stride: usize,
}

/// Says which LoRA, if any, each run of a batch has in one matmul.
pub trait LoraChoice: Sync {
    fn of(&self, run: &Run) -> Option<&Lora>;
}

impl LoraBatch<'_> {
    /// Adds B·A·x to `out`: the products of `group` of the matmul's `matrix`, from `first_row` on.
    pub(super) fn add(
        &self,
        isa: Isa,
        matrix: usize,
        group: usize,
        first_row: usize,
        out: &mut [Products],
    ) {
        for run in self.runs {
            let rows =
                run.first_row.max(first_row)..(run.first_row + run.rows).min(first_row + out.len());
            let lora = if rows.is_empty() { None } else { self.choice.of(run) };
            if let Some(LoraB { ranks, weights }) = lora.and_then(|lora| lora.b[matrix].as_ref()) {
                let b = &weights[group * ranks.len()..][..ranks.len()];
                let low_rank = &self.low_rank[rows.start * self.stride + ranks.start..];
                let out = &mut out[rows.start - first_row..rows.end - first_row];
                dispatch!(isa, |s| add_to_rows(s, low_rank, self.stride, b, out));
            }
        }
    }
}

/// Adds `b` times each row of `low_rank` to that row of `out`. Rows share each load of `b` in fours.
#[inline(always)]
fn add_to_rows<S: Simd>(
    s: S,
    low_rank: &[f32],
    stride: usize,
    b: &[Products],
    out: &mut [Products],
) {
    let (fours, rest) = out.as_chunks_mut::<SUMS>();
    let mut factors = low_rank.chunks(stride).map(|row| &row[..b.len()]);
    for out in fours {
        let factors = from_fn(|_| factors.next().expect("each row has its factors"));
        for panel in 0..PANELS {
            let mut sums = [s.splat(0.0); SUMS];
            for (sum, out) in sums.iter_mut().zip(&*out) {
                *sum = s.load(&out[panel]);
            }
            let sums = add_weighted_lanes(s, sums, factors, &b.as_flattened()[panel..], PANELS);
            for (out, sum) in out.iter_mut().zip(sums) {
                out[panel] = s.to_array(sum);
            }
        }
    }
    for (out, factors) in rest.iter_mut().zip(factors) {
        add_weighted(s, factors, b, out);
    }
}
