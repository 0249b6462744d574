//! An index holds only what the site's generator would publish.

use crate::search::Site;

/// Indexes files that each end in a sentence, and expects exactly those pages with "public" in their name.
fn assert_only_public(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Site {
    let site = Site::new(&[]);
    let mut sentences = Vec::new();
    for (at, (name, start)) in files.iter().enumerate() {
        let (name, start) = (name.as_ref(), start.as_ref());
        let is_page = name.ends_with(".md") || name.ends_with(".html");
        // Each page says which it is, as its address depends on the generator.
        let sentence = format!("We sell tea number {at}.");
        let end = if is_page { format!("\n\n{sentence}\n") } else { String::new() };
        site.write(name, [start, &end].concat().as_bytes());
        if is_page {
            sentences.push((name, sentence));
        }
    }
    let contents = format!("{:?}", site.contents());
    for (name, sentence) in sentences {
        assert_eq!(contents.contains(&sentence), name.contains("public"), "{name}");
    }
    site
}

fn assert_told_apart(
    extension: &str,
    withheld: &[impl AsRef<str>],
    public: &[impl AsRef<str>],
) -> Site {
    let name = |kind, at| format!("{kind}-{at}.{extension}");
    let withheld =
        withheld.iter().enumerate().map(|(at, own)| (name("withheld", at), own.as_ref()));
    let public = public.iter().enumerate().map(|(at, own)| (name("public", at), own.as_ref()));
    assert_only_public(&Vec::from_iter(withheld.chain(public)))
}

fn yaml(fields: &str) -> String {
    format!("---\n{fields}\n---")
}

#[test]
fn a_page_that_is_marked_as_not_public_is_left_out() {
    let withheld = [
        "draft: true # until May",
        "Draft: yes",
        "\"draft\": 'True'",
        "draft:\n  true",
        "{ title: Tea, draft: true }",
        "base: &base { draft: true }\n<<: *base",
        "published: false",
        "published: no",
        "unlisted: true",
        "status: Draft",
        "permalink: false",
        "eleventyExcludeFromCollections: true",
        "pagefind: false",
        "search:\n  exclude: true",
        "_build:\n  render: never",
        "robots: NOFOLLOW, NoIndex",
        "robots: [noarchive, none]",
        "params:\n  robots: none",
        "head:\n  - tag: meta\n    attrs: { name: robots, content: noindex }",
        "date: 2999-01-31",
        "date: 2999-01-31 09:00:00 +0800",
        "date:\n  created: 2999-01-31",
        "pubDate: 'Jul 08 2999'",
        "publishDate: when it is ready",
        "expiryDate: 2001-01-31T09:00:00Z",
    ];
    let public = [
        "",
        "draft: false # true",
        "draft:",
        "title: 'draft: true'",
        "summary: |\n  draft: true",
        "comments:\n  draft: true\n  published: false",
        "published: 2001-01-31",
        "date: Last Modified",
        "date: 2999-01-31\npublishDate: 2001-01-31",
        "expiryDate: 2999-01-31",
        "robots: 'index, max-image-preview: none'",
        "search:\n  boost: 2",
        "eleventyExcludeFromCollections: false\npermalink: /tea/\n2024: a good year",
    ];
    assert_told_apart("md", &withheld.map(yaml), &public.map(yaml));
}

#[test]
fn a_date_in_this_year_is_read_to_the_hour() {
    let now =
        jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::fixed(jiff::tz::offset(-8)));
    let dated = |format, hours| {
        let time = &now + jiff::SignedDuration::from_hours(hours);
        yaml(&format!("publishDate: {}", time.strftime(format)))
    };
    let around = |sign: i64| {
        let times = ["%Y-%m-%dT%H:%M:%S%:z", "%Y-%m-%d %H:%M:%S %z"].map(|own| dated(own, sign));
        let days = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y/%m/%d", "%b %d %Y", "%B %-d, %Y"];
        [&times[..], &days.map(|own| dated(own, 48 * sign))].concat()
    };
    assert_told_apart("md", &around(1), &around(-1));
}

#[test]
fn front_matter_is_read_in_each_language_and_however_it_was_saved() {
    let withheld = [
        "+++\ndraft = true # until May\n+++",
        "+++\ndate = 2999-01-31T09:00:00Z\n+++",
        "+++\nin_search_index = false\n+++",
        "{\n  \"title\": \"Tea\",\n  \"draft\": true\n}",
        "---json\n{ \"draft\": true }\n---",
        "---toml\ndraft = true\n---",
        "\u{feff}---  \r\ndraft: true\r\n---\r\n",
        "---\rdraft: true\r---\r",
        "\n<!-- Licence -->\n---\n\ndraft: true\n...",
    ];
    let public = [
        "+++\ndate = 2001-01-31\n[extra.comments]\ndraft = true\n+++",
        "{ \"draft\": false }",
        "---\n\nA rule above.\n\n---",
        "{{< banner >}}",
    ];
    for extension in ["md", "html"] {
        let pages = assert_told_apart(extension, &withheld, &public).pages().to_string();
        assert!(!pages.contains("draft"), "{pages}");
    }
}

