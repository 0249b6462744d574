//! The few-shot prompt around a text. Small models follow a pattern far better than an instruction.

use super::examples::prompt_examples;
use crate::error::{Result, ensure};
use crate::options::{Example, Language};
use crate::task::Resources;
use crate::text::Tokenizer;
use serde::{Deserialize, Serialize};

/// Hardly a token is longer. Text beyond what the budget could hold is never tokenised.
const BYTES_PER_TOKEN: usize = 16;

/// A prompt is `opening`, `gap` and the text, then `cue`. A label follows after another `gap`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Frame {
    pub opening: String,
    pub gap: String,
    pub cue: String,
}

pub(super) struct Question {
    /// What follows the prefix.
    pub tokens: Vec<u32>,
    pub truncated: bool,
}

/// Chinese if it has a Chinese character for every four Latin letters; `default` if it has neither.
pub(super) fn language_of(text: &str, default: Language) -> Language {
    let chinese = text.matches(|character| ('\u{3400}'..='\u{9fff}').contains(&character)).count();
    match (chinese, text.bytes().filter(u8::is_ascii_alphabetic).count()) {
        (0, 0) => default,
        (_, latin) if 4 * chinese >= latin => Language::Zh,
        _ => Language::En,
    }
}

/// On one line, a text cannot pass for another example.
fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The tokens of `gap` and `text`; past the budget, of its start and its end.
pub(super) fn within_budget(resources: &Resources, gap: &str, text: &str) -> Question {
    let (text, budget) = (one_line(text), resources.options.emo_tokens);
    let reach = budget * BYTES_PER_TOKEN;
    let cut = text.len() > 2 * reach;
    let (start, end) = if cut {
        (
            &text[..text.floor_char_boundary(reach)],
            &text[text.ceil_char_boundary(text.len() - reach)..],
        )
    } else {
        (&*text, "")
    };
    let mut tokens = resources.tokenizer.encode(&[gap, start, end].concat());
    let excess = tokens.len().saturating_sub(budget);
    if excess > 0 {
        tokens.drain(budget / 2..budget / 2 + excess);
    }
    Question { tokens, truncated: cut || excess > 0 }
}

impl Frame {
    pub fn sentiment(language: Language) -> Self {
        Self::new(language, true, None, &prompt_examples(language))
    }

    pub fn new(
        language: Language,
        is_sentiment: bool,
        instruction: Option<&str>,
        examples: &[Example],
    ) -> Self {
        let (field, cue, gap) = match (language, is_sentiment) {
            (Language::En, true) => ("Review:", "\nSentiment:", " "),
            (Language::En, false) => ("Text:", "\nLabel:", " "),
            (Language::Zh, true) => ("Review:", "\nSentiment:", " "),
            (Language::Zh, false) => ("Text:", "\nLabel:", " "),
        };
        let mut opening =
            instruction.map_or(String::new(), |instruction| format!("{instruction}\n\n"));
        for Example { text, label } in examples {
            opening += &format!("{field}{gap}{}{cue}{gap}{}\n\n", one_line(text), label.trim());
        }
        Self { opening: opening + field, gap: gap.into(), cue: cue.into() }
    }

    pub fn prefix(&self, tokenizer: &Tokenizer) -> Vec<u32> {
        tokenizer.start.into_iter().chain(tokenizer.encode(&self.opening)).collect()
    }

    pub fn question(&self, resources: &Resources, text: &str) -> Question {
        let mut question = within_budget(resources, &self.gap, text);
        question.tokens.extend(resources.tokenizer.encode(&self.cue));
        question
    }
}

pub(super) fn check_fit(
    resources: &Resources,
    prefix: &[u32],
    questions: &[Question],
) -> Result<()> {
    let longest =
        prefix.len() + questions.iter().map(|question| question.tokens.len()).max().unwrap_or(0);
    let context = resources.context_tokens();
    ensure!(
        longest <= context,
        ContextOverflow,
        "The examples and the text have {longest} tokens, and the context holds {context}. Use fewer examples, or raise the context tokens option."
    );
    Ok(())
}
