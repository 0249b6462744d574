//! Cuts a message into short passages: whole sentences where they fit.

/// The longest passage, which is about 35 tokens. Neighbouring sentences stay together, as one
/// often names what the next refers to.
const PASSAGE_BYTES: usize = 160;
/// What a sentence ends with, in English or Chinese.
pub const SENTENCE_ENDS: [&str; 7] = [". ", "! ", "? ", "\n", "。", "！", "？"];

pub fn passages(text: &str) -> impl Iterator<Item = &str> {
    passages_within(text, PASSAGE_BYTES)
}

/// Passages of at most `bytes`, which must be enough for a character.
pub fn passages_within(text: &str, bytes: usize) -> impl Iterator<Item = &str> {
    let mut rest = text.trim();
    std::iter::from_fn(move || {
        let (passage, after) = rest.split_at(first_cut(rest, bytes));
        rest = after.trim_start();
        (!passage.is_empty()).then(|| passage.trim_end())
    })
}

fn first_cut(text: &str, bytes: usize) -> usize {
    if text.len() <= bytes {
        return text.len();
    }
    let start = &text[..text.floor_char_boundary(bytes)];
    let after_last = |marks: &[&str]| {
        marks.iter().filter_map(|mark| Some(start.rfind(mark)? + mark.len())).max()
    };
    after_last(&SENTENCE_ENDS)
        .or_else(|| after_last(&[", ", "; ", "，", "；"]))
        .or_else(|| after_last(&[" "]))
        .unwrap_or(start.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_end_with_sentences_and_lose_nothing() {
        let english = "The fee was 3.50 pounds, they said. ".repeat(9);
        let chinese = "我家的猫叫豆豆，今年三岁。".repeat(9);
        for (text, ending) in [(english, "said."), (chinese, "岁。"), ("好".repeat(200), "好")]
        {
            let found: Vec<&str> = passages(&text).collect();
            assert!(found.len() > 1);
            assert!(found.iter().all(|each| each.len() <= PASSAGE_BYTES && each.ends_with(ending)));
            assert_eq!(found.concat().replace(' ', ""), text.replace(' ', ""));
        }
        assert_eq!(passages(" \n").count(), 0);
    }
}
