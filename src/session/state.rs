//! One open session.

use super::recall::Index;
use super::record::Record;
use super::view::View;
use crate::inference::Opening;
use crate::inference::wait_queue::WaitQueue;
use crate::model::KvCache;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub(super) struct Session {
    /// A running call reads a snapshot of it, so that no borrow lasts across an `await`.
    pub record: RefCell<Rc<Record>>,
    pub opening: Opening,
    /// Its calls, which run one at a time.
    pub calls: WaitQueue,
    /// The record's view after the folds that were due. It enters the record with the next turn.
    pub next_view: RefCell<Option<View>>,
    pub index: RefCell<Index>,
    pub cache: RefCell<Option<KvCache>>,
    /// Not empty while the model works on its cache, which then cannot be evicted.
    pub pins: WaitQueue,
    pub used_at: Cell<f64>,
}

impl Session {
    pub fn new(record: Record, opening: Opening, now: f64) -> Self {
        let (calls, next_view, index, cache, pins) = Default::default();
        let (record, used_at) = (RefCell::new(Rc::new(record)), Cell::new(now));
        Self { record, opening, calls, next_view, index, cache, pins, used_at }
    }

    pub fn record(&self) -> Rc<Record> {
        Rc::clone(&self.record.borrow())
    }

    /// With the folds that were made ahead of the next turn.
    pub fn latest_view(&self) -> View {
        self.next_view.borrow().clone().unwrap_or_else(|| self.record().view.clone())
    }

    /// How many of the first `tokens` its cache holds.
    pub fn cached_len(&self, tokens: &[u32]) -> usize {
        self.cache.borrow().as_ref().map_or(0, |cache| cache.common_len(tokens))
    }

    /// Drops what its cache holds beyond the start of `tokens`.
    pub fn cut_cache_to(&self, tokens: &[u32]) {
        if let Some(cache) = self.cache.borrow_mut().as_mut() {
            cache.truncate(cache.common_len(tokens));
        }
    }

    /// Whether its window has grown, and it holds more than the floor.
    pub fn can_shrink(&self) -> bool {
        let record = self.record();
        let floor = record.settings.window_floor;
        self.calls.is_empty()
            && record.view.window > floor
            && self.cache.borrow().as_ref().is_some_and(|cache| cache.len() > floor)
    }

    pub fn shrink(&self) {
        let mut record = self.record.borrow_mut();
        Rc::make_mut(&mut record).view.window = record.settings.window_floor;
        self.next_view.take();
    }
}
