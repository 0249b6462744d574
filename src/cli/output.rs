//! All terminal output goes through here, which removes the characters that could control the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use emochat_engine::{Emotion, Source};
use emochat_risk::Risk;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::failure::{Failure, Result};

/// Characters that move the cursor, start an escape sequence or reorder the line.
fn controls_terminal(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    text.replace(controls_terminal, "")
}

/// A user's text as one field of a line.
pub fn on_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// Writes to standard output at once. Unlike `print!`, it does not panic on a closed pipe.
pub fn print(text: impl Display) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(printable(&text.to_string()).as_bytes())?;
    Ok(out.flush()?)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value).map_err(io::Error::from)?;
    print(format_args!("{}\n", escape_controls(&json)))
}

/// JSON lets DEL, C1 and direction marks stand in a string. Escaped, they parse to the same text.
pub fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if controls_terminal(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Standard output behind a filter. Each write must hold whole UTF-8 characters.
pub struct Filtered(pub fn(&str) -> String);

impl Write for Filtered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write_all(self.0(&String::from_utf8_lossy(bytes)).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Writes a line to standard error. If that fails, there is nowhere to report it.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&text.to_string()));
}

impl Failure {
    pub fn report(&self, json: bool) {
        if json {
            note(serde_json::json!({ "error": self }));
        } else {
            note(format_args!("error: {}", self.message));
        }
    }
}

/// What a reader should know about a label, beyond its confidence.
pub fn caveat(emotion: &Emotion) -> Option<&'static str> {
    match (emotion.risk, emotion.source, emotion.truncated) {
        (Some(Risk::Medical), ..) => Some("this text may be about a medical emergency"),
        (Some(_), ..) => Some("this text may be from a person at risk of self-harm"),
        (_, Source::Fallback, _) => {
            Some("labelled by a keyword rule, because the model gave no usable result")
        }
        (.., true) => Some("only the start and end of this long text were read"),
        _ => None,
    }
}

/// A bar on standard error, drawn only on a terminal. `counts` is an indicatif template.
pub fn progress_bar(title: &str, counts: &str, total: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{msg}} [{{wide_bar}}] {counts}, {{eta}} left"))
            .expect("the templates are constants")
            .progress_chars("=> ");
    ProgressBar::new(total)
        .with_style(style)
        .with_message(printable(title))
        .with_finish(ProgressFinish::AndClear)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\u{1b}]0;title\u{7}\u{9b}2J\r\u{202e}好\t👍\n";

    #[test]
    fn text_loses_only_what_drives_a_terminal() {
        assert_eq!(printable(HOSTILE), "a]0;title2J好\t👍\n");
    }

    #[test]
    fn json_keeps_the_same_text_in_harmless_form() {
        let json = escape_controls(&serde_json::to_string(HOSTILE).unwrap());
        assert_eq!(printable(&json), json);
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }
}
