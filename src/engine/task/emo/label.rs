//! Labels texts: scores their passages, and falls back on keywords if the model fails.

use super::label_model::{LabelModel, WINDOW};
use super::labels::Labels;
use super::whole_text::{OPINION_BYTES, ReadText, combine, opinions};
use crate::inference::examples::sentiment_labels;
use crate::inference::{Emotion, RETRIES, RouteTask, Source};
use crate::options::CallOptions;
use emochat_core::{Language, Result, error};
use emochat_risk::Risk;

pub(crate) struct Labeller<'a, Model> {
    pub model: &'a Model,
    /// Sentiment from keywords alone, for when the model fails: above 0 is positive.
    pub keyword_sentiment: &'a dyn Fn(&str) -> f64,
}

impl<Model: LabelModel> Labeller<'_, Model> {
    pub async fn label(&self, text: &str, options: &CallOptions) -> Result<Emotion> {
        let call = self.model.call();
        call.begin(RouteTask::Emo);
        let emotion = self.label_window(&[text], &self.labels(options)?, options).await?.remove(0);
        Ok(Emotion { latency_ms: call.finish(), ..emotion })
    }

    /// `risks_of` gives the risk that each of some texts shows.
    pub async fn label_all(
        &self,
        texts: &[String],
        options: &CallOptions,
        risks_of: impl AsyncFn(&[&str]) -> Vec<Option<Risk>>,
    ) -> Result<Vec<Emotion>> {
        let call = self.model.call();
        call.begin(RouteTask::Emo);
        let (labels, mut emotions) = (self.labels(options)?, Vec::with_capacity(texts.len()));
        for window in texts.chunks(WINDOW) {
            let window: Vec<&str> = window.iter().map(String::as_str).collect();
            let risks = risks_of(&window).await;
            let labelled =
                self.label_window(&window, &labels, options).await?.into_iter().zip(risks);
            emotions.extend(labelled.map(|(emotion, risk)| Emotion { risk, ..emotion }));
            call.report_progress(emotions.len(), texts.len());
        }
        call.finish();
        Ok(emotions)
    }

    /// The three sentiments of a few texts, for another task of the same call.
    pub async fn label_for_task(&self, texts: &[&str]) -> Result<Vec<Emotion>> {
        let labels = Some(sentiment_labels(Language::En).map(String::from).into());
        let options = CallOptions { labels, ..CallOptions::default() };
        self.label_window(texts, &self.labels(&options)?, &options).await
    }

    fn labels(&self, options: &CallOptions) -> Result<Labels> {
        let model = self.model;
        Labels::of_call(options, model.probes(), model.options().language, model.shares_prefix())
    }

    /// Labels a few texts. Those of one passage are scored together.
    async fn label_window(
        &self,
        texts: &[&str],
        labels: &Labels,
        options: &CallOptions,
    ) -> Result<Vec<Emotion>> {
        let (model, budget) = (self.model, self.model.options().emo_tokens);
        let read = |text| ReadText::within(text, budget, |text| model.count_tokens(text));
        let read: Vec<_> = texts.iter().copied().map(read).collect();
        let bytes = if labels.are_opinions { OPINION_BYTES } else { model.passage_bytes() };
        let passages = Vec::from_iter(read.iter().map(|text| text.passages(bytes)));
        let short = Vec::from_iter(passages.iter().filter(|own| own.len() == 1).map(|own| own[0]));
        let mut short = model.score(&short, labels, options).await?.into_iter();
        let mut emotions = Vec::new();
        for ((text, read), passages) in texts.iter().zip(&read).zip(&passages) {
            let probabilities = match passages.len() {
                1 => short.next().expect("each was scored"),
                _ => self.score_long_text(passages, labels, options).await?,
            };
            emotions.push(self.conclude(text, labels, probabilities, read.truncated)?);
        }
        Ok(emotions)
    }

    async fn score_long_text(
        &self,
        passages: &[&str],
        labels: &Labels,
        options: &CallOptions,
    ) -> Result<Vec<f64>> {
        let score = async |labels: &Labels| -> Result<_> {
            let mut scores = Vec::new();
            for window in passages.chunks(WINDOW) {
                scores.extend(self.model.score(window, labels, options).await?);
            }
            Ok(scores)
        };
        let scores = score(labels).await?;
        // Even where neutral is not offered, it tells which passages hold the opinion.
        let opinions = match labels.with_neutral(self.model.probes()) {
            Some(all) => opinions(&score(&all).await?, all.neutral()),
            None => opinions(&scores, labels.neutral()),
        };
        Ok(combine(passages, &scores, &opinions, labels.neutral()))
    }

    fn conclude(
        &self,
        text: &str,
        labels: &Labels,
        probabilities: Vec<f64>,
        truncated: bool,
    ) -> Result<Emotion> {
        let call = self.model.call();
        let (probabilities, source) = if probabilities.iter().all(|share| share.is_finite()) {
            (probabilities, Source::Model)
        } else {
            let guessed = labels.by_keywords((self.keyword_sentiment)(text));
            let guessed = guessed.filter(|_| self.model.options().fallback).ok_or_else(|| {
                error!(
                    BadOutput,
                    "The model's scores were not finite, also after {RETRIES} retries."
                )
            })?;
            call.stats().fallbacks += 1;
            (guessed, Source::Fallback)
        };
        let scores: Vec<_> = labels.names.iter().cloned().zip(probabilities).collect();
        let best = scores.iter().reduce(|best, next| if next.1 > best.1 { next } else { best });
        let (label, confidence) = best.cloned().unwrap_or_default();
        let latency_ms = call.elapsed_ms();
        Ok(Emotion { label, confidence, scores, source, risk: None, truncated, latency_ms })
    }
}
