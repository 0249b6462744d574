//! A thread pool for work that lasts microseconds. The same code serves native threads and web
//! workers: whoever owns a thread lends it with [`Helper::serve`].

use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// Called with a range of tasks and the index of the thread that runs them.
type Work<'a> = dyn Fn(Range<usize>, usize) + Sync + 'a;

/// Some tenths of a millisecond: longer than the gaps within a reply. Wasm has no pause
/// instruction, so its turns are shorter.
const SPINS: u32 = if cfg!(target_arch = "wasm32") { 1 << 20 } else { 1 << 13 };
const POLL_INTERVAL: Duration = Duration::from_micros(100);
/// Polls are counted, not timed, so that a suspended machine is not taken for a dead thread.
const POLLS_UNTIL_DEAD: u32 = 300_000;

#[derive(Default)]
#[repr(align(128))]
struct OwnCacheLine(AtomicUsize);

#[derive(Default)]
struct Shared {
    threads: usize,
    job: UnsafeCell<Option<(*const Work<'static>, usize)>>,
    unclaimed: OwnCacheLine,
    unfinished: OwnCacheLine,
    helpers: AtomicUsize,
    sleepers: AtomicUsize,
    closed: AtomicBool,
    /// Guards the step from counting oneself among the `sleepers` to waiting for `work_ready`.
    sleep_lock: Mutex<()>,
    work_ready: Condvar,
}

// SAFETY: `job` is written only by `Pool::run` while no task is claimed, and read only by a thread
// that holds a claim. What it points to is `Sync`.
unsafe impl Sync for Shared {}
unsafe impl Send for Shared {}

impl Shared {
    /// Claims and runs tasks until none is left: long ranges first, so that threads end together.
    fn work(&self, thread: usize) {
        let share = |left: usize| left.div_ceil(2 * self.threads);
        let claim = |left: usize| (left > 0).then(|| left - share(left));
        while let Ok(left) = self.unclaimed.0.fetch_update(Acquire, Relaxed, claim) {
            // SAFETY: `run` neither returns nor starts another job until this claim is finished.
            if let Some((work, tasks)) = unsafe { *self.job.get() } {
                let first = tasks - left;
                unsafe { (*work)(first..first + share(left), thread) };
            }
            self.unfinished.0.fetch_sub(share(left), Release);
        }
    }

    fn wake_helpers(&self) {
        drop(self.sleep_lock.lock());
        self.work_ready.notify_all();
    }

    fn sleep(&self) {
        let guard = self.sleep_lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.sleepers.fetch_add(1, SeqCst);
        if self.unclaimed.0.load(SeqCst) == 0 && !self.closed.load(SeqCst) {
            drop(self.work_ready.wait(guard));
        }
        self.sleepers.fetch_sub(1, SeqCst);
    }

    /// Not `thread::sleep`, which never returns under Node 20: V8 11's baseline compiler overwrites
    /// a function's last local when it waits, and there that is the time slept.
    fn pause(&self) {
        let guard = self.sleep_lock.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.work_ready.wait_timeout(guard, POLL_INTERVAL));
    }
}

fn spin_until(condition: impl Fn() -> bool) -> bool {
    (0..SPINS).any(|_| {
        std::hint::spin_loop();
        condition()
    })
}

pub struct Pool {
    shared: Arc<Shared>,
    /// Also keeps the pool from being `Sync`: one job at a time.
    running: Cell<bool>,
}

impl Pool {
    /// `threads` counts the caller. Work never waits for a helper that has not come.
    pub fn new(threads: usize) -> Self {
        let threads = threads.max(1);
        let shared = Arc::new(Shared { threads, ..Shared::default() });
        Self { shared, running: Cell::new(false) }
    }

    pub fn threads(&self) -> usize {
        self.shared.threads
    }

    pub fn helper(&self) -> Helper {
        Helper(Arc::clone(&self.shared))
    }

    /// A helper that cannot be started costs speed only.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn spawn_helpers(&self) {
        for _ in 1..self.threads() {
            let helper = self.helper();
            drop(std::thread::Builder::new().spawn(move || helper.serve()));
        }
    }

    /// Runs each of `0..tasks` exactly once, and returns when all are done.
    pub(super) fn run(&self, tasks: usize, work: &Work<'_>) {
        let shared = &*self.shared;
        if tasks <= 1 || shared.threads == 1 {
            return work(0..tasks, 0);
        }
        assert!(!self.running.replace(true), "jobs do not nest");
        let _guard = AbortOnPanic;
        // SAFETY: no task is claimed, and the borrow is not outlived: this function returns only
        // when every task is finished, and cannot unwind.
        unsafe {
            let work = std::mem::transmute::<*const Work<'_>, *const Work<'static>>(work);
            *shared.job.get() = Some((work, tasks));
        }
        shared.unfinished.0.store(tasks, Relaxed);
        shared.unclaimed.0.store(tasks, SeqCst);
        if shared.sleepers.load(SeqCst) > 0 {
            shared.wake_helpers();
        }
        shared.work(0);

        let finished = || shared.unfinished.0.load(Acquire) == 0;
        let poll = |_| {
            shared.pause();
            finished()
        };
        let alive = spin_until(finished) || (0..POLLS_UNTIL_DEAD).any(poll);
        assert!(alive, "a helper thread died in the middle of a task");
        self.running.set(false);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.closed.store(true, SeqCst);
        self.shared.wake_helpers();
    }
}

#[derive(Clone)]
pub struct Helper(Arc<Shared>);

impl Helper {
    /// Works for the pool until it is dropped, asleep while there is nothing to do.
    pub fn serve(self) {
        let shared = self.0;
        let thread = 1 + shared.helpers.fetch_add(1, Relaxed);
        while thread < shared.threads && !shared.closed.load(SeqCst) {
            if spin_until(|| shared.unclaimed.0.load(Relaxed) > 0) {
                shared.work(thread);
            } else {
                shared.sleep();
            }
        }
    }
}

/// Unwinding out of a job would free what helpers are still using.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::process::abort();
        }
    }
}

/// An output that the tasks of one job write different parts of.
pub(super) struct DisjointSlice<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it only hands out parts, which `part` requires to be disjoint.
unsafe impl<T: Send> Sync for DisjointSlice<'_, T> {}

impl<'a, T> DisjointSlice<'a, T> {
    pub fn new(whole: &'a mut [T]) -> Self {
        Self { start: whole.as_mut_ptr(), len: whole.len(), borrow: PhantomData }
    }

    /// # Safety
    /// Parts that are alive at the same time must not overlap.
    #[inline(always)]
    pub unsafe fn part(&self, offset: usize, len: usize) -> &'a mut [T] {
        assert!(len <= self.len && offset <= self.len - len);
        unsafe { std::slice::from_raw_parts_mut(self.start.add(offset), len) }
    }
}
