//! Delivering approved mail: never twice by itself, and never lost in silence.
//!
//! ```text
//! held -> queued -> sending -> sent | failed | unknown
//!   |       ^----------'  a 4xx reply, with backoff, or a server that is away, with its queue paused
//!   '-> cancelled
//! ```

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use countersign_connectors::mailer::{Mailer, SendError};
use countersign_core::{ItemKind, MailboxId, OutboxState, Problem, Timestamp};
use countersign_store::{EffectKind, Event, Outgoing, Queue, QueueKind, Route};
use tokio::sync::Semaphore;

use super::{Attempt, Effect, Effects, Halt, Performed, Retry, agent_answer::AnswerAgent};
use crate::{
    Actor, Result,
    paused_queues::{self, Admission},
    threads::{Change, commit_and_hand_over, wording},
    timing::{AHEAD, LEASE, MOST_SENDS, backoff},
};

/// With the backoff, a message that its server defers is tried for about an hour before a person is asked.
const MAX_FAILURES: u32 = 13;

/// What was done, or why it is not known to have been.
type Outcome = std::result::Result<Performed, SendError>;

/// The queue that is paused while the mailbox's server for this effect is away.
pub(crate) fn queue_of(outgoing: &Outgoing) -> Option<Queue> {
    let kind = match outgoing.kind {
        EffectKind::Message if outgoing.route == Route::Calendar => QueueKind::Calendar,
        EffectKind::Message => QueueKind::Sending,
        EffectKind::Deletion => QueueKind::Trash,
        EffectKind::DeploymentDecision | EffectKind::AgentAnswer | EffectKind::Action => return None,
    };
    (outgoing.route != Route::Local).then_some(Queue { kind, mailbox: Some(outgoing.mailbox_id) })
}

/// A row that a worker has taken.
pub(crate) struct Claim {
    pub row: Outgoing,
    lane: Lane,
    /// `None` if the program no longer has the tool that was approved.
    effect: Option<Arc<dyn Effect>>,
}

/// Each mailbox's own connections for each kind of effect and each tool server, so that a server that hangs holds up no other.
pub(crate) struct Lanes {
    connections: usize,
    all: Mutex<HashMap<LaneKey, Lane>>,
}

/// With the name of the tool server, if it is for one.
type LaneKey = (MailboxId, EffectKind, Option<String>);

/// One mailbox's connection limit. Each claimed job holds a clone, so the `Arc`'s count gives their number.
type Lane = Arc<Semaphore>;

impl Lanes {
    pub fn new(connections: usize) -> Self {
        Self { connections, all: Mutex::default() }
    }

    fn all(&self) -> MutexGuard<'_, HashMap<LaneKey, Lane>> {
        self.all.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn of(&self, outgoing: &Outgoing) -> Lane {
        let server = (outgoing.kind == EffectKind::Action).then(|| outgoing.sender.clone());
        let key = (outgoing.mailbox_id, outgoing.kind, server);
        self.all().entry(key).or_insert_with(|| Arc::new(Semaphore::new(self.connections))).clone()
    }

    /// The mailboxes that have reached their limit of claimed jobs.
    pub fn full(&self) -> Vec<MailboxId> {
        let is_full = |lane: &Lane| Arc::strong_count(lane) > self.connections + AHEAD;
        self.all().iter().filter(|(_, lane)| is_full(lane)).map(|((mailbox, ..), _)| *mailbox).collect()
    }
}

