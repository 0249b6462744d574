//! Names a theme with a phrase of its statements. Counts of words shortlist some phrases, and the
//! encoder picks the one that is nearest to the theme in meaning and sentiment.

use super::reader::Reader;
use super::sentiment::{NEGATIVE, POSITIVE, Sentiment};
use super::space::{Point, Space, cosine};
use super::statements::Statement;
use super::words::{Word, words};
use emochat_core::{Result, passages_within};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

const MOST_WORDS: usize = 5;
const MOST_CHARACTERS: usize = 8;
const MOST_BYTES: usize = 60;
/// The statements nearest to a theme's centre, in which phrases are counted.
const COUNTED: usize = 200;
/// The phrases that the encoder reads.
const SHORTLIST: usize = 10;
/// Of those, this many may be whole statements from among the most central.
const WHOLE: usize = 4;
const CENTRAL: usize = 12;

/// A phrase that ends in one of these leaves out what is denied.
const UNFINISHED: [&str; 8] = ["n't", "not", "no", "never", "too", "很", "太", "不"];

struct Phrase<'a> {
    text: &'a str,
    rows: usize,
    /// Its length in words, with a Chinese character as half of one.
    length: f32,
    /// How much of the theme's vocabulary it holds.
    coverage: f32,
    /// Chinese has no spaces, so a phrase is known to start and end with a word only once it has
    /// stood next to punctuation or a function word.
    has_edges: [bool; 2],
    /// The rank of the most central statement that is this phrase alone.
    whole_at: Option<usize>,
}

/// The runs of `words` that could be a name.
fn runs(words: &[Word]) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    for (start, first) in words.iter().enumerate().filter(|(_, word)| !word.is_function_word) {
        // What follows "how" makes no sense without it.
        if words[..start].last().is_some_and(|word| word.spelling == "how") {
            continue;
        }
        let most = if first.is_han { MOST_CHARACTERS } else { MOST_WORDS };
        let run = words[start..].iter().take(most).zip(start + 1..);
        for (last, end) in run.take_while(|&(word, end)| end == start + 1 || !word.follows_break) {
            let is_unfinished = UNFINISHED.contains(&last.spelling.as_str())
                || last.spelling.ends_with(UNFINISHED[0])
                || last.is_han && end == start + 1;
            if !last.is_function_word && !is_unfinished {
                runs.push(start..end);
            }
        }
    }
    runs
}

/// Every phrase of `statements`, which have the most central first.
fn phrases<'a>(statements: &[&Statement<'a>]) -> Vec<Phrase<'a>> {
    let split = Vec::from_iter(statements.iter().map(|statement| words(statement.text)));
    let all_rows = statements.iter().map(|statement| statement.rows.len()).sum::<usize>() as f32;
    fn content(words: &[Word]) -> BTreeSet<&str> {
        words.iter().filter(|word| !word.is_function_word).map(|word| &*word.spelling).collect()
    }
    let mut shares = BTreeMap::<&str, f32>::new();
    for (statement, words) in statements.iter().zip(&split) {
        for word in content(words) {
            *shares.entry(word).or_default() += statement.rows.len() as f32 / all_rows;
        }
    }
    let mut phrases = BTreeMap::<Vec<&str>, Phrase>::new();
    for (rank, (statement, words)) in statements.iter().zip(&split).enumerate() {
        let in_statement = content(words).len();
        for Range { start, end } in runs(words) {
            let (run, next) = (&words[start..end], words.get(end));
            // The particle completes a phrase such as 凉了, but in 太难吃了 it belongs to 太.
            let follows_tai = words[..start].last().is_some_and(|word| word.spelling == "太");
            let particle =
                next.filter(|word| word.spelling == "了" && !word.follows_break && !follows_tai);
            let place = run[0].place.start..particle.unwrap_or(&words[end - 1]).place.end;
            let own = content(run);
            let spelling = run.iter().map(|word| &*word.spelling).collect();
            let phrase = phrases.entry(spelling).or_insert_with(|| Phrase {
                text: &statement.text[place],
                rows: 0,
                length: run.iter().map(|word| if word.is_han { 0.5 } else { 1.0 }).sum(),
                coverage: own.iter().map(|word| shares[word] - 0.08).sum::<f32>()
                    - 0.03 * run.len() as f32,
                has_edges: [false; 2],
                whole_at: None,
            });
            phrase.rows += statement.rows.len();
            let is_edge = |word: &Word| word.is_function_word || !word.is_han;
            phrase.has_edges[0] |= start == 0
                || run[0].follows_break
                || is_edge(&run[0])
                || is_edge(&words[start - 1]);
            phrase.has_edges[1] |= is_edge(&words[end - 1])
                || next.is_none_or(|next| next.follows_break || is_edge(next));
            if own.len() == in_statement {
                phrase.whole_at.get_or_insert(rank);
            }
        }
    }
    let is_usable =
        |phrase: &Phrase| phrase.has_edges == [true; 2] && phrase.text.len() <= MOST_BYTES;
    phrases.into_values().filter(is_usable).collect()
}

