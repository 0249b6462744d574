//! Tells whether a message asks for something that an earlier one may have said.

use emochat_core::is_small_talk;

const OPENERS: &str = "what whats which who whos whose when where why how am is are was were do does did \
    have can could would should will remind tell give say list write suggest recommend";
const CHINESE_ASKING: [&str; 13] =
    ["吗", "嗎", "呢", "什么", "什麼", "啥", "哪", "谁", "几", "多少", "多大", "怎么", "提醒"];
/// The words for the user and for the talk so far, in the languages that the adapter knows.
const PERSONAL: &str = "i im my me mine we our us earlier again remember said told mentioned \
    mi mis yo ich mein meine meinen je mon ma mes";
const CHINESE_PERSONAL: [&str; 5] = ["我", "咱", "之前", "刚才", "记得"];

#[derive(Debug, PartialEq)]
pub(super) enum Asking {
    /// Small talk, or news. An old passage would only draw the reply away from it.
    Nothing,
    AboutTheUser,
    AboutAnything,
}

impl Asking {
    pub fn of(message: &str) -> Self {
        let lower = message.to_lowercase().replace(['\'', '’'], "");
        let words = || lower.split(|c: char| !c.is_alphanumeric());
        let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
        let has_any = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
        let clauses = lower.split(['.', ',', '!', '\n']);
        let mut openers = clauses.filter_map(|clause| clause.split_whitespace().next());
        let asks = has_any(&["?", "？", "forgot", "remind"])
            || has_any(&CHINESE_ASKING)
            || openers.any(|word| is_in(OPENERS, word));
        if !asks || is_small_talk(message) {
            Self::Nothing
        } else if has_any(&CHINESE_PERSONAL) || words().any(|word| is_in(PERSONAL, word)) {
            Self::AboutTheUser
        } else {
            Self::AboutAnything
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Asking::{self, *};

    #[test]
    fn only_a_real_question_asks_for_anything() {
        for text in ["How are you today?", "thanks so much", "It rained all day.", "最近怎么样？"]
        {
            assert_eq!(Asking::of(text), Nothing, "{text}");
        }
        for text in ["whats my dog called", "Ok, remind me of the code", "我的猫叫什么"] {
            assert_eq!(Asking::of(text), AboutTheUser, "{text}");
        }
        assert_eq!(Asking::of("When does Ingrid arrive?"), AboutAnything);
    }
}
