//! Threads: the transaction through which every use case and worker changes one, and all that follows from a change.

mod answered;
pub(crate) mod ask_again;
pub(crate) mod deployment;
mod events;
pub mod files;
pub mod flags;
pub mod fork;
pub mod framing;
pub mod graph;
pub mod listing;
pub mod meetings;
pub mod ordered_run;
pub(crate) mod pushes;
pub(crate) mod requests;
pub(crate) mod search;
mod shown;
pub mod steps;
pub mod wording;

use std::sync::Arc;

use countersign_assistant::{Clock, EmailAssistant, Progress};
use countersign_core::{
    AccountId, Email, EmailId, InterruptId, OutboxState, Problem, ProblemKind, Role, ThreadId, Timestamp,
    tools::Reply,
};
use countersign_graph::{Checkpoint, Cursor, GraphError, Next};
use countersign_store::{
    AuditEvent, Event, Facts, Interrupt, Outgoing, Placement, RaisedBy, Run, Store, StoredEmail,
    ThreadDetail, Tx,
};
use serde_json::Value;
use uuid::Uuid;

use self::{events::WaitingItems, pushes::Demand};
use crate::{
    Actor, Result, calendar::Calendars, fault, handover::Handover, mailboxes::Mailboxes, timing::LEASE,
};

pub struct Threads {
    pub(crate) store: Store,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) mailboxes: Arc<Mailboxes>,
    pub(crate) calendar: Arc<Calendars>,
    pub(crate) runs: Arc<Handover<Run>>,
    /// While this many runs are in hand, new mail is left in the queue, where another server can take it.
    pub(crate) model_calls: usize,
}

/// A transaction that holds one thread's lock.
pub struct Change {
    pub tx: Tx,
    /// As it was when the lock was taken. Changes to its `thread` are saved by [`Change::commit`].
    pub detail: ThreadDetail,
    pub now: Timestamp,
    /// What waited for a person when the lock was taken. `detail` cannot say, as its thread changes.
    before: WaitingItems,
    /// Where the thread's mail belonged when the lock was taken. `None` has the commit say so afresh.
    pub(crate) placement: Option<Placement>,
    /// What it asked of people when the lock was taken.
    demand: Demand,
    /// Who made it by hand, and so waits for any run that follows.
    by: Option<AccountId>,
    runs: (Arc<Handover<Run>>, usize),
    pub(crate) after_commit: Vec<AfterCommit>,
}

/// Hands a job that a transaction has claimed to the workers.
pub(crate) type AfterCommit = Box<dyn FnOnce() + Send + Sync>;

/// Turns "not found" into `None`, for something that may have been erased since it was listed.
pub fn unless_erased<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(problem) if problem.kind == ProblemKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl Threads {
    /// Locks the thread. Until this is committed or dropped, nobody else changes it.
    pub(crate) async fn change(&self, thread: ThreadId) -> Result<Change> {
        self.change_in(self.store.write().await?, thread).await
    }

    /// Locks the thread if the actor has `role`. A thread in a mailbox that the actor may not use is not found.
    pub async fn change_as(&self, actor: &Actor, role: Role, thread: ThreadId) -> Result<Change> {
        let tx = actor.write_as(&self.store, role).await?;
        Ok(Change { by: Some(actor.id()), ..self.change_in(tx, thread).await? })
    }

    pub(crate) async fn change_in(&self, mut tx: Tx, thread: ThreadId) -> Result<Change> {
        let detail = tx.lock_thread(thread).await?.ok_or_else(|| Problem::not_found("thread"))?;
        let (before, placement) = (WaitingItems::of(&detail), listing::placement(&detail));
        Ok(Change {
            before,
            placement,
            demand: Demand::of(&detail),
            tx,
            detail,
            now: self.clock.now(),
            by: None,
            runs: (self.runs.clone(), self.model_calls),
            after_commit: Vec::new(),
        })
    }

    /// Locks the thread of an interrupt, and gives the interrupt as it stands under that lock.
    pub(crate) async fn change_at_interrupt(
        &self,
        actor: &Actor,
        id: InterruptId,
    ) -> Result<(Change, Interrupt)> {
        let (mut tx, missing) =
            (actor.write_as(&self.store, Role::Reviewer).await?, || Problem::not_found("interrupt"));
        let thread = tx.thread_of_interrupt(id).await?.ok_or_else(missing)?;
        let change = Change { by: Some(actor.id()), ..self.change_in(tx, thread).await? };
        let interrupt = change.detail.interrupt(id).cloned().ok_or_else(missing)?;
        Ok((change, interrupt))
    }

    /// A thread with its interrupts, outbox rows and run.
    pub async fn thread_detail(&self, actor: &Actor, thread: ThreadId) -> Result<ThreadDetail> {
        let found = actor.read_as(&self.store, Role::Viewer).await?.thread_detail(thread).await?;
        found.ok_or_else(|| Problem::not_found("thread"))
    }

    /// For a worker, whose thread may have been erased while it worked.
    pub(crate) async fn change_unless_erased(&self, thread: ThreadId) -> Result<Option<Change>> {
        unless_erased(self.change(thread).await)
    }
}

