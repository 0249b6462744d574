//! The languages that a vocabulary can be trimmed to, and the letters that each is written in.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use emochat_core::{Error, Result, error};

const ENGLISH: &str = "en";

/// The ISO 639-1 codes of the other languages, by script. Japanese has two.
const BY_SCRIPT: [(Script, &str); 10] = [
    (Script::Latin, "ca cs da de es fi fr hr hu id it ms nl no pl pt ro sk sv tr vi"),
    (Script::Han, "ja zh"),
    (Script::Kana, "ja"),
    (Script::Hangul, "ko"),
    (Script::Cyrillic, "bg ru uk"),
    (Script::Greek, "el"),
    (Script::Arabic, "ar fa ur"),
    (Script::Hebrew, "he"),
    (Script::Devanagari, "hi mr"),
    (Script::Thai, "th"),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Script {
    Latin,
    Han,
    Kana,
    Hangul,
    Cyrillic,
    Greek,
    Arabic,
    Hebrew,
    Devanagari,
    Thai,
}

impl Script {
    pub fn of(letter: char) -> Option<Self> {
        Some(match letter {
            '\0'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => Self::Latin,
            '\u{370}'..='\u{3ff}' => Self::Greek,
            '\u{400}'..='\u{52f}' => Self::Cyrillic,
            '\u{590}'..='\u{5ff}' => Self::Hebrew,
            '\u{600}'..='\u{6ff}' => Self::Arabic,
            '\u{900}'..='\u{97f}' => Self::Devanagari,
            '\u{e00}'..='\u{e7f}' => Self::Thai,
            '\u{3040}'..='\u{30ff}' => Self::Kana,
            '\u{3130}'..='\u{318f}' | '\u{ac00}'..='\u{d7af}' => Self::Hangul,
            '々' | '〇' => Self::Han,
            _ if emochat_core::is_han(letter) => Self::Han,
            _ => return None,
        })
    }
}

/// The languages whose tokens a model keeps, parsed from codes such as `"en,zh"`. English is always
/// among them, because chat templates and the built-in prompts are written in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Languages {
    besides_english: BTreeSet<&'static str>,
}

impl Languages {
    /// The scripts of the languages other than English.
    pub(super) fn scripts(&self) -> Vec<Script> {
        let is_wanted = |code: &str| self.besides_english.contains(code);
        let wanted = BY_SCRIPT.into_iter().filter(|(_, codes)| codes.split(' ').any(is_wanted));
        wanted.map(|(script, _)| script).collect()
    }
}

impl FromStr for Languages {
    type Err = Error;

    fn from_str(codes: &str) -> Result<Self> {
        let known = BY_SCRIPT.iter().flat_map(|(_, codes)| codes.split(' '));
        let known: BTreeSet<&'static str> = known.chain([ENGLISH]).collect();
        let find = |code: &str| {
            let found = known.iter().find(|own| own.eq_ignore_ascii_case(code.trim()));
            found.copied().ok_or_else(|| {
                error!(
                    InvalidOption,
                    "A vocabulary cannot be trimmed to the language {code:?}. Give codes from \
                     these, separated by commas: {}. Without --languages, every language is kept.",
                    Vec::from_iter(known.iter().copied()).join(", ")
                )
            })
        };
        let mut besides_english = codes.split(',').map(find).collect::<Result<BTreeSet<_>>>()?;
        besides_english.remove(ENGLISH);
        Ok(Self { besides_english })
    }
}

/// Equal sets have one spelling, as it becomes part of the weights' fingerprint.
impl fmt::Display for Languages {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(ENGLISH)?;
        self.besides_english.iter().try_for_each(|code| write!(formatter, ",{code}"))
    }
}
