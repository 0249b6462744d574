//! What a chat model reads: its own files, sessions, classifiers and stop strings.

use super::support::{FIXTURES, engine_options};
use emochat_core::{Message, Role};
use emochat_engine::text::{ReplyText, Template};
use emochat_engine::{CallOptions, Engine, Output, SessionOptions, Task};
use std::cell::RefCell;

thread_local!(static ENGINE: RefCell<Engine> = {
    Engine::open(format!("{FIXTURES}/pack-v1"), engine_options()).expect("the fixture").into()
});

fn brief() -> CallOptions {
    let mut options = CallOptions::default();
    (options.max_tokens, options.seed) = (Some(2), Some(0));
    options
}

pub fn gguf(bytes: &[u8]) -> bool {
    Engine::read(bytes, engine_options())
        .is_ok_and(|mut engine| engine.run(Task::Chat("Hi".into()), brief(), |_| ()).is_ok())
}

pub fn template(text: &str) -> bool {
    Template::new(Some(text), "<s>".into(), "</s>".into())
        .render(&[Message::new(Role::User, "Hi"), Message::new(Role::Assistant, "你好")])
        .is_ok()
}

pub fn session(text: &str) -> bool {
    ENGINE.with_borrow_mut(|engine| resume(engine, text))
}

fn resume(engine: &mut Engine, text: &str) -> bool {
    let from = |text: &str| {
        let mut options = SessionOptions::default();
        options.from = Some(text.into());
        options
    };
    let Ok(id) = engine.open_session(from(text)) else { return false };
    let mut turn = brief();
    turn.session = Some(id.clone());
    let answered = engine.run(Task::Chat("Hi".into()), turn, |_| ()).is_ok();
    let export = engine.export_session(&id).expect("it is open");
    let again = engine.open_session(from(&export)).expect("an export opens");
    assert_eq!(engine.export_session(&again), Ok(export));
    [id, again].iter().for_each(|id| engine.close_session(id));
    answered
}

pub fn classifier(text: &str) -> bool {
    ENGINE.with_borrow_mut(|engine| classify(engine, text))
}

pub fn classify(engine: &mut Engine, text: &str) -> bool {
    let mut options = CallOptions::default();
    options.classifier = Some(text.into());
    let Ok(Output::Emo(emotion)) = engine.run(Task::Emo("Hi".into()), options, |_| ()) else {
        return false;
    };
    assert!((emotion.scores.iter().map(|(_, score)| score).sum::<f64>() - 1.0).abs() < 1e-9);
    true
}

/// Stop strings between commas, a line break, then a reply's tokens between bars.
pub fn stops(bytes: &[u8]) -> bool {
    let mut lines = bytes.splitn(2, |&byte| byte == b'\n');
    let stops = String::from_utf8_lossy(lines.next().unwrap_or_default());
    let stops: Vec<String> = stops.split(',').filter(|s| !s.is_empty()).map(Into::into).collect();
    let (mut reply, mut unstopped) = (ReplyText::new(&stops), ReplyText::default());
    let mut shown = String::new();
    for token in lines.next().unwrap_or_default().split(|&byte| byte == b'|') {
        if !reply.is_stopped() {
            unstopped.push(token);
            reply.push(token);
            shown += reply.release(false);
        }
    }
    shown += reply.release(true);
    let whole = unstopped.into_text();
    let stop = stops.iter().filter_map(|stop| whole.find(stop)).min();
    assert_eq!(shown, whole[..stop.unwrap_or(whole.len())]);
    assert!(reply.is_stopped() == stop.is_some() && !shown.contains('\u{fffd}'));
    stop.is_some()
}
