//! Labels and states from an encoder.

use super::fitted_on::FittedOn;
use super::label_model::LabelModel;
use super::labels::Labels;
use super::method::OWN_PROMPT;
use super::packed::PackedProbes;
use super::probe::{ProbeChoice, ProbeInput};
use crate::inference::{CallState, EncoderRunner, lacks_layers_for};
use crate::model::Pool;
use crate::options::{CallOptions, Options};
use emochat_core::{Language, Result};
use emochat_encoder::LabelEncoder;
use std::cell::Cell;
use std::rc::Rc;

/// About 128 tokens, which is the most that the published encoder was trained on.
const PASSAGE_BYTES: usize = 480;

/// An encoder with its heads for labels.
pub(crate) struct EncoderModel {
    pub runner: EncoderRunner,
    probes: PackedProbes,
}

impl EncoderModel {
    pub fn read(file: &[u8], options: Rc<Options>, pool: Pool) -> Result<Self> {
        let (encoder, heads) = LabelEncoder::read(file, pool)?;
        let probes = PackedProbes::of_encoder(&encoder, &heads)?;
        Ok(Self { runner: EncoderRunner::new(encoder, options), probes })
    }
}

/// Some texts' tokens, whether the adapter was on, and their mean states.
type ReadTexts = (Vec<Vec<u32>>, bool, Vec<Vec<f32>>);

pub(crate) struct OnEncoder<'a> {
    call: &'a CallState,
    model: &'a EncoderModel,
    /// Where neutral is not among the labels, a long text's passages are scored twice in a row.
    last_read: Cell<ReadTexts>,
}

impl<'a> OnEncoder<'a> {
    pub fn new(call: &'a CallState, model: &'a EncoderModel) -> Self {
        Self { call, model, last_read: Cell::default() }
    }

    async fn mean_states(&self, texts: Vec<Vec<u32>>, input: &ProbeInput) -> Result<Vec<Vec<f32>>> {
        let (last_texts, was_adapted, mut states) = self.last_read.take();
        if texts != last_texts || input.is_adapted() != was_adapted {
            states = self.model.runner.mean_states(self.call, &texts, input.is_adapted()).await?;
        }
        self.last_read.set((texts, input.is_adapted(), states.clone()));
        Ok(states)
    }

    fn probe_for(&self, passage: &str, labels: &Labels) -> Result<ProbeChoice> {
        let trained = || self.probes().for_labels(self.language_of(passage), &labels.names);
        let choice = labels.classifier().or_else(|| trained().filter(|_| labels.is_bare));
        let choice = choice.ok_or_else(|| lacks_layers_for(OWN_PROMPT))?;
        choice.probe.check_encoder(&self.model.runner.encoder)?;
        Ok(choice)
    }
}

impl LabelModel for OnEncoder<'_> {
    fn call(&self) -> &CallState {
        self.call
    }

    fn options(&self) -> &Options {
        &self.model.runner.options
    }

    fn probes(&self) -> &PackedProbes {
        &self.model.probes
    }

    fn count_tokens(&self, text: &str) -> usize {
        self.model.runner.tokenize(text).len()
    }

    fn passage_bytes(&self) -> usize {
        PASSAGE_BYTES
    }

    fn shares_prefix(&self) -> bool {
        false
    }

    async fn score(
        &self,
        passages: &[&str],
        labels: &Labels,
        _: &CallOptions,
    ) -> Result<Vec<Vec<f64>>> {
        let choices = passages.iter().map(|passage| self.probe_for(passage, labels));
        let choices = choices.collect::<Result<Vec<_>>>()?;
        // The probes of all languages read the same states.
        let Some(first) = choices.first() else { return Ok(Vec::new()) };
        let tokens = self.model.runner.tokens_of(passages);
        self.call.stats().tokens += tokens.iter().map(Vec::len).sum::<usize>();
        let states = self.mean_states(tokens, &first.probe.input).await?;
        let scorers = choices.iter().zip(passages).map(|(choice, passage)| choice.scorer(passage));
        Ok(scorers.zip(states).map(|(scorer, state)| scorer.probabilities(&state)).collect())
    }

    /// Labels such as 0 and 1 may be topics, which the plain states hold, or sentiments.
    fn inputs_to_try(&self, _: Language, _: &[String]) -> Vec<(ProbeInput, usize)> {
        let input =
            |adapted| (ProbeInput::EncoderMean { adapted }, self.model.runner.encoder.layers());
        vec![input(false), input(true)]
    }

    async fn states(
        &self,
        passages: &[&str],
        input: &ProbeInput,
        _: usize,
    ) -> Result<Vec<Vec<f32>>> {
        self.mean_states(self.model.runner.tokens_of(passages), input).await
    }

    fn weights(&self, input: &ProbeInput, _: usize) -> FittedOn {
        FittedOn::encoder(&self.model.runner.encoder, input.is_adapted())
    }
}
