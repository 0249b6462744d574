//! What sets single architectures apart, in the files that publishers and llama.cpp write.

use std::fs::{self, File};
use std::path::Path;

use candle_core::Device;
use candle_core::quantized::gguf_file::{self, Content, Value};
use emochat::ErrorCode::UnsupportedModel;
use emochat::{CallOptions, Output, Task};
use serde_json::json;

use crate::interop::{assert_same_perplexity, requantised};
use crate::pack_support::*;
use crate::reference::{GRANITE, LLAMA, QWEN2, TOLERANCE, random_tokens};
use crate::unquantised::{Divergence, Unquantised};

/// Sets these keys of a GGUF file, and removes those without a value.
pub fn edit_gguf(path: &Path, edits: &[(&str, Option<Value>)]) {
    let mut file = File::open(path).unwrap();
    let content = Content::read(&mut file).unwrap();
    let names = content.tensor_infos.keys();
    let tensors: Vec<_> =
        names.map(|name| (name, content.tensor(&mut file, name, &Device::Cpu).unwrap())).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let kept =
        content.metadata.iter().filter(|(key, _)| edits.iter().all(|(edited, _)| edited != key));
    let added = edits.iter().filter_map(|(key, value)| Some((*key, value.as_ref()?)));
    let metadata: Vec<_> = kept.map(|(key, value)| (key.as_str(), value)).chain(added).collect();
    gguf_file::write(&mut File::create(path).unwrap(), &metadata, &tensors).unwrap();
}

fn logits(model: &Path) -> Vec<f32> {
    open(model).unwrap().logits(&random_tokens()).unwrap()
}

fn reply(model: &Path, options: serde_json::Value) -> emochat::Reply {
    let options: CallOptions = serde_json::from_value(options).unwrap();
    match open(model).unwrap().run(Task::Chat("Hi".into()), options, |_| ()).unwrap() {
        Output::Chat(reply) => reply,
        other => panic!("{other:?}"),
    }
}

#[test]
fn granite_runs_from_a_gguf_with_the_keys_of_llama_cpps_converter() {
    let shop = Workshop::new(GRANITE);
    let gguf = shop.gguf();
    let heads = |counts: [i32; 3]| {
        ("granite.attention.head_count_kv", Some(Value::Array(counts.map(Value::I32).into())))
    };
    edit_gguf(
        &gguf,
        &[
            heads([2, 2, 2]),
            ("granite.attention.key_length", None),
            ("granite.attention.value_length", None),
            ("granite.expert_count", Some(Value::U32(0))),
            ("granite.rope.scaling.finetuned", Some(Value::Bool(true))),
            ("granite.ssm.state_size", Some(Value::U32(256))),
            ("emochat.end_tokens", None),
        ],
    );
    assert_eq!(logits(&requantised(&gguf, "Q8_0")), logits(&shop.out));

    // A Mamba layer has none.
    edit_gguf(&gguf, &[heads([2, 0, 2])]);
    assert_refused(open(&gguf), emochat::ErrorCode::InvalidModel, "head_count_kv");
}

#[test]
fn granites_hybrids_are_refused_by_name() {
    for (key, value, naming) in [
        ("layer_types", json!(["mamba", "attention", "mamba"]), "mamba"),
        ("num_local_experts", json!(8), "experts"),
        ("position_embedding_type", json!("nope"), "without RoPE"),
    ] {
        let shop = Workshop::new(GRANITE);
        edit_json(&shop.source.join("config.json"), |config| config[key] = value);
        assert_refused(shop.pack(), UnsupportedModel, naming);
    }
}

#[test]
fn llama_3s_rope_factors_match_candle_and_llama_cpp() {
    let shop = Workshop::new(LLAMA);
    let unscaled = Unquantised::open(&shop.source).unwrap();
    edit_json(&shop.source.join("config.json"), |config| {
        config["rope_scaling"] = json!({
            "rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        });
    });
    let gguf = shop.gguf();
    // candle's Llama answers for the last token only.
    let tokens = random_tokens();
    let ours: Vec<_> =
        open(&gguf).unwrap().logits_each(&tokens).unwrap().into_iter().step_by(7).collect();
    let error = |reference: &Unquantised| {
        let ends = (0..tokens.len()).step_by(7);
        let expected: Vec<_> =
            ends.map(|end| reference.llama_logits(&tokens[..=end]).unwrap()).collect();
        let error = Divergence::between(&expected, &ours).logit_error;
        println!("{error}");
        error
    };
    assert!(error(&Unquantised::open(&shop.source).unwrap()) < TOLERANCE);
    assert!(error(&unscaled) > 2.0 * TOLERANCE);
    assert_same_perplexity(&gguf);
}

#[test]
fn a_qwen2_gguf_without_a_rope_base_gets_a_million() {
    let shop = Workshop::new(QWEN2);
    let gguf = shop.gguf();
    edit_gguf(&gguf, &[("qwen2.rope.freq_base", None)]);
    assert_eq!(logits(&gguf), logits(&shop.out));
}

#[test]
fn a_template_file_wins_over_the_tokenizers_config() {
    let shop = Workshop::new(QWEN2);
    fs::write(shop.source.join("chat_template.jinja"), "Q:{{ messages[-1].content }}A:").unwrap();
    shop.pack().unwrap();
    assert_eq!(reply(&shop.out, json!({ "max_tokens": 1 })).usage.prompt_tokens, "Q:HiA:".len());
}

#[test]
fn sampling_defaults_to_the_generation_config_and_then_to_the_publishers_advice() {
    let first_tokens = |model: &Path, mut options: serde_json::Value| {
        options["max_tokens"] = json!(3);
        let seeded = |seed| {
            options["seed"] = json!(seed);
            reply(model, options.clone()).reply
        };
        (0..6).map(seeded).collect::<Vec<_>>()
    };
    let shop = Workshop::new(GRANITE);
    shop.pack().unwrap();
    let stated = json!({ "temperature": 1.5, "top_k": 5, "top_p": 0.75 });
    let (greedy, sampled) = (
        first_tokens(&shop.out, json!({ "temperature": 0 })),
        first_tokens(&shop.out, stated.clone()),
    );
    assert_ne!(greedy, sampled);
    assert_eq!(first_tokens(&shop.out, json!({})), greedy);

    fs::write(shop.source.join("generation_config.json"), stated.to_string()).unwrap();
    shop.pack().unwrap();
    assert_eq!(first_tokens(&shop.out, json!({})), sampled);
}
