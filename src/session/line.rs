//! A queue that a task leaves by being dropped, wherever in it it stands.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Line(Rc<RefCell<BTreeSet<u64>>>);

pub(super) struct Place {
    line: Line,
    number: u64,
}

impl Line {
    pub fn join(&self) -> Place {
        let number = self.0.borrow().last().map_or(0, |last| last + 1);
        self.0.borrow_mut().insert(number);
        Place { line: Self(Rc::clone(&self.0)), number }
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }
}

impl Place {
    pub fn is_first(&self) -> bool {
        self.line.0.borrow().first() == Some(&self.number)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.line.0.borrow_mut().remove(&self.number);
    }
}
