//! A few queries against the pages of one key-value head.
//!
//! Both products are taken in integers, two multiplications to an instruction. Queries and weights
//! are rounded for that, a few at a time, as finely as 32-bit sums allow. Scores stay floats.

use super::kv_page::{KvPage, PAGE, Pairs};
use super::simd::{Isa, LANES, Simd, dispatch, opaque, unrolled};
use super::vector::{ROUNDER, exp, max_lane, sum_lanes};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A tally counts attention in whole units, whose sum does not depend on the order of threads.
const TALLY_UNITS: f32 = 1024.0;
/// Dimensions of a query that share a scale.
const SPAN: usize = 16;
/// The most dimensions that a head may have.
pub const LARGEST_HEAD: usize = 1024;

/// What a sequence attends to.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub pages: &'a [Arc<KvPage>],
    /// The attention that each position draws is added here, as far as it is long.
    pub tally: &'a [AtomicU32],
}

pub(super) struct Query<'a> {
    pub vector: &'a [f32],
    pub scale: f32,
    /// How many positions it sees.
    pub visible: usize,
    /// Room for whole pages of them.
    pub weights: &'a mut [f32],
    pub out: &'a mut [f32],
}

/// `N` times eight numbers in 16-bit fixed point.
#[derive(Clone, Copy)]
struct Factors<const N: usize> {
    codes: [[i16; LANES]; N],
    scale: f32,
}

impl<const N: usize> Factors<N> {
    const ZERO: Self = Self { codes: [[0; LANES]; N], scale: 0.0 };

    /// The codes' magnitudes add up to about what one code can hold, so no sum of products with other
    /// 16-bit numbers overflows.
    #[inline(always)]
    fn new<S: Simd>(s: S, values: &[[f32; LANES]]) -> Self {
        const TOTAL: f32 = 32_760.0;
        let mut magnitudes = s.splat(0.0);
        for values in values {
            let values = s.load(values);
            magnitudes = s.add(magnitudes, s.max(values, s.sub(s.splat(0.0), values)));
        }
        let total = sum_lanes(s.to_array(magnitudes));
        let steps = s.splat(if total > 1e-30 { TOTAL / total } else { 0.0 });
        let mut codes = [[0; LANES]; N];
        for (codes, values) in codes.iter_mut().zip(values) {
            let rounded = s.as_int(s.add(s.mul(s.load(values), steps), s.splat(ROUNDER)));
            *codes = s.to_i16(s.shift_right::<16>(s.shift_left::<16>(rounded)));
        }
        Self { codes, scale: if total <= 1e-30 { 0.0 } else { total / TOTAL } }
    }

    #[inline(always)]
    fn pair(&self, index: usize) -> &[i16; 2] {
        &self.codes.as_flattened().as_chunks().0[index]
    }
}

/// Adds pairs `first..` of each of `factors` times up to eight `columns` to `sums`: the inner loop of
/// both Q·K and weights·V.
#[inline(always)]
fn accumulate<S: Simd, const Q: usize, const N: usize>(
    s: S,
    sums: &mut [S::I; Q],
    (factors, first): (&[Factors<N>; Q], usize),
    columns: &[Pairs],
    steps: usize,
) {
    assert!((1..=columns.len()).contains(&steps));
    unrolled!(steps, |step| {
        // SAFETY: `step` is below `steps`.
        let column = s.load_pairs(unsafe { columns.get_unchecked(step) });
        for (sum, factors) in sums.iter_mut().zip(factors) {
            *sum = s.add_pair_products(*sum, column, s.splat_pair(factors.pair(first + step)));
        }
    });
}

/// `spans` is the queries, a span of their dimensions at a time.
#[inline(always)]
fn score_page<S: Simd, const Q: usize>(
    s: S,
    queries: &mut [Query; Q],
    spans: &[[Factors<{ SPAN / LANES }>; Q]],
    (keys, scales): (&[Pairs], &[[f32; LANES]]),
    first: usize,
) {
    let (scale, pairs) = (s.splat(queries[0].scale), queries[0].vector.len() / 2);
    let eighths = (first..queries[Q - 1].visible).step_by(LANES);
    for ((first, keys), scales) in eighths.zip(keys.chunks_exact(pairs)).zip(scales) {
        let mut scores = [s.splat(0.0); Q];
        for (factors, keys) in spans.iter().zip(keys.chunks(SPAN / 2)) {
            let mut sums = [s.splat_int(0); Q];
            accumulate(s, &mut sums, (factors, 0), keys, keys.len());
            for q in 0..Q {
                scores[q] = s.add(scores[q], s.mul(s.to_float(sums[q]), s.splat(factors[q].scale)));
            }
        }
        let scales = s.mul(s.load(scales), scale);
        for (query, score) in queries.iter_mut().zip(scores) {
            query.weights.as_chunks_mut().0[first / LANES] = s.to_array(s.mul(score, scales));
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
    values: &[Pairs],
    first: usize,
) {
    let mut weights = [Factors::<{ PAGE / LANES }>::ZERO; Q];
    for (weights, query) in weights.iter_mut().zip(&*queries) {
        *weights = Factors::new(s, query.weights[first..][..PAGE].as_chunks().0);
    }
    let (steps, is_over_half) = (opaque(8), queries[Q - 1].visible > first + PAGE / 2);
    for (eighth, values) in values.as_chunks::<{ PAGE / 2 }>().0.iter().enumerate() {
        let mut sums = [s.splat_int(0); Q];
        accumulate(s, &mut sums, (&weights, 0), &values[..8], steps);
        if is_over_half {
            accumulate(s, &mut sums, (&weights, 8), &values[8..], steps);
        }
        for ((query, sum), weights) in queries.iter_mut().zip(sums).zip(&weights) {
            let out = &mut query.out.as_chunks_mut().0[eighth];
            *out = s.to_array(s.add(s.load(out), s.mul(s.to_float(sum), s.splat(weights.scale))));
        }
    }
}

/// The last of `queries` sees the most.
pub(super) fn attend_tile<const Q: usize>(
    isa: Isa,
    mut queries: [Query; Q],
    history: History,
    slot: usize,
) {
    let mut spans = [[Factors::ZERO; Q]; LARGEST_HEAD / SPAN];
    for (q, query) in queries.iter_mut().enumerate() {
        query.out.fill(0.0);
        for (factors, values) in spans.iter_mut().zip(query.vector.chunks(SPAN)) {
            factors[q] = dispatch!(isa, |s| Factors::new(s, values.as_chunks().0));
        }
    }
    let firsts = (0..queries[Q - 1].visible).step_by(PAGE);
    for (first, page) in firsts.clone().zip(history.pages) {
        dispatch!(isa, |s| score_page(s, &mut queries, &spans, page.keys(slot), first));
    }
    for query in &mut queries {
        dispatch!(isa, |s| softmax(s, query, history, slot));
    }
    for (first, page) in firsts.zip(history.pages) {
        dispatch!(isa, |s| sum_values_of_page(s, &mut queries, page.values(slot).0, first));
    }
}
