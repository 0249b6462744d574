//! Keeps all KV within the engine's budget: who may run, and whose cache goes.

use super::Session;
use super::line::Line;
use crate::task::{Job, Resources};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

const IDLE_MS: f64 = 5.0 * 60_000.0;

pub(crate) struct Budget {
    /// The sessions that hold a cache or an index, least recently used first.
    residents: RefCell<Vec<Rc<Session>>>,
    fixed_bytes: usize,
    /// The most that running work may come to hold.
    promised: Cell<usize>,
    waiting: Line,
}

/// A promise of memory, for as long as it lives.
pub(super) struct Room<'a> {
    budget: &'a Budget,
    bytes: usize,
    pinned: Option<&'a Session>,
}

impl<'a> Room<'a> {
    /// Keeps the session's cache, which the promise must cover, from being freed.
    pub fn pin(mut self, session: &'a Session) -> Self {
        session.pinned.set(true);
        self.pinned = Some(session);
        self
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.budget.promised.update(|promised| promised - self.bytes);
        self.pinned.inspect(|session| session.pinned.set(false));
    }
}

fn has_room(resources: &Resources, bytes: usize) -> bool {
    resources.model.kv_bytes().saturating_add(bytes) <= resources.options.kv_budget_bytes
}

impl Budget {
    pub(super) fn new(fixed_bytes: usize) -> Self {
        let (residents, promised, waiting) = Default::default();
        Self { residents, fixed_bytes, promised, waiting }
    }

    /// Waits until `bytes` fit beside what running work may need. Work that is larger than the
    /// whole budget runs alone.
    pub(super) async fn room(&self, job: &Job, bytes: usize) -> Room<'_> {
        let free = job.resources.options.kv_budget_bytes.saturating_sub(self.fixed_bytes);
        let place = self.waiting.join();
        let fits = || self.promised.get() == 0 || bytes <= free.saturating_sub(self.promised.get());
        if !(place.is_first() && fits()) {
            // This job may just have freed what those ahead wait for: they need a step to see it.
            job.give_way().await;
            job.until(|| place.is_first() && fits()).await;
        }
        self.promised.update(|promised| promised + bytes);
        Room { budget: self, bytes, pinned: None }
    }

    pub(super) fn touch(&self, session: &Rc<Session>) {
        let mut residents = self.residents.borrow_mut();
        residents.retain(|other| !Rc::ptr_eq(other, session));
        let place = residents.partition_point(|other| other.used_at <= session.used_at);
        residents.insert(place, Rc::clone(session));
    }

    pub(super) fn find(&self, wanted: impl Fn(&Session) -> bool) -> Option<Rc<Session>> {
        self.residents.borrow().iter().find(|session| wanted(session)).cloned()
    }

    pub(super) fn free(&self, session: &Rc<Session>) {
        session.cache.take();
        if session.line.is_empty() {
            session.index.take();
        }
        self.residents.borrow_mut().retain(|other| !Rc::ptr_eq(other, session));
    }

    /// Frees idle sessions, then compresses the least active ones, until `bytes` more fit.
    /// Background work pauses if that is not enough.
    pub fn relieve(&self, resources: &Resources, bytes: usize) -> bool {
        while !has_room(resources, bytes) {
            let now = (resources.clock)();
            let is_idle = |session: &Session| {
                session.line.is_empty() && now - session.used_at.get() >= IDLE_MS
            };
            let compressed = || self.find(Session::can_shrink).inspect(|session| session.shrink());
            let Some(session) = self.find(is_idle).or_else(compressed) else { return false };
            self.free(&session);
        }
        true
    }

    /// For work that someone waits on: also evicts the least recently used, then shared prefixes.
    pub fn make_room(&self, resources: &Resources, bytes: usize) -> bool {
        self.relieve(resources, bytes);
        while !has_room(resources, bytes) {
            match self.find(|session| !session.pinned.get()) {
                Some(session) => self.free(&session),
                None if resources.prefixes.drop_least_used() => {}
                None => return false,
            }
        }
        true
    }
}

impl Session {
    /// Whether its window has grown, and it holds more than the floor.
    fn can_shrink(&self) -> bool {
        let record = self.record.borrow();
        let floor = record.settings.window_floor;
        self.line.is_empty()
            && record.view.window > floor
            && self.cache.borrow().as_ref().is_some_and(|cache| cache.len() > floor)
    }

    fn shrink(&self) {
        let record = &mut *self.record.borrow_mut();
        record.view.window = record.settings.window_floor;
        self.next_view.take();
    }
}