impl Change {
    pub fn event(&self, actor: &Actor, event: Event) -> AuditEvent {
        let (mailbox_id, thread_id) = (Some(self.detail.thread.mailbox_id), Some(self.detail.thread.id));
        AuditEvent { mailbox_id, thread_id, ..actor.did(event, self.now) }
    }

    /// The event for closing an interrupt, with what insights count. `args` are those approved or passed on.
    pub fn closing_event(
        &self,
        actor: &Actor,
        event: Event,
        interrupt: &Interrupt,
        args: Option<&Value>,
    ) -> AuditEvent {
        let (first, choice) = (self.detail.first_of(interrupt), self.detail.choice_to_write(interrupt));
        let facts = Facts {
            action: interrupt.action.clone(),
            raised_at: interrupt.created_at,
            answered: self.detail.has_answered(interrupt.email_id),
            asked_at: choice.map_or(first, |asked| self.detail.first_of(asked)).created_at,
            unprompted: interrupt.raised_by != RaisedBy::Graph || choice.is_some(),
            edited: args.is_some_and(|args| *args != first.args),
            ..self.facts(actor)
        };
        AuditEvent { interrupt_id: Some(interrupt.id), facts: Some(facts), ..self.event(actor, event) }
    }

    pub fn facts(&self, actor: &Actor) -> Facts {
        let (by, triage) = (actor.signature(), self.detail.thread.classification);
        Facts {
            triage,
            person_id: by.person,
            person: by.name,
            labels: self.detail.thread.labels.clone(),
            ..Facts::default()
        }
    }

    /// What insights count of a message that has just been sent, if it is the first reply to mail that was triaged here.
    async fn first_response(&mut self, sent: &Outgoing) -> Result<Option<Facts>> {
        let detail = &self.detail;
        let reply_of = |row: &Outgoing| {
            detail
                .interrupt(row.interrupt_id)
                .filter(|one| one.action == Reply::NAME && one.raised_by != RaisedBy::NewMail)
        };
        let has_gone =
            |row: &Outgoing| row.id != sent.id && wording::was_sent(row) && reply_of(row).is_some();
        let is_first = detail.thread.classification.is_some() && !detail.outbox.iter().any(has_gone);
        let Some(approval) = reply_of(sent).filter(|one| is_first && one.raised_by != RaisedBy::FollowUp)
        else {
            return Ok(None);
        };
        let first = detail.interrupts.iter().find(|one| one.raised_by == RaisedBy::Graph).unwrap_or(approval);
        let (labels, email) = (detail.thread.labels.clone(), self.tx.email(first.email_id).await?);
        Ok(email.map(|email| Facts { asked_at: email.received_at, labels, ..Facts::default() }))
    }

