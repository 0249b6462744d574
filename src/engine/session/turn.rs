//! A call on a session: a turn, a draft, or work for idle time.

use super::ahead::EarlyCompaction;
use super::compaction::PromptBuilder;
use super::recall;
use super::registry::Sessions;
use super::state::Session;
use super::view::View;
use crate::inference::budget::Reservation;
use crate::inference::wait_queue::Ticket;
use crate::inference::{CallHandle, Reply, RouteTask};
use crate::model::{KvCache, Readout, Span};
use crate::options::CallOptions;
use crate::task::chat::{self, NoRepeat};
use emochat_core::{Message, Result, ensure};
use std::rc::Rc;

/// A call's place in its session's queue. While it is first, nothing else changes the session's
/// record.
pub(crate) struct SessionCall {
    sessions: Rc<Sessions>,
    session: Rc<Session>,
    ticket: Ticket,
}

impl SessionCall {
    pub fn join(sessions: &Rc<Sessions>, id: &str) -> Result<Self> {
        Ok(Self::new(sessions, sessions.find(id)?))
    }

    /// Joins the most recently used session that has work for idle time.
    pub fn join_idle(sessions: &Rc<Sessions>) -> Option<Self> {
        Some(Self::new(sessions, sessions.next_idle()?))
    }

    fn new(sessions: &Rc<Sessions>, session: Rc<Session>) -> Self {
        Self { sessions: Rc::clone(sessions), ticket: session.calls.join(), session }
    }

    /// The messages of the last `count` turns, once the session's earlier calls have ended.
    pub async fn last_turns(&self, call: &CallHandle, count: usize) -> Vec<Message> {
        call.until(|| self.ticket.is_first()).await;
        let record = self.session.record();
        record.messages(record.turns.len().saturating_sub(count))
    }

    /// Records a turn with a fixed reply. The session's earlier calls must have ended.
    pub fn add_turn(self, call: &CallHandle, text: &str, reply: &str) -> Result<()> {
        let (resources, session) = (&call.resources, &self.session);
        Rc::make_mut(&mut session.record.borrow_mut()).push(
            resources,
            text.into(),
            reply.into(),
        )?;
        session.used_at.set((resources.clock)());
        self.sessions.queue_idle_work(session);
        Ok(())
    }

    /// Runs one turn. The record changes only at the end, so a turn that fails or is cancelled
    /// leaves no trace.
    pub async fn reply(
        self,
        call: &CallHandle,
        text: &str,
        options: &CallOptions,
    ) -> Result<Reply> {
        call.begin(RouteTask::Chat);
        let (resources, session) = (&call.resources, &self.session);
        let builder = self.wait_for_turn(call).await?;
        ensure!(
            options.system.is_none() || options.system == builder.window.record.system,
            InvalidOption,
            "A session keeps its own system prompt. Set it when the session is opened."
        );
        builder.window.record.check_room(text.len())?;
        // A session's system prompt is fixed, so a schema's instruction is appended to the message.
        // The record keeps the message without it.
        let instructed = chat::schema_instruction(options).map(|own| format!("{text}\n\n{own}"));
        let (mut view, prompt) = builder.prompt_for(instructed.as_deref().unwrap_or(text)).await?;
        builder.window.grow_if_referring_back(&mut view);
        let turns = builder.window.record.turns.iter().map(|turn| (&*turn.said, &*turn.reply));
        let no_repeat = NoRepeat::new(&resources.tokenizer, &prompt, turns, text);

        let prompt_tokens = prompt.tokens.len();
        let tokens = prompt_tokens.saturating_add(chat::max_tokens(options));
        let _room = self.room_to_grow(call, tokens).await;
        session.cut_cache_to(&prompt.tokens);
        let earlier = session.cache.borrow().clone();
        let answer = chat::answer(call, text, prompt, earlier, no_repeat, options);
        // A session's first turn builds nothing ahead: one that is reopened for every turn would
        // lose the work.
        let ahead =
            session.has_replied.get().then(|| self.early_compaction(&builder, &view, tokens));
        let (reply, cache) = match ahead.flatten() {
            Some(ahead) => ahead.build_during(answer, text, prompt_tokens).await?,
            None => answer.await?,
        };
        // Dropping the builder's snapshot lets the record be changed below without a copy.
        drop(builder);

        let mut record = session.record.borrow_mut();
        let record = Rc::make_mut(&mut record);
        record.push(resources, text.to_owned(), reply.reply.clone())?;
        record.view = view;
        session.next_view.take();
        session.has_replied.set(true);
        session.used_at.set((resources.clock)());
        self.store(cache);
        self.sessions.queue_idle_work(session);
        Ok(reply)
    }

    /// Does all that a turn with `draft` would do before its first token.
    pub async fn prefill(self, call: &CallHandle, draft: &str) -> Result<()> {
        let builder = self.wait_for_turn(call).await?;
        self.session.used_at.set((call.resources.clock)());
        self.work_ahead(&builder, draft).await
    }

