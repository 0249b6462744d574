//! Texts of many passages, which are read whole.

use crate::label_support::*;
use crate::pack_support::*;

const BEFORE: &str = "The hotel stands on the east side of the square, opposite the post office. \
    It was built in 1962 and has forty rooms on five floors. We took the train on Friday and got \
    there at about four. The reception is on the ground floor, next to the lift. Guests show a \
    passport and receive two key cards. Our room was on the third floor and faced north. It had a \
    desk, a wardrobe and two beds. Breakfast is served from seven until ten in the basement. On \
    Saturday we walked to the harbour and took the ferry to the island. The crossing takes twenty \
    minutes, and tickets are sold on board.";
const AFTER: &str = "The museum opens at nine and closes on Mondays. It holds maps, coins and \
    models of ships from the region. A bus runs from its gate to the station every half hour. On \
    Sunday we packed our bags and returned the key cards. Guests can pay by card or in cash. The \
    car park is behind the building and has thirty spaces. The airport lies twelve kilometres to \
    the south. Our train left from the second platform at noon. We changed once, at the border, \
    and had lunch on the way. The whole journey is about four hundred kilometres.";
const PRAISE: &str = "The staff were wonderful and we loved every minute of our stay.";
const COMPLAINT: &str = "The staff were rude, the room was filthy and we hated our stay.";

fn amid_facts(opinion: &str) -> String {
    [BEFORE, opinion, AFTER].join(" ")
}

#[test]
fn one_opinion_amid_facts_decides_the_label_and_facts_alone_are_neutral() {
    for model in [EMO_MINI, GRANITE] {
        let mut engine = open(&cached(model)).unwrap();
        for (opinion, labels, expected) in [
            ("", &THREE[..], "neutral"),
            (COMPLAINT, &THREE, "negative"),
            (COMPLAINT, &TWO, "negative"),
            (PRAISE, &TWO, "positive"),
        ] {
            let emotion = label(&mut engine, &amid_facts(opinion), |o| o.labels = names(labels));
            let emotion = emotion.unwrap();
            assert!(emotion.label == expected && !emotion.truncated, "{model}: {emotion:?}");
        }
    }
}

#[test]
fn an_opinion_that_is_pasted_many_times_counts_once() {
    let cases = [
        ("The lobby looks very nice indeed. ", COMPLAINT, "negative"),
        ("The lift was a little slow at times. ", PRAISE, "positive"),
        ("大堂装修得还挺好看的。", "房间又脏又臭，前台还骂人，再也不会来了。", "negative"),
    ];
    for model in [EMO_MINI, GRANITE] {
        let mut engine = open(&cached(model)).unwrap();
        for (remark, verdict, expected) in cases {
            let text = format!("{0}{verdict} {0}", remark.repeat(12));
            assert_eq!(engine.emo(&text).unwrap().label, expected, "{model}: {remark}");
        }
    }
}

#[test]
fn a_refined_head_finds_that_opinion_as_the_head_does() {
    let mut engine = open(&cached(EMO_MINI)).unwrap();
    let rows = [("It will do", "positive"), ("Could be quicker", "negative")];
    for labels in [&THREE[..], &TWO] {
        let classifier = learn(&mut engine, &rows, names(labels)).unwrap().classifier;
        for (opinion, expected) in [(PRAISE, "positive"), (COMPLAINT, "negative")] {
            let text = amid_facts(opinion);
            let [before, after] = [
                label(&mut engine, &text, |o| o.labels = names(labels)),
                classify(&mut engine, &text, &classifier),
            ]
            .map(|emotion| share_of(&emotion.unwrap(), expected));
            assert!(after > before - 0.1, "{expected} of {labels:?}: {before} became {after}");
        }
    }
}

#[test]
fn an_encoder_reads_any_text_up_to_the_token_budget() {
    let mut engine = open(&fixture("encoder-v1")).unwrap();
    // The ligature becomes 18 characters, so its passages have more tokens than there are positions.
    for (unit, count, truncated) in [
        ("so good ", 8_000, false),
        ("so good ", 8_300, true),
        ("a", 100_000, true),
        ("ﷺ", 200, false),
    ] {
        assert_eq!(engine.emo(&unit.repeat(count)).unwrap().truncated, truncated, "{unit} {count}");
    }
}

#[test]
fn passages_for_a_prompt_fit_a_small_context() {
    let mut options = emochat::Options::default();
    options.context_tokens = 512;
    let mut engine = emochat::Engine::open(cached("models/tiny"), options).unwrap();
    let emotion = label(&mut engine, &"鑫".repeat(360), |o| o.labels = names(&["food", "sport"]));
    assert!(!emotion.unwrap().truncated);
}
