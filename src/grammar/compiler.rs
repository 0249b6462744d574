//! Compiles schemas for one vocabulary.

use super::bounds;
use super::keywords::refused;
use super::parser::{cause_of, factory, parser};
use super::probe::Probe;
use super::quotation::{MARKER, OTHER_MARKER};
use super::schema::prepare;
use emochat_core::Result;
use llguidance::ParserFactory;
use llguidance::earley::SlicedBiasComputer;
use llguidance::toktrie::{ApproximateTokEnv, SimpleVob, TokEnv, TokRxInfo, TokTrie};
use serde_json::Value;
use std::rc::Rc;
use std::sync::Arc;

pub struct Compiler(pub(super) Rc<Vocabulary>);

pub(super) struct Vocabulary {
    pub factory: ParserFactory,
    /// The tokens that start with a quote mark.
    pub closers: SimpleVob,
    pub probe: Probe,
}

/// A compiled schema.
pub(super) struct Grammar {
    pub parser: llguidance::Matcher,
    pub has_quotes: bool,
    pub limits_length: bool,
    /// The caller's schema, if the parser holds only a part of it.
    pub to_check: Option<Value>,
}

pub(super) fn read_json(text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(|cause| refused("", cause_of(cause)))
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
        let factory = factory(&environment, &SlicedBiasComputer::general_slices())?;
        Ok(Self(Rc::new(Vocabulary { factory, closers, probe: Probe::new()? })))
    }
}

impl Vocabulary {
    /// `wrap` puts the schema into that of the whole reply.
    pub fn grammar(&self, schema: Value, wrap: &dyn Fn(Value) -> Value) -> Result<Grammar> {
        bounds::check(&schema)?;
        let mut prepared = prepare(&schema)?;
        let compile = |schema: &Value| parser(&self.factory, wrap(schema.clone()));
        let parser = compile(&prepared.schema).or_else(|_| {
            prepared.is_loose = true;
            let faults = self.probe.loosen(&mut prepared.schema)?;
            compile(&prepared.schema).map_err(|cause| {
                let place = faults.iter().find(|(_, own)| *own == cause.to_string());
                refused(place.map_or("", |(place, _)| place), cause)
            })
        })?;
        Ok(Grammar {
            parser,
            has_quotes: prepared.has_quotes,
            limits_length: schema.to_string().contains("maxLength"),
            to_check: prepared.is_loose.then_some(schema),
        })
    }
}
