//! Picks the next token from the likeliest few, without sorting the vocabulary.

use candle_core::{Device, Tensor};
use candle_transformers::generation::{self, LogitsProcessor};

const TOP_K: usize = 64;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Sampling {
    /// 0 is greedy.
    pub temperature: f64,
    pub top_p: f64,
    pub seed: u64,
}

pub(crate) struct Sampler {
    temperature: f64,
    nucleus: LogitsProcessor,
    /// Likeliest first; of equals, the lowest token.
    best: Vec<(f32, u32)>,
}

impl Sampler {
    pub fn new(Sampling { temperature, top_p, seed }: Sampling) -> Self {
        let nucleus = generation::Sampling::TopP { p: top_p.max(1e-9), temperature: 1.0 };
        let nucleus = LogitsProcessor::from_sampling(seed, nucleus);
        Self { temperature, nucleus, best: Vec::with_capacity(TOP_K + 1) }
    }

    /// `None` when a logit is not finite, or no token is allowed.
    pub fn sample(&mut self, logits: &[f32], allowed: impl Fn(u32) -> bool) -> Option<u32> {
        if !logits.iter().fold(true, |finite, logit| finite & logit.is_finite()) {
            return None;
        }
        let wanted = if self.temperature == 0.0 { 1 } else { TOP_K };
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
        // candle's softmax takes `exp` from the platform, whose last bit varies. libm's does not.
        let weight =
            |&(logit, _): &(f32, u32)| libm::exp(f64::from(logit - top) / self.temperature);
        let total: f64 = self.best.iter().map(weight).sum();
        let portable = |shares: &mut [f32]| {
            shares
                .iter_mut()
                .zip(&self.best)
                .for_each(|(share, best)| *share = (weight(best) / total) as f32);
        };
        let candidates =
            Tensor::from_iter(self.best.iter().map(|&(logit, _)| logit), &Device::Cpu).ok()?;
        let index = self.nucleus.sample_f(&candidates, portable).ok()?;
        Some(self.best[index as usize].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampler(temperature: f64, top_p: f64) -> Sampler {
        Sampler::new(Sampling { temperature, top_p, seed: 1 })
    }

    #[test]
    fn draws_from_the_nucleus_in_proportion() {
        let mut logits = vec![-30.0; 500];
        [logits[400], logits[7], logits[90]] = [0.6f32, 0.3, 0.1].map(f32::ln);
        let mut sampler = sampler(1.0, 0.8);
        let draws: Vec<_> = (0..3000).map(|_| sampler.sample(&logits, |_| true).unwrap()).collect();
        let count = |token| draws.iter().filter(|&&drawn| drawn == token).count();
        assert_eq!(count(400) + count(7), 3000);
        assert!((1900..2100).contains(&count(400)));
    }

    #[test]
    fn greedy_skips_forbidden_tokens_and_refuses_broken_logits() {
        assert_eq!(sampler(0.0, 1.0).sample(&[1.0, 9.0, 2.0, 2.0], |token| token != 1), Some(2));
        assert_eq!(sampler(1e-300, 0.0).sample(&[1.0, 9.0, 2.0], |_| true), Some(1));
        assert_eq!(sampler(0.0, 1.0).sample(&[1.0, f32::NAN], |_| true), None);
    }
}
