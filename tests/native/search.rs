//! `index`, `search` and `answer`, on the real encoders and on sites as generators write them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use emochat_search::indexer::OpenIndex;
use emochat_search::{Page, Paragraph};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::pack_support::{edit_json, file_names, read_json};

const RETURNS: &str = r#"<!doctype html><title>Returns | Shop</title>
<header><nav><a href="/">Home</a> Teapots</nav></header>
<main><h1>Returns</h1>
<h2 id="bags">Bags <a class="headerlink" href="">¶</a></h2>
<p>Sealed bags can be returned within 14 days. Opened bags <b>cannot</b> be returned.
<p>We do not ship to:<ul><li>Canada<li>Japan</ul>
<details><summary>Do you take PayPal?</summary>No.</details>
<table id="fees"><tr><th>Zone<th>Speed<th>Fee<tr><td rowspan=2>Europe<td>Slow<td>€4<tr><td>Fast<td>€9</table>
<p hidden>Secret sale.<p><a href="/">Back to the shop</a><script>var tracking</script>
<p>Write &lt;img src=x&gt; to <a href="mailto:a@example.com">a@example.com</a></main>
<footer>Copyright</footer>"#;

pub struct Site(TempDir);

impl Site {
    pub fn new(files: &[(&str, &[u8])]) -> Self {
        let site = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, bytes)| site.write(name, bytes));
        site
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.0.path().join("site").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn folder(&self) -> PathBuf {
        self.0.path().join("site")
    }

    fn out(&self) -> PathBuf {
        self.0.path().join("out")
    }

    pub fn index(&self, flags: &[&str]) -> Value {
        run(self.0.path(), &[&["index", "site", "--out", "out"], flags].concat())
    }

    pub fn ask(&self, command: &str, text: &str) -> Value {
        self.ask_with(command, text, &[])
    }

    pub fn ask_with(&self, command: &str, text: &str, flags: &[&str]) -> Value {
        run(self.0.path(), &[&[command, text, "--index", "out"], flags].concat())
    }

    pub fn pages(&self) -> Value {
        let manifest = read_json(&self.out().join("index.json"));
        read_json(&self.out().join(manifest["pages"][0]["name"].as_str().unwrap()))
    }

    /// Indexes the site for keywords, and gives each page's address with its paragraphs. A paragraph
    /// under a heading reads "heading | text".
    pub fn contents(&self) -> Vec<(String, Vec<String>)> {
        let report = self.index(&["--keywords-only"]);
        assert!(report["error"].is_null(), "{report}");
        let line = |own: &Paragraph| match own.heading.as_str() {
            "" => own.sentences.concat(),
            heading => format!("{heading} | {}", own.sentences.concat()),
        };
        let pages: Vec<Page> = serde_json::from_value(self.pages()).unwrap();
        pages
            .into_iter()
            .map(|page| (page.url, page.paragraphs.iter().map(line).collect()))
            .collect()
    }
}

/// What the command prints as JSON: its result, or else its error.
fn run(folder: &Path, words: &[&str]) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_emochat"));
    let output = command.args(words).arg("--json").current_dir(folder).output().unwrap();
    let printed = if output.status.success() { output.stdout } else { output.stderr };
    serde_json::from_str(String::from_utf8(printed).unwrap().lines().last().unwrap()).unwrap()
}

#[test]
fn the_main_content_is_kept_with_its_context_and_nothing_else() {
    let site = Site::new(&[
        ("help/index.html", RETURNS.as_bytes()),
        ("draft.html", b"<meta name=ROBOTS content='NoIndex, follow'><p>Hidden text."),
        ("private.md", b"---\nnoindex: true\n---\nHidden text."),
        ("my notes.MD", b"---\ntitle: \"Notes\"\n---\n## Caf\xe9 hours\n\nWe open at nine, \xe0 la fran\xe7aise."),
    ]);
    site.index(&["--keywords-only", "--base", "https://example.com/shop"]);
    let bags =
        |sentences: &[&str]| json!({ "anchor": "bags", "heading": "Bags", "sentences": sentences });
    let item = |text| json!({ "anchor": "bags", "heading": "Bags", "lead": "We do not ship to:", "depth": 1, "marker": "•", "sentences": [text] });
    let row = |first, text| json!({ "anchor": "fees", "heading": "Bags", "first_cell": first, "cell_starts": [14, 27], "sentences": [text] });
    let expected = json!([
        { "url": "https://example.com/shop/help/", "title": "Returns", "paragraphs": [
            bags(&["Sealed bags can be returned within 14 days. ", "Opened bags cannot be returned."]),
            bags(&["We do not ship to:"]),
            item("Canada"),
            item("Japan"),
            { "anchor": "bags", "heading": "Bags › Do you take PayPal?", "is_in_panel": true, "sentences": ["No."] },
            row("Europe", "Zone: Europe; Speed: Slow; Fee: €4"),
            row("Fast", "Zone: Europe; Speed: Fast; Fee: €9"),
            { "anchor": "fees", "heading": "Bags", "sentences": ["Write <img src=x> to a@example.com"] },
        ] },
        { "url": "https://example.com/shop/my%20notes/", "title": "Notes", "paragraphs": [
            { "anchor": "café-hours", "heading": "Café hours", "sentences": ["We open at nine, à la française."] },
        ] },
    ]);
    assert_eq!(site.pages(), expected);
}

