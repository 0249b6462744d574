//! An index holds what a visitor sees of a built page, and nothing else.

use serde_json::json;

use crate::search::Site;

fn seen_in(html: impl AsRef<[u8]>) -> Vec<String> {
    Site::new(&[("page.html", html.as_ref())]).contents().remove(0).1
}

#[test]
fn tabs_and_accordions_are_read_under_their_names() {
    let by_order = "<ul role=tablist><li role=tab>Gas<li role=tab>Coal</ul>\
        <div role=tabpanel><b role=tab>Small</b><b role=tab>Big</b>\
          <p role=tabpanel>One ring.<p role=tabpanel hidden>Two rings.</div>\
        <div role=tabpanel hidden><h2>Fuel</h2>Use lumps.</div><p>All are black.";
    assert_eq!(
        seen_in(by_order),
        [
            "Gas › Small | One ring.",
            "Gas › Big | Two rings.",
            "Coal › Fuel | Use lumps.",
            "All are black."
        ]
    );
    let by_id = "<nav><button role=tab aria-controls=b>Coal</button><button role=tab id=gas>Gas</button></nav>\
        <div role=tabpanel aria-labelledby=gas>One ring.</div><div id=b style='display: none'>Use lumps.</div>";
    assert_eq!(seen_in(by_id), ["Gas | One ring.", "Coal | Use lumps."]);
    let only_selected =
        "<b role=tab>Gas</b><b role=tab aria-selected=true>Coal</b><p role=tabpanel>Use lumps.";
    assert_eq!(seen_in(only_selected), ["Coal | Use lumps."]);
    let accordions = "<div><button aria-expanded=false>Is it hot?</button><p class=hidden>Very.</div>\
        <p><strong>Is it big?</strong><p>No.\
        <h3><button aria-expanded=false aria-controls=c>Is it safe?</button></h3><p id=c hidden>Yes.\
        <p hidden>Your order is placed.";
    assert_eq!(
        seen_in(accordions),
        ["Is it hot? | Very.", "Is it big? | No.", "Is it safe? | Yes."]
    );
}

#[test]
fn every_shown_main_is_read() {
    assert_eq!(
        seen_in("<main>One.</main>Between.<div role=main>Two.<main>Three.</main></div>"),
        ["One.", "Two.", "Three."]
    );
    assert_eq!(
        seen_in(
            "<div hidden><main>Old.</main></div><template><main>Unused.</main></template><main>New.</main>"
        ),
        ["New."]
    );
    assert_eq!(seen_in("<main> <script>start()</script></main><p>Outside."), ["Outside."]);
}

#[test]
fn what_only_looks_like_navigation_is_read() {
    let links = "<a href=/a>Another page</a>".repeat(9);
    for (html, expected) in [
        (format!("<body class=sidebar hidden><p>{links}<p>Open."), "Open."),
        (format!("<div class=menu><p>{links}</p><main>Open.</main></div>"), "Open."),
        (format!("<header><p>{links}</p><main>Open.</main>"), "Open."),
        (
            "<h2><a class=toc-backref href=#id1 role=doc-backlink>Hours</a></h2>Open.".into(),
            "Hours | Open.",
        ),
    ] {
        assert_eq!(seen_in(html), [expected]);
    }
}

#[test]
fn hidden_struck_and_raised_text_reads_as_it_looks() {
    for (html, expected) in [
        (
            "Now <strike>$9</strike><s>$8</s><i style='text-decoration: line-through'>$7</i> $6.",
            "Now $6.",
        ),
        ("<sup>$</sup>1,299<sup>50</sup> or 4<sup>95</sup> €", "$1,299.50 or 4.95 €"),
        ("£7<span class=cents>25</span> or £7.<sup>25</sup>", "£7.25 or £7.25"),
        (
            "10<sup>12</sup>, 10<sup>−3</sup>, 2<sup>n</sup>, the 1<sup>st</sup>, H<sub>2</sub>O",
            "10¹², 10⁻³, 2^n, the 1st, H2O",
        ),
        ("It costs $5<sup><a href=#note>1</a></sup>.", "It costs $5."),
        ("<span>Weight</span><span>20 kg</span>", "Weight 20 kg"),
        ("<span aria-hidden=true>★★</span><span class=sr-only>Two stars</span>", "Two stars"),
        ("Tea<span class=sr-only>(opens a tab)</span><i class=material-icons>home</i>", "Tea"),
        (
            "<p class='hidden md:block'>Wide.<p class=d-none>No.<p style=visibility:hidden>No.",
            "Wide.",
        ),
        (
            "<p style='DISPLAY : None !important; display: block'>No.<p style=visibility:collapse>No.\
            <p style='position: absolute; left: -9999px'>No.<p style=font-size:0>No.\
            <p style='display: none; display: block; opacity: 0; --its-display: none'>Shown.",
            "Shown.",
        ),
        ("<details><summary>Hours</summary><p>Open.<p style=display:none>No.", "Hours | Open."),
        ("<details><summary>Hours</summary><div style=display:none>Open.", "Hours | Open."),
        (
            "Dish&shy;wash&#8203;er<video>No video.</video><form><label>Name</label></form>",
            "Dishwasher",
        ),
    ] {
        assert_eq!(seen_in(html), [expected]);
    }
}

