//! Reads a recall set.
//!
//! `[facts]` opens a conversation, which goes on with the `[small talk]` above it. A turn is
//! `message | reply`, and a fact is `? question | the question in other words | answer`.

use serde_json::{Value, json};

pub struct Fact {
    pub questions: [&'static str; 2],
    pub answer: &'static str,
}

#[derive(Default)]
pub struct Conversation {
    pub is_chinese: bool,
    pub facts: Vec<Fact>,
    turns: Vec<[&'static str; 2]>,
}

impl Conversation {
    /// Its first `turns` turns, as an exported session.
    pub fn export(&self, turns: usize, view: &Value) -> String {
        let messages = self.turns[..turns].iter().flat_map(|[said, reply]| {
            [
                json!({ "role": "user", "content": said }),
                json!({ "role": "assistant", "content": reply }),
            ]
        });
        let messages: Vec<Value> = messages.collect();
        json!({ "format": "emochat-session", "version": 1, "view": view, "messages": messages })
            .to_string()
    }
}

pub fn read(set: &'static str) -> Vec<Conversation> {
    let (mut conversations, mut small_talk) = (Vec::new(), Vec::new());
    for section in set.split("\n[").skip(1) {
        let (title, lines) = section.split_once("]\n").expect("a section has a title");
        let mut conversation =
            Conversation { is_chinese: title.ends_with("zh"), ..Default::default() };
        for line in lines.lines() {
            match line.trim_start_matches("? ").split(" | ").collect::<Vec<_>>()[..] {
                [said, reply] => conversation.turns.push([said, reply]),
                [same, other, answer] => {
                    conversation.facts.push(Fact { questions: [same, other], answer });
                }
                _ => panic!("neither a turn nor a fact: {line}"),
            }
        }
        if title.starts_with("small talk") {
            small_talk = conversation.turns;
        } else {
            conversation.turns.extend(&small_talk);
            conversations.push(conversation);
            // Each conversation meets the small talk in another order.
            small_talk.rotate_left(16);
        }
    }
    conversations
}
