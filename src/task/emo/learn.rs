//! Fits a head on labelled texts: read their states, choose a layer by cross-validation, fit.

use super::WINDOW;
use super::fit::{Design, Linear, Row, Verdict, judge};
use super::frame::{Frame, language_of};
use super::head::Head;
use super::method::{ask, frame_for, polarity};
use crate::error::{Result, ensure};
use crate::model::{Read, Span};
use crate::options::{CallOptions, Example, Language, check_labels};
use crate::task::{Job, Learned};
use std::ops::RangeInclusive;

const FOLDS: usize = 5;
/// Among layers whose loss is this close, chance picks the best.
const TIE: f64 = 1.03;
/// A tie goes to the layer nearest this share of the depth: earlier ones carry over to new domains worse.
const USUAL_TENTHS: usize = 7;

/// In the order they first appear; one past the limit is enough to refuse them.
pub(super) fn distinct_labels(examples: &[Example]) -> Vec<String> {
    let mut labels = Vec::new();
    for Example { label, .. } in examples {
        if labels.len() <= crate::limits::LABELS && !labels.contains(label) {
            labels.push(label.clone());
        }
    }
    labels
}

pub(super) struct Lesson<'a> {
    pub labels: Vec<String>,
    /// Text, label and fold.
    pub rows: Vec<(&'a str, usize, usize)>,
    /// The layers to choose from.
    pub depths: RangeInclusive<usize>,
    /// Multiplies the sharpness that cross-validation finds.
    pub boldness: f64,
}

pub(in crate::task) async fn learn(job: &Job, examples: &[Example]) -> Result<Learned> {
    let resources = &*job.resources;
    let labels = distinct_labels(examples);
    check_labels(&labels)?;
    let mut counts = vec![0; labels.len()];
    let mut rows = Vec::new();
    for Example { text, label } in examples {
        let label = labels.iter().position(|known| known == label).unwrap_or(0);
        rows.push((text.as_str(), label, (counts[label] + label) % FOLDS));
        counts[label] += 1;
    }
    for (label, count) in labels.iter().zip(counts) {
        ensure!(
            count >= 2,
            InvalidInput,
            "The label {label:?} has one example; each needs at least two."
        );
    }

    let is_chinese =
        |example: &&Example| language_of(&example.text, resources.options.language) == Language::Zh;
    let language = if 2 * examples.iter().filter(is_chinese).count() > examples.len() {
        Language::Zh
    } else {
        Language::En
    };
    // A few rows choose a layer badly. The packed head's was chosen on hundreds.
    let depth =
        resources.heads.depth(language).unwrap_or((resources.model.config.layers * 3).div_ceil(4));
    // Labels such as 0 and 1 may or may not be sentiments, so both prompts are tried.
    let mut frames = vec![Frame::sentiment(language)];
    if polarity(&labels).is_none() {
        frames.push(frame_for(language, &labels, &CallOptions::default()));
    }

    let lesson = Lesson { labels, rows, depths: depth..=depth, boldness: 1.0 };
    let (total, mut fitted) = (frames.len() * examples.len(), Vec::new());
    for (index, frame) in frames.into_iter().enumerate() {
        let mut states = Vec::new();
        for window in lesson.rows.chunks(WINDOW) {
            states.extend(
                lesson.read(job, &frame, window).await?.into_iter().map(|span| span.output),
            );
            job.report_progress(index * examples.len() + states.len(), total);
        }
        fitted.push(lesson.teach(job, frame, &states).await?);
    }
    fitted.sort_by(|(_, a), (_, b)| a.loss.total_cmp(&b.loss));
    let (head, verdict) = &fitted[0];
    Ok(Learned {
        classifier: head.to_json(),
        labels: lesson.labels,
        accuracy: verdict.accuracy,
        examples: examples.len(),
    })
}

impl Lesson<'_> {
    /// Each span's output is its row's states at all the depths.
    pub async fn read(
        &self,
        job: &Job,
        frame: &Frame,
        rows: &[(&str, usize, usize)],
    ) -> Result<Vec<Span>> {
        let resources = &*job.resources;
        let questions: Vec<_> =
            rows.iter().map(|(text, ..)| frame.question(resources, text)).collect();
        let read = Read::States { from_depth: *self.depths.start() };
        ask(job, &frame.prefix(&resources.tokenizer), &questions, &[], *self.depths.end(), read)
            .await
    }

    pub async fn teach(
        &self,
        job: &Job,
        frame: Frame,
        states: &[Vec<f32>],
    ) -> Result<(Head, Verdict)> {
        let (resources, width) = (&*job.resources, job.resources.model.config.hidden);
        ensure!(
            states.iter().flatten().all(|value| value.is_finite()),
            BadOutput,
            "The model's states are not finite, so nothing can be learned from them."
        );
        let rows_at = |index: usize| -> Vec<Row> {
            let rows = self.rows.iter().zip(states);
            rows.map(|(&(_, label, fold), states)| Row {
                state: &states[index * width..][..width],
                label,
                fold,
            })
            .collect()
        };

        let mut verdicts = Vec::new();
        for index in 0..self.depths.clone().count() {
            verdicts.push(self.cross_validate(job, &rows_at(index)).await);
        }
        let best = verdicts.iter().map(|verdict| verdict.loss).fold(f64::INFINITY, f64::min);
        let usual = (self.depths.end() * USUAL_TENTHS / 10).saturating_sub(*self.depths.start());
        let tied = (0..verdicts.len()).filter(|&index| verdicts[index].loss <= best * TIE);
        let index = tied.min_by_key(|index| index.abs_diff(usual)).unwrap_or(0);
        let mut linear = self.fit(job, &rows_at(index), None).await;
        linear.sharpen(verdicts[index].sharpness * self.boldness);
        let layer = self.depths.start() + index;
        let (labels, verdict) = (self.labels.clone(), verdicts[index]);
        Ok((Head::new(&resources.model, labels, frame, layer, linear, verdict.accuracy), verdict))
    }

    async fn cross_validate(&self, job: &Job, rows: &[Row<'_>]) -> Verdict {
        let mut scored = Vec::new();
        for fold in 0..=rows.iter().map(|row| row.fold).max().unwrap_or(0) {
            let linear = self.fit(job, rows, Some(fold)).await;
            scored.extend(
                rows.iter()
                    .filter(|row| row.fold == fold)
                    .map(|row| (linear.scores(row.state), row.label)),
            );
        }
        judge(&scored)
    }

    async fn fit(&self, job: &Job, rows: &[Row<'_>], held_out: Option<usize>) -> Linear {
        let kept = rows.iter().filter(|row| Some(row.fold) != held_out);
        let design = Design::new(kept, self.labels.len(), job.resources.model.config.hidden);
        let mut fits = Vec::new();
        for label in 0..self.labels.len() {
            job.give_way().await;
            fits.push(design.fit(label));
        }
        let (weights, biases) = fits.into_iter().unzip();
        Linear { weights, biases }
    }
}
