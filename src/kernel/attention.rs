//! Causal attention over paged keys and values. Up to four queries that share a key-value head go
//! through each page together; a query simply stops at its own position, so there is no mask.

use super::Cpu;
use super::kv_page::{KvPage, PAGE};
use super::pool::DisjointSlice;
use super::simd::{Isa, LANES, Simd, dispatch, opaque, unrolled};
use super::vector::{exp, max_lane, sum_lanes};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const TILE: usize = 4;
/// A tally counts attention in whole units, whose sum does not depend on the order of threads.
const TALLY_UNITS: f32 = 1024.0;

#[derive(Debug, Clone, Copy)]
pub struct AttentionHeads {
    pub queries: usize,
    pub key_values: usize,
    pub size: usize,
    /// What Q·K is multiplied by before the softmax.
    pub scale: f32,
}

/// What a sequence attends to.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub pages: &'a [Arc<KvPage>],
    /// The attention that each position draws is added here, as far as it is long.
    pub tally: &'a [AtomicU32],
}

/// Neighbouring rows of a batch that continue one sequence.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub sequence: usize,
    pub first_row: usize,
    pub rows: usize,
    pub first_position: usize,
}

struct Query<'a> {
    vector: &'a [f32],
    scale: f32,
    /// How many positions it sees.
    visible: usize,
    weights: &'a mut [f32],
    out: &'a mut [f32],
}

/// Adds Σ `factors[q][i]` × `matrix[i]` to `sums[q]`: the inner loop of both Q·K and weights·V.
#[inline(always)]
fn accumulate<S: Simd, const Q: usize>(
    s: S,
    sums: &mut [S::F; Q],
    factors: [&[f32]; Q],
    matrix: &[[i16; LANES]],
) {
    const UNROLL: usize = 8;
    let (steps, (matrix, _)) = (opaque(UNROLL), matrix[..factors[0].len()].as_chunks::<UNROLL>());
    assert!(factors.iter().all(|factors| factors.len() == matrix.len() * UNROLL));
    for (index, columns) in matrix.iter().enumerate() {
        // SAFETY: the lengths were checked above.
        let factors: [&[f32; UNROLL]; Q] =
            std::array::from_fn(|q| unsafe { factors[q].as_chunks().0.get_unchecked(index) });
        unrolled!(steps, |step| {
            let column = s.load_i16(&columns[step]);
            for (sum, factors) in sums.iter_mut().zip(factors) {
                *sum = s.add(*sum, s.mul(s.splat(factors[step]), column));
            }
        });
    }
}

#[inline(always)]
fn score_page<S: Simd, const Q: usize>(
    s: S,
    queries: &mut [Query; Q],
    page: &KvPage,
    slot: usize,
    first: usize,
    len: usize,
) {
    let (keys, scales) = page.keys(slot);
    let vectors: [_; Q] = std::array::from_fn(|q| queries[q].vector);
    let scale = s.splat(queries[0].scale);
    for (eighth, scales) in scales[..len / LANES].iter().enumerate() {
        let mut sums = [s.splat(0.0); Q];
        accumulate(s, &mut sums, vectors, &keys[eighth * vectors[0].len()..]);
        let scales = s.mul(s.load(scales), scale);
        for (query, sum) in queries.iter_mut().zip(sums) {
            query.weights.as_chunks_mut().0[first / LANES + eighth] =
                s.to_array(s.mul(sum, scales));
        }
    }
}

/// Softmax of the scores, with each value's fixed-point scale multiplied in.
#[inline(always)]
fn softmax<S: Simd>(s: S, query: &mut Query, history: History, slot: usize) {
    let (own, beyond) = query.weights.split_at_mut(query.visible.next_multiple_of(LANES));
    beyond.fill(0.0);
    own[query.visible..].fill(f32::NEG_INFINITY);
    let (scores, _) = own.as_chunks_mut();
    let mut peak = s.splat(f32::NEG_INFINITY);
    for scores in &*scores {
        peak = s.max(s.load(scores), peak);
    }
    let peak = s.splat(max_lane(s.to_array(peak)));
    let mut total = s.splat(0.0);
    for scores in &mut *scores {
        let weights = exp(s, s.sub(s.load(scores), peak));
        total = s.add(total, weights);
        *scores = s.to_array(weights);
    }
    let share = 1.0 / sum_lanes(s.to_array(total));
    for (tally, weight) in history.tally.iter().zip(&scores.as_flattened()[..query.visible]) {
        tally.fetch_add((weight * share * TALLY_UNITS + 0.5) as u32, Relaxed);
    }
    for (weights, page) in scores.chunks_mut(PAGE / LANES).zip(history.pages) {
        for (weights, scales) in weights.iter_mut().zip(page.values(slot).1) {
            *weights = s.to_array(s.mul(s.mul(s.load(weights), s.splat(share)), s.load(scales)));
        }
    }
    own[query.visible..].fill(0.0);
}