    /// Runs the compactions that are due, prefills the start of the next turn's prompt, and builds
    /// the next window.
    pub async fn work_while_idle(self, call: &CallHandle) {
        // Errors are ignored here: the next turn will meet them and report them.
        if let Ok(builder) = self.wait_for_turn(call).await
            && self.work_ahead(&builder, "").await.is_ok()
        {
            self.build_next_window(&builder).await;
        }
        self.sessions.end_idle_work(&self.session);
    }

    async fn build_next_window(&self, builder: &PromptBuilder<'_>) {
        let view = self.session.latest_view();
        let Some(mut current) = self.session.cache.borrow().clone() else { return };
        let tokens = current.len();
        // Only the chat prefix is held. The other pages are not reserved, and must stay evictable.
        current.truncate(self.session.prefix.tokens.len());
        if let Some(ahead) = self.early_compaction(builder, &view, tokens) {
            ahead.build_while_idle(&current).await;
        }
    }

    fn early_compaction<'a>(
        &self,
        PromptBuilder { call, window, .. }: &'a PromptBuilder<'a>,
        view: &'a View,
        tokens: usize,
    ) -> Option<EarlyCompaction<'a>> {
        EarlyCompaction::resume(call, &self.session, &self.sessions.residents, window, view, tokens)
    }

    async fn wait_for_turn<'a>(&'a self, call: &'a CallHandle) -> Result<PromptBuilder<'a>> {
        call.until(|| self.ticket.is_first()).await;
        let builder = PromptBuilder::new(call, &self.session);
        self.share_with_twin(&builder)?;
        Ok(builder)
    }

    /// Gives a session with no cache that of another session with the same content. The other one's
    /// draft is cut off.
    fn share_with_twin(&self, builder: &PromptBuilder) -> Result<()> {
        let (session, record) = (&self.session, &builder.window.record);
        if session.cache.borrow().is_some() || record.turns.is_empty() {
            return Ok(());
        }
        let is_twin = |other: &Session| {
            other.cache.borrow().is_some() && other.record().has_same_content(record)
        };
        let Some(twin) = self.sessions.residents.find(is_twin) else { return Ok(()) };
        session.next_view.replace(twin.next_view.borrow().clone());
        session.index.replace(twin.index.borrow().clone());
        let start = builder.window.prompt_start(&session.latest_view())?;
        self.store(twin.cache.borrow().clone());
        session.cut_cache_to(&start.tokens);
        Ok(())
    }

    /// Runs the due compactions and prefills the prompt for `draft`. It stops early rather than
    /// evict a session that is in use. The cache is saved after each pass.
    async fn work_ahead(&self, builder: &PromptBuilder<'_>, draft: &str) -> Result<()> {
        let (call, session, window) = (builder.call, &self.session, &builder.window);
        let (resources, settings) = (&call.resources, &window.record.settings);
        let can_spare = |tokens| {
            resources.budget.free_inactive(resources.chat_bytes(tokens), &self.sessions.residents)
        };
        if builder.is_model_compaction_due() && !can_spare(settings.window_floor) {
            return Ok(());
        }
        let view = builder.run_due_compactions().await?;
        let start = window.prompt_start(&view)?;
        if session.cached_len(&start.tokens) < start.tokens.len() {
            // After a compaction this frees most of the cache.
            session.cut_cache_to(&start.tokens);
        }
        if !can_spare(0) {
            return Ok(());
        }
        if settings.memory.recalls() {
            recall::update_index(call, &session.index, &window.record).await;
        }
        let mut prompt = match draft.trim() {
            "" if start.tokens.len() > window.prompt_limit(settings.window_cap) => return Ok(()),
            "" => start,
            _ => builder.prompt_for(draft).await?.1,
        };
        if session.cached_len(&prompt.tokens) < prompt.tokens.len() {
            // A long draft may have forced an early compaction.
            session.cut_cache_to(&prompt.tokens);
        }
        // The next turn will most likely use the same adapter as the last.
        prompt.adapter = session.cache.borrow().as_ref().map_or(prompt.adapter, KvCache::adapter);

        let _room = self.room_to_grow(call, prompt.tokens.len()).await;
        let missing = prompt.tokens.len() - session.cached_len(&prompt.tokens);
        if missing == 0 || !can_spare(missing) {
            return Ok(());
        }
        let mut cache = prompt.resume(call, session.cache.take()).await.0;
        for tokens in prompt.tokens[cache.len()..].chunks(resources.options.batch_tokens) {
            self.store(Some(cache.clone()));
            cache = call.run(Span::new(cache, tokens.to_vec(), Readout::Nothing)).await.cache;
        }
        self.store(Some(cache));
        Ok(())
    }

    /// Reserves KV for the session's cache at `tokens`, and keeps it from being evicted meanwhile.
    async fn room_to_grow<'a>(
        &self,
        call: &'a CallHandle,
        tokens: usize,
    ) -> (Reservation<'a>, Ticket) {
        (call.reserve_kv(call.resources.chat_bytes(tokens)).await, self.session.pins.join())
    }

    fn store(&self, cache: Option<KvCache>) {
        self.sessions.residents.store(&self.session, cache);
    }
}
