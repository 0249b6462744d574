//! Picks the next token from the likeliest few, without sorting the vocabulary.

use rand::distr::{Distribution, weighted::WeightedIndex};
use rand::{SeedableRng, rngs::StdRng};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Sampling {
    /// 0 is greedy.
    pub temperature: f64,
    pub top_p: f64,
    pub top_k: usize,
    /// Taken off the logit of each token that has been sampled before.
    pub presence_penalty: f64,
    /// Taken off once for each time that it has.
    pub frequency_penalty: f64,
    pub seed: u64,
}

impl Sampling {
    pub const GREEDY: Self = Self {
        temperature: 0.0,
        top_p: 1.0,
        top_k: 1,
        presence_penalty: 0.0,
        frequency_penalty: 0.0,
        seed: 0,
    };
}

pub(crate) struct Sampler {
    sampling: Sampling,
    random: StdRng,
    /// The candidate logits and tokens, likeliest first. A tie goes to the lowest token.
    best: Vec<(f32, u32)>,
    /// How often each token has been sampled.
    counts: BTreeMap<u32, u32>,
}

impl Sampler {
    pub fn new(sampling: Sampling) -> Self {
        Self {
            sampling,
            random: StdRng::seed_from_u64(sampling.seed),
            best: Vec::with_capacity(sampling.top_k + 1),
            counts: BTreeMap::new(),
        }
    }

    /// `None` when a logit is not finite.
    pub fn likeliest(logits: &[f32]) -> Option<u32> {
        Self::new(Sampling::GREEDY).draw(logits, |_| true)
    }

    /// Applies the penalties to `logits`, and picks a token. `None` when a logit is not finite, or
    /// no token is allowed.
    pub fn sample(&mut self, logits: &mut [f32], allowed: impl Fn(u32) -> bool) -> Option<u32> {
        let Sampling { presence_penalty, frequency_penalty, .. } = self.sampling;
        for (&token, &count) in &self.counts {
            logits[token as usize] -=
                (presence_penalty + frequency_penalty * f64::from(count)) as f32;
        }
        let token = self.draw(logits, allowed)?;
        *self.counts.entry(token).or_default() += 1;
        Some(token)
    }

    fn draw(&mut self, logits: &[f32], allowed: impl Fn(u32) -> bool) -> Option<u32> {
        if !logits.iter().fold(true, |finite, logit| finite & logit.is_finite()) {
            return None;
        }
        let Sampling { temperature, top_k, top_p, .. } = self.sampling;
        let wanted = if temperature == 0.0 { 1 } else { top_k };
        let mut floor = f32::NEG_INFINITY;
        self.best.clear();
        for (&logit, token) in logits.iter().zip(0..) {
            if logit > floor && allowed(token) {
                self.best.insert(
                    self.best.partition_point(|&(other, _)| other >= logit),
                    (logit, token),
                );
                self.best.truncate(wanted);
                floor = self.best.get(wanted - 1).map_or(floor, |&(last, _)| last);
            }
        }
        let &(top, likeliest) = self.best.first()?;
        if wanted == 1 {
            return Some(likeliest);
        }
        // The last bit of a platform's `exp` varies. That of libm's does not.
        let weight = |&(logit, _): &(f32, u32)| libm::exp(f64::from(logit - top) / temperature);
        let total: f64 = self.best.iter().map(weight).sum();
        let mut covered = 0.0;
        let nucleus =
            self.best.iter().map(|best| (weight(best) / total) as f32).take_while(|share| {
                let is_inside = top_p >= 1.0 || covered < top_p.max(1e-9) as f32;
                covered += share;
                is_inside
            });
        Some(self.best[WeightedIndex::new(nucleus).ok()?.sample(&mut self.random)].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampler(temperature: f64, top_p: f64) -> Sampler {
        Sampler::new(Sampling { temperature, top_p, top_k: 64, seed: 1, ..Sampling::GREEDY })
    }

    #[test]
    fn draws_from_the_nucleus_in_proportion() {
        let mut logits = vec![-30.0; 500];
        [logits[400], logits[7], logits[90]] = [0.6f32, 0.3, 0.1].map(f32::ln);
        let mut sampler = sampler(1.0, 0.8);
        let draws: Vec<_> =
            (0..3000).map(|_| sampler.sample(&mut logits, |_| true).unwrap()).collect();
        let count = |token| draws.iter().filter(|&&drawn| drawn == token).count();
        assert_eq!(count(400) + count(7), 3000);
        assert!((1900..2100).contains(&count(400)));
    }

    #[test]
    fn top_k_bounds_the_tokens_that_can_come() {
        let mut sampler = Sampler::new(Sampling { temperature: 5.0, top_k: 2, ..Sampling::GREEDY });
        let draw = |_| sampler.sample(&mut [1.0, 1.2, 0.9, 1.1], |_| true).unwrap();
        assert_eq!((0..200).map(draw).collect::<std::collections::BTreeSet<_>>(), [1, 3].into());
    }

    #[test]
    fn presence_counts_once_and_frequency_each_time() {
        let draws = |presence_penalty, frequency_penalty| {
            let mut sampler =
                Sampler::new(Sampling { presence_penalty, frequency_penalty, ..Sampling::GREEDY });
            [(); 4].map(|()| sampler.sample(&mut [2.0, 0.5, 0.0], |_| true).unwrap())
        };
        assert_eq!(
            [draws(1.0, 0.0), draws(1.8, 0.0), draws(0.0, 1.0)],
            [[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]
        );
    }

    #[test]
    fn greedy_skips_forbidden_tokens_and_refuses_broken_logits() {
        assert_eq!(
            sampler(0.0, 1.0).sample(&mut [1.0, 9.0, 2.0, 2.0], |token| token != 1),
            Some(2)
        );
        assert_eq!(sampler(1e-300, 0.0).sample(&mut [1.0, 9.0, 2.0], |_| true), Some(1));
        assert_eq!(sampler(0.0, 1.0).sample(&mut [1.0, f32::NAN], |_| true), None);
    }
}
