//! Cuts a text into clauses, each of which can hold an opinion of its own.

use crate::is_han;

/// These end a clause wherever they stand.
const WIDE_MARKS: &str = "，。！？；：…～—\n";
/// These end one unless they stand within a word or a number, as in `3.50`.
const NARROW_MARKS: &str = ",.!?;:~";
/// These stay with the mark before them.
const CLOSERS: &str = "\"')]”’）」";
/// Each of these starts a clause.
const ENGLISH_TURNS: [&str; 9] =
    ["but ", "and ", "though ", "although ", "however ", "whereas ", "while ", "yet ", "- "];
const CHINESE_TURNS: [&str; 6] = ["但是", "可是", "不过", "不過", "而且", "只是"];

/// The clauses, trimmed and in order. Only white space lies between them.
pub fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text.trim();
    std::iter::from_fn(move || {
        let (clause, after) = rest.split_at(first_end(rest));
        rest = after.trim_start();
        (!clause.is_empty()).then(|| clause.trim_end())
    })
}

/// A clause without the word that joins it to the last one, and without a mark that joins it to the next.
pub fn without_joints(clause: &str) -> &str {
    let bare = clause[turn_at(clause).map_or(0, str::len)..]
        .trim_matches(|c: char| c.is_whitespace() || ",;:，；：—".contains(c));
    if bare.is_empty() { clause } else { bare }
}

fn turn_at(text: &str) -> Option<&'static str> {
    let starts =
        |turn: &&str| text.get(..turn.len()).is_some_and(|own| own.eq_ignore_ascii_case(turn));
    ENGLISH_TURNS.into_iter().chain(CHINESE_TURNS).find(starts)
}

fn first_end(text: &str) -> usize {
    let is_mark = |c: char| WIDE_MARKS.contains(c) || NARROW_MARKS.contains(c);
    let (mut last, mut last_seen, mut has_ended) = (' ', ' ', false);
    for (at, next) in text.char_indices().skip_while(|&(_, c)| !c.is_alphanumeric()) {
        let is_apart = last.is_whitespace() || is_han(next);
        has_ended |= WIDE_MARKS.contains(last);
        has_ended |= NARROW_MARKS.contains(last) && (next.is_whitespace() || is_han(next));
        // Chinese is often written with spaces for commas.
        has_ended |= last.is_whitespace() && is_han(last_seen) && is_han(next);
        let trails = is_mark(next) || CLOSERS.contains(next) && !last.is_whitespace();
        let turns = last_seen != ' ' && is_apart && turn_at(&text[at..]).is_some();
        if has_ended && !trails || turns {
            return at;
        }
        last = next;
        if !next.is_whitespace() {
            last_seen = next;
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clauses_end_at_marks_and_before_turns() {
        for expected in [
            "The pasta was wonderful| But the waiter was rude!!| Never again",
            "It cost 3.50,| and the butter (1,000 g) was stale...| ok",
            "味道不错，|就是有点贵。」|送得快| 包装好|但是洒了,|差评",
            "... and then?\n|😀",
        ] {
            let text = expected.replace('|', "");
            let expected = Vec::from_iter(expected.split('|').map(str::trim));
            assert_eq!(Vec::from_iter(clauses(&text)), expected);
        }
        assert_eq!(clauses(" \n").count(), 0);
    }

    #[test]
    fn joints_go_unless_nothing_would_be_left() {
        for (clause, bare) in
            [("but it broke,", "it broke"), ("不过，太贵了。", "太贵了。"), ("但是，", "但是，")]
        {
            assert_eq!(without_joints(clause), bare);
        }
    }
}