#[test]
fn a_cell_has_all_its_headers() {
    let table = "<table><tr><td><th colspan=2>Summer<th rowspan=2>Pets\
        <tr><th>Room<th>Night<th>Week\
        <tr><th>Attic<td>40<td data-pagefind-ignore>200<td><img alt=Yes src=a.png>\
        <tr class=d-none><td>Staff<td>0<td>0<td>No\
        <tr><th colspan=4>Annex\
        <tr><td>Barn<td colspan=2>On request<td><svg><title>No</title></svg>\
        <tr><td>Hut<td><s>30</s> 25<td><td><i class='fa fa-check' aria-hidden=true></i>\
        <tr><td colspan=4>Tax is included.</table>";
    assert_eq!(
        seen_in(table),
        [
            "Room: Attic; Summer Night: 40; Pets: Yes",
            "Annex – Room: Barn; Summer Night, Summer Week: On request; Pets: No",
            "Annex – Room: Hut; Summer Night: 25; Pets: ✓",
            "Tax is included.",
        ]
    );
    assert_eq!(
        seen_in("<table><tr><th>Weight<td>2 kg<tr><td>Monday<td>Closed</table>"),
        ["Weight: 2 kg", "Monday – Closed"]
    );
    let by_roles = "<div role=table><p role=row><b role=columnheader>Size</b><b role=columnheader>Chest</b>\
        <p role=row><i role=cell>M</i><i role=cell>96</i></div>";
    assert_eq!(seen_in(by_roles), ["Size: M; Chest: 96"]);
}

#[test]
fn a_term_heads_its_own_definition_at_any_depth() {
    let html = "<dl><dt id=oven>Oven<dd>It bakes.<dl><dt id=on>on()<dt>start()<dd>Heats it.</dl>It is hot.</dl>The end.";
    assert_eq!(
        seen_in(html),
        ["Oven | It bakes.", "Oven › on(), start() | Heats it.", "Oven | It is hot.", "The end."]
    );
}

#[test]
fn a_page_is_decoded_as_it_declares() {
    let cases: [(&[u8], &str); 6] = [
        (b"<meta charset=ISO-8859-15>Only 3 \xa4", "Only 3 €"),
        (
            b"<meta http-equiv=Content-Type content='text/html; charset=gb2312'>Tea \xb2\xe8",
            "Tea 茶",
        ),
        (b"<?xml version='1.0' encoding='koi8-r'?><p>Tea \xde", "Tea ч"),
        (b"<!-- <meta charset=gbk> \xff --><meta charset=utf-16>Th\xc3\xa9", "Thé"),
        (b"\xef\xbb\xbf<meta charset=latin1>Th\xc3\xa9", "Thé"),
        (b"Th\xc3\xa9 \xc3\xa0 3 \xe2\x82\xac<!-- \xa9 -->", "Thé à 3 €"),
    ];
    cases.into_iter().for_each(|(html, expected)| assert_eq!(seen_in(html), [expected]));
}

#[test]
fn the_facts_in_headers_and_footers_are_indexed_once() {
    let page = |text| {
        format!(
            "<header>Best bread in town <p><a href=mailto:a@example.com>a@example.com</a></header><main>{text}</main>\
            <footer><a href=/terms>Terms of sale</a><p><a href=tel:1>(555) 010-0199</a>\
            <p>Closed on public holidays.<p>© 2019-2024 The Bakery</footer>"
        )
    };
    let site = Site::new(&[
        ("buns.html", page("Buns.").as_bytes()),
        ("index.html", page("Hello.").as_bytes()),
    ]);
    let contents = site.contents();
    assert_eq!(contents[0].1, ["Buns."]);
    assert_eq!(
        contents[1].1,
        [
            "Hello.",
            "Email | a@example.com",
            "Phone number | (555) 010-0199",
            "Closed on public holidays."
        ]
    );
    assert_eq!(site.ask("search", "phone number")[0]["text"], "(555) 010-0199");
}

