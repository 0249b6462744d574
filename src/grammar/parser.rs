//! llguidance's parsers, made with this crate's limits and errors.

use emochat_core::{Error, Result, error};
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{InferenceCapabilities, TokEnv};
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

/// llguidance numbers a grammar's symbols in 16 bits, and panics if they do not fit.
const MOST_SYMBOLS: usize = 65_000;

pub(super) fn factory(environment: &TokEnv, slices: &[String]) -> Result<ParserFactory> {
    let mut factory =
        ParserFactory::new(environment, InferenceCapabilities::default(), slices).map_err(stuck)?;
    let limits = factory.quiet().limits_mut();
    (limits.verbose_errors, limits.max_grammar_size) = (false, MOST_SYMBOLS);
    Ok(factory)
}

/// The error's message is only a cause, in a few words.
pub(super) fn parser(factory: &ParserFactory, mut schema: Value) -> Result<Matcher> {
    // With fixed spacing, no token is spent on choosing it. This also overrides a caller's own.
    schema["x-guidance"] = json!({
        "item_separator": ", ",
        "key_separator": ": ",
        "whitespace_flexible": false,
        "coerce_one_of": true,
    });
    let grammar = TopLevelGrammar::from_json_schema(schema);
    on_deep_stack(|| match factory.create_parser(grammar) {
        Ok(parser) => Ok(Matcher::new(Ok(parser))),
        Err(cause) => Err(error!(InvalidOption, "{}", cause_of(cause.root_cause()))),
    })?
}

/// The first line of an llguidance error, without its internal state and its advice on options that
/// emochat lacks.
pub(super) fn cause_of(cause: impl std::fmt::Display) -> String {
    let cause = cause.to_string();
    let line = cause.lines().next().unwrap_or_default();
    let line = [". Enable", "; either", "; try"]
        .iter()
        .fold(line, |line, advice| line.split_once(advice).map_or(line, |(before, _)| before));
    line.trim_end_matches('.').to_owned()
}

/// The schema has run into one of llguidance's limits, or has led to where nothing fits.
pub(super) fn stuck(cause: impl std::fmt::Display) -> Error {
    error!(InvalidOption, "The reply could not go on within its schema: {}.", cause_of(cause))
}

/// Runs `work` on a thread with a large stack. A schema at the limits needs more than a caller's
/// thread may have left.
#[cfg(not(target_arch = "wasm32"))]
pub(super) fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| error!(Io, "Cannot start a thread for the schema: {cause}."))?;
        thread.join().map_err(|_| error!(InvalidOption, "its compiler failed"))
    })
}

/// `src/wasm/grammar/build.rs` gives the module a deep stack.
#[cfg(target_arch = "wasm32")]
pub(super) fn on_deep_stack<T>(work: impl FnOnce() -> T) -> Result<T> {
    Ok(work())
}
