//! Markdown sources link to the pages that their generator builds. `tests/generators` checks the same
//! rules against the generators themselves.

use crate::search::Site;

/// Each page is a file, its front matter, and its address. A page with no address must be left out.
fn assert_addresses(settings: (&str, &str), flags: &[&str], pages: &[(&str, &str, &str)]) {
    let site = Site::new(&[(settings.0, settings.1.as_bytes())]);
    for (name, fields, _) in pages {
        let front_matter =
            if fields.is_empty() { String::new() } else { format!("---\n{fields}\n---\n") };
        site.write(name, format!("{front_matter}This is `{name}`.").as_bytes());
    }
    site.index(&[&["--keywords-only"], flags].concat());
    let indexed = site.pages();
    for (name, _, address) in pages {
        let is_own = |page: &&serde_json::Value| {
            page["paragraphs"][0]["sentences"][0] == format!("This is {name}.")
        };
        let page = indexed.as_array().unwrap().iter().find(is_own);
        assert_eq!(page.map_or("", |page| page["url"].as_str().unwrap()), *address, "{name}");
    }
}

#[test]
fn without_settings_a_page_gets_the_commonest_address() {
    let pages = [
        ("index.md", "", "/"),
        ("tea/green.md", "", "/tea/green/"),
        ("tea/black.md", "slug: assam", "/tea/assam/"),
        ("tea/white/index.md", "slug: silver", "/tea/silver/"),
        ("tea/README.md", "", "/tea/"),
        ("a.md", "permalink: /about%20us.html", "/about%20us.html"),
        ("b.md", "permalink: //example.com/../b/index.html", "/example.com/b/"),
        ("license.md", "", "/license/"),
        ("README.md", "", ""),
        ("LICENSE.md", "", ""),
    ];
    assert_addresses(("style.css", ""), &[], &pages);
    let base = "https://example.com/shop/blob/main/";
    assert_addresses(
        ("style.css", ""),
        &["--base", base],
        &[("README.md", "", &format!("{base}README.md"))],
    );
}

#[test]
fn a_generators_settings_decide_the_address() {
    let hugo = "[permalinks]\nnews = '/:year/:title/'\n[languages.de]\nweight = 2";
    let pages = [
        ("content/Tea/_index.md", "", "/tea/"),
        ("content/Tea/Earl Grey.de.md", "", "/de/tea/earl-grey/"),
        ("content/news/a.md", "title: New teas!\ndate: 2020-03-09", "/2020/new-teas/"),
        ("content/b.md", "url: /visit", "/visit/"),
        ("themes/plain/notes.md", "", ""),
    ];
    assert_addresses(("hugo.toml", hugo), &[], &pages);
    let pages = [
        ("tea.md", "slug: unused", "/tea.html"),
        ("shop/_posts/2020-03-09-rye.md", "categories: [Bread]", "/shop/bread/2020/03/09/rye.html"),
        ("_teas/assam.md", "", "/t/assam/"),
        ("_site/tea.html", "", ""),
    ];
    assert_addresses(
        ("_config.yml", "collections: { teas: { output: true, permalink: '/t/:name/' } }"),
        &[],
        &pages,
    );
    let pages = [("README.md", "", "/"), ("tea.md", "", "/tea.html")];
    assert_addresses(("../mkdocs.yml", "docs_dir: site\nuse_directory_urls: false"), &[], &pages);
    let pages = [
        ("docs/01-tea/02-green.mdx", "", "/docs/tea/green"),
        ("docs/01-tea/a.md", "id: black", "/docs/tea/black"),
        ("blog/2020-03-09-rye/index.md", "", "/blog/2020/03/09/rye"),
    ];
    assert_addresses(("docusaurus.config.ts", ""), &[], &pages);
}

#[test]
fn settings_that_cannot_be_read_are_named() {
    let site = Site::new(&[("hugo.toml", b"[permalinks"), ("content/tea.md", b"Tea.")]);
    let note = site.index(&["--keywords-only"])["notes"][0].to_string();
    assert!(note.contains("hugo.toml cannot be read"), "{note}");
}

#[test]
fn the_base_may_be_that_of_the_site_or_of_the_folder() {
    for base in ["/shop", "/shop/site"] {
        assert_addresses(
            ("../_config.yml", ""),
            &["--base", base],
            &[("tea.md", "", "/shop/site/tea.html")],
        );
    }
}

#[test]
fn template_syntax_is_left_out_and_the_built_site_is_advised() {
    let source = "---\rtitle: Tea\rcups: 4\r---\r\
        {{% note kind=\"a\" %}}It makes {{ page.cups }} cups.{{% /note %}}{: .wide}\r\r\
        {% include offer.html %}\r\r\
        Ask {% data names.support %} in {% if x %}May{% else %}{% if y %}June{% endif %} only{% endif %}.\r\r\
        {%- comment -%}A secret.{%- endcomment -%}{# Another. #}\r\r\
        Write `{{ name }}` or {% raw %}{{ other }}{% endraw %} for {braces}.\r\r\
        > [!NOTE]\r> It is hot.\r\r\
        === \"Pot\"\r\r    !!! tip\r\r        Warm it.\r\r\
        ::: details Is it green?\rYes.\r:::\r\r\
        {{< tabs >}}{{< tab name=\"Cup\" >}}Fill it.{{< /tab >}}{{< /tabs >}}\r\rEnjoy.";
    let site = Site::new(&[("tea.md", source.as_bytes())]);
    assert_eq!(
        site.contents()[0].1,
        [
            "It makes 4 cups.",
            "Ask … in May.",
            "Write {{ name }} or {{ other }} for {braces}.",
            "It is hot.",
            "Pot | Warm it.",
            "Is it green? | Yes.",
            "Cup | Fill it.",
            "Enjoy.",
        ]
    );
    let note = site.index(&["--keywords-only"])["notes"][0].to_string();
    assert!(
        note.contains("missing from 1 page") && note.contains("index the built site"),
        "{note}"
    );
}
