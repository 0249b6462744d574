//! Tells when a question is in a language that neither the site nor its encoders can read.

use super::encoders::EncoderSet;
use super::keywords::Keywords;
use super::terms::stem;
use emochat_core::{Language, is_han};

/// A site is written in a script if that makes up at least one part in this many.
const SCRIPT_ONE_IN: usize = 20;
/// Common words of questions in Dutch, French, German, Italian, Portuguese and Spanish, folded. None is
/// an English word.
const FOREIGN_WORDS: &str = "ik hoe wat het een jullie mijn waar hoeveel wanneer \
    je vous est ce combien quel quels quelle quelles puis avez sont une les des du pourquoi votre vos \
    ich wie kann ist sie der das ein eine einen wo wann viel gibt mein meine haben nach kostet \
    posso quanto che il di sono avete qual onde voces meu uma nao \
    como cuanto cual donde cuando puedo puede tienen hacen que el los las una es por para cuesta mi la le de en";

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Latin,
    Han,
    Other,
}

/// How much of a text is in each script.
#[derive(Default)]
pub(super) struct Scripts([usize; 3]);

impl Scripts {
    /// Counts a folded text. Latin letters count least, since any language borrows names in them.
    pub fn add(&mut self, folded: &str) {
        for c in folded.chars().filter(|c| c.is_alphabetic()) {
            let (script, weight) = match c {
                ..='\u{2ff}' => (Script::Latin, 1),
                _ if is_han(c) => (Script::Han, 3),
                _ => (Script::Other, 2),
            };
            self.0[script as usize] += weight;
        }
    }

    fn main(&self) -> Script {
        let all = [Script::Other, Script::Han, Script::Latin];
        all.into_iter().max_by_key(|&script| self.0[script as usize]).unwrap_or(Script::Latin)
    }

    fn has(&self, script: Script) -> bool {
        self.0[script as usize] * SCRIPT_ONE_IN >= self.0.iter().sum()
    }
}

/// What can be done with a question.
#[derive(PartialEq)]
pub(super) enum Legibility {
    Legible,
    /// The site is in its language, but the encoders would give noise.
    ByKeywords,
    /// It should be asked in this language.
    Foreign(Language),
}

pub(super) fn legibility(folded: &str, site: &Keywords, set: Option<EncoderSet>) -> Legibility {
    let mut asked = Scripts::default();
    asked.add(folded);
    let is_multilingual = set.is_some_and(EncoderSet::is_multilingual);
    let language = if site.scripts.main() == Script::Han { Language::Zh } else { Language::En };
    match asked.main() {
        Script::Latin if !is_multilingual && has_foreign_words(folded, site) => {
            Legibility::Foreign(language)
        }
        Script::Latin => Legibility::Legible,
        Script::Han if is_multilingual => Legibility::Legible,
        script if site.scripts.has(script) => Legibility::ByKeywords,
        _ => Legibility::Foreign(language),
    }
}

/// Whether two of the question's words, and a quarter of them, are foreign and not on the site.
fn has_foreign_words(folded: &str, site: &Keywords) -> bool {
    let words = Vec::from_iter(
        folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()),
    );
    let is_foreign = |word: &&&str| {
        FOREIGN_WORDS.split(' ').any(|own| own == **word) && site.holders(&stem(word)) == 0
    };
    let foreign = words.iter().filter(is_foreign).count();
    foreign >= 2 && 4 * foreign >= words.len()
}