    pub async fn audit(&mut self, actor: &Actor, event: Event) -> Result<()> {
        self.audit_with(actor, event, Value::Null).await
    }

    pub(crate) async fn audit_with(&mut self, actor: &Actor, event: Event, outcome: Value) -> Result<()> {
        let event = AuditEvent { outcome, ..self.event(actor, event) };
        Ok(self.tx.audit(&event).await?)
    }

    /// Marks an interrupt's decision as undone, and audits that as `event`.
    pub(crate) async fn mark_undone(&mut self, id: InterruptId, event: AuditEvent) -> Result<()> {
        self.tx.mark_undone(id).await?;
        let message_id = self.detail.outgoing(id).map(|outgoing| outgoing.message_id.clone());
        Ok(self.tx.audit(&AuditEvent { interrupt_id: Some(id), message_id, ..event }).await?)
    }

    /// An email that joins the thread now, ready to be stored.
    pub(crate) fn new_email(&self, id: EmailId, email: Email) -> StoredEmail {
        let (mailbox_id, thread_id) = (self.detail.thread.mailbox_id, self.detail.thread.id);
        StoredEmail { id, mailbox_id, thread_id, email, received_at: self.now, is_cut: false }
    }

    async fn history(&mut self) -> Result<Vec<Checkpoint>> {
        let history = self.tx.history(self.detail.thread.id).await?;
        Ok(history.into_iter().map(|(checkpoint, _)| checkpoint).collect())
    }

    /// Saves an outbox row, with the audit event that explains it if there is one.
    pub async fn save_outgoing(&mut self, row: &mut Outgoing, why: Option<(&Actor, Event)>) -> Result<()> {
        row.updated_at = self.now;
        row.waits_for.take_if(|_| row.state != OutboxState::Queued);
        self.tx.save_outgoing(row).await?;
        if row.clears_the_way() {
            self.release_the_next_steps(row).await?;
        }
        if let Some((actor, event)) = why {
            let (interrupt_id, message_id) = (Some(row.interrupt_id), Some(row.message_id.clone()));
            let facts = if matches!(event, Event::Sent | Event::MarkSent) {
                self.first_response(row).await?
            } else {
                None
            };
            let event = AuditEvent { interrupt_id, message_id, facts, ..self.event(actor, event) };
            self.tx.audit(&event).await?;
        }
        Ok(())
    }

    /// Reads again what this transaction has changed of the thread's interrupts and outbox.
    pub(crate) async fn reread(&mut self) -> Result<()> {
        let reread = self
            .tx
            .thread_detail(self.detail.thread.id)
            .await?
            .ok_or_else(|| Problem::not_found("thread"))?;
        self.detail = ThreadDetail { thread: self.detail.thread.clone(), ..reread };
        Ok(())
    }

    /// Stores a checkpoint and makes it the head.
    pub async fn move_to(&mut self, head: &Cursor<EmailAssistant>) -> Result<()> {
        let thread = &mut self.detail.thread;
        thread.head_id = head.checkpoint.id;
        thread.finished = head.checkpoint.next == Next::End;
        thread.email_id = head.state.email_id.unwrap_or(thread.email_id);
        thread.classification = head.state.classification_decision;
        thread.reasoning = match thread.is_task() {
            true => Progress::of(&head.state, thread.finished).answer.unwrap_or_default(),
            false => head.state.reasoning.clone(),
        };
        Ok(self.tx.add_checkpoint(thread.id, &head.checkpoint, &[], self.now).await?)
    }

    /// Notes who or what ended the thread.
    pub fn dismiss(&mut self, by: &str) {
        self.detail.thread.dismissed_by = Some(by.to_owned());
    }

    /// Withdraws every pending interrupt of the graph but `except`. People's own drafts stay.
    pub async fn withdraw_pending(&mut self, actor: &Actor, except: Option<InterruptId>) -> Result<()> {
        let pending: Vec<Interrupt> =
            self.detail.pending_in_graph().filter(|i| Some(i.id) != except).cloned().collect();
        for interrupt in &pending {
            self.withdraw(actor, interrupt).await?;
        }
        Ok(())
    }

