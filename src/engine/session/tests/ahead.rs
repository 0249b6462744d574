//! Compactions that run early, so that no first token waits for one.

use super::*;

/// An engine whose passes take one token each.
fn counting_rig() -> Rig {
    Rig::with(Options { batch_tokens: 1, ..Options::default() })
}

/// What the model computed for a turn.
#[derive(Debug)]
struct Computed {
    before_first_token: usize,
    /// From the first token to the turn's end, without the reply's own tokens.
    for_compaction: usize,
}

/// The clock moves by one with each step, so a reply's times are numbers of tokens.
fn count(rig: &mut Rig, session: &str, text: &str, max_tokens: usize) -> Computed {
    let options = CallOptions { max_tokens: Some(max_tokens), ..greedy(session) };
    rig.engine.submit(Task::Chat(text.into()), options).unwrap();
    let mut steps = 0;
    loop {
        rig.now_ms.update(|now| now + 1.0);
        steps += 1;
        if let Some(Event::Done { output: Output::Chat(reply), .. }) = rig.step().pop() {
            assert_eq!(reply.latency_ms, steps as f64);
            let before_first_token = reply.first_token_ms as usize;
            let for_compaction = steps + 1 - before_first_token - reply.usage.completion_tokens;
            return Computed { before_first_token, for_compaction };
        }
    }
}

/// It is put as a question, since recall reads no other message.
fn report(turn: usize) -> String {
    format!("On day {turn} it rained near the harbour, and everyone closed the shutters?")
}

fn compacted(rig: &Rig, session: &str) -> u64 {
    rig.saved(session)["view"]["folded"].as_u64().unwrap()
}

/// Holds `turns` turns with `before` ahead of each, and gives what was computed for them.
fn converse(
    options: Value,
    turns: usize,
    reply_tokens: usize,
    mut before: impl FnMut(&mut Rig),
) -> Vec<Computed> {
    let mut rig = counting_rig();
    let session = rig.open(options);
    rig.rest();
    let turn = |turn| {
        before(&mut rig);
        count(&mut rig, &session, &report(turn), reply_tokens)
    };
    let computed = (0..turns).map(turn).collect();
    assert!(compacted(&rig, &session) + 12 > turns as u64);
    computed
}

#[test]
fn with_little_or_no_idle_time_no_first_token_waits_for_a_compaction() {
    for (memory, reply_tokens, idle_tokens) in
        [("mix", 18, 0), ("mix", 18, 30), ("mix", 1, 0), ("recall", 18, 0)]
    {
        let idle = |rig: &mut Rig| (0..idle_tokens).for_each(|_| drop(rig.engine.step()));
        let turns = converse(json!({ "memory": memory }), 50, reply_tokens, idle);
        // Recall's tokens count in full, though they pass one layer only.
        let mut tokens: Vec<usize> = turns.iter().map(|turn| turn.before_first_token).collect();
        tokens.sort_unstable();
        assert!(tokens[49] <= 2 * tokens[25], "{memory}, {reply_tokens}: {turns:?}");
    }
}

#[test]
fn given_idle_time_a_reply_carries_no_more_than_its_own_turn() {
    let turns = converse(json!({}), 26, 2, Rig::rest);
    let carrying: Vec<usize> = (0..26).filter(|&turn| turns[turn].for_compaction > 0).collect();
    assert_eq!(carrying, [9, 14, 19, 24], "{turns:?}");
    assert!(turns.iter().all(|turn| turn.for_compaction < 60), "{turns:?}");
}

