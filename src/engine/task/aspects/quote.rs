//! Chooses the words of a passage that say what was found in it.

use emochat_core::{clauses, without_joints};

/// A clause next to the quote joins it if its tokens have this share of the best clause's support.
const NEIGHBOUR_SHARE: f32 = 0.3;

/// The clause with the most support, and those around it that say the same. `support` has a value
/// for each token of `passage`.
pub(super) fn quote<'a>(
    passage: &'a str,
    support: &[f32],
    count_tokens: impl Fn(&str) -> usize,
) -> &'a str {
    let (mut places, mut first_token) = (Vec::new(), 0);
    for clause in clauses(passage) {
        let start = clause.as_ptr().addr() - passage.as_ptr().addr();
        let end = start + clause.len();
        let end_token = count_tokens(&passage[..end]).clamp(first_token, support.len());
        let sum: f32 = support[first_token..end_token].iter().sum();
        places.push((start..end, sum, sum / (end_token - first_token).max(1) as f32));
        first_token = end_token;
    }
    let Some(best) = (0..places.len()).max_by(|&a, &b| places[a].1.total_cmp(&places[b].1)) else {
        return passage;
    };
    let joins = |&at: &usize| places[at].2 > NEIGHBOUR_SHARE * places[best].2;
    let first = (0..best).rev().take_while(joins).last().unwrap_or(best);
    let last = (best + 1..places.len()).take_while(joins).last().unwrap_or(best);
    without_joints(&passage[places[first].0.start..places[last].0.end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_is_the_best_clause_with_the_neighbours_that_agree() {
        let quote = |support| {
            quote("Nice room, but cold and damp, we left", support, |text| text.split(' ').count())
        };
        assert_eq!(quote(&[0.5, 0.4, 0.0, 0.1, 0.0, 0.0, 0.0, 0.0]), "Nice room");
        assert_eq!(quote(&[0.0, 0.1, 0.1, 0.3, 0.1, 0.4, 0.0, 0.0]), "cold and damp");
        // Tokens past the most that the encoder reads have no support.
        assert_eq!(quote(&[0.0, 0.0, 1.0]), "cold");
    }
}
