//! The encoder's kernels on every instruction set and on several threads, bit for bit.

use crate::*;

fn waves(len: usize, step: f32) -> Vec<f32> {
    (0..len).map(|at| (at as f32 * step).sin()).collect()
}

fn every_cpu() -> impl Iterator<Item = Cpu> {
    let isas = Isa::vectorised().chain([Isa::SCALAR]);
    isas.flat_map(|isa| [1, 3].map(|threads| Cpu { isa, pool: Pool::new(threads) }))
        .inspect(|cpu| cpu.pool.spawn_helpers())
}

#[test]
fn attention_is_right_and_the_same_in_any_company() {
    const WIDTH: usize = 48;
    const SIZE: usize = 16;
    let run = |first_row, rows| Run { sequence: 0, first_row, rows, first_position: 0 };
    let texts = [run(0, 1), run(1, 19), run(20, 8), run(28, 3)];
    let qkv = waves(31 * 3 * WIDTH, 0.37);
    let (scalar, mut alone) = (Cpu { isa: Isa::SCALAR, pool: Pool::new(1) }, Vec::new());
    for Run { first_row, rows, .. } in texts {
        let own = &qkv[first_row * 3 * WIDTH..][..rows * 3 * WIDTH];
        let mut out = vec![f32::NAN; rows * WIDTH];
        scalar.attend_all(&[run(0, rows)], own, (WIDTH, SIZE), &mut out);
        for (place, got) in out.iter().enumerate() {
            let (token, head) = (place / WIDTH, place % WIDTH / SIZE * SIZE);
            let weight = |row: &[f32]| {
                let query = &own[token * 3 * WIDTH + head..][..SIZE];
                let products = query.iter().zip(&row[WIDTH + head..]).map(|(a, b)| a * b);
                (products.sum::<f32>() / (SIZE as f32).sqrt()).exp()
            };
            let weighted = |row: &[f32]| weight(row) * row[2 * WIDTH + place % WIDTH];
            let sum: f32 = own.chunks(3 * WIDTH).map(weighted).sum();
            assert!((got - sum / own.chunks(3 * WIDTH).map(weight).sum::<f32>()).abs() < 1e-5);
        }
        alone.extend(out);
    }
    for cpu in every_cpu() {
        let mut together = vec![f32::NAN; alone.len()];
        cpu.attend_all(&texts, &qkv, (WIDTH, SIZE), &mut together);
        assert_eq!(together, alone, "{}", cpu.isa.name());
    }
}

#[test]
fn linear_layers_give_the_bits_of_their_separate_steps() {
    const TOKENS: usize = 135;
    let matrices = [3, 5].map(|step| {
        let mut matrix = Matrix::reserve(64, BLOCK, Bits::Four).unwrap();
        for row in 0..64 {
            let weights = std::array::from_fn(|at| ((row + at * step) % 16) as i8 - 8);
            matrix.push_row(&[(0.125, weights)]);
        }
        matrix
    });
    let (biases, residual) = (waves(128, 0.9), waves(TOKENS * 128, 1.3));
    for cpu in every_cpu() {
        let [mut input, mut fused, mut separate] = [(); 3].map(|()| Activations::default());
        cpu.quantise(1, &waves(TOKENS * BLOCK, 0.7), BLOCK, None, &mut input);
        let plus_products = |mut start: Vec<f32>| {
            cpu.add_products(&matrices.each_ref(), &input, None, 1.0, &mut start);
            start
        };
        let mut out = residual.clone();
        cpu.linear((&matrices, &biases), &input, None, true, &mut out);
        let starts = biases.iter().cycle().zip(&residual).map(|(bias, value)| bias + value);
        assert_eq!(out, plus_products(starts.collect()));
        cpu.linear((&matrices, &biases), &input, None, false, &mut out);
        assert_eq!(out, plus_products(biases.repeat(TOKENS)));

        cpu.linear_gelu((&matrices, &biases), &input, None, &mut fused);
        cpu.gelu(&mut out);
        cpu.quantise(1, &out, 128, None, &mut separate);
        assert_eq!(fused.to_floats(), separate.to_floats());
    }
}