impl Effects {
    /// Takes up to `most` of the rows that are due, in one transaction, and none only if none is left. On the way, one that
    /// was left in `sending` becomes `unknown`, and one that is out of date goes back to a person.
    pub(crate) async fn claim_outgoing(&self, most: usize) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        while claims.is_empty() && self.claim_a_batch(most, &mut claims).await? {}
        Ok(claims)
    }

    /// Says whether any row was due.
    async fn claim_a_batch(&self, most: usize, claims: &mut Vec<Claim>) -> Result<bool> {
        let (mut tx, mut after_commit) = (self.store.write().await?, Vec::new());
        let (mut threads, mut is_seen) = (0, false);
        while threads < most
            && let Some(thread) =
                tx.lock_thread_with_outgoing_due(self.clock.now(), &self.lanes.full()).await?
        {
            let mut change = self.threads.change_in(tx, thread).await?;
            if self.claim_the_due(&mut change, claims).await? {
                change.derive().await?;
                is_seen = true;
            }
            after_commit.append(&mut change.after_commit);
            (tx, threads) = (change.tx, threads + 1);
        }
        if is_seen {
            commit_and_hand_over(tx, after_commit).await?;
        } else if threads > 0 {
            tx.commit_quietly().await?;
        }
        Ok(threads > 0)
    }

    /// Deals with a thread's row that is due, and says whether pages would show a difference.
    async fn claim_the_due(&self, change: &mut Change, claims: &mut Vec<Claim>) -> Result<bool> {
        let due = change.detail.outbox.iter().find(|outgoing| {
            let waits = outgoing.waits_for.is_some() || outgoing.follows.is_some();
            outgoing.is_under_way() && !waits && outgoing.due_at <= change.now
        });
        let Some(mut outgoing) = due.cloned() else { return Ok(false) };
        if outgoing.state == OutboxState::Sending {
            let why = "Countersign stopped while it was handing the message over.";
            let event = conclude(&mut outgoing, &Err(SendError::Unknown(why.to_owned())), change.now);
            return save(change, &mut outgoing, event).await;
        }
        if self.threads.take_back_if_outdated(change, &outgoing).await? {
            return Ok(true);
        }
        let claim = claims.push_mut(self.claim(change, outgoing));
        save(change, &mut claim.row, None).await
    }

    /// Claims a row that an approval has just made, if it has no hold to wait out and no other row is waiting.
    pub(crate) async fn claim_at_once(&self, change: &mut Change, new: Outgoing) -> Result<()> {
        let is_due = new.is_under_way()
            && new.due_at <= change.now
            && new.follows.is_none()
            && new.waits_for.is_none();
        let is_plain =
            new.kind == EffectKind::Message && is_due && !self.lanes.full().contains(&new.mailbox_id);
        if let Some(room) = self.sends.reserve(MOST_SENDS).filter(|_| is_plain) {
            let mut claim = self.claim(change, new);
            change.save_outgoing(&mut claim.row, None).await?;
            change.after_commit.push(Box::new(move || room.hand_over(claim)));
        }
        Ok(())
    }

    /// The caller saves the row.
    fn claim(&self, change: &Change, row: Outgoing) -> Claim {
        let approval = change.detail.interrupt(row.interrupt_id);
        let effect = match row.kind {
            EffectKind::AgentAnswer => Some(Arc::new(AnswerAgent) as Arc<dyn Effect>),
            _ => approval.and_then(|approval| self.effect_of(&approval.tool)),
        };
        let (state, due_at, attempt) = (OutboxState::Queued, change.now + LEASE, row.attempt + 1);
        Claim {
            lane: self.lanes.of(&row),
            effect,
            row: Outgoing { state, claimed: true, due_at, attempt, ..row },
        }
    }

    pub(crate) async fn deliver(&self, Claim { row: claim, lane, effect }: &Claim) -> Result<()> {
        if claim.kind == EffectKind::DeploymentDecision {
            return Box::pin(self.deliver_remote(claim)).await;
        }
        let connection = self.stopping.run_until_cancelled(lane.acquire()).await;
        if connection.is_none() || self.stopping.is_cancelled() {
            // The server is stopping, so a send that began now might be cut off in `sending`.
            return self.put_back(claim, Duration::ZERO, None).await;
        }
        if let Some(why) = Box::pin(self.unfetched_mail_before(claim)).await? {
            return self.put_back(claim, backoff(claim.attempt.min(4)), Some(why)).await;
        }
        let Some(outcome) = self.attempt_unless_paused(claim, effect.as_deref()).await? else {
            return Ok(());
        };
        drop(connection);
        // Only this task knows the outcome, so it retries through a short outage of the database.
        let record = || self.while_claimed(claim, |outgoing, now| conclude(outgoing, &outcome, now));
        let mut recorded = record().await;
        for _ in 0..5 {
            if recorded.is_err() {
                tokio::time::sleep(Duration::from_secs(1)).await;
                recorded = record().await;
            }
        }
        if recorded? && outcome.is_ok() {
            self.close_what_it_answers(claim).await?;
        }
        Ok(())
    }

    /// Tries the effect, and pauses or resumes its queue by the result. `None` if this worker has lost
    /// the row.
    async fn attempt_unless_paused(
        &self,
        row: &Outgoing,
        effect: Option<&dyn Effect>,
    ) -> Result<Option<Outcome>> {
        let Some(queue) = queue_of(row) else { return self.attempt(row, effect).await };
        let admission = paused_queues::admit(&self.store, queue, self.clock.now()).await?;
        if let Admission::Paused(reason) = admission {
            return Ok(Some(Err(SendError::Unavailable(reason))));
        }
        let outcome = self.attempt(row, effect).await?;
        // Pause before the next message gets the connection. Errors are ignored, to keep the outcome.
        if let Some(Err(SendError::Unavailable(reason))) = &outcome {
            let _ = paused_queues::pause(&self.store, queue, reason, self.clock.now(), Duration::ZERO).await;
        } else if outcome.is_some() && admission == Admission::Probe {
            let _ = paused_queues::resume(&self.store, queue).await;
        }
        Ok(outcome)
    }

    async fn attempt(&self, row: &Outgoing, effect: Option<&dyn Effect>) -> Result<Option<Outcome>> {
        let Some(effect) = effect else {
            return Ok(Some(Err(SendError::Permanent("Countersign no longer has this tool.".to_owned()))));
        };
        let mut db = self.store.read().await?;
        let frozen = db.outgoing_bytes(row.id).await?.ok_or_else(|| Problem::not_found("message"))?;
        let mailbox = self.mailboxes.mailbox(&mut db, row.mailbox_id).await?;
        drop(db);
        if effect.retry() == Retry::Unsafe && !self.mark_sending(row).await? {
            return Ok(None);
        }
        match effect.perform(&Attempt { row, frozen, mailbox: &mailbox, effects: self }).await {
            Ok(performed) => Ok(Some(Ok(performed))),
            Err(Halt::Failed(error)) => Ok(Some(Err(error))),
            Err(Halt::Overtaken) => Ok(None),
            Err(Halt::Fault(problem)) => Err(problem),
        }
    }

    /// Commits `sending`, after which a crash gives `unknown`. Says whether the effect may go ahead.
    pub(super) async fn mark_sending(&self, claim: &Outgoing) -> Result<bool> {
        let began = Instant::now();
        let mut change = self.threads.change(claim.thread_id).await?;
        let Some(outgoing) = still_claimed(&change, claim) else { return Ok(false) };
        // Connecting can take minutes, in which mail may have come.
        if self.threads.take_back_if_outdated(&mut change, &outgoing).await? {
            return change.commit().await.map(|_| false);
        }
        let mut sending = Outgoing { state: OutboxState::Sending, due_at: change.now + LEASE, ..outgoing };
        record(change, &mut sending, None).await?;
        // If this process was frozen meanwhile, a person may have been asked about the row, and have sent it again.
        Ok(began.elapsed() < LEASE)
    }

    /// Ends this worker's claim with nothing tried, and makes the row due after `wait`.
    pub(super) async fn put_back(&self, claim: &Outgoing, wait: Duration, why: Option<String>) -> Result<()> {
        let release = |outgoing: &mut Outgoing, now: Timestamp| {
            (outgoing.claimed, outgoing.due_at) = (false, now + wait);
            outgoing.error = why.or(outgoing.error.take());
            None
        };
        self.while_claimed(claim, release).await.map(drop)
    }

    /// Changes the row if this worker still holds it, and says whether it did.
    pub(crate) async fn while_claimed(
        &self,
        claim: &Outgoing,
        step: impl FnOnce(&mut Outgoing, Timestamp) -> Option<Event>,
    ) -> Result<bool> {
        let mut change = self.threads.change(claim.thread_id).await?;
        let Some(mut outgoing) = still_claimed(&change, claim) else { return Ok(false) };
        let event = step(&mut outgoing, change.now);
        if let Some(queue) = outgoing.waits_for.and(queue_of(claim))
            && change.tx.lock_paused_queue(queue).await?.is_none()
        {
            (outgoing.waits_for, outgoing.due_at) = (None, change.now + backoff(0));
        }
        if event == Some(Event::Sent) && claim.kind == EffectKind::Message {
            let mailbox = self.mailboxes.mailbox(&mut change.tx, claim.mailbox_id).await?;
            // Graph files what it sends, and no mail of ours went where a calendar has told the people.
            let is_to_file = outgoing.route == Route::Server && !matches!(mailbox.mailer, Mailer::Graph(_));
            change.tx.set_unfiled(claim.id, is_to_file && mailbox.imap.is_some()).await?;
        }
        if matches!(event, Some(Event::Sent | Event::SavedAsFile)) {
            self.note_sent(&mut change, &outgoing).await?;
        }
        record(change, &mut outgoing, event).await?;
        Ok(true)
    }
}

