//! Quantised matrices times quantised activations, tiled over rows and tokens.

use super::Cpu;
use super::activations::{Activations, Codes, quantise_block};
use super::matrix::{Bits, GROUP, Matrix, SUM_MASK, Vector};
use super::pool::Divided;
use super::simd::{Isa, LANES, Simd, dispatch};
use super::vector::swiglu;
use std::ops::Range;

const PANELS: usize = GROUP / LANES;
/// Tokens taken against a group of rows while it is in the first-level cache.
const CHUNK: usize = 32;

/// A group's outputs for one token.
type Products = [[f32; LANES]; PANELS];

/// `P` panels by `T` tokens, with the integer sums in registers. `V` is vectors per block.
#[inline(always)]
fn tile<S: Simd, const V: usize, const P: usize, const T: usize>(
    s: S,
    panels: [&[[Vector; V]]; P],
    tokens: [&[Codes]; T],
) -> [[S::F; T]; P] {
    let blocks = tokens[0].len();
    assert!(panels.iter().all(|panel| panel.len() == blocks));
    assert!(tokens.iter().all(|token| token.len() == blocks));
    let mut totals = [[s.splat(0.0); T]; P];
    for block in 0..blocks {
        // SAFETY: all the lengths were checked above.
        let codes: [&Codes; T] = std::array::from_fn(|t| unsafe { tokens[t].get_unchecked(block) });
        for (panel, totals) in panels.iter().zip(&mut totals) {
            let vectors = unsafe { panel.get_unchecked(block) };
            let header = s.load_int(&vectors[0].0);
            let weight_sums = s.shift_right::<19>(s.shift_left::<19>(header));
            let mut sums = [weight_sums; T];
            for (sums, codes) in sums.iter_mut().zip(codes) {
                *sums = s.start_dot(weight_sums, codes);
            }
            for (step, vector) in vectors[1..].iter().enumerate() {
                let weights = s.load_int(&vector.0);
                if V == Bits::Eight.vectors_per_block() {
                    s.dot(&mut sums, weights, &codes, step);
                } else {
                    let high = s.splat_int(!0x0f0f_0f0f);
                    s.dot(&mut sums, s.and(s.shift_left::<4>(weights), high), &codes, 2 * step);
                    s.dot(&mut sums, s.and(weights, high), &codes, 2 * step + 1);
                }
            }
            let scales = s.as_float(s.and(header, s.splat_int(!SUM_MASK)));
            for t in 0..T {
                let scales = s.mul(scales, s.splat(codes[t].scale));
                totals[t] = s.add(totals[t], s.mul(s.to_float(sums[t]), scales));
            }
        }
    }
    totals
}

struct Group<'a> {
    matrix: &'a Matrix,
    index: usize,
    input: &'a Activations,
}

impl Group<'_> {
    /// Fills `out` for as many whole tiles of `T` tokens as it holds, and returns how many tokens.
    #[inline(always)]
    fn tiles<S: Simd, const V: usize, const P: usize, const T: usize>(
        &self,
        s: S,
        first_token: usize,
        out: &mut [Products],
    ) -> usize {
        let (tiles, _) = out.as_chunks_mut::<T>();
        for first_panel in (0..PANELS).step_by(P) {
            for (index, out) in tiles.iter_mut().enumerate() {
                let panel = |p| self.matrix.panel(self.index * PANELS + first_panel + p);
                let panels = std::array::from_fn(|p| panel(p).as_chunks().0);
                let tokens = std::array::from_fn(|t| self.input.token(first_token + index * T + t));
                s.enter(
                    #[inline(always)]
                    || {
                        let totals = tile::<S, V, P, T>(s, panels, tokens);
                        for (p, totals) in totals.into_iter().enumerate() {
                            for (out, total) in out.iter_mut().zip(totals) {
                                out[first_panel + p] = s.to_array(total);
                            }
                        }
                    },
                );
            }
        }
        tiles.len() * T
    }

    /// With few tokens the limit is memory, which is faster read as several streams.
    #[inline(always)]
    fn cover<S: Simd, const V: usize>(&self, s: S, first: usize, out: &mut [Products]) {
        let mut done = 0;
        if S::TILE_TOKENS == 8 {
            done += self.tiles::<S, V, 1, 8>(s, first, out);
        }
        done += self.tiles::<S, V, 1, 4>(s, first + done, &mut out[done..]);
        done += self.tiles::<S, V, 2, 2>(s, first + done, &mut out[done..]);
        self.tiles::<S, V, 4, 1>(s, first + done, &mut out[done..]);
    }

    fn multiply(&self, isa: Isa, first_token: usize, out: &mut [Products]) {
        const FOUR: usize = Bits::Four.vectors_per_block();
        const EIGHT: usize = Bits::Eight.vectors_per_block();
        dispatch!(isa, |s| match self.matrix.bits {
            Bits::Four => self.cover::<_, FOUR>(s, first_token, out),
            Bits::Eight => self.cover::<_, EIGHT>(s, first_token, out),
        });
    }
}

