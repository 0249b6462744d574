//! A quote is the whole answer, and fits a chat bubble.

use crate::search::Site;

/// Indexes one page, and returns a function that gives the text that keywords find in it.
fn quoting(markdown: &str) -> impl Fn(&str) -> String + use<> {
    let site = Site::new(&[("page.md", format!("# Help\n\n{markdown}").as_bytes())]);
    site.index(&["--keywords-only"]);
    move |words| site.ask("search", words)[0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn a_sentence_brings_two_neighbours_if_they_fit() {
    let long = format!("It is {}long.", "very ".repeat(120));
    let quote = quoting(&format!(
        "Tents are green. Poles are steel. Pegs are tin. Ropes are hemp.\n\n\
        Stoves burn gas. Lamps burn oil. {long}"
    ));
    assert_eq!(quote("tents"), "Tents are green. Poles are steel. Pegs are tin.");
    assert_eq!(quote("ropes"), "Poles are steel. Pegs are tin. Ropes are hemp.");
    assert_eq!(quote("stoves"), "Stoves burn gas. Lamps burn oil.");
}

#[test]
fn a_list_comes_whole_with_its_lead_in() {
    let quote = quoting(
        "We deliver to:\n\n- Europe\n  - France\n  - Spain\n- [Japan](/japan/)\n\nParcels are insured.\n\n\
        ## Resetting\n\nIt takes a minute.\n\n3. Hold the button.\n4. Type this:\n\n   ```\n   reset now\n   ```\n\n\
        ## More\n\n- [Home](/)\n- [Blog](/blog/)",
    );
    for words in ["deliver", "Spain", "Japan"] {
        assert_eq!(quote(words), "We deliver to:\n• Europe\n  • France\n  • Spain\n• Japan");
    }
    for words in ["minute", "button"] {
        assert_eq!(
            quote(words),
            "It takes a minute.\n3. Hold the button.\n4. Type this:\nreset now"
        );
    }
    assert_eq!(quote("insured blog"), "Parcels are insured.");
}

#[test]
fn a_colon_brings_what_follows() {
    let quote = quoting(
        "The mirror is at:\n\n<https://example.com/files>\n\nIt is slow.\n\n\
        Install it with:\n\n```sh\nmake\n  make check\n```\n\nThat is all.\n\n\
        Post letters to:\n\nThe Mill\n\n4 Weir Lane\n\nWe reply in a week.\n\n\
        The sizes are:\n\n<dl><dt>Small<dd>One cup.<dt>Large<dd>Six cups.</dl>\n\n\
        ## 退货\n\n寄回地址：\n\n上海市长乐路一号。\n\n运费自理。\n\n\
        ## Upgrading\n\nTo refresh, run\n\n    fetch\n\nand then\n\n    apply\n\nReboot.",
    );
    assert_eq!(quote("mirror"), "The mirror is at:\nhttps://example.com/files");
    assert_eq!(quote("install"), "Install it with:\nmake\n  make check");
    assert_eq!(quote("make check"), quote("install"));
    assert_eq!(quote("letters"), "Post letters to:\nThe Mill\n4 Weir Lane");
    assert_eq!(quote("sizes"), "The sizes are:\nSmall\nOne cup.\nLarge\nSix cups.");
    assert_eq!(quote("refresh"), "To refresh, run\nfetch\nand then\napply");
    assert_eq!(quote("寄回地址"), "寄回地址：\n上海市长乐路一号。");
}

#[test]
fn a_table_gives_the_rows_that_are_asked_about() {
    let quote = quoting(
        "<table><caption>Postage in euros</caption><tr><th>Zone<th>Speed<th>Fee\
        <tr><td rowspan=2>Europe<td>Slow<td>4<tr><td>Fast<td>9\
        <tr><td>Asia<td>Fast<td>15<tr><td>US<td>Slow<td>12</table>",
    );
    let fees = |words| {
        let text = quote(words);
        assert!(text.starts_with("Postage in euros\nZone: "), "{text}");
        Vec::from_iter(text.lines().skip(1).filter_map(|row| row.rsplit(' ').next())).join(" ")
    };
    assert_eq!(fees("postage fees"), "4 9 15 12");
    assert_eq!(fees("fee for Europe"), "4 9");
    assert_eq!(fees("fast to Europe"), "9");
    assert_eq!(fees("Asia and Europe"), "4 9 15");
    assert_eq!(fees("Asia or the US"), "15 12");
}

#[test]
fn a_wide_table_keeps_the_columns_that_are_asked_about() {
    let rows = (1..=9).map(|at| format!("| Room {at} | {} | {at}0 |\n", "Very cosy. ".repeat(20)));
    let quote = quoting(&format!("| Name | Notes | Price |\n|-|-|-|\n{}", String::from_iter(rows)));
    let expected = Vec::from_iter((1..=9).map(|at| format!("Name: Room {at}; Price: {at}0")));
    assert_eq!(quote("prices"), expected.join("\n"));
}

#[test]
fn code_that_does_not_fit_is_quoted_from_its_start() {
    let quote = quoting(&format!(
        "Paste {}this:\n\n```\n{}```",
        "all of ".repeat(70),
        "a line\n".repeat(90)
    ));
    let text = quote("paste");
    assert!(
        text.contains("this:\na line\n") && text.ends_with("a line\n…") && text.len() <= 1000,
        "{text}"
    );
}

#[test]
fn what_is_too_long_is_cut_and_says_so() {
    let rules =
        (1..=40).map(|at| format!("- Rule {at} forbids noise in the hall. It holds all year.\n"));
    let towns = Vec::from_iter((1..=30).map(|at| format!("Town {at}")));
    let quote = quoting(&format!(
        "Guests must keep these:\n\n{}\nWe visit:\n\n- {}\n\nThe log reads:\n\n```\n{}```",
        String::from_iter(rules),
        towns.join("\n- "),
        "still waiting\n".repeat(200)
    ));
    for (words, start) in
        [("guests", "Guests must keep these:\n• Rule 1 "), ("log", "The log reads:\nstill")]
    {
        let text = quote(words);
        assert!(text.starts_with(start) && text.ends_with("\n…") && text.len() < 1100, "{text}");
    }
    assert_eq!(
        quote("rule 33"),
        "Guests must keep these:\n…\n• Rule 33 forbids noise in the hall. It holds all year.\n…"
    );
    assert_eq!(quote("visit"), format!("We visit:\n{}", towns.join("; ")));
}
