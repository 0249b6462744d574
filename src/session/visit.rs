//! A call on a session: a turn, a draft, or work for idle time.

use super::Session;
use super::line::Place;
use super::view::Bounds;
use super::work::Work;
use crate::error::{Result, ensure};
use crate::options::CallOptions;
use crate::task::chat::{self, MAX_TOKENS};
use crate::task::router::RouteTask;
use crate::task::{Job, Reply};
use std::rc::Rc;

/// A place among a session's calls.
pub(crate) struct Visit {
    session: Rc<Session>,
    place: Place,
}

impl Visit {
    pub(super) fn new(session: Rc<Session>) -> Self {
        Self { place: session.line.join(), session }
    }

    async fn begin<'a>(&'a self, job: &'a Job) -> Result<Work<'a>> {
        job.until(|| self.place.is_first()).await;
        let bounds = Bounds::new(&job.resources, &self.session.record.borrow())?;
        let work = Work { job, session: &self.session, bounds };
        work.share_with_twin()?;
        Ok(work)
    }

    /// The record changes only at the very end, so a turn that fails or is dropped leaves no trace.
    pub async fn reply(self, job: &Job, text: &str, options: &CallOptions) -> Result<Reply> {
        job.begin(RouteTask::Chat);
        let (resources, session) = (&job.resources, &self.session);
        let work = self.begin(job).await?;
        ensure!(
            options.system.is_none() || options.system == work.record().system,
            InvalidOption,
            "A session keeps its own system prompt. Set it when the session is opened."
        );
        work.record().check_room(text.len())?;
        let (mut view, prompt) = work.prompt_for(text).await?;

        let reply_tokens = options.max_tokens.unwrap_or(MAX_TOKENS);
        let _room = work.room_to_grow(prompt.tokens.len().saturating_add(reply_tokens)).await;
        work.cut_cache_to(&prompt.tokens);
        let earlier = session.cache.borrow().clone();
        let (reply, cache) = chat::answer(job, &prompt, earlier, options).await?;

        let mut record = session.record.borrow_mut();
        view.adapt(&record, record.turns.len());
        record.push(resources, text.to_owned(), reply.reply.clone())?;
        record.view = view;
        session.next_view.take();
        session.used_at.set((resources.clock)());
        work.keep(cache);
        resources.sessions.set_tidy(session);
        resources.sessions.untidy.borrow_mut().push(Rc::clone(session));
        Ok(reply)
    }

    /// Does all that a turn with `draft` would do before its first token.
    pub async fn prefill(self, job: &Job, draft: &str) -> Result<()> {
        let work = self.begin(job).await?;
        self.session.used_at.set((job.resources.clock)());
        work.work_ahead(draft).await
    }

    /// Folds what is due and computes what the next turn will start with.
    pub async fn tidy(self, job: &Job) {
        if let Ok(work) = self.begin(job).await {
            // The next turn meets the same error, and has someone to tell.
            work.work_ahead("").await.ok();
        }
        job.resources.sessions.set_tidy(&self.session);
    }
}
