//! A label for a text, from one pass on a cached prefix.

mod examples;
mod fit;
mod frame;
mod head;
mod label_tree;
mod learn;
mod method;
#[cfg(not(target_arch = "wasm32"))]
mod packing;
#[cfg(not(target_arch = "wasm32"))]
mod shipped;

pub(super) use examples::{default_labels, prompt_examples};
pub(crate) use head::Heads;
pub(super) use learn::learn;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use packing::fit_heads;

use super::chat::RETRIES;
use super::router::RouteTask;
use super::{Emotion, Job, Source};
use crate::error::{Result, ensure};
use crate::options::CallOptions;
use frame::language_of;
use method::{Method, Scored};

/// Texts of a batch that are in flight at once: enough to fill passes, few enough to hold little KV.
const WINDOW: usize = 16;

pub(super) async fn label(job: &Job, text: &str, options: &CallOptions) -> Result<Emotion> {
    job.begin(RouteTask::Emo);
    let labels = method::labels(&job.resources, options)?;
    let emotion = label_window(job, &[text], &labels, options).await?.remove(0);
    Ok(Emotion { latency_ms: job.finish(), ..emotion })
}

pub(super) async fn label_all(
    job: &Job,
    texts: &[String],
    options: &CallOptions,
) -> Result<Vec<Emotion>> {
    job.begin(RouteTask::Emo);
    let labels = method::labels(&job.resources, options)?;
    let mut emotions = Vec::with_capacity(texts.len());
    for window in texts.chunks(WINDOW) {
        let window: Vec<&str> = window.iter().map(String::as_str).collect();
        emotions.extend(label_window(job, &window, &labels, options).await?);
        job.report_progress(emotions.len(), texts.len());
    }
    job.finish();
    Ok(emotions)
}

/// Each text is read in the prompt of its own language.
async fn label_window(
    job: &Job,
    texts: &[&str],
    labels: &method::Labels,
    options: &CallOptions,
) -> Result<Vec<Emotion>> {
    let mut emotions = Vec::new();
    let language = |text: &str| language_of(text, job.resources.options.language);
    for wanted in examples::LANGUAGES {
        let (places, texts): (Vec<usize>, Vec<&str>) =
            texts.iter().enumerate().filter(|(_, text)| language(text) == wanted).unzip();
        if texts.is_empty() {
            continue;
        }
        let method = Method::choose(&job.resources, labels, wanted, options, true)?;
        let all = method.score(job, &texts).await?;
        for ((place, text), mut scored) in places.into_iter().zip(texts).zip(all) {
            // First without the cached prefix, in case that is what is broken; then without the head.
            for retry in 1..=RETRIES {
                if !scored.is_finite() {
                    job.tally().retries += 1;
                    let method =
                        Method::choose(&job.resources, labels, wanted, options, retry == 1)?;
                    job.resources.prefixes.forget(&scored.prefix);
                    scored = method.score(job, &[text]).await?.remove(0);
                }
            }
            emotions.push((place, conclude(job, text, labels, scored)?));
        }
    }
    emotions.sort_unstable_by_key(|(place, _)| *place);
    Ok(emotions.into_iter().map(|(_, emotion)| emotion).collect())
}

fn conclude(job: &Job, text: &str, labels: &method::Labels, scored: Scored) -> Result<Emotion> {
    let (probabilities, source) = if scored.is_finite() {
        (scored.probabilities, Source::Model)
    } else {
        // Keywords know only good from bad.
        let allowed = job.resources.options.fallback && labels.polarity.is_some();
        ensure!(
            allowed,
            BadOutput,
            "The model's scores were not finite, also after {RETRIES} retries."
        );
        job.tally().fallbacks += 1;
        let lean = job.resources.router.borrow().keyword_lean(text).clamp(-1.0, 1.0);
        (vec![0.5 + lean / 4.0, 0.5 - lean / 4.0], Source::Fallback)
    };
    let scores = labels.name(&probabilities);
    let best = scores.iter().reduce(|best, next| if next.1 > best.1 { next } else { best });
    let (label, confidence) = best.cloned().unwrap_or_default();
    Ok(Emotion {
        label,
        confidence,
        scores,
        source,
        truncated: scored.truncated,
        latency_ms: job.elapsed_ms(),
    })
}

fn softmax(logits: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let peak = logits.clone().fold(f64::NEG_INFINITY, f64::max);
    let weights = logits.map(|logit| libm::exp(logit - peak));
    let total: f64 = weights.clone().sum();
    weights.map(|weight| weight / total).collect()
}