#[test]
fn pagefinds_attributes_mean_what_its_manual_says() {
    let site = Site::new(&[
        (
            "a.html",
            b"<h1 data-pagefind-ignore=all>Logo</h1><h1 data-pagefind-ignore>Rye</h1><main>Outside.\
            <p data-pagefind-body>One.<p data-pagefind-body>Two.<i data-pagefind-ignore>No.</i>\
            <img alt='A loaf' title=Crust src=a.png data-pagefind-index-attrs='title, alt'>",
        ),
        ("b.html", b"<meta content=Spelt data-pagefind-meta='title[content]'><body data-pagefind-body><h1>B</h1>Three."),
        ("c.html", b"<p data-pagefind-body data-pagefind-meta='kind, title:Oats, rolled'>Four."),
        ("d.html", b"<main>Unmarked."),
    ]);
    let contents = site.contents();
    assert_eq!(contents[0].1, ["One.", "Two.", "Crust", "A loaf"]);
    let titles =
        Vec::from_iter(site.pages().as_array().unwrap().iter().map(|page| page["title"].clone()));
    assert_eq!(titles, ["Rye", "Spelt", "Oats, rolled"]);

    // A few marked pages decide only on a site that has Pagefind.
    (0..4).for_each(|at| site.write(&format!("e{at}.html"), b"<main>Unmarked."));
    assert_eq!(site.contents().len(), 8);
    site.write("pagefind/pagefind.js", b"");
    assert_eq!(site.contents().len(), 3);
}

#[test]
fn names_versions_and_codes_find_their_own_page() {
    let names = ["F", "F#", "g++", "1.2.3", "3.2.1", "v2.10.0", "E-17-40", "E-40-17", "UTF-16"];
    let site = Site::new(&[]);
    for (at, name) in names.iter().enumerate() {
        site.write(
            &format!("{at}.html"),
            format!("<title>Notes</title>It needs {name} today.").as_bytes(),
        );
    }
    site.index(&["--keywords-only"]);
    let other_spellings = [("2.10.0", "v2.10.0"), ("2.10", "v2.10.0"), ("utf16", "UTF-16")];
    for (query, name) in names.map(|name| (name, name)).into_iter().chain(other_spellings) {
        assert_eq!(site.ask("search", query)[0]["text"], format!("It needs {name} today."));
    }
}

#[cfg(unix)]
#[test]
fn linked_folders_are_read_once_and_the_summary_says_what_was_left_out() {
    let site = Site::new(&[
        ("../shared/terms.html", b"<title>Terms</title>Pay first."),
        ("404.html", b"Not found."),
        ("app.html", b"<div id=app></div>"),
        ("blog.html", b"<h2><a href=post.html>Rye</a></h2><p>Rye is back."),
        ("menu.pdf", b""),
        ("moved.html", b"<meta http-equiv=refresh content='0; url=/'>Moved."),
        ("post.html", b"<h1>Rye</h1><p>Rye is back."),
        ("print.html", b"<h1>Rye</h1><p>Rye is back."),
    ]);
    for (name, target) in
        [("broken", "gone"), ("legal", "../shared"), ("legal2", "../shared"), ("up", "..")]
    {
        std::os::unix::fs::symlink(target, site.folder().join(name)).unwrap();
    }
    assert_eq!(
        Vec::from_iter(site.contents().into_iter().map(|(url, _)| url)),
        ["/legal/terms.html", "/post.html"]
    );
    let report = site.index(&["--keywords-only"]);
    assert_eq!([&report["html_pages"], &report["markdown_pages"]], [2, 0]);
    assert_eq!(
        report["left_out"],
        json!([
            { "reason": "an error page", "files": ["404.html"] },
            { "reason": "a link that is broken, or leads to what is read under another name", "files": ["broken", "legal2", "up"] },
            { "reason": "neither HTML nor Markdown", "files": ["menu.pdf"] },
            { "reason": "only a redirect", "files": ["moved.html"] },
            { "reason": "a copy of another page", "files": ["print.html"] },
            { "reason": "no text of its own, or only what a script writes", "files": ["app.html", "blog.html"] },
        ])
    );
}