#[inline(always)]
fn sum_values_of_page<S: Simd, const Q: usize>(
    s: S,
    queries: &mut [Query; Q],
    page: &KvPage,
    slot: usize,
    first: usize,
    len: usize,
) {
    let (values, _) = page.values(slot);
    let eighths = queries[0].out.len() / LANES;
    for eighth in 0..eighths {
        let mut sums = [s.splat(0.0); Q];
        if first > 0 {
            for (sum, query) in sums.iter_mut().zip(&*queries) {
                *sum = s.load(&query.out.as_chunks().0[eighth]);
            }
        }
        let weights = std::array::from_fn(|q| &queries[q].weights[first..][..len]);
        accumulate(s, &mut sums, weights, &values[eighth * PAGE..]);
        for (query, sum) in queries.iter_mut().zip(sums) {
            query.out.as_chunks_mut().0[eighth] = s.to_array(sum);
        }
    }
}

fn attend_tile<const Q: usize>(isa: Isa, mut queries: [Query; Q], history: History, slot: usize) {
    let positions = queries[0].weights.len();
    let pages = || {
        let firsts = (0..positions).step_by(PAGE);
        firsts.zip(history.pages).map(|(first, page)| (page, first, PAGE.min(positions - first)))
    };
    for (page, first, len) in pages() {
        dispatch!(isa, |s| score_page(s, &mut queries, page, slot, first, len));
    }
    for query in &mut queries {
        dispatch!(isa, |s| softmax(s, query, history, slot));
    }
    for (page, first, len) in pages() {
        dispatch!(isa, |s| sum_values_of_page(s, &mut queries, page, slot, first, len));
    }
}

impl Cpu {
    /// Each row of `queries` starts with its query heads; `out` gets as many rows, of those heads
    /// alone. `scratch` only ever grows.
    #[expect(clippy::too_many_arguments)]
    pub fn attend<'a>(
        &self,
        heads: AttentionHeads,
        layer: usize,
        history_of: &(dyn Fn(usize) -> History<'a> + Sync),
        runs: &[Run],
        queries: &[f32],
        scratch: &mut Vec<f32>,
        out: &mut [f32],
    ) {
        let rows = runs.iter().fold(0, |row, run| {
            assert_eq!(run.first_row, row);
            row + run.rows
        });
        let (isa, stride, sharing) =
            (self.isa, queries.len() / rows, heads.queries / heads.key_values);
        let longest = runs.iter().map(|run| run.first_position + run.rows).max().unwrap_or(0);
        let room = longest.next_power_of_two().max(1024);
        scratch.resize(scratch.len().max(self.pool.threads() * TILE * room), 0.0);
        let (scratch, out) = (DisjointSlice::new(scratch), DisjointSlice::new(out));

        let tiles = |run: &Run| (run.rows * sharing).div_ceil(TILE);
        let tasks = runs.iter().map(tiles).sum::<usize>() * heads.key_values;
        self.pool.run(tasks, &|tasks, thread| {
            for mut task in tasks {
                let mut which = 0;
                while task >= tiles(&runs[which]) * heads.key_values {
                    task -= tiles(&runs[which]) * heads.key_values;
                    which += 1;
                }
                let run = &runs[which];
                let (key_value, first) = (task / tiles(run), task % tiles(run) * TILE);
                let count = TILE.min(run.rows * sharing - first);
                let visible = |q: usize| run.first_position + (first + q) / sharing + 1;
                let positions = visible(count - 1).next_multiple_of(LANES);
                let query = |q: usize| {
                    let row = run.first_row + (first + q) / sharing;
                    let column = (key_value * sharing + (first + q) % sharing) * heads.size;
                    Query {
                        vector: &queries[row * stride + column..][..heads.size],
                        scale: heads.scale,
                        visible: visible(q),
                        // SAFETY: each thread has its own scratch, and each query its own head of
                        // its own row, since runs do not overlap.
                        weights: unsafe { scratch.part((thread * TILE + q) * room, positions) },
                        out: unsafe {
                            out.part(row * heads.queries * heads.size + column, heads.size)
                        },
                    }
                };
                let (history, slot) =
                    (history_of(run.sequence), layer * heads.key_values + key_value);
                match count {
                    1 => attend_tile::<1>(isa, std::array::from_fn(query), history, slot),
                    2 => attend_tile::<2>(isa, std::array::from_fn(query), history, slot),
                    3 => attend_tile::<3>(isa, std::array::from_fn(query), history, slot),
                    _ => attend_tile::<TILE>(isa, std::array::from_fn(query), history, slot),
                }
            }
        });
    }
}
