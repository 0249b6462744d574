//! tests/cases.json on the library itself. tests/cases.mjs describes its format.

use std::collections::HashMap;

use emochat::{CallOptions, Engine, Event, Options, Task};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cli::model;

#[derive(Deserialize)]
struct Table {
    model: String,
    cases: Vec<Case>,
    together: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    #[serde(default)]
    name: String,
    call: String,
    input: Value,
    repeat: Option<usize>,
    #[serde(default)]
    options: CallOptions,
    expect: Option<Value>,
    error: Option<String>,
}

impl Case {
    fn text(&self) -> String {
        self.input.as_str().unwrap().repeat(self.repeat.unwrap_or(1))
    }

    fn task(&self) -> Task {
        match self.call.as_str() {
            "emo" => Task::Emo(self.text()),
            "emoBatch" => Task::EmoBatch(serde_json::from_value(self.input.clone()).unwrap()),
            "chat" => Task::Chat(self.text()),
            "ask" => Task::Ask(self.text()),
            "both" => Task::Both(self.text()),
            other => panic!("unknown call {other}"),
        }
    }

    fn run(&self, engine: &mut Engine) -> Value {
        let result = match self.call.as_str() {
            "route" => engine.route(&self.text()).map(|route| json!(route)),
            _ => engine.run(self.task(), self.options.clone(), |_| {}).map(|output| json!(output)),
        };
        result.unwrap_or_else(|error| json!({ "error": error }))
    }
}

fn holds(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::Object(fields)) => {
            fields.iter().all(|(name, value)| holds(&actual[name], value))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| holds(a, b))
        }
        _ => actual == expected,
    }
}

/// A result without what depends on the moment: its times, and how much of its prompt was cached.
fn lasting(mut result: Value) -> Value {
    if let Value::Object(fields) = &mut result {
        fields.retain(|name, _| !name.ends_with("_ms") && name != "cached_tokens");
        fields.values_mut().for_each(|value| *value = lasting(value.take()));
    }
    result
}

#[test]
fn the_table_of_cases_holds() {
    let table: Table = serde_json::from_str(include_str!("../cases.json")).unwrap();
    let mut engine = Engine::open(model(&table.model), Options::default()).unwrap();

    let mut failures = Vec::new();
    for case in &table.cases {
        let expected = case
            .expect
            .clone()
            .unwrap_or_else(|| json!({ "error": { "code": case.error.clone().unwrap() } }));
        let actual = case.run(&mut engine);
        if !holds(&actual, &expected) {
            failures.push(format!("{}: expected {expected}, got {actual}", case.name));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    let ids: Vec<u32> = table
        .together
        .iter()
        .map(|case| engine.submit(case.task(), case.options.clone()).unwrap())
        .collect();
    let mut at_once = HashMap::new();
    while engine.wait_ms().is_some() {
        for event in engine.step() {
            if let Event::Done { id, output } = event {
                at_once.insert(id, json!(output));
            }
        }
    }
    for (case, id) in table.together.iter().zip(ids) {
        assert_eq!(at_once[&id]["source"], "model");
        assert_eq!(lasting(at_once[&id].clone()), lasting(case.run(&mut engine)), "{}", case.input);
    }
}