fn shortlist(mut phrases: Vec<Phrase>) -> Vec<Phrase> {
    let worth = |phrase: &Phrase| phrase.coverage + 0.15 * libm::logf(phrase.rows as f32);
    phrases.sort_by_key(|phrase| phrase.whole_at.unwrap_or(CENTRAL).min(CENTRAL));
    let is_central = |phrase: &&Phrase| phrase.whole_at.is_some_and(|rank| rank < CENTRAL);
    let whole = phrases.iter().take(WHOLE).filter(is_central).count();
    phrases[whole..].sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    phrases.truncate(SHORTLIST);
    phrases
}

/// The statements have the most central first. `labels` has the theme's share of each label, and
/// `is_taken` says whether a larger theme has a name.
pub(super) async fn name<'a>(
    reader: &Reader<'_, impl AsyncFn(&[&str]) -> Result<Vec<Sentiment>>>,
    (space, centre): (&Space, &Point),
    statements: &[&Statement<'a>],
    labels: Sentiment,
    is_taken: impl Fn(&str) -> bool,
) -> Result<&'a str> {
    let mut phrases = phrases(&statements[..statements.len().min(COUNTED)]);
    phrases.retain(|phrase| !is_taken(phrase.text));
    let phrases = shortlist(phrases);
    let texts = Vec::from_iter(phrases.iter().map(|phrase| phrase.text));
    let (meanings, sentiments) =
        (reader.meanings(&texts).await?, (reader.sentiments)(&texts).await?);
    let lean = |sentiment: Sentiment| sentiment[POSITIVE] - sentiment[NEGATIVE];
    let score = |at: usize| {
        cosine(&space.centred(&meanings[at]), &centre.meaning)
            + 0.2 * lean(labels) * lean(sentiments[at])
            + 0.04 * libm::logf(phrases[at].rows as f32)
            - 0.015 * phrases[at].length
    };
    let best = (0..texts.len()).max_by(|&a, &b| score(a).total_cmp(&score(b)));
    let first_words = || passages_within(statements[0].text, MOST_BYTES).next();
    Ok(best.map(|at| texts[at]).or_else(first_words).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn phrases_of(text: &str) -> Vec<&str> {
        let statement = Statement { text, sentiment: [0.0; 3], rows: vec![0] };
        phrases(&[&statement]).into_iter().map(|phrase| phrase.text).collect()
    }

    #[test]
    fn a_phrase_has_whole_words_and_stops_at_punctuation() {
        assert_eq!(
            phrases_of("The fries weren't hot (sadly)"),
            ["fries", "fries weren't hot", "hot", "sadly", "weren't hot"]
        );
        assert_eq!(phrases_of("就是米饭都凉了，送餐太慢"), ["米饭", "米饭都凉了", "送餐太慢"]);
    }
}
