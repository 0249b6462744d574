//! What scripts/fuzz.sh feeds: each reader must give a usable value or an error, for any bytes.

mod chat;
mod encoders;
mod schema_maker;
mod schemas;
mod search;
mod support;
mod table;

use emochat_engine::Router;
use emochat_engine::model::manifest::Manifest;
use emochat_search::IndexManifest;
use support::{fixture, fixtures, joined_parts, text};

pub struct Reader {
    pub name: &'static str,
    /// Whether the reader took the bytes.
    pub feed: fn(&[u8]) -> bool,
    /// Sound inputs, from which the fuzzer starts.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const READERS: &[Reader] = &[
    Reader {
        name: "manifest",
        feed: |bytes| Manifest::parse(&text(bytes)).is_ok(),
        seeds: || fixtures(&["pack-v1/manifest.json", "aspects-v1/manifest.json"]),
    },
    Reader { name: "gguf", feed: chat::gguf, seeds: || vec![joined_parts("pack-v1")] },
    Reader {
        name: "rules",
        feed: |bytes| {
            Router::from_json(&text(bytes)).map(|router| router.route("not 太好, love?")).is_ok()
        },
        seeds: || fixtures(&["rules-v1.json"]),
    },
    Reader {
        name: "session",
        feed: |bytes| chat::session(&text(bytes)),
        seeds: || fixtures(&["session-v1.json"]),
    },
    Reader {
        name: "classifier",
        feed: |bytes| chat::classifier(&text(bytes)),
        seeds: || fixtures(&["classifier-v1.json"]),
    },
    Reader {
        name: "template",
        feed: |bytes| chat::template(&text(bytes)),
        seeds: || fixtures(&["template.jinja"]),
    },
    Reader { name: "stops", feed: chat::stops, seeds: || vec!["END,结束\nThe E|N|D".into()] },
    Reader {
        name: "table",
        feed: table::in_any_format,
        seeds: || {
            let sample = |name| fixture(&format!("../../www/demo/static/samples/{name}.csv"));
            vec![b"label,text\npositive,\"Good, really\"\n".into(), sample("en"), sample("zh")]
        },
    },
    Reader { name: "encoder", feed: encoders::for_labels, seeds: encoders::label_seeds },
    Reader {
        name: "encoder-classifier",
        feed: encoders::classifier,
        seeds: || fixtures(&["classifier-v3.json", "classifier-v3-refined.json"]),
    },
    Reader { name: "aspects", feed: encoders::for_aspects, seeds: encoders::aspect_seeds },
    Reader { name: "search-encoder", feed: encoders::for_search, seeds: encoders::search_seeds },
    Reader {
        name: "index-manifest",
        feed: |bytes| IndexManifest::parse(bytes).is_ok(),
        seeds: || fixtures(&["index-v1/index.json", "index-v2/index.json"]),
    },
    Reader { name: "index", feed: search::index, seeds: search::index_seeds },
    Reader { name: "site", feed: search::site, seeds: search::site_seeds },
    Reader { name: "schema", feed: schemas::written, seeds: schemas::written_seeds },
    Reader { name: "keywords", feed: schemas::made, seeds: schema_maker::seeds },
    Reader { name: "pattern", feed: schemas::pattern, seeds: schemas::pattern_seeds },
];

/// A seed that is refused would leave the fuzzer at the reader's first check.
#[test]
fn every_reader_takes_its_seeds() {
    for Reader { name, feed, seeds } in READERS {
        let seeds = seeds();
        assert!(!seeds.is_empty(), "{name}");
        for seed in seeds {
            assert!(feed(&seed), "{name}: {}", text(&seed[..seed.len().min(200)]));
        }
    }
}
