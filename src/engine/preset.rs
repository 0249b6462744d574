//! The models that can be asked for by name.

use serde::Serialize;

use emochat_core::Language;

#[derive(Debug, PartialEq, Serialize)]
pub struct Preset {
    pub name: &'static str,
    /// The Hugging Face repository of the GGUF `file`, which a browser loads.
    pub repository: &'static str,
    pub file: &'static str,
    pub licence: &'static str,
    /// The repository of the unquantised weights, which `pack` starts from.
    pub source: &'static str,
    /// The npm package's file with the adapter and probes that we trained for these weights.
    pub supplement: Option<&'static str>,
    /// The default system prompt for English, where the chat template's own serves less well.
    pub system: Option<&'static str>,
    pub temperature: Option<f64>,
    /// A large model is packed at 4 bits, and labels by a prompt: fitting heads would take an hour.
    pub is_large: bool,
}

const USUAL: Preset = Preset {
    name: "",
    repository: "",
    file: "",
    licence: "",
    source: "",
    supplement: None,
    system: None,
    temperature: None,
    is_large: false,
};

pub const GRANITE: &str = "granite-4.0-350m";
/// These two presets have no published file that a browser could load, so only `pack` knows them.
pub const EMO_MINI: &str = "emo-mini";
pub const EMO_SMALL: &str = "emo-small";

pub static PRESETS: [Preset; 7] = [
    Preset {
        name: GRANITE,
        repository: "ibm-granite/granite-4.0-350m-GGUF",
        file: "granite-4.0-350m-Q8_0.gguf",
        licence: "Apache-2.0",
        source: "ibm-granite/granite-4.0-350m",
        supplement: Some("granite-4.0-350m.data"),
        ..USUAL
    },
    Preset {
        name: "qwen2.5-0.5b",
        repository: "Qwen/Qwen2.5-0.5B-Instruct-GGUF",
        file: "qwen2.5-0.5b-instruct-q8_0.gguf",
        licence: "Apache-2.0",
        source: "Qwen/Qwen2.5-0.5B-Instruct",
        ..USUAL
    },
    Preset {
        name: "smollm2-360m",
        repository: "HuggingFaceTB/SmolLM2-360M-Instruct-GGUF",
        file: "smollm2-360m-instruct-q8_0.gguf",
        licence: "Apache-2.0",
        source: "HuggingFaceTB/SmolLM2-360M-Instruct",
        ..USUAL
    },
    Preset {
        name: "smollm2-135m",
        // A third party's conversion: we know of none by the publisher at this size.
        repository: "bartowski/SmolLM2-135M-Instruct-GGUF",
        file: "SmolLM2-135M-Instruct-Q8_0.gguf",
        licence: "Apache-2.0",
        source: "HuggingFaceTB/SmolLM2-135M-Instruct",
        ..USUAL
    },
    Preset {
        name: "qwen1.5-0.5b",
        repository: "Qwen/Qwen1.5-0.5B-Chat-GGUF",
        file: "qwen1_5-0_5b-chat-q8_0.gguf",
        licence: "Tongyi Qianwen Research (non-commercial use only)",
        source: "Qwen/Qwen1.5-0.5B-Chat",
        ..USUAL
    },
    Preset {
        name: "qwen3-0.6b",
        repository: "Qwen/Qwen3-0.6B-GGUF",
        file: "Qwen3-0.6B-Q8_0.gguf",
        licence: "Apache-2.0",
        source: "Qwen/Qwen3-0.6B",
        ..USUAL
    },
    Preset {
        name: "smollm2-1.7b",
        // A third party's conversion. The publisher's own is of a type that would double in memory.
        repository: "bartowski/SmolLM2-1.7B-Instruct-GGUF",
        file: "SmolLM2-1.7B-Instruct-Q4_0.gguf",
        licence: "Apache-2.0",
        source: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        supplement: None,
        system: Some(
            "You are a friendly, helpful assistant. Answer questions and do tasks directly, with no \
             preamble. When the user only tells you about their life, react to what they said in \
             one warm sentence and ask one question about it.",
        ),
        temperature: Some(0.0),
        is_large: true,
    },
];

impl Preset {
    pub fn find(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    pub fn default_for(language: Language) -> &'static Self {
        match language {
            Language::En => &PRESETS[0],
            Language::Zh => &PRESETS[1],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A browser's worker asks the chat runtime only about such names, and takes others for folders.
    #[test]
    fn a_presets_name_ends_with_its_size() {
        for Preset { name, .. } in &PRESETS {
            let number = name.strip_suffix(['m', 'b']);
            assert!(
                number.is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit())),
                "{name}"
            );
        }
    }
}
