//! A thread and the rows that belong to it, read together.

use std::collections::BTreeMap;

use countersign_core::{
    Decision, Intent, InterruptId, ThreadId,
    tools::{Nature, Reply},
};
use uuid::Uuid;

use crate::{
    Closing, Interrupt, InterruptStatus, List, Outgoing, RaisedBy, Result, Run, Snapshot, StoredEmail,
    Thread, Tx,
    engine::sql::{LOCK, LOCK_OR_SKIP},
    params,
};

/// A thread with its interrupts, outbox rows and run, as of one moment.
#[derive(Clone, Debug)]
pub struct ThreadDetail {
    pub thread: Thread,
    /// Open and closed, oldest first. The calls of one message stay in their order.
    pub interrupts: Vec<Interrupt>,
    pub outbox: Vec<Outgoing>,
    pub run: Option<Run>,
    /// The latest follow-up that the assistant has yet to be given, perhaps cut.
    pub newest_unprocessed: Option<StoredEmail>,
    /// Every one of its emails is in Trash.
    pub is_trashed: bool,
}

impl ThreadDetail {
    pub fn pending(&self) -> impl Iterator<Item = &Interrupt> {
        self.interrupts.iter().filter(|interrupt| interrupt.status == InterruptStatus::Pending)
    }

    /// The pending interrupts that the graph has raised.
    pub fn pending_in_graph(&self) -> impl Iterator<Item = &Interrupt> {
        self.pending().filter(|interrupt| !interrupt.is_own())
    }

    /// The outbox rows of what the graph has proposed.
    pub fn outbox_of_graph(&self) -> impl DoubleEndedIterator<Item = &Outgoing> {
        self.outbox.iter().filter(|row| !self.interrupt(row.interrupt_id).is_some_and(Interrupt::is_own))
    }

    /// Whether the graph must wait for a person, or for the outbox.
    pub fn holds_the_graph(&self) -> bool {
        self.pending_in_graph().next().is_some() || !self.outbox_of_graph().all(Outgoing::is_settled)
    }

    /// The unanswered message that this turn is about, if it is about one.
    pub fn followed_up(&self) -> Option<&Outgoing> {
        self.outbox.iter().find(|row| row.follow_up_turn == Some(self.thread.turn_id))
    }

    /// Whether the thread was started here with new mail, and the assistant has been given no answer to it.
    pub fn is_new_mail(&self) -> bool {
        self.interrupts
            .iter()
            .any(|one| one.raised_by == RaisedBy::NewMail && one.email_id == self.thread.email_id)
    }

    pub fn interrupt(&self, id: InterruptId) -> Option<&Interrupt> {
        self.interrupts.iter().find(|interrupt| interrupt.id == id)
    }

    /// The interrupt as the assistant raised it, before any undo or hand-off brought an edit with it.
    pub fn first_of<'a>(&'a self, interrupt: &'a Interrupt) -> &'a Interrupt {
        self.interrupts.iter().find(|first| first.sort_key == interrupt.origin()).unwrap_or(interrupt)
    }

    /// The interrupt as it was before any undo brought an edit back.
    pub fn as_raised<'a>(&'a self, interrupt: &'a Interrupt) -> &'a Interrupt {
        self.interrupts.iter().find(|first| first.sort_key == interrupt.sort_key).unwrap_or(interrupt)
    }

    /// How the earlier version was closed whose edit this interrupt holds, if it holds one.
    pub fn last_edit_before(&self, interrupt: &Interrupt) -> Option<&Closing> {
        let is_earlier = |one: &&Interrupt| one.origin() == interrupt.origin() && one.id < interrupt.id;
        let different = self.interrupts.iter().filter(is_earlier).filter(|one| one.args != interrupt.args);
        different.max_by_key(|one| one.id)?.closing.as_ref()
    }

    /// For a reply that a person has chosen to write, the question or notice on which they chose that.
    pub fn choice_to_write(&self, reply: &Interrupt) -> Option<&Interrupt> {
        let first = self.first_of(reply);
        if first.action != Reply::NAME || first.is_own() {
            return None;
        }
        let is_earlier =
            |one: &&Interrupt| one.id < first.id && !one.is_own() && one.tool.nature != Nature::Pauses;
        let previous = self.interrupts.iter().filter(is_earlier).max_by_key(|one| one.id)?;
        matches!(previous.decision().and_then(Decision::intent), Some(Intent::OwnReply(_)))
            .then_some(previous)
    }

    /// The interrupt that a hand-off or a first approval opened in this one's place.
    pub fn successor(&self, id: InterruptId) -> Option<&Interrupt> {
        self.interrupts
            .iter()
            .rfind(|next| next.handoff.as_ref().is_some_and(|handoff| handoff.from == Some(id)))
    }

    /// The graph's outbox rows that answer the current email, and not an earlier one.
    pub fn outbox_of_turn(&self) -> impl DoubleEndedIterator<Item = &Outgoing> {
        self.outbox_of_graph().filter(|outgoing| outgoing.id.0 > self.thread.turn_id)
    }

    /// The outbox row that an approval made.
    pub fn outgoing(&self, approval: InterruptId) -> Option<&Outgoing> {
        self.outbox.iter().find(|outgoing| outgoing.interrupt_id == approval)
    }

