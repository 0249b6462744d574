//! A request for embeddings, and its response. The caller embeds one text at a time, so that it
//! can stop when the client has gone.

use super::fields::Fields;
use super::refusal::Refusal;
use base64::prelude::{BASE64_STANDARD, Engine};
use emochat_core::limits::EMBEDDED_TEXTS;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    Float,
    Base64,
}

pub struct Embeddings {
    texts: Vec<String>,
    is_base64: bool,
    dimensions: Option<usize>,
    data: Vec<Value>,
    tokens: usize,
}

fn texts_in(input: Value) -> Result<Vec<String>, Refusal> {
    let refuse = |code, message: &str| Refusal::new(code, message, Some("input"));
    let text = |item| match item {
        Value::String(text) => Ok(text),
        // The ids are of OpenAI's tokenizer, which the request does not name.
        Value::Number(_) | Value::Array(_) => Err(refuse(
            "invalid_input",
            "\"input\" holds token ids, and this model needs the text. In LangChain, set check_embedding_ctx_length=False on OpenAIEmbeddings.",
        )),
        _ => Err(refuse("invalid_input", "\"input\" must be a string or a list of strings.")),
    };
    let texts: Vec<String> = match input {
        Value::Array(items) => items.into_iter().map(text).collect::<Result<_, _>>()?,
        one => vec![text(one)?],
    };
    if texts.len() > EMBEDDED_TEXTS {
        let message =
            format!("There are {} texts, and the limit is {EMBEDDED_TEXTS}.", texts.len());
        return Err(refuse("input_too_large", &message));
    }
    Ok(texts)
}

impl Embeddings {
    pub fn read(mut fields: Fields) -> Result<Self, Refusal> {
        Ok(Self {
            texts: texts_in(fields.required("input")?)?,
            is_base64: fields.optional("encoding_format")? == Some(Format::Base64),
            dimensions: fields.optional("dimensions")?,
            data: Vec::new(),
            tokens: 0,
        })
    }

    /// The first text that has no vector yet.
    pub fn next_text(&self) -> Option<&str> {
        self.texts.get(self.data.len()).map(String::as_str)
    }

    /// Takes that text's vector and its count of tokens.
    pub fn push(&mut self, (vector, tokens): (Vec<f32>, usize)) -> Result<(), Refusal> {
        if self.dimensions.is_some_and(|asked| asked != vector.len()) {
            let message = format!("This model's embeddings have {} dimensions.", vector.len());
            return Err(Refusal::new("invalid_option", message, Some("dimensions")));
        }
        let bytes = || Vec::from_iter(vector.iter().flat_map(|value| value.to_le_bytes()));
        let embedding =
            if self.is_base64 { json!(BASE64_STANDARD.encode(bytes())) } else { json!(vector) };
        let index = self.data.len();
        self.data.push(json!({ "object": "embedding", "index": index, "embedding": embedding }));
        self.tokens += tokens;
        Ok(())
    }

    pub fn body(&self, model: &str) -> Value {
        let usage = json!({ "prompt_tokens": self.tokens, "total_tokens": self.tokens });
        json!({ "object": "list", "data": self.data, "model": model, "usage": usage })
    }
}
