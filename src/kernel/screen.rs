//! The output head for sampling, which cares only for the largest products.

use super::Cpu;
use super::activations::Activations;
use super::matmul::{CHUNK, chunks};
use super::matrix::{GROUP, Matrix};
use super::pool::DisjointSlice;
use super::simd::{Isa, Simd, dispatch};
use super::tiles::{Group, Products};
use super::vector::max_lane;

/// Groups of rows that are multiplied in full. They hold as many of the largest products, but for near ties.
const FINALISTS: usize = 64;

/// The whole groups with the largest peaks. Of equals, the first.
#[inline(always)]
fn finalists<S: Simd>(s: S, products: &[f32]) -> [usize; FINALISTS] {
    let (mut peaks, mut groups) = ([f32::NEG_INFINITY; FINALISTS], [usize::MAX; FINALISTS]);
    for (group, [a, b, c, d]) in products.as_chunks().0.as_chunks().0.iter().enumerate() {
        let peak = s.max(s.max(s.load(a), s.load(b)), s.max(s.load(c), s.load(d)));
        let peak = max_lane(s.to_array(peak));
        if peak > peaks[FINALISTS - 1] {
            let place = peaks.partition_point(|&other| other >= peak);
            peaks.copy_within(place..FINALISTS - 1, place + 1);
            groups.copy_within(place..FINALISTS - 1, place + 1);
            (peaks[place], groups[place]) = (peak, group);
        }
    }
    groups
}

impl Cpu {
    /// Sets `out` to `scale` times `input` times `matrix`, from the first of the input's two terms.
    /// Each token's largest products are then done again from both, as `add_products` does them.
    pub fn screened_products(
        &self,
        matrix: &Matrix,
        input: &Activations,
        scale: f32,
        out: &mut [f32],
    ) {
        let (isa, width) = (self.isa, matrix.rows());
        assert_eq!(out.len(), input.tokens * width);
        let write = |out: &DisjointSlice<f32>, token: usize, index: usize, products: &Products| {
            let rows = GROUP.min(width - index * GROUP);
            // SAFETY: a task owns its group's columns, and no group is a finalist twice.
            let out = unsafe { out.part(token * width + index * GROUP, rows) };
            out.iter_mut().zip(products.as_flattened()).for_each(|(out, sum)| *out = scale * sum);
        };
        let shared = DisjointSlice::new(out);
        self.pool.run(matrix.groups(), &|groups, _| {
            let mut products = [Products::default(); CHUNK];
            for index in groups {
                for tokens in chunks(input.tokens) {
                    let products = &mut products[..tokens.len()];
                    Group { matrix, index, input }.multiply_coarse(isa, tokens.start, products);
                    tokens.zip(&*products).for_each(|(at, sums)| write(&shared, at, index, sums));
                }
            }
        });
        for token in 0..input.tokens {
            let groups = dispatch!(isa, |s| finalists(s, &out[token * width..][..width]));
            let shared = DisjointSlice::new(out);
            // The last task is the group that is not whole, if there is one.
            self.pool.run(FINALISTS + 1, &|tasks, _| {
                let groups = tasks.map(|task| groups.get(task).copied().unwrap_or(width / GROUP));
                for index in groups.filter(|&index| index < matrix.groups()) {
                    let mut products = [Products::default()];
                    Group { matrix, index, input }.multiply(isa, token, &mut products);
                    write(&shared, token, index, &products[0]);
                }
            });
        }
    }
}
