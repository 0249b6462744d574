//! Attention in which each token sees all of its own text, shared out among threads by heads.

use crate::attention::Run;
use crate::cpu::Cpu;
use crate::float_rows::{Lanes, SUMS, add_weighted_lanes};
use crate::pool::DisjointSlice;
use crate::simd::{Isa, LANES, Simd, dispatch};
use crate::vector::{exp, max_lane, sum_lanes};
use std::array::from_fn;

/// Turns scores into weights that sum to 1.
#[inline(always)]
fn softmax<S: Simd>(s: S, scores: &mut [Lanes], scale: f32) {
    let (mut top, mut total) = (s.splat(f32::MIN), s.splat(0.0));
    for scores in &*scores {
        top = s.max(top, s.load(scores));
    }
    let top = s.splat(max_lane(s.to_array(top)));
    for scores in &mut *scores {
        let weights = exp(s, s.mul(s.sub(s.load(scores), top), s.splat(scale)));
        (total, *scores) = (s.add(total, weights), s.to_array(weights));
    }
    let total = s.splat(sum_lanes(s.to_array(total)));
    for scores in scores {
        *scores = s.to_array(s.div(s.load(scores), total));
    }
}

/// One head of one text.
struct Head<'a> {
    /// From the head's columns in the text's first row on.
    qkv: &'a [f32],
    tokens: usize,
    width: usize,
    size: usize,
}

impl Head<'_> {
    /// The scratch that it needs: its keys with a row for each feature, and some queries' scores.
    fn scratch_lanes(tokens: usize, size: usize) -> usize {
        tokens.div_ceil(LANES) * (size + SUMS)
    }

    /// `write` takes a token, the index of eight features, and their values.
    #[inline(always)]
    fn attend<S: Simd>(&self, s: S, scratch: &mut [Lanes], write: impl Fn(usize, usize, Lanes)) {
        let Self { qkv, tokens, width, size } = *self;
        let (columns, zeros) = (tokens.div_ceil(LANES), [s.splat(0.0); SUMS]);
        let (keys, scores) = scratch.split_at_mut(columns * size);
        for (token, row) in qkv[width..].chunks(3 * width).take(tokens).enumerate() {
            let features = keys[token / LANES * size..][..size].iter_mut();
            features.zip(row).for_each(|(lanes, &key)| lanes[token % LANES] = key);
        }
        let values: &[Lanes] = qkv[2 * width..].as_chunks().0;
        for first in (0..tokens).step_by(SUMS) {
            // Past the text's end, the last query is repeated.
            let rows: [usize; SUMS] = from_fn(|at| (first + at).min(tokens - 1));
            let queries = from_fn(|at| &qkv[rows[at] * 3 * width..][..size]);
            for (column, keys) in keys.chunks_exact(size).enumerate() {
                let sums = add_weighted_lanes(s, zeros, queries, keys, 1);
                for (at, sum) in sums.into_iter().enumerate() {
                    scores[at * columns + column] = s.to_array(sum);
                }
            }
            for scores in scores.chunks_exact_mut(columns) {
                scores.as_flattened_mut()[tokens..].fill(-1e30);
                softmax(s, scores, (size as f32).sqrt().recip());
            }
            let weights = from_fn(|at| &scores[at * columns..].as_flattened()[..tokens]);
            for column in 0..size / LANES {
                let sums =
                    add_weighted_lanes(s, zeros, weights, &values[column..], 3 * width / LANES);
                for (token, sum) in rows.into_iter().zip(sums) {
                    write(token, column, s.to_array(sum));
                }
            }
        }
    }
}

impl Cpu {
    /// Each row of `qkv` is a token's queries, keys and values, each of them `width` wide. Each of
    /// `texts` has rows of its own, at least one, and they come in order.
    pub fn attend_all(
        &self,
        texts: &[Run],
        qkv: &[f32],
        (width, size): (usize, usize),
        out: &mut [f32],
    ) {
        assert!(texts.is_sorted_by(|text, next| text.first_row + text.rows <= next.first_row));
        let longest = texts.iter().map(|text| text.rows).max().unwrap_or(0);
        let (isa, heads, room) = (self.isa, width / size, Head::scratch_lanes(longest, size));
        let mut scratch = vec![[0.0; LANES]; self.pool.threads() * room];
        let scratch = DisjointSlice::new(&mut scratch);
        let out = DisjointSlice::<Lanes>::new(out.as_chunks_mut().0);
        self.pool.run(texts.len() * heads, &|tasks, thread| {
            for task in tasks {
                let (Run { first_row, rows: tokens, .. }, column) =
                    (texts[task / heads], task % heads * size);
                let head =
                    Head { qkv: &qkv[first_row * 3 * width + column..], tokens, width, size };
                // SAFETY: a thread owns its part of the scratch.
                let scratch =
                    unsafe { scratch.part(thread * room, Head::scratch_lanes(tokens, size)) };
                let write = |token: usize, eighth: usize, values: Lanes| {
                    let place = ((first_row + token) * width + column) / LANES + eighth;
                    // SAFETY: a task owns its head's columns of its text's rows.
                    unsafe { out.part(place, 1)[0] = values };
                };
                dispatch!(isa, |s| head.attend(s, scratch, write));
            }
        });
    }
}
