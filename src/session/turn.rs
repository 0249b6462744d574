//! A call on a session: a turn, a draft, or work for idle time.

use super::budget::{Budget, Room};
use super::line::Place;
use super::record::Record;
use super::view::{Bounds, Recalled, View};
use super::{Memory, Session, recall};
use crate::error::{Result, ensure};
use crate::kernel::PAGE;
use crate::model::{KvCache, Read, Span};
use crate::options::CallOptions;
use crate::task::chat::{self, MAX_TOKENS, Prompt};
use crate::task::router::RouteTask;
use crate::task::{Job, Reply};
use std::cell::Ref;
use std::rc::Rc;

/// Partly filled pages that a sequence copies rather than shares: the system prompt's, the
/// session's own, and the one that a pass keeps in hand.
const COPIED_TOKENS: usize = 3 * PAGE;

/// A place among a session's calls.
pub(crate) struct Visit {
    session: Rc<Session>,
    place: Place,
}

/// A visit whose time has come. Until it ends, nothing else changes the session's record.
pub(super) struct Work<'a> {
    pub job: &'a Job,
    pub session: &'a Rc<Session>,
    pub bounds: Bounds,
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

impl Work<'_> {
    pub fn record(&self) -> Ref<'_, Record> {
        self.session.record.borrow()
    }

    pub fn turns(&self) -> usize {
        self.record().turns.len()
    }

    pub fn count(&self, text: &str) -> usize {
        self.job.resources.tokenizer.encode(text).len()
    }

    fn budget(&self) -> &Budget {
        &self.job.resources.sessions.budget
    }

    fn bytes_of(&self, tokens: usize) -> usize {
        let model = &self.job.resources.model;
        let tokens = tokens.min(self.job.resources.context_tokens());
        model.cache_bytes(model.config.layers, tokens + COPIED_TOKENS)
    }

    pub async fn room(&self, bytes: usize) -> Room<'_> {
        self.budget().room(self.job, bytes).await
    }

    /// Room for a sequence that is not the session's own.
    pub async fn room_beside(&self, tokens: usize) -> Room<'_> {
        self.room(self.bytes_of(tokens)).await
    }

    async fn room_to_grow(&self, tokens: usize) -> Room<'_> {
        self.room(self.bytes_of(tokens)).await.pin(self.session)
    }

    fn keep(&self, cache: Option<KvCache>) {
        self.session.cache.replace(cache);
        self.budget().touch(self.session);
    }

    fn cut_cache_to(&self, tokens: &[u32]) {
        if let Some(cache) = self.session.cache.borrow_mut().as_mut() {
            cache.truncate(cache.common_len(tokens));
        }
    }

    /// A session without a cache takes over the work done for another with the same content,
    /// short of that one's draft.
    fn share_with_twin(&self) -> Result<()> {
        let (session, record) = (self.session, self.record());
        if session.cache.borrow().is_some() || record.turns.is_empty() {
            return Ok(());
        }
        let is_twin = |other: &Session| {
            other.cache.borrow().is_some() && other.record.borrow().has_same_content(&record)
        };
        let Some(twin) = self.budget().find(is_twin) else { return Ok(()) };
        session.next_view.replace(twin.next_view.borrow().clone());
        session.index.replace(twin.index.borrow().clone());
        let view = twin.next_view.borrow().clone().unwrap_or_else(|| record.view.clone());
        let opening = self.opening(&view)?;
        self.keep(twin.cache.borrow().clone());
        self.cut_cache_to(&opening.tokens);
        Ok(())
    }

    /// What the prompt of any next message starts with.
    fn opening(&self, view: &View) -> Result<Prompt> {
        let probe = |text| view.prompt(&self.job.resources, &self.record(), self.turns(), text);
        let (mut prompt, other) = (probe("a")?, probe("b")?);
        let common = prompt.tokens.iter().zip(&other.tokens).take_while(|(a, b)| a == b).count();
        prompt.tokens.truncate(common.max(prompt.shared().len()));
        Ok(prompt)
    }

    /// The view and prompt for `text`. What passes the cap goes in this order: the oldest turns,
    /// the notes on folded ones, then what was recalled.
    async fn prompt_for(&self, text: &str) -> Result<(View, Prompt)> {
        let (resources, turns) = (&self.job.resources, self.turns());
        let settings = self.record().settings.clone();
        let alone = Prompt::new(resources, self.record().system.as_deref(), &[], text)?;
        let (tokens, context) = (alone.tokens.len(), resources.context_tokens());
        ensure!(
            tokens < context,
            ContextOverflow,
            "The message and the system prompt have {tokens} tokens, and the context holds {context} with the reply. Shorten them, or raise the context tokens option. The session is unchanged."
        );

        let mut view = self.settled_view().await?;
        let mut related = None;
        loop {
            if related.is_none() && view.folded > 0 && settings.memory.recalls() {
                related = Some(recall::related(self, text).await);
            }
            let mut shown = view.clone();
            let mut unseen: Vec<_> = related.iter().flatten().collect();
            unseen
                .retain(|new| new.turn < view.folded && view.passages().all(|old| old != new.text));
            unseen.sort_by_key(|passage| passage.turn);
            let recalled =
                unseen.iter().map(|new| Recalled { turn: turns, text: new.text.clone() });
            shown.recalled.extend(recalled);

            let prompt = shown.prompt(resources, &self.record(), turns, text)?;
            let limit = self.bounds.prompt_tokens(settings.window_cap);
            if prompt.tokens.len() <= limit {
                return Ok((shown, prompt));
            } else if view.folded < turns {
                let folded = self.enough_to_fold(&view, prompt.tokens.len() - limit);
                self.fold(&mut view, folded, turns).await?;
                continue;
            }
            // The notes are only hidden from this turn; the record keeps them.
            let bare = View { summary: String::new(), kept: Vec::new(), ..shown.clone() };
            let prompt = bare.prompt(resources, &self.record(), turns, text)?;
            return Ok(if prompt.tokens.len() <= limit { (shown, prompt) } else { (view, alone) });
        }
    }

    /// How many turns must be folded for the prompt to lose about `excess` tokens.
    fn enough_to_fold(&self, view: &View, mut excess: usize) -> usize {
        let (record, mut folded) = (self.record(), view.folded);
        while excess > 0 && folded < record.turns.len() {
            excess = excess.saturating_sub(record.turns[folded].tokens);
            folded += 1;
        }
        folded
    }

    /// Stops early rather than evict a session that is in use. Each pass is kept as it ends.
    async fn work_ahead(&self, draft: &str) -> Result<()> {
        let (job, resources) = (self.job, &self.job.resources);
        let settings = self.record().settings.clone();
        let may_take = |tokens| self.budget().relieve(resources, self.bytes_of(tokens));
        let folds_by_model = !matches!(settings.memory, Memory::Recall | Memory::None);
        if folds_by_model && !may_take(settings.window_floor) {
            return Ok(());
        }
        let view = self.settled_view().await?;
        let opening = self.opening(&view)?;
        if draft.trim().is_empty() && opening.tokens.len() >= resources.context_tokens() {
            return Ok(());
        }
        // After a fold this frees most of the cache.
        if self
            .session
            .cache
            .borrow()
            .as_ref()
            .is_some_and(|cache| cache.common_len(&opening.tokens) < opening.tokens.len())
        {
            self.cut_cache_to(&opening.tokens);
        }
        if !may_take(0) {
            return Ok(());
        }
        if view.folded > 0 && settings.memory.recalls() {
            recall::index(self).await;
        }
        let prompt =
            if draft.trim().is_empty() { opening } else { self.prompt_for(draft).await?.1 };

        let _room = self.room_to_grow(prompt.tokens.len()).await;
        let held = self.session.cache.borrow().as_ref().map_or(0, |c| c.common_len(&prompt.tokens));
        if held == prompt.tokens.len() || !may_take(prompt.tokens.len() - held) {
            return Ok(());
        }
        let mut cache = prompt.resume(job, self.session.cache.take()).await.0;
        for tokens in prompt.tokens[cache.len()..].chunks(resources.options.batch_tokens) {
            self.keep(Some(cache.clone()));
            cache = job.run(Span::new(cache, tokens.to_vec(), Read::Nothing)).await.cache;
        }
        self.keep(Some(cache));
        Ok(())
    }
}
