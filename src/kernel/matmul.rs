//! Quantised matrices times quantised activations, shared out among threads by groups of rows.

use super::Cpu;
use super::activations::{Activations, quantise_block};
use super::attention::Run;
use super::lora::{LoraBatch, LoraChoice};
use super::matrix::{GROUP, Matrix, PANELS};
use super::pool::DisjointSlice;
use super::simd::{Codes, Isa, LANES, Simd, dispatch};
use super::tiles::{Group, Products};
use super::vector::swiglu;
use std::ops::Range;

/// Tokens taken against a group of rows while it is in the first-level cache.
pub(super) const CHUNK: usize = 32;
/// Tokens in one task of an adapter's A, which has too few rows to share out.
const LORA_CHUNK: usize = 8;

pub(super) fn chunks(tokens: usize) -> impl Iterator<Item = Range<usize>> {
    (0..tokens).step_by(CHUNK).map(move |first| first..tokens.min(first + CHUNK))
}

#[inline(always)]
fn gate_block<S: Simd>(
    s: S,
    gate: &Products,
    up: &Products,
    out: &mut Codes,
    fine: Option<&mut Codes>,
) {
    let mut values = [s.splat(0.0); PANELS];
    for (panel, values) in values.iter_mut().enumerate() {
        *values = swiglu(s, s.load(&gate[panel]), s.load(&up[panel]));
    }
    let lost = quantise_block(s, values, out);
    if let Some(fine) = fine {
        quantise_block(s, lost, fine);
    }
}

/// `out` is shorter than `products` in a matrix's last group.
#[inline(always)]
fn add_scaled<S: Simd>(s: S, scale: f32, products: &Products, out: &mut [f32]) {
    let (whole, rest) = out.as_chunks_mut();
    for (out, products) in whole.iter_mut().zip(products) {
        *out = s.to_array(s.add(s.load(out), s.mul(s.splat(scale), s.load(products))));
    }
    for (out, product) in rest.iter_mut().zip(&products.as_flattened()[whole.len() * LANES..]) {
        *out += scale * product;
    }
}

impl Cpu {
    /// The first half of LoRA, A·x, for the runs that have an adapter. `None` if none has.
    pub fn lora_down<'a>(
        &self,
        runs: &'a [Run],
        choice: &'a dyn LoraChoice,
        input: &Activations,
        scratch: &'a mut Vec<f32>,
    ) -> Option<LoraBatch<'a>> {
        let stride = GROUP
            * runs.iter().filter_map(|run| choice.of(run)).map(|lora| lora.a.groups()).max()?;
        scratch.resize(scratch.len().max(input.tokens * stride), 0.0);
        let (isa, out) = (self.isa, DisjointSlice::new(scratch));
        for (run, lora) in runs.iter().filter_map(|run| Some((run, choice.of(run)?))) {
            self.pool.run(run.rows.div_ceil(LORA_CHUNK), &|chunks, _| {
                let mut products = [Products::default(); LORA_CHUNK];
                for first in chunks.map(|chunk| run.first_row + chunk * LORA_CHUNK) {
                    let products =
                        &mut products[..LORA_CHUNK.min(run.first_row + run.rows - first)];
                    for index in 0..lora.a.groups() {
                        Group { matrix: &lora.a, index, input }.multiply(isa, first, products);
                        for (row, products) in (first..).zip(&*products) {
                            // SAFETY: a task owns its chunk's rows.
                            let out = unsafe { out.part(row * stride + index * GROUP, GROUP) };
                            out.copy_from_slice(products.as_flattened());
                        }
                    }
                }
            });
        }
        Some(LoraBatch { runs, choice, low_rank: scratch, stride })
    }

    /// Adds `scale` times `input` times each matrix to `out`, whose rows hold the results side by side.
    pub fn add_products(
        &self,
        matrices: &[&Matrix],
        input: &Activations,
        lora: Option<LoraBatch>,
        scale: f32,
        out: &mut [f32],
    ) {
        let width: usize = matrices.iter().map(|matrix| matrix.rows()).sum();
        let groups = matrices.iter().map(|matrix| matrix.groups()).sum();
        assert_eq!(out.len(), input.tokens * width);
        let (isa, out) = (self.isa, DisjointSlice::new(out));
        self.pool.run(groups, &|groups, _| {
            let mut products = [Products::default(); CHUNK];
            for mut index in groups {
                let (mut which, mut column) = (0, 0);
                while index >= matrices[which].groups() {
                    index -= matrices[which].groups();
                    column += matrices[which].rows();
                    which += 1;
                }
                let group = Group { matrix: matrices[which], index, input };
                let rows = GROUP.min(group.matrix.rows() - index * GROUP);
                for tokens in chunks(input.tokens) {
                    let products = &mut products[..tokens.len()];
                    group.multiply(isa, tokens.start, products);
                    lora.inspect(|lora| lora.add(isa, which, index, tokens.start, products));
                    for (token, products) in tokens.zip(&*products) {
                        // SAFETY: a task owns its group's columns of every row.
                        let out = unsafe { out.part(token * width + column + index * GROUP, rows) };
                        dispatch!(isa, |s| add_scaled(s, scale, products, out));
                    }
                }
            }
        });
    }

    /// SiLU(`input` × `gate`) × (`input` × `up`), quantised without ever being stored as floats.
    /// It gets as many terms as `input` has.
    pub fn gate(
        &self,
        gate: &Matrix,
        up: &Matrix,
        input: &Activations,
        lora: Option<LoraBatch>,
        out: &mut Activations,
    ) {
        assert!(gate.rows() == up.rows() && gate.rows().is_multiple_of(GROUP));
        let (isa, groups) = (self.isa, gate.groups());
        let codes = out.reshape(input.tokens, input.terms, gate.rows());
        self.pool.run(groups, &|indices, _| {
            let [mut gates, mut ups] = [[Products::default(); CHUNK]; 2];
            for index in indices {
                for tokens in chunks(input.tokens) {
                    for (which, matrix, products) in [(0, gate, &mut gates), (1, up, &mut ups)] {
                        let products = &mut products[..tokens.len()];
                        Group { matrix, index, input }.multiply(isa, tokens.start, products);
                        lora.inspect(|lora| lora.add(isa, which, index, tokens.start, products));
                    }
                    for (token, (gate, up)) in tokens.zip(gates.iter().zip(&ups)) {
                        // SAFETY: a task owns its group's block of every term.
                        let term = |term| unsafe {
                            &mut codes.part((token * input.terms + term) * groups + index, 1)[0]
                        };
                        let (coarse, fine) = (term(0), (input.terms == 2).then(|| term(1)));
                        dispatch!(isa, |s| gate_block(s, gate, up, coarse, fine));
                    }
                }
            }
        });
        out.finish();
    }

    /// One row of `matrix` times the one token of `input`: the bits that `add_products` would give.
    pub fn row_product(&self, matrix: &Matrix, row: usize, input: &Activations) -> f32 {
        let mut products = [Products::default()];
        Group { matrix, index: row / GROUP, input }.multiply(self.isa, 0, &mut products);
        products[0].as_flattened()[row % GROUP]
    }
}