    pub async fn withdraw(&mut self, actor: &Actor, interrupt: &Interrupt) -> Result<()> {
        self.tx.close_interrupt(interrupt.id, &actor.closing(None, self.now)).await?;
        let event = self.closing_event(actor, Event::Withdrawn, interrupt, None);
        Ok(self.tx.audit(&event).await?)
    }

    /// Commits the change with all that follows from it.
    pub fn commit(mut self) -> impl Future<Output = Result<ThreadDetail>> {
        // Every use case awaits this. Unboxed, it would make each of their futures tens of kilobytes.
        Box::pin(async move {
            self.derive().await?;
            commit_and_hand_over(self.tx, self.after_commit).await?;
            Ok(self.detail)
        })
    }

    /// Works out what follows from the thread as it now stands, and saves that: a run if the graph can go on, the status,
    /// the rows in the inbox, where its mail belongs and the events for webhooks and phones. No use case has to queue a
    /// run, so none can strand a thread by forgetting to. Call it once, and only where several threads share a commit.
    pub(crate) async fn derive(&mut self) -> Result<()> {
        self.reread().await?;
        let Self { before, tx, detail, after_commit, runs: (runs, most_new_mail), .. } = self;
        let (now, by, placement) = (self.now, self.by, self.placement);

        let has_work = !detail.thread.finished || detail.newest_unprocessed.is_some();
        if has_work && !detail.holds_the_graph() && detail.run.is_none() {
            let is_new_mail = !detail.thread.is_task()
                && (detail.thread.classification.is_none() || detail.thread.finished);
            let is_urgent = by.is_some() || !is_new_mail;
            let room = if is_urgent { runs.reserve_urgently() } else { runs.reserve(*most_new_mail) };
            let run =
                tx.queue_run(&detail.thread, is_urgent, now, room.as_ref().map(|_| now + LEASE)).await?;
            detail.run = Some(run.clone());
            if let Some(room) = room {
                after_commit.push(Box::new(move || room.hand_over(run)));
            }
        }
        if !listing::can_snooze(detail) {
            detail.thread.snoozed_until = None;
        }
        detail.thread.status = listing::status(detail);
        if detail.thread.is_remote() {
            deployment::note_change(tx, detail).await?;
        }
        tx.save_thread(&detail.thread).await?;
        requests::note_change(tx, detail, now).await?;
        ordered_run::note_change(tx, detail, now).await?;
        tx.replace_listings(&detail.thread, &listing::listings(detail, now)).await?;
        if let Some(wanted) = listing::placement(detail).filter(|wanted| Some(*wanted) != placement) {
            tx.want_placement(&detail.thread, wanted).await?;
        }
        before.queue_events(tx, detail, now).await?;
        self.demand.queue_pushes(tx, detail, by, now).await
    }
}

/// Commits, and then gives the workers the jobs that the transaction has claimed.
pub(crate) async fn commit_and_hand_over(tx: Tx, jobs: Vec<AfterCommit>) -> Result<()> {
    if jobs.is_empty() {
        return Ok(tx.commit().await?);
    }
    // In a task of its own, or a caller that is dropped would leave its jobs claimed and idle until their leases end.
    let commit = tokio::spawn(async move {
        tx.commit().await.map(|()| jobs.into_iter().for_each(|hand_over| hand_over()))
    });
    Ok(commit.await.map_err(fault)??)
}

/// The state at one checkpoint of a thread's history.
pub fn cursor_at(
    history: Vec<(Checkpoint, Timestamp)>,
    id: Uuid,
) -> std::result::Result<Cursor<EmailAssistant>, GraphError> {
    Cursor::at(&history.into_iter().map(|(checkpoint, _)| checkpoint).collect::<Vec<_>>(), id)
}
