//! Each kernel against plain `f64` arithmetic, and each instruction set and thread count against
//! the scalar one, bit for bit. On wasm every test is an export, which a browser calls.

use super::simd::{Isa, Simd, dispatch};
use super::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// On a CPU where NEON is not found, the other tests would compare scalar code with itself.
#[cfg(target_arch = "aarch64")]
#[test]
fn neon_is_in_use() {
    assert_eq!(Isa::fastest().name(), "neon");
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) as u32 % bound
    }

    fn floats(&mut self, len: usize) -> Vec<f32> {
        (0..len).map(|_| self.below(20_001) as f32 / 1e4 - 1.0).collect()
    }

    /// The first two rows are the extremes, which is where a dot product would saturate.
    fn matrix(&mut self, rows: usize, columns: usize, bits: Bits) -> (Matrix, Vec<Vec<f32>>) {
        let span = 1 << bits as u32;
        let mut matrix = Matrix::reserve(rows, columns, bits).unwrap();
        let mut plain = Vec::new();
        for row in 0..rows {
            let mut block = |_| {
                let scale = (self.below(2001) as f32 - 1000.0) / 1024.0 / span as f32;
                let mut code = || [0, span - 1, self.below(span)][row.min(2)];
                (scale, [(); BLOCK].map(|()| (code() as i32 - span as i32 / 2) as i8))
            };
            let blocks: Vec<_> = (0..columns / BLOCK).map(&mut block).collect();
            matrix.push_row(&blocks);
            let floats =
                blocks.iter().flat_map(|(scale, block)| block.map(|w| f32::from(w) * scale));
            plain.push(floats.collect());
        }
        (matrix, plain)
    }
}

