//! The constraint that holds a reply to a JSON Schema.

use super::constraint::Constraint;
use super::json_loops::JsonLoopGuard;
use super::resources::Resources;
use super::whole_words::{Room, WholeWords};
use crate::grammar::Matcher;
use crate::text::{Sampler, Tokenizer};
use emochat_core::{Error, Result};
use std::collections::VecDeque;

pub(crate) struct SchemaConstraint<'a> {
    tokenizer: &'a Tokenizer,
    matcher: Matcher,
    loop_guard: JsonLoopGuard,
    forced: VecDeque<u32>,
    mask: Vec<u32>,
    /// Present if the schema limits a string's length.
    words: Option<WholeWords>,
    /// The JSON so far.
    pub text: Vec<u8>,
    /// The matcher's first error. Once it is set, no token is allowed.
    pub failure: Option<Error>,
}

/// Where a string's least length or pattern may choose between schemas, a shorter string could
/// fit another one than the rest of the value does. Such a schema's strings are left as they come.
fn may_cut_words(schema: &str) -> bool {
    let has_any = |keywords: &[&str]| keywords.iter().any(|keyword| schema.contains(keyword));
    has_any(&["maxLength"]) && !(has_any(&["anyOf", "oneOf"]) && has_any(&["minLength", "pattern"]))
}

impl<'a> SchemaConstraint<'a> {
    /// Compiles `schema`. Strings that it marks as quotations must be quoted from `input`.
    pub fn new(resources: &'a Resources, schema: &str, input: &str) -> Result<Self> {
        Ok(Self::following(resources, resources.grammars()?.compile(schema, input)?, schema))
    }

    /// The same for a call to one of `tools`, which are a JSON list.
    pub fn for_call(resources: &'a Resources, tools: &str, input: &str) -> Result<Self> {
        Ok(Self::following(resources, resources.grammars()?.compile_call(tools, input)?, tools))
    }

    fn following(resources: &'a Resources, matcher: Matcher, schema: &str) -> Self {
        Self {
            tokenizer: &resources.tokenizer,
            matcher,
            loop_guard: JsonLoopGuard::default(),
            forced: VecDeque::new(),
            mask: Vec::new(),
            words: may_cut_words(schema).then(WholeWords::default),
            text: Vec::new(),
            failure: None,
        }
    }

    /// Checks the finished JSON against what no grammar could hold.
    pub fn check(&self, json: &str) -> Result<()> {
        self.matcher.check(json)
    }

    fn room(&self) -> Room {
        let allows = |text| self.tokenizer.encode(text).first().is_some_and(|&own| self.has(own));
        Room { may_close: allows("\""), is_free: ["~", "a", "7"].into_iter().all(allows) }
    }

    fn is_in_free_string(&self) -> bool {
        self.words.as_ref().is_some_and(|words| words.is_free)
    }

    fn has(&self, token: u32) -> bool {
        self.mask.get(token as usize / 32).is_some_and(|word| word >> (token % 32) & 1 == 1)
    }

    /// Queues the tokens of the text that the schema forces next. The last one is left to the
    /// model, since it may merge with what follows.
    fn find_forced(&mut self) {
        let text = self.matcher.forced();
        let mut tokens = self.tokenizer.encode(&text);
        tokens.pop();
        let spelled: Vec<u8> =
            tokens.iter().flat_map(|&token| self.tokenizer.bytes(token)).copied().collect();
        // The tokenizer may have normalised the text, and then its tokens cannot be forced.
        if text.as_bytes().starts_with(&spelled) {
            self.forced = tokens.into();
        }
    }

    /// The mask without the tokens that are not `wanted`, unless that leaves nothing.
    fn narrowed(&self, wanted: impl Fn(&[u8]) -> bool) -> Option<Vec<u32>> {
        let (mut mask, mut has_any) = (self.mask.clone(), self.has(self.tokenizer.len()));
        for token in (0..self.tokenizer.len()).filter(|&token| self.has(token)) {
            match wanted(self.tokenizer.bytes(token)) {
                true => has_any = true,
                false => mask[token as usize / 32] &= !(1 << (token % 32)),
            }
        }
        has_any.then_some(mask)
    }

