//! Linear layers, which finish each product while it is in the first-level cache.

use crate::activations::{Activations, quantise_block};
use crate::cpu::Cpu;
use crate::float_rows::Lanes;
use crate::lora::LoraBatch;
use crate::matrix::{GROUP, Matrix, PANELS};
use crate::pool::DisjointSlice;
use crate::simd::{Codes, Isa, Simd, dispatch};
use crate::tiles::{Group, Products};
use crate::vector::exp;

/// Tokens for which a group's weights are unpacked once. It is a usual pass.
const CHUNK: usize = 128;

/// Takes a group's index among all the matrices, the first of some tokens, and their products.
type Finish<'a> = dyn Fn(usize, usize, &[Products]) + Sync + 'a;

/// The tanh form, written as a sigmoid. It is within 5e-4 of the exact one.
#[inline(always)]
fn gelu<S: Simd>(s: S, x: S::F) -> S::F {
    let slope = s.sub(s.splat(-1.595_769), s.mul(s.splat(0.071_354_8), s.mul(x, x)));
    s.div(x, s.add(s.splat(1.0), exp(s, s.mul(x, slope))))
}

#[inline(always)]
fn gelu_block<S: Simd>(s: S, biases: &Products, products: &Products, out: &mut Codes) {
    let mut values = [s.splat(0.0); PANELS];
    for (panel, values) in values.iter_mut().enumerate() {
        *values = gelu(s, s.add(s.load(&biases[panel]), s.load(&products[panel])));
    }
    quantise_block(s, values, out);
}

#[inline(always)]
fn store<S: Simd>(s: S, biases: &Products, products: &Products, adds: bool, out: &mut Products) {
    for (panel, out) in out.iter_mut().enumerate() {
        let bias = s.load(&biases[panel]);
        let start = if adds { s.add(bias, s.load(out)) } else { bias };
        *out = s.to_array(s.add(start, s.load(&products[panel])));
    }
}

fn by_group(values: &[f32]) -> &[Products] {
    let lanes: &[Lanes] = values.as_chunks().0;
    lanes.as_chunks().0
}

impl Cpu {
    /// `input` times each matrix, side by side, plus `biases`. It is added to `out` if that is a
    /// `residual`, and else replaces it. The matrices have one number of rows, a multiple of 32.
    pub fn linear(
        &self,
        (matrices, biases): (&[Matrix], &[f32]),
        input: &Activations,
        lora: Option<LoraBatch>,
        residual: bool,
        out: &mut [f32],
    ) {
        assert_eq!(out.len(), input.tokens * biases.len());
        let (isa, biases) = (self.isa, by_group(biases));
        let out = DisjointSlice::<Products>::new(out.as_chunks_mut().0.as_chunks_mut().0);
        self.finish_products(matrices, input, lora, &|group, first, products| {
            let own = &biases[group];
            dispatch!(isa, |s| {
                for (token, products) in (first..).zip(products) {
                    // SAFETY: a task owns its group's columns of every row.
                    let out = unsafe { out.part(token * biases.len() + group, 1) };
                    store(s, own, products, residual, &mut out[0]);
                }
            });
        });
    }

    /// GELU of what [`Self::linear`] gives, quantised without ever being stored as floats.
    pub fn linear_gelu(
        &self,
        (matrices, biases): (&[Matrix], &[f32]),
        input: &Activations,
        lora: Option<LoraBatch>,
        out: &mut Activations,
    ) {
        let codes = out.reshape(input.tokens, 1, biases.len());
        let (isa, biases) = (self.isa, by_group(biases));
        self.finish_products(matrices, input, lora, &|group, first, products| {
            let own = &biases[group];
            dispatch!(isa, |s| {
                for (token, products) in (first..).zip(products) {
                    // SAFETY: a task owns its group's block of every token.
                    let out = unsafe { codes.part(token * biases.len() + group, 1) };
                    gelu_block(s, own, products, &mut out[0]);
                }
            });
        });
        out.finish();
    }

    pub fn gelu(&self, values: &mut [f32]) {
        dispatch!(self.isa, |s| {
            for values in values.as_chunks_mut().0 {
                *values = s.to_array(gelu(s, s.load(values)));
            }
        });
    }

    fn finish_products(
        &self,
        matrices: &[Matrix],
        input: &Activations,
        lora: Option<LoraBatch>,
        finish: &Finish,
    ) {
        let (isa, groups) = (self.isa, matrices[0].groups());
        assert!(matrices.iter().all(|matrix| matrix.rows() == groups * GROUP));
        self.pool.run(matrices.len() * groups, &|all, _| {
            let mut products = [Products::default(); CHUNK];
            for group in all {
                let (which, index) = (group / groups, group % groups);
                for first in (0..input.tokens).step_by(CHUNK) {
                    let products = &mut products[..CHUNK.min(input.tokens - first)];
                    Group { matrix: &matrices[which], index, input }.multiply(isa, first, products);
                    lora.inspect(|lora| lora.add(isa, which, index, first, products));
                    finish(group, first, products);
                }
            }
        });
    }
}
