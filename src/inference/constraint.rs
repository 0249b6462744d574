//! Limits on which token may come next.

/// Plugs into the decode loop. Whatever it allows, control tokens and padding are never sampled.
pub(crate) trait Constraint {
    /// Whether `token`, which adds `bytes` to the text, may come next. An end token adds none.
    fn allows(&self, token: u32, bytes: &[u8]) -> bool;

    /// Tells of the token that was sampled.
    fn advance(&mut self, _token: u32, _bytes: &[u8]) {}
}

pub(crate) struct Unconstrained;

impl Constraint for Unconstrained {
    fn allows(&self, _: u32, _: &[u8]) -> bool {
        true
    }
}