/// Runs `kernel` in every way this machine can, and returns the one result they all give.
fn everywhere(kernel: impl Fn(&Cpu) -> Vec<f32>) -> Vec<f32> {
    let bits = |values: &[f32]| values.iter().map(|value| value.to_bits()).collect::<Vec<_>>();
    let reference = kernel(&Cpu { isa: Isa::SCALAR, pool: Pool::new(1) });
    for isa in Isa::vectorised() {
        for threads in [1, 3] {
            let pool = Pool::new(threads);
            #[cfg(not(target_arch = "wasm32"))]
            pool.spawn_helpers();
            let result = kernel(&Cpu { isa, pool });
            assert!(bits(&result) == bits(&reference), "{} × {threads}", isa.name());
        }
    }
    reference
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

fn assert_close(got: &[f32], expected: &[f64], relative_error: f64) {
    assert_eq!(got.len(), expected.len());
    let error: f64 = got.iter().zip(expected).map(|(&a, b)| (f64::from(a) - b).powi(2)).sum();
    let error = (error / expected.iter().map(|b| b * b).sum::<f64>()).sqrt();
    assert!(error < relative_error, "relative error {error}");
}

fn products(cpu: &Cpu, matrices: &[&Matrix], input: &Activations) -> Vec<f32> {
    let mut out = vec![0.0; input.tokens * matrices.iter().map(|m| m.rows()).sum::<usize>()];
    cpu.add_products(matrices, input, None, 1.0, &mut out);
    out
}

/// An adapter for each of the first sequences, with its A and B as plain numbers.
impl LoraChoice for [(Lora, Vec<Vec<f32>>, Vec<f32>); 2] {
    fn of(&self, run: &Run) -> Option<&Lora> {
        self.get(run.sequence).map(|(lora, ..)| lora)
    }
}

fn quantised(cpu: &Cpu, rows: &[f32], columns: usize) -> Activations {
    let mut input = Activations::default();
    cpu.quantise(1, rows, columns, None, &mut input);
    input
}

#[cfg_attr(not(target_arch = "wasm32"), test)]
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn rows_read_back_exactly() {
    for bits in [Bits::Four, Bits::Five, Bits::Eight] {
        let (matrix, plain) = Random(1).matrix(37, 96, bits);
        for (row, expected) in plain.iter().enumerate() {
            let mut got = vec![0.0; 96];
            matrix.read_row(row, &mut got);
            assert_eq!(&got, expected);
        }
    }
}

#[cfg_attr(not(target_arch = "wasm32"), test)]
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn matmul_is_right_for_any_batch() {
    let mut random = Random(2);
    let (eight, mut plain) = random.matrix(70, 96, Bits::Eight);
    let (four, more) = random.matrix(40, 96, Bits::Four);
    plain.extend(more);
    let mut rows = random.floats(47 * 96);
    rows[96..2 * 96].fill(3.0);
    rows[2 * 96..3 * 96].fill(-3.0);
    rows[3 * 96..4 * 96].fill(0.0);
    let run =
        |rows: &[f32]| everywhere(|cpu| products(cpu, &[&eight, &four], &quantised(cpu, rows, 96)));

    let all = run(&rows);
    let expected: Vec<_> = rows.chunks(96).flat_map(|x| plain.iter().map(|w| dot(w, x))).collect();
    assert_close(&all, &expected, 0.005);
    for tokens in 1..=9 {
        assert_eq!(run(&rows[..tokens * 96]), all[..tokens * 110]);
    }
    let precise = everywhere(|cpu| {
        let mut input = Activations::default();
        cpu.quantise(2, &rows, 96, None, &mut input);
        let all = products(cpu, &[&eight, &four], &input);
        assert!((0..70).all(|row| cpu.row_product(&eight, row, &input) == all[row]));
        all
    });
    assert_close(&precise, &expected, 0.0002);
}

#[cfg_attr(not(target_arch = "wasm32"), test)]
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn narrow_weights_give_the_bits_of_the_same_weights_in_bytes() {
    // Wide enough to be unpacked in two segments.
    const COLUMNS: usize = 35 * BLOCK;
    let mut random = Random(7);
    let mut rows = random.floats(19 * COLUMNS);
    // With the matrix's first rows, these fill a 16-bit sum to either end.
    rows[..COLUMNS].fill(3.0);
    rows[COLUMNS..2 * COLUMNS].fill(-3.0);
    for bits in [Bits::Four, Bits::Five] {
        let (narrow, _) = random.matrix(12, COLUMNS, bits);
        let mut wide = Matrix::reserve(12, COLUMNS, Bits::Eight).unwrap();
        (0..12).for_each(|row| wide.push_row(&narrow.row(row)));
        for tokens in [1, 2, 7, 8, 13, 16, 19] {
            let [narrow, wide] = [&narrow, &wide].map(|matrix| {
                let rows = &rows[..tokens * COLUMNS];
                everywhere(|cpu| products(cpu, &[matrix], &quantised(cpu, rows, COLUMNS)))
            });
            assert_eq!(narrow, wide);
        }
    }
}

#[cfg_attr(not(target_arch = "wasm32"), test)]
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn prompts_are_exact_on_both_sides_of_a_16_bit_sum() {
    const COLUMNS: usize = 35 * BLOCK;
    let mut random = Random(9);
    let matrices = [Bits::Four, Bits::Five].map(|bits| random.matrix(40, COLUMNS, bits).0);
    // Sixteen codes of 127 and one of `last`. Times weights of −16, 15 is the last that fits.
    for (last, sign) in [(15.0, 1.0), (15.0, -1.0), (16.0, -1.0), (17.0, 1.0)] {
        // More than one chunk, and the second starts inside a triple.
        let mut rows = random.floats(41 * COLUMNS);
        for row in rows.chunks_mut(COLUMNS) {
            row[..16].fill(127.0 * sign);
            row[16] = last * sign;
            row[17..BLOCK].fill(0.0);
        }
        for terms in [1, 2] {
            everywhere(|cpu| {
                let mut input = Activations::default();
                cpu.quantise(terms, &rows, COLUMNS, None, &mut input);
                products(cpu, &matrices.each_ref(), &input)
            });
        }
    }
}

#[cfg_attr(not(target_arch = "wasm32"), test)]
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn screening_gives_the_largest_products_exactly_and_the_rest_closely() {
    const ROWS: usize = 5003;
    let mut random = Random(8);
    let (matrix, _) = random.matrix(ROWS, 64, Bits::Five);
    let rows = random.floats(3 * 64);
    let both = everywhere(|cpu| {
        let (mut input, mut screened) = (Activations::default(), vec![f32::NAN; 3 * ROWS]);
        cpu.quantise(2, &rows, 64, None, &mut input);
        cpu.screened_products(&matrix, &input, 1.0, &mut screened);
        [screened, products(cpu, &[&matrix], &input)].concat()
    });
    let (screened, exact) = both.split_at(3 * ROWS);
    assert_close(screened, &exact.iter().map(|&x| x.into()).collect::<Vec<_>>(), 0.01);
    for (screened, exact) in screened.chunks(ROWS).zip(exact.chunks(ROWS)) {
        let mut ranked: Vec<_> = exact.iter().zip(screened).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(a.0));
        assert!(ranked[..64].iter().all(|(exact, screened)| exact == screened));
        assert!(ranked.iter().filter(|(exact, screened)| exact != screened).count() > ROWS / 2);
    }
}

