//! Bounds the text that a chat template builds. Fuel counts its steps, but forty steps that each
//! double a string would fill any memory.

use minijinja::machinery::{Token, tokenize};
use minijinja::{Environment, Error, ErrorKind, Value};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const FILTER: &str = "metered";

/// `source`, with the meter on whatever is about to be joined to something or filtered.
pub(super) fn instrument(source: &str) -> Result<String, Error> {
    let (mut metered, mut copied) = (String::new(), 0);
    for token in tokenize(source, false, Default::default(), Default::default()) {
        match token? {
            (Token::Plus | Token::Tilde | Token::Pipe, span) => {
                let at = span.start_offset as usize;
                metered.extend([&source[copied..at], "|", FILTER]);
                copied = at;
            }
            (Token::Mul, _) => {
                return Err(Error::new(ErrorKind::SyntaxError, "`*` is not supported"));
            }
            _ => {}
        }
    }
    Ok(metered + &source[copied..])
}

pub(super) fn allow(environment: &mut Environment, bytes: usize) {
    let left = AtomicUsize::new(bytes);
    environment.add_filter(FILTER, move |value: Value| {
        let size = value.as_str().map(str::len).or_else(|| value.len()).unwrap_or(0);
        match left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(size)) {
            Ok(_) => Ok(value),
            Err(_) => Err(Error::new(ErrorKind::InvalidOperation, "it builds too much text")),
        }
    });
}
