//! `search-candidates INDEX [keywords | retrieval]` reads a question from each line, and prints its
//! candidates with their signals as a line of JSON. `train/search` learns from them. With `retrieval`,
//! the reranker is not run.

use emochat_search::indexer::OpenIndex;
use emochat_search::{EncoderSet, Encoders};

struct WithoutReranker<'a>(&'a dyn Encoders);

impl Encoders for WithoutReranker<'_> {
    fn set(&self) -> EncoderSet {
        self.0.set()
    }

    fn embed(&self, texts: &[&str]) -> emochat_core::Result<Vec<Vec<f32>>> {
        self.0.embed(texts)
    }

    fn relevances(&self, _: &str, passages: &[&str]) -> emochat_core::Result<Vec<f32>> {
        Ok(vec![0.0; passages.len()])
    }

    fn knows(&self, word: &str) -> bool {
        self.0.knows(word)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("Name an index.")?;
    let mode = arguments.next().unwrap_or_default();
    let open = OpenIndex::open(path.as_ref(), mode != "keywords")?;
    let embedder = open.encoders().filter(|_| mode == "retrieval").map(WithoutReranker);
    let encoders = embedder.as_ref().map(|own| own as &dyn Encoders).or(open.encoders());
    for question in std::io::stdin().lines() {
        println!("{}", serde_json::to_string(&open.index.candidates(&question?, encoders)?)?);
    }
    Ok(())
}
