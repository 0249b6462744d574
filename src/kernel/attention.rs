//! Causal attention over paged keys and values. Up to four queries that share a key-value head go
//! through each page together; a query simply stops at its own position, so there is no mask.

use super::Cpu;
use super::attention_tile::{History, Query, attend_tile};
use super::kv_page::PAGE;
use super::pool::DisjointSlice;

const TILE: usize = 4;

#[derive(Debug, Clone, Copy)]
pub struct AttentionHeads {
    pub queries: usize,
    pub key_values: usize,
    pub size: usize,
    /// What Q·K is multiplied by before the softmax.
    pub scale: f32,
}

/// Neighbouring rows of a batch that continue one sequence.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub sequence: usize,
    pub first_row: usize,
    pub rows: usize,
    pub first_position: usize,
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
                let positions = visible(count - 1).next_multiple_of(PAGE);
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
