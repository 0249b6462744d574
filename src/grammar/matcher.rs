//! Follows a reply through its schema token by token.

use super::compiler::{Compiler, Grammar, Vocabulary, read_json};
use super::parser::stuck;
use super::quotation::{MARKER, Quotations};
use super::tools::Call;
use super::validator::validate;
use emochat_core::{Error, Result};
use std::rc::Rc;

pub struct Matcher {
    vocabulary: Rc<Vocabulary>,
    grammar: Grammar,
    quotations: Option<Quotations>,
    /// Present if the reply is a call to a tool.
    call: Option<Call>,
    /// Why the tool that the reply has named cannot be called.
    failure: Option<Error>,
}

impl Compiler {
    /// Compiles `schema`. Strings that it marks as quotations must be quoted from `input`.
    pub fn compile(&self, schema: &str, input: &str) -> Result<Matcher> {
        let grammar = self.0.grammar(read_json(schema)?, &|schema| schema)?;
        Ok(Matcher::new(&self.0, grammar, input, None))
    }

    /// The same for a call to one of `tools`, which are a JSON list in OpenAI's form.
    pub fn compile_call(&self, tools: &str, input: &str) -> Result<Matcher> {
        let call = Call::new(read_json(tools)?, input);
        Ok(Matcher::new(&self.0, call.opening(&self.0)?, input, Some(call)))
    }
}

impl Matcher {
    fn new(vocabulary: &Rc<Vocabulary>, grammar: Grammar, input: &str, call: Option<Call>) -> Self {
        let quotations = grammar.has_quotes.then(|| Quotations::new(input));
        Self { vocabulary: Rc::clone(vocabulary), grammar, quotations, call, failure: None }
    }

    /// A bit for each token that may come next, and after the last token one for the end.
    pub fn mask(&mut self) -> Result<Vec<u32>> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let mut mask = self.grammar.parser.compute_mask_or_eos().map_err(stuck)?;
        let trie = self.vocabulary.factory.tok_env().tok_trie();
        if let Some(quotations) = &mut self.quotations {
            if self.grammar.limits_length {
                quotations.keep_words_whole(|word| {
                    let tokens = trie.greedy_tokenize(word);
                    self.grammar
                        .parser
                        .validate_tokens(&tokens)
                        .is_ok_and(|count| count == tokens.len())
                });
            }
            quotations.restrict(trie, &self.vocabulary.closers, &mut mask);
        }
        Ok(mask.as_slice().to_vec())
    }

    /// The text that must come next, whatever the model thinks.
    pub fn forced(&mut self) -> String {
        let bytes =
            if self.is_complete() { Vec::new() } else { self.grammar.parser.compute_ff_bytes() };
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        text.split(MARKER).next().unwrap_or_default().to_owned()
    }

    pub fn advance(&mut self, token: u32) -> Result<()> {
        self.grammar.parser.consume_token(token).map_err(stuck)?;
        let trie = self.vocabulary.factory.tok_env().tok_trie();
        if let Some(call) = &mut self.call
            && let Some(grammar) = call.advance(&self.vocabulary, token)
        {
            self.grammar = grammar.inspect_err(|error| self.failure = Some(error.clone()))?;
            self.quotations = self.grammar.has_quotes.then(|| Quotations::new(&call.input));
        }
        let Some(quotations) = &mut self.quotations else { return Ok(()) };
        quotations.advance(trie.token(token));
        if quotations.is_open()
            || !trie.token(token).ends_with(b"\"")
            || self.grammar.parser.is_stopped()
        {
            return Ok(());
        }
        let marker = trie.eos_token() + 1;
        let mut takes =
            |token| self.grammar.parser.validate_tokens(&[token]).is_ok_and(|count| count == 1);
        if takes(marker) && !takes(marker + 1) {
            quotations.open();
            self.grammar.parser.consume_token(marker).map_err(stuck)?;
        }
        Ok(())
    }

    /// Whether nothing more can follow.
    pub fn is_complete(&self) -> bool {
        self.grammar.parser.is_stopped() && !self.grammar.parser.is_error()
    }

    /// Checks the finished JSON against what the grammar could not hold.
    pub fn check(&self, json: &str) -> Result<()> {
        let Some(schema) = &self.grammar.to_check else { return Ok(()) };
        let (value, probe) = (read_json(json)?, &self.vocabulary.probe);
        match &self.call {
            Some(call) => {
                validate(schema, &value["arguments"], probe).map_err(|own| call.named(own))
            }
            None => validate(schema, &value, probe),
        }
    }
}