#[cfg_attr(not(target_arch = "wasm32"), test)]
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn each_run_gets_its_own_adapter_or_none() {
    let mut random = Random(9);
    let [(first, first_plain), (second, second_plain)] =
        [70, 40].map(|rows| random.matrix(rows, 96, Bits::Eight));
    // Each adapts the second matrix alone, from row 2 of its A. The larger A fills two groups.
    let adapters = [3, 40].map(|rank| {
        let (a, plain_a) = random.matrix(2 + rank, 96, Bits::Eight);
        let b = random.floats(40 * rank);
        (Lora { a, b: vec![None, Some(LoraB::new(2..2 + rank, &b))] }, plain_a, b)
    });
    let runs = [(0, 0, 5), (2, 5, 3), (1, 8, 30)].map(|(sequence, first_row, rows)| Run {
        sequence,
        first_row,
        rows,
        first_position: 0,
    });
    let rows = random.floats(38 * 96);
    let got = everywhere(|cpu| {
        let (input, mut scratch, mut out) =
            (quantised(cpu, &rows, 96), Vec::new(), vec![0.0; 38 * 110]);
        let lora = cpu.lora_down(&runs, &adapters, &input, &mut scratch);
        cpu.add_products(&[&first, &second], &input, lora, 0.25, &mut out);
        out
    });
    for run in runs {
        let expected = rows.chunks(96).skip(run.first_row).take(run.rows).flat_map(|x| {
            let term = |row: usize| {
                adapters.get(run.sequence).map_or(0.0, |(_, a, b)| {
                    let low_rank: Vec<f32> = a[2..].iter().map(|a| dot(a, x) as f32).collect();
                    dot(&b[row * low_rank.len()..][..low_rank.len()], &low_rank)
                })
            };
            let adapted = second_plain.iter().enumerate().map(|(row, w)| dot(w, x) + term(row));
            first_plain
                .iter()
                .map(|w| dot(w, x))
                .chain(adapted)
                .map(|y| y / 4.0)
                .collect::<Vec<_>>()
        });
        // Rounding uniform numbers to 7 bits errs by 0.008.
        assert_close(
            &got[run.first_row * 110..][..run.rows * 110],
            &expected.collect::<Vec<_>>(),
            0.012,
        );
    }
}

#[cfg_attr(not(target_arch = "wasm32"), test)]
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn normed_gated_block_is_right() {
    let mut random = Random(3);
    let (gate, plain_gate) = random.matrix(96, 64, Bits::Eight);
    let (up, plain_up) = random.matrix(96, 64, Bits::Four);
    let (down, plain_down) = random.matrix(64, 96, Bits::Eight);
    let (rows, norm) = (random.floats(35 * 64), random.floats(64));
    let got = |terms| {
        everywhere(|cpu| {
            let (mut input, mut inner) = Default::default();
            cpu.quantise(terms, &rows, 64, Some((&norm, 1e-5)), &mut input);
            cpu.gate(&gate, &up, &input, None, &mut inner);
            products(cpu, &[&down], &inner)
        })
    };
    let expected = rows.chunks(64).flat_map(|row| {
        let rms = (dot(row, row) / 64.0 + 1e-5).sqrt() as f32;
        let x: Vec<_> = row.iter().zip(&norm).map(|(x, w)| x / rms * w).collect();
        let in_place = everywhere(|cpu| {
            let mut row = row.to_vec();
            cpu.normalise(&mut row, Some(&norm), 1e-5);
            row
        });
        assert_close(&in_place, &x.iter().map(|&x| x.into()).collect::<Vec<_>>(), 1e-6);
        let unit = |(g, u): (&Vec<f32>, &Vec<f32>)| {
            (dot(g, &x) / (1.0 + (-dot(g, &x)).exp()) * dot(u, &x)) as f32
        };
        let inner: Vec<_> = plain_gate.iter().zip(&plain_up).map(unit).collect();
        plain_down.iter().map(move |w| dot(w, &inner))
    });
    let expected: Vec<_> = expected.collect();
    assert_close(&got(1), &expected, 0.03);
    assert_close(&got(2), &expected, 0.0005);
}

#[cfg_attr(not(target_arch = "wasm32"), test)]
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn exp_is_accurate() {
    let xs: Vec<f32> = Random(4).floats(4096).iter().map(|x| x * 60.0).collect();
    let got = everywhere(|cpu| {
        let eight = |xs| dispatch!(cpu.isa, |s| s.to_array(vector::exp(s, s.load(xs))));
        xs.as_chunks().0.iter().flat_map(eight).collect()
    });
    for (got, x) in got.into_iter().zip(xs) {
        assert_close(&[got], &[f64::from(x).exp()], 3e-7);
    }
}

