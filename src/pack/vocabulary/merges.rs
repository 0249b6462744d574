//! Works out which tokens BPE passes through on its way to a longer one.

use std::collections::HashMap;

use crate::staged::{MERGES, StagedModel, TOKENS};

/// Building a token takes time that grows with the square of its length. No published one is longer.
const LONGEST_TOKEN: usize = 256;

pub(super) struct Merges<'a> {
    pub spellings: Vec<&'a str>,
    ids: HashMap<&'a str, usize>,
    /// Maps a pair of tokens to its rank and the token that it merges into.
    by_pair: HashMap<(usize, usize), (usize, usize)>,
}

impl<'a> Merges<'a> {
    pub fn of(model: &'a StagedModel) -> Self {
        let spellings: Vec<&str> = model.texts(TOKENS).collect();
        let ids = spellings.iter().copied().zip(0..).collect();
        let mut merges = Self { spellings, ids, by_pair: HashMap::new() };
        for (rank, merge) in model.texts(MERGES).enumerate() {
            if let Some([left, right, merged]) = merges.tokens_of(merge) {
                merges.by_pair.insert((left, right), (rank, merged));
            }
        }
        merges
    }

    /// The two tokens that a line of the GGUF's merges joins, and the token that it makes.
    pub fn tokens_of(&self, merge: &str) -> Option<[usize; 3]> {
        let (left, right) = merge.split_once(' ')?;
        let id = |spelling: &str| self.ids.get(spelling).copied();
        Some([id(left)?, id(right)?, id(&format!("{left}{right}"))?])
    }

    /// The merged tokens that BPE makes while it encodes the bytes of `token`. It makes the same ones
    /// wherever a text yields that token, so with these kept, it still does.
    pub fn steps_to(&self, token: usize) -> Vec<usize> {
        let id = |byte: char| self.ids.get(&*byte.encode_utf8(&mut [0; 4])).copied();
        let bytes = self.spellings[token].chars().take(LONGEST_TOKEN);
        let (mut symbols, mut steps) = (Vec::from_iter(bytes.filter_map(id)), Vec::new());
        while let Some((at, merged)) = self.first_merge(&symbols) {
            symbols[at] = merged;
            symbols.remove(at + 1);
            steps.push(merged);
        }
        steps
    }

    /// The place and the result of the merge that BPE applies next.
    fn first_merge(&self, symbols: &[usize]) -> Option<(usize, usize)> {
        let possible = symbols.windows(2).enumerate().filter_map(|(at, pair)| {
            let &(rank, merged) = self.by_pair.get(&(pair[0], pair[1]))?;
            Some((rank, at, merged))
        });
        possible.min().map(|(_, at, merged)| (at, merged))
    }
}