    /// Narrows the mask to the tokens that lead out of a loop, if the schema allows any.
    fn steer(&mut self) {
        let way_out = self.narrowed(|bytes| self.loop_guard.prefers(bytes));
        if let Some(mask) = way_out
            .or_else(|| self.narrowed(|bytes| self.loop_guard.starts_with_new_punctuation(bytes)))
            .or_else(|| self.narrowed(|bytes| self.loop_guard.grows_least(bytes)))
        {
            self.mask = mask;
        }
    }
}

impl Constraint for SchemaConstraint<'_> {
    const REPLACES_GUARDS: bool = true;

    fn allows(&self, token: u32, bytes: &[u8]) -> bool {
        self.has(if bytes.is_empty() { self.tokenizer.len() } else { self.substitute(token) })
    }

    /// Replaces a token that ends in a line break with the same one without it. Models end a value
    /// with tokens such as `"}` plus a line break, which the grammar does not allow. Forbidding
    /// them would make the model continue the value.
    fn substitute(&self, token: u32) -> u32 {
        let bytes = self.tokenizer.bytes(token);
        let bare = str::from_utf8(bytes).ok().filter(|text| text.ends_with('\n'));
        match bare.map(|text| self.tokenizer.encode(text.trim_end())).as_deref() {
            Some(&[trimmed]) => trimmed,
            _ => token,
        }
    }

    fn advance(&mut self, token: u32, bytes: &[u8]) {
        let was_in_string = self.loop_guard.is_in_string();
        self.loop_guard.advance(token, bytes);
        self.text.extend(bytes);
        if let Some(words) = &mut self.words {
            let is_in_string = self.loop_guard.is_in_string();
            let is_escape = self.text.ends_with(b"\\\"");
            match was_in_string && is_in_string && (is_escape || !bytes.contains(&b'"')) {
                true => words.advance(bytes),
                false => *words = WholeWords::default(),
            }
        }
        self.failure = self.failure.take().or(self.matcher.advance(token).err());
    }

    fn forced(&mut self) -> Option<u32> {
        // A full string forces its end, but only the logits tell whether its last word is whole.
        if self.forced.is_empty() && !self.is_in_free_string() {
            self.find_forced();
        }
        if let Some(token) = self.forced.pop_front().filter(|_| self.failure.is_none()) {
            return Some(token);
        }
        self.mask = self.matcher.mask().unwrap_or_else(|failure| {
            self.failure.get_or_insert(failure);
            Vec::new()
        });
        if self.loop_guard.needs_steering() {
            self.steer();
        }
        None
    }

    /// Closes a free string that has no room for the token that the model wants.
    fn consider(&mut self, logits: &[f32]) -> usize {
        if self.words.is_none() || !self.loop_guard.is_in_string() {
            return 0;
        }
        let (room, wanted) = (self.room(), Sampler::likeliest(logits));
        let is_text = |bytes: &&[u8]| {
            !bytes.is_empty() && !bytes.iter().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\'))
        };
        let refused = wanted.filter(|&token| !self.has(token));
        let refused = refused.map(|token| self.tokenizer.bytes(token)).filter(is_text);
        let Some(words) = &mut self.words else { return 0 };
        words.note(room);
        let refused = refused.filter(|_| words.is_free);
        let Some(taken_back) = refused.and_then(|bytes| words.close_instead_of(bytes)) else {
            return 0;
        };
        if let Some(closers) = self.narrowed(|bytes| bytes.starts_with(b"\"")) {
            self.mask = closers;
        }
        self.text.truncate(self.text.len() - taken_back);
        taken_back
    }

    fn unsettled(&self) -> usize {
        self.words.as_ref().map_or(0, WholeWords::unsettled)
    }

    fn is_complete(&self) -> bool {
        self.matcher.is_complete()
    }
}