#[test]
fn an_answer_is_the_pages_own_words_or_null_and_a_rebuild_embeds_only_what_changed() {
    let site = Site::new(&[
        ("returns.html", RETURNS.as_bytes()),
        ("visit.md", b"# Visit\n\nDogs are welcome inside."),
    ]);
    let report = site.index(&[]);
    assert!(report["encoder_bytes"].as_u64().unwrap() < 50_000_000);
    let answer = site.ask("answer", "can i retrun an opened bag");
    assert_eq!(
        answer["quote"],
        "Sealed bags can be returned within 14 days. Opened bags cannot be returned."
    );
    assert_eq!(
        answer["url"],
        "/returns.html#bags:~:text=Sealed%20bags%20can%20be,bags%20cannot%20be%20returned%2E"
    );
    assert_eq!(
        site.ask("answer", "Do you deliver to Japan?")["quote"],
        "We do not ship to:\n• Canada\n• Japan"
    );
    assert_eq!(site.ask("search", "may I bring my puppy")[0]["title"], "Visit");
    for question in ["Are you hiring?", "Hello!", "", "???"] {
        assert_eq!(site.ask("answer", question), Value::Null, "{question}");
    }

    let files = file_names(&site.out()).len();
    site.write("visit.md", b"# Visit\n\nDogs are welcome inside. We close at six.");
    assert_eq!(site.index(&[])["embedded"], 1);
    assert_eq!(file_names(&site.out()).len(), files);
    assert!(site.ask("answer", "When do you close?")["quote"].as_str().unwrap().contains("at six"));
}

#[test]
fn a_passage_gets_the_same_vector_and_relevance_in_any_company() {
    let site = Site::new(&[("visit.md", b"# Visit\n\nDogs are welcome inside.")]);
    site.index(&[]);
    let open = OpenIndex::open(&site.out(), true).unwrap();
    let (encoders, long) = (open.encoders().unwrap(), "We ship tea to Europe. ".repeat(30));
    let passages =
        ["Dogs are welcome.", "No.", &long, "", "We close at six.", "Bags cost €4"].repeat(2);
    let vectors = encoders.embed(&passages).unwrap();
    let relevances = encoders.relevances("Can I bring a dog?", &passages).unwrap();
    for (at, passage) in passages.iter().enumerate().skip(5) {
        assert_eq!(encoders.embed(&[passage]).unwrap(), vectors[at..=at]);
        assert_eq!(
            encoders.relevances("Can I bring a dog?", &[passage]).unwrap(),
            [relevances[at]]
        );
    }
}

#[test]
fn a_chinese_site_gets_the_multilingual_encoders() {
    let site = Site::new(&[(
        "退货.md",
        "# 退货\n\n已经开封的茶叶不能退换。\n\n门店每天晚上八点关门。".as_bytes(),
    )]);
    site.index(&[]);
    assert_eq!(site.ask("answer", "开封的茶叶可以退吗？")["quote"], "已经开封的茶叶不能退换。");
    assert_eq!(site.ask("answer", "你们招人吗？"), Value::Null);
}

#[test]
fn what_cannot_be_indexed_or_opened_is_refused_by_its_cause() {
    let site = Site::new(&[("style.css", b"p {}")]);
    let assert_refused = |printed: Value, code: &str, naming: &str| {
        let is_named =
            printed["error"]["message"].as_str().is_some_and(|message| message.contains(naming));
        assert!(printed["error"]["code"] == code && is_named, "{printed}");
    };
    assert_refused(site.index(&["--keywords-only"]), "empty_input", "no HTML or Markdown");
    assert_refused(site.ask("answer", "a"), "invalid_file", "no index.json");
    site.write("a.html", format!("{}Deep text.", "<span>".repeat(20_000)).as_bytes());
    assert_refused(
        site.index(&["--keywords-only", "--base", "javascript:alert(1)"]),
        "invalid_input",
        "not http",
    );
    assert_eq!(site.index(&["--keywords-only"])["sentences"], 1);
    assert_refused(site.ask("search", &"a ".repeat(9_000)), "input_too_large", "question");

    let manifest = site.out().join("index.json");
    edit_json(&manifest, |json| json["pages"][0]["name"] = "../a.html".into());
    assert_refused(site.ask("search", "a"), "invalid_file", "plain file name");
    edit_json(&manifest, |json| json["version"] = 3.into());
    assert_refused(site.ask("search", "a"), "unsupported_version", "version 3");
    fs::write(&manifest, "[\"another tool's\"]").unwrap();
    assert_refused(site.index(&["--keywords-only"]), "invalid_option", "cannot be replaced");
    assert_eq!(fs::read_to_string(&manifest).unwrap(), "[\"another tool's\"]");
}

#[test]
fn an_index_of_version_1_opens_with_its_encoders() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let ask = |flags: &[&str]| {
        run(&fixtures, &[&["search", "on mondays ship", "--index", "index-v1"], flags].concat())
    };
    assert_eq!(
        ask(&["--keywords-only"])[0]["url"],
        "/shop.md#shipping:~:text=We%20ship%20on%20Mondays%2E"
    );
    assert_eq!(ask(&[])[0]["title"], "Shipping");
    assert_ne!(ask(&[])[0]["score"], ask(&["--keywords-only"])[0]["score"]);
    let answer = run(&fixtures, &["answer", "Do you ship on Mondays?", "--index", "index-v1"]);
    assert!(answer["quote"].as_str().unwrap().contains("We ship on Mondays."), "{answer}");
}

#[test]
fn an_index_of_version_2_opens_with_its_lists_and_code() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let hits = run(&fixtures, &["search", "descale", "--index", "index-v2"]);
    assert_eq!(hits[0]["text"], "To descale it:\n1. Add vinegar.\n2. Run this:\nkettle boil");
}
