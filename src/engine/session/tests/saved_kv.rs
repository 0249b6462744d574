//! KV that one engine saves and the next one reads.

use super::*;
use crate::queue::internal::SavedKv;
use std::collections::BTreeMap;

/// The files of prefixes, by name.
type Disk = BTreeMap<String, Vec<u8>>;

fn system() -> String {
    "Answer like a pirate. ".repeat(20)
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    bytemuck::cast_slice(words).to_vec()
}

impl Rig {
    fn saving(weights: u8) -> Self {
        let rig = Self::new();
        rig.engine.as_chat_model().resources.prefixes.saved.turn_on([weights; 32]);
        rig
    }

    fn files(&mut self) -> SavedKv<'_> {
        SavedKv(&mut self.engine)
    }

    /// Steps as a browser's worker does, until there is nothing left to do.
    fn serve(&mut self, disk: &mut Disk) -> Vec<Event> {
        let mut events = Vec::new();
        while self.engine.wait_ms().is_some() {
            events.extend(self.step());
            while let Some(name) = self.files().wanted_prefix() {
                self.files().supply_prefix(&mut disk.get(&name).cloned().unwrap_or_default());
            }
            while let Some((name, words)) = self.files().unsaved_prefix() {
                disk.insert(name, bytes_of(&words));
            }
        }
        events
    }

    /// The cached tokens of a first turn, and the logits after it.
    fn first_turn(&mut self, system: &str, disk: &mut Disk) -> (usize, Vec<f32>) {
        let id = self.open(json!({ "system": system }));
        self.submit(&id, "Hello");
        match &self.serve(disk)[..] {
            [Event::Done { output: Output::Chat(reply), .. }] => {
                (reply.usage.cached_tokens, self.next_logits(&id))
            }
            other => panic!("{other:?}"),
        }
    }

    fn forget_prefixes(&self) {
        self.engine.as_chat_model().resources.prefixes.clear();
    }
}

#[test]
fn a_saved_prefix_gives_the_same_bits_and_a_bad_one_is_replaced() {
    let mut disk = Disk::new();
    let (cached, logits) = Rig::saving(1).first_turn(&system(), &mut disk);
    assert_eq!((cached, disk.len()), (0, 1));
    let whole = disk.clone();

    let mut rig = Rig::saving(1);
    let (cached, again) = rig.first_turn(&system(), &mut disk);
    assert!(cached > 80 && again == logits);
    assert_eq!(rig.engine.metrics().cache_misses, 0);

    disk.values_mut().for_each(|file| file[1000] ^= 1);
    rig.forget_prefixes();
    assert_eq!(rig.first_turn(&system(), &mut disk), (0, logits));
    assert!(disk == whole);

    assert_eq!(Rig::saving(2).first_turn(&system(), &mut disk).0, 0);
}

#[test]
fn nothing_is_saved_for_a_short_prefix_or_when_saving_is_off() {
    let mut disk = Disk::new();
    Rig::new().first_turn(&system(), &mut disk);
    Rig::saving(1).first_turn("Hi.", &mut disk);
    assert!(disk.is_empty());
}

#[test]
fn a_cancelled_call_leaves_no_later_one_waiting() {
    let mut rig = Rig::saving(1);
    let id = rig.open(json!({ "system": system() }));
    let call = rig.submit(&id, "Hello");
    rig.step();
    assert!(rig.files().wanted_prefix().is_some());
    rig.engine.cancel(call);
    rig.forget_prefixes();
    assert_eq!(rig.first_turn(&system(), &mut Disk::new()).0, 0);
}

#[test]
fn after_a_fault_a_prefix_is_computed_and_not_read() {
    let (mut rig, mut disk) = (Rig::saving(1), Disk::new());
    rig.first_turn(&system(), &mut disk);
    rig.engine.as_chat_model().resources.prefixes.forget(&[]);
    rig.forget_prefixes();
    assert_eq!(rig.first_turn(&system(), &mut disk).0, 0);
}

#[test]
fn a_session_goes_on_from_its_file_with_the_same_bits() {
    let mut rig = Rig::saving(1);
    let from = transcript((0..4).map(remark));
    let id = rig.open(json!({ "from": from }));
    rig.serve(&mut Disk::new());
    let file = bytes_of(&rig.files().session_file(&id, 4).unwrap());
    assert!(rig.files().session_file(&id, 3).is_none());
    rig.prefill(&id, "A draft that is never sent");
    assert!(bytes_of(&rig.files().session_file(&id, 4).unwrap()) == file);
    let saved_tokens = u32::from_le_bytes(file[24..28].try_into().unwrap()) as usize;
    let expected = (rig.say(&id, "Hello").reply, rig.next_logits(&id));

    let mut rig = Rig::saving(1);
    let id = rig.open(json!({ "from": from }));
    assert!(rig.files().restore_session(&id, &mut file.clone()));
    let reply = rig.say(&id, "Hello");
    assert!(saved_tokens > 60 && reply.usage.cached_tokens == saved_tokens);
    assert_eq!((reply.reply, rig.next_logits(&id)), expected);

    let other = rig.open(json!({ "from": from, "system": "Be brief." }));
    assert!(!rig.files().restore_session(&other, &mut file.clone()));
    let mut rig = Rig::saving(2);
    let id = rig.open(json!({ "from": from }));
    assert!(!rig.files().restore_session(&id, &mut file.clone()));
}