fn chunks(tokens: usize) -> impl Iterator<Item = Range<usize>> {
    (0..tokens).step_by(CHUNK).map(move |first| first..tokens.min(first + CHUNK))
}

#[inline(always)]
fn gate_block<S: Simd>(s: S, gate: &Products, up: &Products, out: &mut Codes) {
    let mut values = [s.splat(0.0); PANELS];
    for (panel, values) in values.iter_mut().enumerate() {
        *values = swiglu(s, s.load(&gate[panel]), s.load(&up[panel]));
    }
    quantise_block(s, values, out);
}

impl Cpu {
    /// Adds `input` times each matrix to `out`, whose rows hold the results side by side.
    pub fn add_products(&self, matrices: &[&Matrix], input: &Activations, out: &mut [f32]) {
        let width: usize = matrices.iter().map(|matrix| matrix.rows()).sum();
        let groups = matrices.iter().map(|matrix| matrix.groups()).sum();
        assert_eq!(out.len(), input.tokens * width);
        let (isa, out) = (self.isa, Divided::new(out));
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
                    group.multiply(isa, tokens.start, &mut products[..tokens.len()]);
                    for (token, products) in tokens.zip(&products) {
                        // SAFETY: a task owns its group's columns of every row.
                        let out = unsafe { out.part(token * width + column + index * GROUP, rows) };
                        for (out, product) in out.iter_mut().zip(products.as_flattened()) {
                            *out += product;
                        }
                    }
                }
            }
        });
    }

    /// SiLU(`input` × `gate`) × (`input` × `up`), quantised without ever being stored as floats.
    pub fn gate(&self, gate: &Matrix, up: &Matrix, input: &Activations, out: &mut Activations) {
        assert!(gate.rows() == up.rows() && gate.rows().is_multiple_of(GROUP));
        let (isa, groups) = (self.isa, gate.groups());
        let out = out.reshape(input.tokens, gate.rows());
        self.pool.run(groups, &|indices, _| {
            let [mut gates, mut ups] = [[Products::default(); CHUNK]; 2];
            for index in indices {
                for tokens in chunks(input.tokens) {
                    for (matrix, products) in [(gate, &mut gates), (up, &mut ups)] {
                        let group = Group { matrix, index, input };
                        group.multiply(isa, tokens.start, &mut products[..tokens.len()]);
                    }
                    for (token, (gate, up)) in tokens.zip(gates.iter().zip(&ups)) {
                        // SAFETY: a task owns its group's block of every token.
                        let out = unsafe { out.part(token * groups + index, 1) };
                        dispatch!(isa, |s| gate_block(s, gate, up, &mut out[0]));
                    }
                }
            }
        });
    }

    /// One row of `matrix` times the first token of `input`: the bits `add_products` would give.
    pub fn row_product(&self, matrix: &Matrix, row: usize, input: &Activations) -> f32 {
        let mut products = [Products::default()];
        Group { matrix, index: row / GROUP, input }.multiply(self.isa, 0, &mut products);
        products[0].as_flattened()[row % GROUP]
    }
}