fn still_claimed(change: &Change, claim: &Outgoing) -> Option<Outgoing> {
    let row = change.detail.outgoing(claim.interrupt_id)?;
    (row.claimed && row.attempt == claim.attempt).then(|| row.clone())
}

/// Saves the row, and says whether pages would show a difference, as they do at the end of a hold.
async fn save(change: &mut Change, outgoing: &mut Outgoing, event: Option<Event>) -> Result<bool> {
    let is_being_sent =
        |row: &Outgoing| wording::delivery_kind(row) == ItemKind::Sending && row.error.is_none();
    let is_unseen =
        is_being_sent(outgoing) && change.detail.outgoing(outgoing.interrupt_id).is_some_and(is_being_sent);
    change.save_outgoing(outgoing, Some(&Actor::server()).zip(event)).await?;
    Ok(!is_unseen)
}

/// Saves the row and commits. If pages would show no difference, it skips the full commit of the thread.
async fn record(mut change: Change, outgoing: &mut Outgoing, event: Option<Event>) -> Result<()> {
    match save(&mut change, outgoing, event).await? {
        true => change.commit().await.map(drop),
        false => Ok(change.tx.commit_quietly().await?),
    }
}

fn conclude(outgoing: &mut Outgoing, outcome: &Outcome, now: Timestamp) -> Option<Event> {
    outgoing.claimed = false;
    outgoing.error =
        outcome.as_ref().map_or_else(|error| Some(error.to_string()), |done| done.remark.clone());
    let (state, event) = match outcome {
        Ok(performed) => {
            outgoing.refused.clone_from(&performed.refused);
            let event = match outgoing.kind {
                EffectKind::Deletion => Event::Trashed,
                EffectKind::AgentAnswer => Event::AgentAnswered,
                EffectKind::Message if outgoing.route == Route::Local => Event::SavedAsFile,
                EffectKind::Message | EffectKind::DeploymentDecision | EffectKind::Action => Event::Sent,
            };
            (OutboxState::Sent, Some(event))
        }
        Err(SendError::Unavailable(_)) if let Some(queue) = queue_of(outgoing) => {
            (outgoing.waits_for, outgoing.due_at) = (Some(queue.kind), now);
            (OutboxState::Queued, None)
        }
        Err(SendError::Transient(_) | SendError::Unavailable(_)) if outgoing.failures < MAX_FAILURES => {
            outgoing.due_at = now + backoff(outgoing.failures);
            outgoing.failures += 1;
            (OutboxState::Queued, None)
        }
        Err(SendError::Transient(_) | SendError::Unavailable(_) | SendError::Permanent(_)) => {
            (OutboxState::Failed, Some(Event::SendFailed))
        }
        Err(SendError::Unknown(_)) => (OutboxState::Unknown, Some(Event::SendUnknown)),
    };
    if matches!(state, OutboxState::Failed | OutboxState::Unknown) {
        tracing::warn!(thread = %outgoing.thread_id, ?state, "a message was not confirmed as sent, and waits in the inbox");
    }
    outgoing.in_doubt |= state == OutboxState::Unknown;
    outgoing.state = state;
    event
}