    /// The interrupts that were closed with the same signature as this one, itself included, in the order of their calls.
    pub fn signed_with<'a>(&'a self, interrupt: &'a Interrupt) -> Vec<&'a Interrupt> {
        let signature = |one: &Interrupt| one.closing.as_ref()?.signed_with;
        let Some(shared) = signature(interrupt) else { return vec![interrupt] };
        let mut steps: Vec<_> = self.interrupts.iter().filter(|one| signature(one) == Some(shared)).collect();
        steps.sort_by_key(|step| step.slot);
        steps
    }

    /// For each request of a checkpoint, in order, the latest interrupt that asked it.
    pub fn slots(&self, checkpoint: Uuid) -> Vec<&Interrupt> {
        let mut latest: Vec<&Interrupt> =
            self.interrupts.iter().filter(|i| i.checkpoint_id == checkpoint).collect();
        // Servers' clocks differ, so a live interrupt outranks a closed one whatever its id.
        latest
            .sort_by_key(|i| (i.slot, !i.status.is_live(), i.status.is_replaced(), std::cmp::Reverse(i.id)));
        latest.dedup_by_key(|interrupt| interrupt.slot);
        latest
    }
}

impl Snapshot {
    pub async fn thread_detail(&mut self, id: ThreadId) -> Result<Option<ThreadDetail>> {
        self.load_detail(id, "").await
    }

    async fn load_detail(&mut self, id: ThreadId, lock: &str) -> Result<Option<ThreadDetail>> {
        let sql = format!("SELECT * FROM threads WHERE id = $1{lock}");
        let found = self.first(&sql, params![id], Thread::from_row).await?;
        let Some(thread) = found.filter(|thread| self.covers(thread.mailbox_id)) else { return Ok(None) };
        let (interrupts, outbox) = (self.interrupts_of(id).await?, self.outbox_of(id).await?);
        Ok(Some(ThreadDetail {
            is_trashed: self.is_trashed(&thread).await?,
            thread,
            interrupts,
            outbox,
            run: self.run_of(id).await?,
            newest_unprocessed: self.newest_unprocessed(id).await?,
        }))
    }

    async fn is_trashed(&mut self, thread: &Thread) -> Result<bool> {
        let kept = List::new("id", "emails", "TRUE")
            .and("thread_id = ?", Some(thread.id))
            .not_among("id", &thread.trashed);
        Ok(!thread.trashed.is_empty() && kept.count(self).await? == 0)
    }

    /// Of these, the threads that are not plain mail, or that have an outbox row, a person's own draft or unprocessed mail.
    pub async fn eventful(&mut self, ids: &[ThreadId]) -> Result<Vec<ThreadId>> {
        let is_eventful =
            "(graph <> 'email_assistant' OR EXISTS (SELECT 1 FROM outbox WHERE thread_id = t.id)
                            OR EXISTS (SELECT 1 FROM emails WHERE thread_id = t.id AND unheard)
                            OR EXISTS (SELECT 1 FROM interrupts WHERE thread_id = t.id AND raised_by <> 'graph'))";
        let list = List::new("id", "threads t", is_eventful).among("id", ids);
        list.every(self, "id", |row| row.get("id")).await
    }

    /// The details of many threads, read with one statement for each table.
    pub async fn thread_details(&mut self, ids: &[ThreadId]) -> Result<BTreeMap<ThreadId, ThreadDetail>> {
        if ids.is_empty() {
            return Ok(BTreeMap::new());
        }
        let list = List::new("*", "threads", "TRUE").among("id", ids).within(self, "mailbox_id");
        let mut all = BTreeMap::new();
        for thread in list.every(self, "id", Thread::from_row).await? {
            let is_trashed = self.is_trashed(&thread).await?;
            let (interrupts, outbox, run, newest_unprocessed) = Default::default();
            let detail = ThreadDetail { thread, interrupts, outbox, run, newest_unprocessed, is_trashed };
            all.insert(detail.thread.id, detail);
        }
        for interrupt in self.interrupts_of_all(ids).await? {
            all.entry(interrupt.thread_id).and_modify(|detail| detail.interrupts.push(interrupt));
        }
        for outgoing in self.outbox_of_all(ids).await? {
            all.entry(outgoing.thread_id).and_modify(|detail| detail.outbox.push(outgoing));
        }
        for run in self.runs_of_all(ids).await? {
            all.entry(run.thread_id).and_modify(|detail| detail.run = Some(run));
        }
        for thread in self.threads_with_unprocessed(ids).await? {
            let newest = self.newest_unprocessed(thread).await?;
            all.entry(thread).and_modify(|detail| detail.newest_unprocessed = newest);
        }
        Ok(all)
    }
}

impl Tx {
    /// Waits for every other transaction on this thread, then reads what they left.
    pub async fn lock_thread(&mut self, id: ThreadId) -> Result<Option<ThreadDetail>> {
        self.lock_thread_with(LOCK, id).await
    }

    /// `None` if another transaction has it, too.
    pub async fn lock_thread_if_free(&mut self, id: ThreadId) -> Result<Option<ThreadDetail>> {
        self.lock_thread_with(LOCK_OR_SKIP, id).await
    }

    async fn lock_thread_with(&mut self, lock: &'static str, id: ThreadId) -> Result<Option<ThreadDetail>> {
        let lock = self.on_postgres(lock);
        let detail = self.load_detail(id, lock).await?;
        self.about.extend(detail.as_ref().map(|detail| detail.thread.mailbox_id));
        Ok(detail)
    }
}