#[test]
fn front_matter_that_cannot_be_read_withholds_its_page_and_says_so() {
    let withheld = [
        yaml("title: Tea: a history\ndraft: true"),
        yaml("draft:true"),
        yaml("draft: false\ndraft: true"),
        yaml(&format!("a: {}", "[".repeat(100_000))),
        yaml(&format!("a:\n{}b", "- ".repeat(100_000))),
        format!("+++\na = {}\n+++", "[".repeat(100_000)),
        format!("+++\na{} = 1\n+++", ".a".repeat(100_000)),
        "{ \"a\": ".repeat(100_000),
        "---\ndraft: true".into(),
        "---js\nconst draft = true;\n---".into(),
    ];
    let report = assert_told_apart("md", &withheld, &[""]).index(&["--keywords-only"]);
    let notes = report["notes"].as_array().unwrap().iter().filter_map(|note| note.as_str());
    assert_eq!(
        notes.filter(|note| note.contains("front matter cannot be read")).count(),
        withheld.len()
    );
}

#[test]
fn a_robots_tag_is_read_in_any_case_and_order() {
    let tag = |content| format!("<meta content='{content}' name=Robots>");
    let withheld = ["noarchive,NONE", "nofollow none", " none ", "unavailable_after: 2001-01-31"];
    assert_told_apart("html", &withheld.map(tag), &["all", "max-image-preview:none"].map(tag));
}

#[test]
fn hugo_zola_and_eleventy_withhold_whole_folders() {
    assert_only_public(&[
        ("public.md", ""),
        ("plans/_index.md", "+++\ndraft = true\n+++"),
        ("plans/next/prices.md", ""),
        ("launch/index.md", "---\nheadless: true\n---"),
        ("launch/part.md", ""),
        ("staff/_index.md", "---\nbuild: { render: never }\ncascade: { draft: true }\n---"),
        ("staff/pay.md", ""),
        ("staff/public.md", "---\ndraft: false\n---"),
        (
            "_index.md",
            "---\nrender: false\ncascade:\n- target: { path: /old/** }\n  draft: true\n---",
        ),
        ("old/terms.md", ""),
        ("ideas/ideas.json", "{ \"permalink\": false }"),
        ("ideas/one.md", ""),
        ("offer.11tydata.json", "{ \"draft\": true }"),
        ("offer.md", ""),
        (".eleventyignore", "./todo.md"),
        ("todo.md", ""),
    ]);
}

#[test]
fn jekyll_withholds_by_name_and_by_its_settings() {
    let settings = "exclude: [notes/]\ncollections:\n  teas: { output: true }\n  staff: { output: false }\n\
        defaults:\n- scope: { path: wip }\n  values: { published: false }\n- scope: { path: '' }\n  values: { published: true }";
    assert_only_public(&[
        ("_config.yml", settings),
        ("_drafts/idea.md", ""),
        ("_includes/footer.html", ""),
        ("_partial.md", ""),
        ("_posts/2001-01-31-public.md", ""),
        ("_posts/2999-01-31-later.md", ""),
        ("_teas/public.md", ""),
        ("_staff/pay.md", ""),
        ("_modules/public.html", ""),
        ("notes/call.md", ""),
        ("teas/notes/public.md", ""),
        ("wip/menu.md", ""),
    ]);
}

#[test]
fn mkdocs_withholds_by_the_settings_above_its_pages() {
    let settings = "docs_dir: site\nemoji: !!python/name:material.extensions.emoji.twemoji\nkey: !ENV [KEY, none]\n\
        draft_docs: |\n  drafts/  # anywhere\n  *-wip.md\n  !public-wip.md\nexclude_docs: /todo.md";
    assert_only_public(&[
        ("../mkdocs.yml", settings),
        ("guide/drafts/one.md", ""),
        ("menu-wip.md", ""),
        ("public-wip.md", ""),
        ("todo.md", ""),
        ("internal/.meta.yml", "search:\n  exclude: true"),
        ("internal/keys.md", ""),
        ("broken/.meta.yml", "draft: [true"),
        ("broken/page.md", ""),
    ]);
}

#[test]
fn a_page_that_nests_without_end_is_left_out() {
    assert_only_public(&[
        ("tags.html", "<span>".repeat(200_000)),
        ("stress.md", format!("{0}a{0}", "**".repeat(200_000))),
        ("public.html", "<div>".repeat(1_000)),
        (&format!("{}public.md", "a/".repeat(300)), String::new()),
    ]);
}
