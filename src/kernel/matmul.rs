//! Quantised matrices times quantised activations, tiled over rows and tokens.

use super::Cpu;
use super::activations::{Activations, quantise_block};
use super::matrix::{Bits, GROUP, Matrix, Vector};
use super::pool::DisjointSlice;
use super::simd::{Codes, Isa, LANES, Simd, dispatch, opaque, unrolled};
use super::vector::swiglu;
use std::array::from_fn;
use std::ops::Range;

const PANELS: usize = GROUP / LANES;
/// Tokens taken against a group of rows while it is in the first-level cache.
const CHUNK: usize = 32;

/// A group's outputs for one token.
type Products = [[f32; LANES]; PANELS];

/// One panel by `T` tokens, with the integer sums in registers. `V` is vectors per block.
#[inline(always)]
fn tile<S: Simd, const V: usize, const T: usize>(
    s: S,
    panel: &[[Vector; V]],
    tokens: &[Codes],
) -> [S::F; T] {
    assert_eq!(tokens.len(), T * panel.len());
    let steps = opaque(8);
    // Hidden too, or the browser would build the constant anew at each use.
    let high_nibbles = s.splat_int(opaque(0xf0f0_f0f0) as i32);
    let mut totals = [s.splat(0.0); T];
    for (block, vectors) in panel.iter().enumerate() {
        // SAFETY: the length was checked above.
        let codes: [&Codes; T] =
            from_fn(|t| unsafe { tokens.get_unchecked(t * panel.len() + block) });
        let weight_sums = s.shift_right::<19>(s.shift_left::<19>(s.load_int(&vectors[0].0)));
        let mut sums = [weight_sums; T];
        for (sums, codes) in sums.iter_mut().zip(codes) {
            *sums = s.start_dot(weight_sums, codes);
        }
        unrolled!(steps, |step| {
            if V == Bits::Eight.vectors_per_block() {
                s.dot(&mut sums, s.load_int(&vectors[1..][step].0), &codes, step);
            } else {
                let packed = s.load_int(&vectors[1 + step / 2].0);
                let nibbles =
                    if step.is_multiple_of(2) { s.shift_left::<4>(packed) } else { packed };
                s.dot(&mut sums, s.and(nibbles, high_nibbles), &codes, step);
            }
        });
        let scales = s.as_float(s.shift_left::<13>(s.shift_right::<13>(s.load_int(&vectors[0].0))));
        for t in 0..T {
            let scales = s.mul(scales, s.splat(codes[t].scale));
            totals[t] = s.add(totals[t], s.mul(s.to_float(sums[t]), scales));
        }
    }
    totals
}

/// Fills lane group `column` of as many whole tiles as `out` holds, and returns what is left over.
#[inline(always)]
fn tiles<'a, S: Simd, const V: usize, const T: usize>(
    s: S,
    panel: &[[Vector; V]],
    column: usize,
    (tokens, out): (&'a [Codes], &'a mut [Products]),
) -> (&'a [Codes], &'a mut [Products]) {
    let (whole, rest) = out.as_chunks_mut::<T>();
    let (tokens, rest_of_tokens) = tokens.split_at(whole.len() * T * panel.len());
    if !whole.is_empty() {
        s.enter(
            #[inline(always)]
            move || {
                for (out, tokens) in whole.iter_mut().zip(tokens.chunks_exact(T * panel.len())) {
                    for (out, total) in out.iter_mut().zip(tile::<S, V, T>(s, panel, tokens)) {
                        out[column] = s.to_array(total);
                    }
                }
            },
        );
    }
    (rest_of_tokens, rest)
}

struct Group<'a> {
    matrix: &'a Matrix,
    index: usize,
    input: &'a Activations,
}

impl Group<'_> {
    /// Panel after panel, so that the weights are one stream: hardware prefetch then delivers
    /// twice what it does for several short ones.
    #[inline(always)]
    fn cover<S: Simd, const V: usize>(&self, s: S, first_token: usize, out: &mut [Products]) {
        let tokens = self.input.tokens(first_token, out.len());
        for column in 0..PANELS {
            let (panel, _) = self.matrix.panel(self.index * PANELS + column).as_chunks::<V>();
            let mut left = (tokens, &mut *out);
            if S::TILE_TOKENS == 8 {
                left = tiles::<S, V, 8>(s, panel, column, left);
            }
            left = tiles::<S, V, 4>(s, panel, column, left);
            left = tiles::<S, V, 3>(s, panel, column, left);
            left = tiles::<S, V, 2>(s, panel, column, left);
            tiles::<S, V, 1>(s, panel, column, left);
        }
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

    /// One row of `matrix` times each of the two tokens of `input`: the bits `add_products` would give.
    pub fn row_products(&self, matrix: &Matrix, row: usize, input: &Activations) -> [f32; 2] {
        let mut products = [Products::default(); 2];
        Group { matrix, index: row / GROUP, input }.multiply(self.isa, 0, &mut products);
        products.map(|products| products.as_flattened()[row % GROUP])
    }
}
