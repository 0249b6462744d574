//! Tells small talk from a real question. A doubtful text counts as a question, so that a help box
//! does not have its chat model make up an answer.

use crate::is_han;

/// Splits a text into words and single Chinese characters.
fn units(text: &str) -> Vec<String> {
    let spaced: String = text
        .to_lowercase()
        .chars()
        .flat_map(|c| match c {
            '\'' | '’' => vec![],
            _ if is_han(c) => vec![' ', c, ' '],
            _ => vec![if c.is_alphanumeric() { c } else { ' ' }],
        })
        .collect();
    spaced.split_whitespace().map(String::from).collect()
}

/// Whether the listed phrases, in any order, make up the whole of `text`.
pub fn is_small_talk(text: &str) -> bool {
    let listed = include_str!("../../data/small-talk.txt").split([',', '\n']);
    let phrases: Vec<_> = listed.map(units).filter(|phrase| !phrase.is_empty()).collect();
    let text = units(text);
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    for start in 0..text.len() {
        for phrase in phrases.iter().filter(|phrase| text[start..].starts_with(phrase)) {
            reached[start + phrase.len()] |= reached[start];
        }
    }
    reached[text.len()]
}

#[cfg(test)]
mod tests {
    use super::is_small_talk;

    #[test]
    fn a_greeting_does_not_make_a_question_small_talk() {
        for text in [
            "Hi there! How's it going?",
            "thanks so much 🙏",
            "I had a bad day",
            "你好呀，谢谢你！",
            "👋",
        ] {
            assert!(is_small_talk(text), "{text}");
        }
        for text in [
            "Hi, do you take PayPal?",
            "are you open today",
            "how much is it",
            "你好，可以退货吗？",
        ] {
            assert!(!is_small_talk(text), "{text}");
        }
    }
}
