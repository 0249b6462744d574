//! An index's pages and vectors, and the files of a site that an index is made from.

use super::support::{fixture, lines, text};
use emochat_core::Result;
use emochat_search::indexer::{IndexOptions, OpenIndex, build_index};
use emochat_search::{Context, EncoderSet, Encoders, Index};
use serde_json::json;

/// Stands in for the encoders, which would take nearly all of the time.
struct LetterCounts;

impl Encoders for LetterCounts {
    fn set(&self) -> EncoderSet {
        EncoderSet::Multilingual
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let embed = |text: &&str| {
            let mut counts = [1.0f32; 32];
            text.bytes().for_each(|byte| counts[usize::from(byte % 32)] += 1.0);
            let length = counts.iter().map(|count| count * count).sum::<f32>().sqrt();
            counts.map(|count| count / length).to_vec()
        };
        Ok(texts.iter().map(embed).collect())
    }

    fn relevances(&self, question: &str, passages: &[&str]) -> Result<Vec<f32>> {
        let shared = |own: &&str| question.split(' ').filter(|word| own.contains(word)).count();
        Ok(passages.iter().map(|own| 8.0 * shared(own) as f32 - 6.0).collect())
    }

    fn knows(&self, word: &str) -> bool {
        word.len() < 6
    }
}

/// Asks each question after the one before, on the index's first page.
fn converse(index: &Index, questions: &[&str], encoders: Option<&dyn Encoders>) -> bool {
    let mut context =
        Context { after: None, page: index.pages().next().map(|page| page.url.clone()) };
    questions.iter().all(|question| {
        let Ok(found) = index.find(question, None, &context, encoders) else { return false };
        assert!(found.hits.iter().all(|hit| hit.source.score.is_finite()));
        // Even a hit that is no answer stands for one, so that more follow-ups are tried.
        context.after = found.hits.first().map(|hit| {
            let mut last = json!(hit);
            (last["quote"], last["question"]) = (json!(hit.text), json!(question));
            serde_json::from_value(last).expect("a quote comes back")
        });
        true
    })
}

/// Questions between bars, the pages, and their vectors if it has any, each on a line.
pub fn index(input: &[u8]) -> bool {
    let [questions, pages, vectors] = lines(input);
    let Ok(mut index) = Index::read(pages) else { return false };
    if !vectors.is_empty() && index.set_vectors(vectors).is_err() {
        return false;
    }
    while index.unembedded().is_some() {
        index.embed_next(&LetterCounts, None).expect("it cannot fail");
    }
    let questions = text(questions);
    let questions = Vec::from_iter(questions.split('|').take(4));
    converse(&index, &questions, None) && converse(&index, &questions, Some(&LetterCounts))
}

pub fn index_seeds() -> Vec<Vec<u8>> {
    let tea = |name: &str, price: &str| {
        let row = format!("大小: 大; 价格: {price}");
        let paragraphs = json!([
            { "sentences": [format!("{name} costs {price}. "), "It has no nuts. ", "尺寸如下："] },
            { "heading": "Sizes › 大", "first_cell": "大", "cell_starts": [13], "sentences": [row] },
            { "heading": "Sizes › 大", "is_in_panel": true, "sentences": ["Version 2.4.1, C++."] },
        ]);
        json!({ "url": format!("/tea/{name}.html"), "title": name, "paragraphs": paragraphs })
    };
    let teas = json!([tea("Green", "$4"), tea("乌龙", "$5")]).to_string().into_bytes();
    let [first, vectors, second] =
        ["v1/pages-fb91156647ae.txt", "v1/vectors-de29d6628f11.bin", "v2/pages-220520afe679.txt"]
            .map(|name| fixture(&format!("index-{name}")));
    let seed = |questions: &str, pages: &[u8], vectors: &[u8]| {
        [questions.as_bytes(), pages, vectors].join(&b'\n')
    };
    vec![
        seed("When do you ship?|And on Mondays?", &first, &vectors),
        seed("How do I descale it?|hard water weeks|vinegr", &second, &[]),
        seed("What does Green cost?|And 乌龙?|Has it nuts?|大的价格呢？", &teas, &[]),
    ]
}

/// A page's first byte picks its kind, and the file that tells which generator builds it.
const PAGE_KINDS: [(&str, &str); 7] = [
    ("page.html", ".keep"),
    ("page.md", ".keep"),
    ("page.md", "_config.yml"),
    ("content/page.md", "hugo.toml"),
    ("docs/page.md", "mkdocs.yml"),
    ("docs/page.mdx", "docusaurus.config.js"),
    ("page.txt", ".keep"),
];

pub fn site(input: &[u8]) -> bool {
    let Some((&kind, page)) = input.split_first() else { return false };
    let (name, settings) = PAGE_KINDS[usize::from(kind) % PAGE_KINDS.len()];
    let folder = tempfile::tempdir().expect("a folder");
    let [site, out] = ["site", "index"].map(|name| folder.path().join(name));
    std::fs::create_dir_all(site.join(name).with_file_name("")).expect("a folder");
    std::fs::write(site.join(name), page).expect("a file");
    std::fs::write(site.join(settings), "").expect("a file");
    let options = IndexOptions { base: "/".into(), language: None, keywords_only: true };
    if build_index(Some(&site), &out, &options, |_| ()).is_err() {
        return false;
    }
    let index = OpenIndex::open(&out, false).expect("a new index opens").index;
    // The page's own words find each of its parts.
    let paragraphs = index.pages().flat_map(|page| &page.paragraphs);
    let sentences = paragraphs.filter_map(|paragraph| paragraph.sentences.last());
    let questions = sentences.map(|own| &own[..own.floor_char_boundary(40)]).take(8);
    converse(&index, &Vec::from_iter(questions), None)
}

const HTML: &str = r#"<meta charset="utf-8"><title>Tea | Shop</title><nav><a href="/">Home</a></nav>
<main data-pagefind-body><h1>Tea</h1><h2 id="p">Pri&shy;ces</h2><p>We sell these:</p>
<table><caption>Sizes</caption><thead><tr><th rowspan="2">Size<th colspan="2">Price<tr><th>EU<th>US</thead>
<tr><td>大<td><s>$5</s> $4<sup>99</sup><td><img alt="Yes"><tr hidden><td>Old</table>
<ol start="3" reversed><li value="9">Boil.<ul><li>Wait。<pre><code>tea brew</code></pre></ul></ol>
<div role="tablist"><button role="tab" aria-controls="a" id="t">Mac</button></div>
<div role="tabpanel" id="a" aria-labelledby="t" hidden>Open it.</div>
<details><summary>Nuts?</summary>None.</details><dl><dt>Tel<dd>1<br>2</dl>
<p style="display: none; font-size: 0">Unseen.</p></main>"#;

pub fn site_seeds() -> Vec<Vec<u8>> {
    let source = |name: &str| fixture(&format!("../generators/sites/{name}"));
    let pages = [
        HTML.into(),
        source("vitepress/help/setup.md"),
        source("jekyll/help/setup.md"),
        source("hugo/content/Help/guarantee.md"),
        source("mkdocs/docs/help/setup.md"),
        source("docusaurus/docs/01-help/02-setup.mdx"),
    ];
    (0..).zip(pages).map(|(kind, page): (u8, Vec<u8>)| [vec![kind], page].concat()).collect()
}
