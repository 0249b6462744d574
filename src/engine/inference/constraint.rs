//! Limits on which token may come next.

/// A rule on which tokens the decode loop may sample. Control tokens and padding are never sampled,
/// whatever it allows.
pub(crate) trait Constraint {
    /// Whether it turns off the decode loop's checks for garbled and looping text.
    const REPLACES_GUARDS: bool = false;

    /// Whether `token`, which adds `bytes` to the text, may come next. An end token adds none.
    fn allows(&self, token: u32, bytes: &[u8]) -> bool;

    /// Shows the model's logits before `allows` is asked. Returns how many bytes to take back from
    /// the end of the text.
    fn consider(&mut self, _logits: &[f32]) -> usize {
        0
    }

    /// How many bytes at the end of the text `consider` may still take back.
    fn unsettled(&self) -> usize {
        0
    }

    /// The token to write in place of the sampled `token`.
    fn substitute(&self, token: u32) -> u32 {
        token
    }

    /// Records the token that was sampled or forced.
    fn advance(&mut self, _token: u32, _bytes: &[u8]) {}

    /// The next token, if only one is possible. This is called before every token, so it can also
    /// prepare for `allows`.
    fn forced(&mut self) -> Option<u32> {
        None
    }

    /// Whether nothing more can follow.
    fn is_complete(&self) -> bool {
        false
    }
}

pub(crate) struct Unconstrained;

impl Constraint for Unconstrained {
    fn allows(&self, _: u32, _: &[u8]) -> bool {
        true
    }
}