#[cfg_attr(not(target_arch = "wasm32"), test)]
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn a_broken_row_stays_broken() {
    let (matrix, _) = Random(5).matrix(32, 64, Bits::Eight);
    let mut row = vec![1.0; 64];
    row[41] = f32::NAN;
    let broken = everywhere(|cpu| {
        let mut input = Activations::default();
        cpu.quantise(1, &row, 64, Some((&[1.0; 64], 1e-5)), &mut input);
        products(cpu, &[&matrix], &input).iter().map(|x| x.is_nan().into()).collect()
    });
    assert_eq!(broken, [1.0; 32]);
}

struct Sequence(Vec<Arc<KvPage>>, Vec<AtomicU32>);

#[cfg_attr(not(target_arch = "wasm32"), test)]
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn attention_is_causal_and_survives_large_key_biases() {
    const LEN: usize = 75;
    let heads = AttentionHeads { queries: 6, key_values: 2, size: 24, scale: 1.0 / 24f32.sqrt() };
    let mut random = Random(6);
    let [mut keys, values] = [(); 2].map(|()| random.floats(LEN * 48));
    keys.iter_mut().step_by(24).for_each(|key| *key += 300.0);
    let queries = random.floats(LEN * 144);
    let head = |all: &[f32], at: usize| all[at * 24..][..24].to_vec();
    let meter = Arc::default();
    let mut pages = [(); LEN.div_ceil(PAGE)].map(|()| KvPage::new(4, 24, &meter));
    for at in 0..LEN * 2 {
        pages[at / 2 / PAGE].store(2 + at % 2, at / 2 % PAGE, &head(&keys, at), &head(&values, at));
    }
    let attend = |run_rows: &[usize]| {
        everywhere(|cpu| {
            let pages = pages.iter().map(|page| Arc::new(page.with_slots(4))).collect();
            let sequence = [Sequence(pages, (0..LEN).map(|_| AtomicU32::new(0)).collect())];
            let mut next = 0;
            let run = |&rows: &usize| {
                next += rows;
                Run { sequence: 0, first_row: next - rows, rows, first_position: next - rows }
            };
            let runs: Vec<_> = run_rows.iter().map(run).collect();
            let mut out = vec![f32::NAN; LEN * 144];
            cpu.attend(
                heads,
                1,
                &|_| History { pages: &sequence[0].0, tally: &sequence[0].1 },
                &runs,
                &queries,
                &mut Vec::new(),
                &mut out,
            );
            out.extend(sequence[0].1.iter().map(|units| units.load(Relaxed) as f32 / 1024.0));
            out
        })
    };

    let (mut expected, mut drawn) = (Vec::new(), [0.0; LEN]);
    for query in 0..LEN * 6 {
        let seen = || (0..=query / 6).map(|position| position * 2 + query % 6 / 3);
        let score = |at| (dot(&head(&queries, query), &head(&keys, at)) / 24f64.sqrt()).exp();
        let total: f64 = seen().map(score).sum();
        seen().for_each(|at| drawn[at / 2] += score(at) / total);
        let mix =
            |d| seen().map(|at| score(at) / total * f64::from(values[at * 24 + d])).sum::<f64>();
        expected.extend((0..24).map(mix));
    }
    let got = attend(&[LEN]);
    assert_close(&got[..LEN * 144], &expected, 0.002);
    assert_close(&got[LEN * 144..], &drawn, 0.005);
    assert_eq!(attend(&[1, 2, 3, 30, 1, 38]), got);
    assert_eq!(meter.load(Relaxed), pages.len() * KvPage::bytes(4, 24));
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn the_pool_runs_every_task_once_and_lets_its_helpers_go() {
    let pool = Pool::new(4);
    let helpers =
        [pool.helper(), pool.helper()].map(|helper| std::thread::spawn(|| helper.serve()));
    for tasks in (0..40).cycle().take(2_000) {
        let counts: Vec<_> = (0..tasks).map(|_| AtomicU32::new(0)).collect();
        pool.run(tasks, &|range, thread| {
            assert!(thread < 4);
            range.for_each(|task| _ = counts[task].fetch_add(1, Relaxed));
        });
        assert!(counts.iter().all(|count| count.load(Relaxed) == 1));
    }
    drop(pool);
    helpers.into_iter().for_each(|helper| helper.join().unwrap());
}
