//! Compiles schemas for one vocabulary, and follows a reply through its schema token by token.

use super::bounds;
use super::quotation::{MARKER, OTHER_MARKER, Quotations};
use super::schema::prepare;
use emochat_core::{Error, Result, error};
use llguidance::ParserFactory;
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, SimpleVob, TokEnv, TokRxInfo, TokTrie};
use std::rc::Rc;
use std::sync::Arc;

pub struct Compiler {
    factory: ParserFactory,
    /// The tokens that start with a quote mark.
    closers: Rc<SimpleVob>,
}

pub struct Matcher {
    matcher: llguidance::Matcher,
    environment: TokEnv,
    closers: Rc<SimpleVob>,
    quotations: Option<Quotations>,
    limits_length: bool,
}

/// The first line of an llguidance error, without its internal state and its advice on options that
/// emochat lacks.
fn cause_of(cause: impl std::fmt::Display) -> String {
    let cause = cause.to_string();
    let line = cause.lines().next().unwrap_or_default();
    line.split(". Enable").next().unwrap_or(line).trim_end_matches('.').to_owned()
}

fn stuck(cause: impl std::fmt::Display) -> Error {
    error!(BadOutput, "The reply could not go on within its schema: {}.", cause_of(cause))
}

/// Runs `work` on a thread with a large stack. A schema at the limits needs more than a caller's
/// thread may have left.
#[cfg(not(target_arch = "wasm32"))]
fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| error!(Io, "Cannot start a thread for the schema: {cause}."))?;
        thread.join().map_err(|_| {
            error!(InvalidOption, "The schema cannot be enforced: its compiler failed.")
        })
    })
}

/// `src/wasm/grammar/build.rs` gives the module a deep stack.
#[cfg(target_arch = "wasm32")]
fn on_deep_stack<T>(work: impl FnOnce() -> T) -> Result<T> {
    Ok(work())
}

impl Compiler {
    /// Token `i` is `bytes[starts[i]..starts[i + 1]]`. Three tokens are added after the last: the end,
    /// and the two markers.
    pub fn new(bytes: &[u8], starts: &[usize]) -> Result<Self> {
        let is_text = |token: &&[u8]| !token.contains(&TokTrie::SPECIAL_TOKEN_MARKER);
        let token = |ends: &[usize]| {
            bytes.get(ends[0]..ends[1]).filter(is_text).unwrap_or_default().to_vec()
        };
        let mut words: Vec<_> = starts.windows(2).map(token).collect();
        let end = words.len() as u32;
        words.extend([b"\xff<end>", MARKER.as_bytes(), OTHER_MARKER.as_bytes()].map(Vec::from));
        let trie = TokTrie::from(&TokRxInfo::new(words.len() as u32, end), &words);
        let mut closers = trie.alloc_token_set();
        (0..).zip(&words).for_each(|(token, word)| closers.set(token, word.starts_with(b"\"")));
        let environment: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        let mut factory = ParserFactory::new_simple(&environment).map_err(stuck)?;
        factory.quiet().limits_mut().verbose_errors = false;
        Ok(Self { factory, closers: Rc::new(closers) })
    }

    /// Compiles `schema`. Strings that it marks as quotations must be quoted from `input`.
    pub fn compile(&self, schema: &str, input: &str) -> Result<Matcher> {
        let refused =
            |cause: String| error!(InvalidOption, "The schema cannot be enforced: {cause}.");
        let limits_length = schema.contains("maxLength");
        let schema = serde_json::from_str(schema).map_err(|cause| refused(cause_of(cause)))?;
        bounds::check(&schema)?;
        let (schema, has_quotes) = prepare(schema)?;
        let (factory, grammar) = (&self.factory, TopLevelGrammar::from_json_schema(schema));
        let parser = on_deep_stack(|| factory.create_parser(grammar))?;
        let parser = parser.map_err(|cause| refused(cause_of(cause.root_cause())))?;
        Ok(Matcher {
            matcher: llguidance::Matcher::new(Ok(parser)),
            environment: Arc::clone(self.factory.tok_env()),
            closers: Rc::clone(&self.closers),
            quotations: has_quotes.then(|| Quotations::new(input)),
            limits_length,
        })
    }
}

impl Matcher {
    /// A bit for each token that may come next, and after the last token one for the end.
    pub fn mask(&mut self) -> Result<Vec<u32>> {
        let mut mask = self.matcher.compute_mask_or_eos().map_err(stuck)?;
        let trie = self.environment.tok_trie();
        if let Some(quotations) = &mut self.quotations {
            if self.limits_length {
                quotations.keep_words_whole(|word| {
                    let tokens = trie.greedy_tokenize(word);
                    self.matcher.validate_tokens(&tokens).is_ok_and(|count| count == tokens.len())
                });
            }
            quotations.restrict(trie, &self.closers, &mut mask);
        }
        Ok(mask.as_slice().to_vec())
    }

    /// The text that must come next, whatever the model thinks.
    pub fn forced(&mut self) -> String {
        let bytes = if self.is_complete() { Vec::new() } else { self.matcher.compute_ff_bytes() };
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        text.split(MARKER).next().unwrap_or_default().to_owned()
    }

    pub fn advance(&mut self, token: u32) -> Result<()> {
        self.matcher.consume_token(token).map_err(stuck)?;
        let trie = self.environment.tok_trie();
        let Some(quotations) = &mut self.quotations else { return Ok(()) };
        quotations.advance(trie.token(token));
        if quotations.is_open() || !trie.token(token).ends_with(b"\"") || self.matcher.is_stopped()
        {
            return Ok(());
        }
        let marker = trie.eos_token() + 1;
        let mut takes =
            |token| self.matcher.validate_tokens(&[token]).is_ok_and(|count| count == 1);
        if takes(marker) && !takes(marker + 1) {
            quotations.open();
            self.matcher.consume_token(marker).map_err(stuck)?;
        }
        Ok(())
    }

    /// Whether nothing more can follow.
    pub fn is_complete(&self) -> bool {
        self.matcher.is_stopped() && !self.matcher.is_error()
    }
}
