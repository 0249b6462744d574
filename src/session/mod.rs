//! Conversations that outlive a call.
//!
//! A session is its [`Record`]. What the model sees at a turn follows from the record alone, and
//! everything else that a session holds only saves time: it may be made ahead, or freed, freely.

mod ahead;
mod attention;
mod budget;
mod fold;
mod line;
mod options;
mod passages;
mod prompt;
mod recall;
mod record;
mod summary;
#[cfg(test)]
mod tests;
mod view;
mod visit;
mod work;

pub use options::{Memory, SessionOptions};
pub(crate) use visit::Visit;

use crate::error::{Result, ensure, error};
use crate::limits::{self, check};
use crate::model::KvCache;
use crate::task::Resources;
use budget::Budget;
use line::Line;
use record::Record;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use view::{Bounds, View};

struct Session {
    record: RefCell<Record>,
    /// Its calls, which run one at a time.
    line: Line,
    /// The record's view with folds that were due. It enters the record with the next turn.
    next_view: RefCell<Option<View>>,
    index: RefCell<recall::Index>,
    cache: RefCell<Option<KvCache>>,
    /// Set while the model works on its cache.
    pinned: Cell<bool>,
    used_at: Cell<f64>,
}

pub(crate) struct Sessions {
    open: RefCell<BTreeMap<String, Rc<Session>>>,
    /// Those with work for idle time, the most pressing last.
    untidy: RefCell<Vec<Rc<Session>>>,
    pub budget: Budget,
}

impl Sessions {
    /// `fixed_bytes` of KV came with the model, and are never freed.
    pub fn new(fixed_bytes: usize) -> Self {
        let (open, untidy) = Default::default();
        Self { open, untidy, budget: Budget::new(fixed_bytes) }
    }

    pub fn open(&self, resources: &Resources, options: SessionOptions) -> Result<String> {
        resources.require_output_head("chat")?;
        options.check()?;
        let record = Record::new(resources, &options)?;
        let (system, context) =
            (Bounds::new(resources, &record)?.system, resources.context_tokens());
        ensure!(
            system < context,
            ContextOverflow,
            "The system prompt has {system} tokens, and the context holds {context} with the conversation. Shorten it, or raise the context tokens option."
        );
        let mut open = self.open.borrow_mut();
        check(open.len() + 1, limits::SESSIONS, "open sessions with this one")?;
        let id = options.id.unwrap_or_else(|| format!("{:016x}", resources.fresh_seed()));
        ensure!(
            !open.contains_key(&id),
            InvalidSession,
            "A session with this id is open already. Close it first, or choose another id."
        );
        let (line, next_view, index, cache, pinned) = Default::default();
        let (record, used_at) = (RefCell::new(record), Cell::new((resources.clock)()));
        let session = Rc::new(Session { record, line, next_view, index, cache, pinned, used_at });
        self.untidy.borrow_mut().push(Rc::clone(&session));
        open.insert(id.clone(), session);
        Ok(id)
    }

    fn find(&self, id: &str) -> Result<Rc<Session>> {
        self.open.borrow().get(id).cloned().ok_or_else(|| {
            error!(
                UnknownSession,
                "No session with this id is open. Open it, or import its export."
            )
        })
    }

    pub fn export(&self, id: &str, skipped: usize) -> Result<String> {
        Ok(self.find(id)?.record.borrow().export(skipped))
    }

    pub fn close(&self, id: &str) {
        if let Some(session) = self.open.borrow_mut().remove(id) {
            self.set_tidy(&session);
            self.budget.free(&session);
        }
    }

    /// Takes the next place among the session's calls.
    pub fn visit(&self, id: &str) -> Result<Visit> {
        self.find(id).map(Visit::new)
    }

    pub fn has_idle_work(&self) -> bool {
        !self.untidy.borrow().is_empty()
    }

    pub fn idle_visit(&self) -> Option<Visit> {
        self.untidy.borrow().last().cloned().map(Visit::new)
    }

    fn set_tidy(&self, session: &Rc<Session>) {
        self.untidy.borrow_mut().retain(|other| !Rc::ptr_eq(other, session));
    }
}
