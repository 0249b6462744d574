//! When `answer` quotes and when it does not, and how it follows a conversation.

use serde_json::Value;

use crate::search::Site;

const TENTS: [(&str, &str, &str, &str); 3] = [
    ("Aspen", "€120", "2 kg", "It comes in green and blue."),
    ("Birch", "€180", "3 kg", "It comes in red and blue."),
    ("Cedar", "€240", "4 kg", "It is made of canvas."),
];
const BOTH_WAYS: [&[&str]; 2] = [&["--keywords-only"], &[]];

fn outfitter(flags: &[&str]) -> Site {
    let site = Site::new(&[
        ("delivery.md", b"# Delivery\n\nDelivery to France takes three days.\n\nDelivery to Norway takes six days."),
        ("returns.md", b"# Returns\n\nYou can return anything within 30 days."),
        ("mugs.md", b"# Mugs\n\nThe small mug costs 6 euros.\n\nThe large mug costs 9 euros."),
    ]);
    for (name, price, weight, looks) in TENTS {
        let page = format!(
            "# {name} tent\n\n## Price\n\nThe price is {price}.\n\n## Weight\n\nThe weight is {weight}.\n\n## Looks\n\n{looks}"
        );
        site.write(&format!("tents/{name}.md"), page.as_bytes());
    }
    site.index(flags);
    site
}

/// Asks each question after the answer to the one before, and checks what its quote holds.
fn converse(site: &Site, page: &str, turns: &[(&str, &str)]) {
    let mut last = Value::Null;
    for (question, held) in turns {
        last = site.ask_with("answer", question, &["--after", &last.to_string(), "--page", page]);
        assert!(
            last["quote"].as_str().is_some_and(|quote| quote.contains(held)),
            "{question} {last}"
        );
    }
}

#[test]
fn a_follow_up_takes_what_it_lacks_from_the_last_answer() {
    for flags in BOTH_WAYS {
        let site = outfitter(flags);
        for turns in [
            &[("What does the small mug cost?", "6 euros"), ("And for the large one?", "9 euros")]
                [..],
            &[
                ("How long does delivery to France take?", "three days"),
                ("And to Norway?", "six days"),
            ],
            &[
                ("What is the price of the Aspen tent?", "€120"),
                ("What about the Birch?", "€180"),
                ("And the weight?", "3 kg"),
                ("Does it come in blue?", "red and blue"),
                ("Can I return it?", "30 days"),
                ("And does delivery to Norway take long?", "six days"),
            ],
        ] {
            converse(&site, "/", turns);
        }
        let last = site.ask("answer", "What does the small mug cost?").to_string();
        let answer = site.ask_with("answer", "And the large one?", &["--after", &last]);
        assert_eq!(answer["question"], "What does the large mug cost?");
    }
}

#[test]
fn this_is_what_the_visitors_page_is_about() {
    for flags in BOTH_WAYS {
        let site = outfitter(flags);
        let url = |name| format!("https://shop.example/tents/{name}/?from=mail#top");
        converse(&site, &url("Aspen"), &[("does this come in blue?", "green and blue")]);
        converse(
            &site,
            &url("Birch"),
            &[
                ("What is the price of the Aspen tent?", "€120"),
                ("does this come in blue?", "red and blue"),
            ],
        );
        converse(&site, &url("Cedar"), &[("What is its weight?", "4 kg")]);
        converse(&site, "/no-such-page", &[("What does the large mug cost?", "9 euros")]);
        let answer = site.ask_with("answer", "does this come in blue?", &["--page", &url("Cedar")]);
        assert!(answer.is_null(), "{answer}");
    }
}

#[test]
fn a_near_miss_gets_pages_and_no_quote() {
    for flags in BOTH_WAYS {
        let site = outfitter(flags);
        for question in [
            "Who designed the Aspen tent?",
            "Are the mugs dishwasher safe?",
            "Which courier do you use?",
        ] {
            assert_eq!(site.ask("answer", question), Value::Null, "{question}");
        }
        let nearest = &site.ask("search", "Who designed the Aspen tent?")[0];
        assert!(
            nearest["title"] == "Aspen tent" && nearest["score"].as_f64() < Some(0.5),
            "{nearest}"
        );
    }
}

#[test]
fn a_language_that_cannot_be_read_gets_no_junk() {
    for flags in BOTH_WAYS {
        let site = outfitter(flags);
        for question in ["可以退货吗？", "Можно вернуть товар?", "¿Cuánto cuesta el envío?"]
        {
            assert_eq!(site.ask("answer", question), Value::Null, "{question}");
            assert_eq!(site.ask("search", question), Value::Array(Vec::new()), "{question}");
        }
        assert_eq!(site.ask("answer", "Aspen 帐篷多少钱？"), Value::Null);
        assert_eq!(site.ask("search", "Aspen 帐篷多少钱？")[0]["title"], "Aspen tent");
    }
    let russian = Site::new(&[("a.md", "# Возврат\n\nТовар можно вернуть.".as_bytes())]);
    russian.index(&["--keywords-only"]);
    assert_eq!(russian.ask("answer", "Можно вернуть товар?")["title"], "Возврат");
}

#[test]
fn a_chinese_follow_up_is_completed_too() {
    let site =
        Site::new(&[("a.md", "# 菜单\n\n小杯的价格是十元。\n\n大杯的价格是十五元。".as_bytes())]);
    site.index(&["--keywords-only"]);
    converse(&site, "/", &[("小杯的价格是多少？", "十元"), ("那大杯呢？", "十五元")]);
}

#[test]
fn odd_follow_ups_are_only_questions() {
    let site = outfitter(&["--keywords-only"]);
    let last = site.ask("answer", "What does the small mug cost?").to_string();
    for question in
        ["", "and", "呢", "那呢", "And for?", "this", "it", "and ...", &"and it ".repeat(2_000)]
    {
        let answer = site.ask_with("answer", question, &["--after", &last, "--page", "%ff//?#"]);
        assert!(answer["error"].is_null(), "{question} {answer}");
    }
}

#[test]
fn the_encoders_do_not_take_one_version_for_another() {
    let site = Site::new(&[
        ("a.md", b"# Spring\n\nVersion 3.5.2 fixed a leak."),
        ("b.md", b"# Summer\n\nVersion 5.2.3 added a toolbar."),
        ("c.md", b"# Autumn\n\nVersion 3.2.5 dropped the installer."),
    ]);
    site.index(&[]);
    for (version, title) in [("3.5.2", "Spring"), ("5.2.3", "Summer"), ("3.2.5", "Autumn")] {
        assert_eq!(site.ask("search", version)[0]["title"], title);
    }
}
