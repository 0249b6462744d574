//! The queue on an encoder.

use super::*;
use crate::{Emotion, EncoderLoading, Example, Priority};
use emochat_core::ErrorCode;

fn encoder() -> (Engine, Time) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/encoder-v1");
    let (mut file, time) = (Vec::new(), Time::default());
    crate::model::folder::read_folder(&folder).unwrap().read_to_end(&mut file).unwrap();
    let clock = Rc::clone(&time);
    let now = Rc::new(move || clock.get());
    let mut loading =
        EncoderLoading::new(Options::default(), emochat_risk::TRAINED, Pool::new(1), now).unwrap();
    loading.push(&file).unwrap();
    (loading.into_engine().unwrap(), time)
}

/// Calls that take dozens of passes.
fn long_calls() -> [Task; 3] {
    let texts = Vec::from_iter((0..200).map(|number| format!("so good {number}")));
    let row = |(text, label): (&String, &str)| Example { text: text.clone(), label: label.into() };
    let rows = texts.iter().zip(["odd", "even"].into_iter().cycle()).map(row).collect();
    let long_text = String::from_iter((0..1_000).map(|day| format!("{day} was so good. ")));
    [Task::Learn(rows), Task::EmoBatch(texts), emo(&long_text)]
}

fn start(engine: &mut Engine, task: Task, options: CallOptions) -> u32 {
    let id = engine.submit(task, options).unwrap();
    assert!((0..5).all(|_| step(engine).is_empty()));
    id
}

#[test]
fn a_new_label_does_not_wait_for_a_long_call() {
    for task in long_calls() {
        let (mut engine, _) = encoder();
        let long = start(&mut engine, task, CallOptions::default());
        let label = engine.submit(emo("Lovely"), CallOptions::default()).unwrap();
        assert_eq!(ids(&step(&mut engine)), [label]);
        assert_eq!(ids(&settle(&mut engine)), [long]);
    }
}

#[test]
fn priority_decides_until_a_call_has_waited_long() {
    let at = |priority| CallOptions { priority, ..CallOptions::default() };
    let ((mut engine, time), [_, batch, _]) = (encoder(), long_calls());
    let patient = engine.submit(emo("Take your time"), at(Priority::Background)).unwrap();
    start(&mut engine, batch, at(Priority::Normal));
    let urgent = engine.submit(emo("Right now"), at(Priority::Interactive)).unwrap();
    assert_eq!(ids(&step(&mut engine)), [urgent]);
    let first_to_end = (0..10).find_map(|_| {
        time.update(|now| now + 1_000.0);
        ids(&step(&mut engine)).pop()
    });
    assert_eq!(first_to_end, Some(patient));
}

#[test]
fn a_long_call_that_is_cancelled_or_overdue_ends_at_once_and_leaves_no_trace() {
    let expected = encoder().0.emo("so bad").unwrap();
    for task in long_calls() {
        let (mut engine, time) = encoder();
        let cancelled = start(&mut engine, task.clone(), CallOptions::default());
        engine.cancel(cancelled);
        assert_eq!(engine.wait_ms(), None);

        start(&mut engine, task, CallOptions { deadline_ms: Some(100.0), ..Default::default() });
        time.set(100.0);
        let (_, result) = step(&mut engine).pop().unwrap();
        assert_eq!(result.unwrap_err().code(), ErrorCode::DeadlineExceeded);
        assert_eq!(engine.emo("so bad").unwrap(), expected);
    }
}

fn emotion(result: Result<Output>) -> Emotion {
    let Ok(Output::Emo(emotion)) = result else { panic!("{result:?}") };
    emotion
}

fn emotions(ended: Vec<(u32, Result<Output>)>) -> Vec<Emotion> {
    ended.into_iter().map(|(_, result)| emotion(result)).collect()
}

#[test]
fn single_calls_share_a_pass_and_get_the_bits_that_they_get_alone() {
    let ((mut engine, _), texts) = (encoder(), ["so bad", "好 good", "so good"]);
    let alone = texts.map(|text| engine.emo(text).unwrap());
    let at = |priority| CallOptions { priority, ..CallOptions::default() };
    let behind = engine.submit(emo("later"), at(Priority::Background)).unwrap();
    for text in texts {
        engine.submit(emo(text), at(Priority::Normal)).unwrap();
    }
    assert_eq!(emotions(step(&mut engine)), alone);
    assert_eq!(ids(&step(&mut engine)), [behind]);
}

#[test]
fn calls_that_read_other_states_do_not_share_a_pass() {
    let (mut engine, _) = encoder();
    let file =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/classifier-v3.json");
    let classifier = Some(std::fs::read_to_string(file).unwrap());
    let both = [CallOptions::default(), CallOptions { classifier, ..CallOptions::default() }];
    let alone = both.clone().map(|options| emotion(engine.run(emo("aa 11"), options, |_| ())));
    for options in both {
        engine.submit(emo("aa 11"), options).unwrap();
    }
    assert_eq!(emotions(step(&mut engine)), alone[..1]);
    assert_eq!(emotions(step(&mut engine)), alone[1..]);
}

#[test]
fn passes_are_full_and_bounded_for_many_calls_as_for_a_batch() {
    let texts = vec!["so good, and so bad".to_owned(); 64];
    for tasks in [texts.iter().map(|text| emo(text)).collect(), vec![Task::EmoBatch(texts)]] {
        let (mut engine, _) = encoder();
        for task in tasks {
            engine.submit(task, CallOptions::default()).unwrap();
        }
        settle(&mut engine);
        let tokens = engine.metrics().batch_tokens;
        assert!((112.0..=128.0).contains(&tokens.p95), "{tokens:?}");
    }
}

#[test]
fn a_long_text_is_read_once_even_where_neutral_is_not_offered() {
    let passes = |labels: &[&str]| {
        let ((mut engine, _), labels) = (encoder(), labels.iter().map(|&own| own.into()));
        let options = CallOptions { labels: Some(labels.collect()), ..CallOptions::default() };
        let text = String::from_iter((0..60).map(|day| format!("{day} was so good. ")));
        engine.submit(emo(&text), options).unwrap();
        (1..).find(|_| !step(&mut engine).is_empty())
    };
    assert_eq!(passes(&["positive", "negative"]), passes(&["positive", "neutral", "negative"]));
}