#[test]
fn a_long_reply_carries_the_rest_of_a_compaction_and_enters_the_next_window_as_it_is_written() {
    let mut rig = Rig::new();
    let id = rig.open(json!({ "window_cap": 4096, "window_floor": 2048, "memory": "attention" }));
    (0..9).for_each(|turn| drop(rig.say(&id, &report(turn))));
    let options = CallOptions { max_tokens: Some(100), stream: true, ..greedy(&id) };
    rig.engine.submit(Task::Chat(report(9)), options).unwrap();
    let mut silent_steps = 0;
    loop {
        match rig.step().pop() {
            Some(Event::Done { .. }) => break,
            Some(_) => silent_steps = 0,
            None => silent_steps += 1,
        }
    }
    assert!(silent_steps <= 2, "{silent_steps} steps between the last text and the result");

    let session = rig.engine.as_chat_model().sessions.find(&id).unwrap();
    let next = session.next_window.borrow().as_ref().unwrap().cache().unwrap();
    let current = session.cache.borrow().clone().unwrap();
    assert!(next.tokens().ends_with(&current.tokens()[current.len() - 60..]));
}

#[test]
fn idle_work_that_is_cut_short_again_and_again_loses_nothing() {
    let steps_to_rest = |is_interrupted: bool| {
        let mut rig = counting_rig();
        rig.open(json!({ "memory": "mix", "from": transcript((0..5).map(report)) }));
        let is_done = |&step: &usize| {
            // By then the current window has been prefilled. Its passes are not what this test
            // counts.
            if is_interrupted && step > 200 {
                rig.engine.close_session("another");
            }
            rig.step();
            rig.engine.wait_ms().is_none()
        };
        (0..2000).find(is_done).unwrap()
    };
    let undisturbed = steps_to_rest(false);
    assert!(undisturbed > 400, "{undisturbed}");
    assert_eq!(steps_to_rest(true), undisturbed);
}

#[test]
fn a_turn_that_is_aborted_while_it_carries_the_compaction_leaves_no_trace() {
    let [plain, aborted] = [None, Some(3)].map(|stride| {
        let mut rig = Rig::new();
        let session = rig.open(json!({}));
        for turn in 0..16 {
            for steps in stride.into_iter().flat_map(|stride| (1..12).step_by(stride)) {
                let options = CallOptions { max_tokens: Some(100), ..greedy(&session) };
                let call = rig.engine.submit(Task::Chat("Never mind.".into()), options).unwrap();
                (0..steps).for_each(|_| assert!(rig.step().is_empty()));
                rig.engine.cancel(call);
            }
            rig.say(&session, &report(turn));
        }
        (rig.export(&session), rig.next_logits(&session))
    });
    assert_eq!(plain.0, aborted.0);
    assert!(plain.1 == aborted.1);
}

#[test]
fn a_message_that_overflows_the_cap_brings_the_planned_compaction_forward() {
    let mut rig = Rig::new();
    let session = rig.open(json!({ "window_cap": 512 }));
    (0..7).for_each(|turn| drop(rig.say(&session, &report(turn))));
    rig.rest();
    let usage = rig.say(&session, &" word".repeat(270)).usage;
    assert_eq!(compacted(&rig, &session), 4);
    assert!(usage.prompt_tokens - usage.cached_tokens < 290, "{usage:?}");
}

#[test]
fn a_session_that_is_opened_for_one_turn_builds_nothing_ahead() {
    let mut rig = counting_rig();
    let session = rig.open(json!({ "memory": "mix", "from": transcript((0..7).map(report)) }));
    let carried = [7, 8].map(|turn| count(&mut rig, &session, &report(turn), 2).for_compaction > 0);
    assert_eq!(carried, [false, true]);
}

#[test]
fn under_pressure_the_next_window_goes_before_the_current_one() {
    let budget = Rig::new().kv_bytes() + Rig::new().bytes_of(2000);
    let mut rig = Rig::with_budget(budget);
    let session = rig.open(json!({ "memory": "mix", "from": transcript((0..8).map(report)) }));
    rig.rest();
    let both = rig.kv_bytes();
    assert!(rig.engine.as_chat_model().make_room(budget - both + 1));
    assert!(rig.kv_bytes() < both && rig.cached_text(&session).is_some());
}
