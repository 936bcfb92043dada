//! Starting the background loops, and those for runs and the outbox. Work is claimed, the claim is committed,
//! and only then is it done, so no transaction is open across a network call.

mod mailboxes;
mod upgrade;

use std::{sync::Arc, time::Duration};

use countersign_assistant::Clock;
use countersign_core::Problem;
use countersign_store::{PausedQueue, Run, ServerLock, Store};
use futures_util::future::{BoxFuture, join_all};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Config, Result,
    agents::Agents,
    assistant::Assistant,
    calendar::Calendars,
    effects::{Effects, outbox::Claim},
    handover::Handover,
    knowledge::Knowledge,
    mail::Mail,
    mailboxes::Mailboxes,
    models::Models,
    notifications::Notifications,
    paused_queues::is_for_the_day,
    retention::Retention,
    review::Review,
    threads::Threads,
    timing::{AHEAD, LEASE},
};

pub struct Workers {
    pub(crate) store: Store,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) config: Arc<Config>,
    pub(crate) stopping: CancellationToken,
    pub(crate) mailboxes: Arc<Mailboxes>,
    pub(crate) models: Arc<Models>,
    pub(crate) calendar: Arc<Calendars>,
    pub(crate) threads: Arc<Threads>,
    pub(crate) retention: Arc<Retention>,
    pub(crate) knowledge: Arc<Knowledge>,
    pub(crate) notifications: Arc<Notifications>,
    pub(crate) agents: Arc<Agents>,
    pub(crate) mail: Arc<Mail>,
    pub(crate) effects: Arc<Effects>,
    pub(crate) review: Arc<Review>,
    pub(crate) assistant: Arc<Assistant>,
}

/// The longest wait for work that no signal announced, such as another process's import.
const POLL: Duration = Duration::from_secs(1);

/// The wait after a failure to index earlier threads.
const INDEX_RETRY: Duration = Duration::from_secs(30);

/// How long a message in flight gets to finish when the server stops.
const GRACE: Duration = Duration::from_secs(10);

/// Of the runs that can be in hand, this many places are kept for runs that a person is waiting for.
const KEPT_FREE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum JobQueue {
    Runs,
    UrgentRuns,
    Outbox,
}

enum Job {
    Run(Run),
    Send(Box<Claim>),
}

impl Workers {
    /// Call this before working, and keep what it returns. On SQLite it shuts out other servers,
    /// and so can take back at once every lease that a dead one left.
    pub async fn take_over(&self) -> Result<Option<ServerLock>> {
        let lock =
            self.store.become_only_server().await.map_err(|error| Problem::conflict(error.to_string()))?;
        if lock.is_some() {
            let mut tx = self.store.write().await?;
            tx.expire_leases().await?;
            tx.commit().await?;
        }
        self.upgrade_threads().await?;
        // The settings that a queue was paused under may have changed.
        let mut tx = self.store.write().await?;
        for paused in tx.paused_queues().await? {
            tx.save_paused_queue(&PausedQueue { probe_at: self.clock.now(), ..paused }).await?;
        }
        tx.commit().await?;
        // A restore changes the outbox alone, and not the lists that tell of it.
        let restored = self.store.read().await?.threads_with_restored_mail().await?;
        for thread in restored {
            self.threads.change(thread).await?.commit().await?;
        }
        Ok(lock)
    }

    /// Works until [`Workers::stop`].
    pub async fn work(self: Arc<Self>) {
        let tasks = TaskTracker::new();
        let wake = async {
            loop {
                let _ = self.review.wake_the_due().await;
                let _ = self.agents.expire_the_due().await;
                let _ = self.release_probes().await;
                let _ = self.review.escalate_the_overdue().await;
                sleep(POLL).await;
            }
        };
        // By itself, as it may wait for an IMAP server.
        let follow_up = async {
            loop {
                let _ = self.assistant.follow_up_the_due().await;
                sleep(POLL).await;
            }
        };
        let index = async {
            while self.threads.index_earlier_threads().await.is_err() {
                sleep(INDEX_RETRY).await;
            }
        };
        // Boxed, as together they would overflow the stack of a debug build.
        let loops: Vec<BoxFuture<'_, ()>> = vec![
            Box::pin(index),
            Box::pin(follow_up),
            Box::pin(self.take_handed_over(&tasks)),
            Box::pin(self.drain(JobQueue::Runs, &self.threads.runs, &tasks)),
            Box::pin(self.drain(JobQueue::Outbox, &self.effects.sends, &tasks)),
            Box::pin(self.keep_mailboxes_running()),
            Box::pin(self.assistant.keep_learning()),
            Box::pin(self.knowledge.keep_up_to_date()),
            Box::pin(self.retention.keep_sweeping()),
            Box::pin(self.retention.keep_erasing()),
            Box::pin(self.notifications.keep_delivering_webhooks(&tasks)),
            Box::pin(self.notifications.keep_pushing(&tasks)),
            Box::pin(wake),
        ];
        self.stopping.run_until_cancelled(join_all(loops)).await;
        tasks.close();
        let _ = timeout(GRACE, async { tokio::join!(tasks.wait(), self.mailboxes.release_leases()) }).await;
    }

    /// Does all that is due, one job at a time, and returns. For the demo's set-up and for tests.
    pub async fn work_until_idle(&self) -> Result<()> {
        self.threads.index_earlier_threads().await?;
        self.review.wake_the_due().await?;
        self.agents.expire_the_due().await?;
        self.assistant.follow_up_the_due().await?;
        self.release_probes().await?;
        while self.review.escalate_the_overdue().await? {}
        while !self.stopping.is_cancelled() {
            let job = match self.claim(JobQueue::Runs, 1).await?.pop() {
                None => self.claim(JobQueue::Outbox, 1).await?.pop(),
                run => run,
            };
            let Some(job) = job else { break };
            self.perform(&job).await?;
        }
        Ok(())
    }

    /// Starts each job that a commit hands over.
    async fn take_handed_over(self: &Arc<Self>, tasks: &TaskTracker) {
        let (mut runs, mut sends) = (self.threads.runs.open(), self.effects.sends.open());
        loop {
            tokio::select! {
                Some((run, place)) = runs.recv() => self.start(Job::Run(run), place, tasks),
                Some((claim, place)) = sends.recv() => self.start(Job::Send(Box::new(claim)), place, tasks),
                else => return,
            }
        }
    }

    /// Claims and starts the jobs that were not handed over.
    async fn drain<Handed>(
        self: &Arc<Self>,
        all: JobQueue,
        handover: &Handover<Handed>,
        tasks: &TaskTracker,
    ) {
        let mut changes = self.store.changes();
        // The more claims succeed, the more are tried next.
        let mut burst = 1;
        while let Ok(place) = handover.places.clone().acquire_owned().await {
            changes.mark_unchanged();
            let (queue, room) = self.room_in(all, handover.in_hand());
            let due_in = self.due_in(queue).await;
            // Jobs for which there is no room are not counted as due.
            let is_full = queue != all || (all == JobQueue::Outbox && !self.effects.lanes.full().is_empty());
            handover.set_behind(is_full || due_in == Ok(Duration::ZERO));
            let wait = match due_in {
                Ok(Duration::ZERO) => {
                    let free = std::iter::from_fn(|| handover.places.clone().try_acquire_owned().ok());
                    let places: Vec<_> = free.take(burst.min(room) - 1).chain([place]).collect();
                    let jobs = self.claim(queue, places.len()).await;
                    burst = (2 * jobs.as_ref().map_or(0, Vec::len)).max(1);
                    match jobs {
                        // Another server is taking it.
                        Ok(jobs) if jobs.is_empty() => POLL / 20,
                        Ok(jobs) => {
                            jobs.into_iter()
                                .zip(places)
                                .for_each(|(job, place)| self.start(job, place, tasks));
                            continue;
                        }
                        Err(_) => POLL,
                    }
                }
                other => other.unwrap_or(POLL).min(POLL),
            };
            let _ = timeout(wait, changes.changed()).await;
        }
    }

    /// What to claim, and how many at most. While the model is full, new mail is left for another server.
    fn room_in(&self, queue: JobQueue, in_hand: usize) -> (JobQueue, usize) {
        let calls = self.config.model_calls;
        let at_the_model =
            self.models.model_calls.available_permits().max(calls.max(16).saturating_sub(in_hand));
        match (queue, at_the_model.min((calls + AHEAD - KEPT_FREE).saturating_sub(in_hand))) {
            (JobQueue::Outbox, _) => (queue, AHEAD),
            (_, 0) => (JobQueue::UrgentRuns, 1),
            (_, room) => (queue, room),
        }
    }

    fn start(self: &Arc<Self>, job: Job, place: OwnedSemaphorePermit, tasks: &TaskTracker) {
        let workers = self.clone();
        tasks.spawn(async move {
            // The error was logged where it arose. If this fails too, the lease brings the job back.
            if workers.perform(&job).await.is_err() {
                let _ = workers.renew(&job, POLL).await;
            }
            drop(place);
        });
    }

    async fn due_in(&self, queue: JobQueue) -> Result<Duration> {
        let mut db = self.store.read().await?;
        let due = match queue {
            JobQueue::Runs => db.next_run_due(false).await?,
            JobQueue::UrgentRuns => db.next_run_due(true).await?,
            JobQueue::Outbox => db.next_outgoing_due(&self.effects.lanes.full()).await?,
        };
        Ok(due.map_or(POLL, |due| due.since(self.clock.now())))
    }

    /// Claims them in one transaction.
    async fn claim(&self, queue: JobQueue, most: usize) -> Result<Vec<Job>> {
        if queue == JobQueue::Outbox {
            let claims = self.effects.claim_outgoing(most).await?;
            return Ok(claims.into_iter().map(|claim| Job::Send(Box::new(claim))).collect());
        }
        let runs = self.assistant.claim_runs(queue == JobQueue::UrgentRuns, most as u32).await?;
        Ok(runs.into_iter().map(Job::Run).collect())
    }

    async fn perform(&self, job: &Job) -> Result<()> {
        let work = async {
            match job {
                // A run can be dropped at any point and taken up again. A send must finish.
                Job::Run(run) => {
                    let advanced =
                        self.stopping.run_until_cancelled(self.assistant.advance(run.clone())).await;
                    if let Some(done) = advanced { done } else { self.renew(job, Duration::ZERO).await }
                }
                Job::Send(claim) => self.effects.deliver(claim).await,
            }
        };
        let renewals = async {
            loop {
                sleep(LEASE / 3).await;
                let _ = self.renew(job, LEASE).await;
            }
        };
        // Boxed, as its size would otherwise be that of every future that waits for it.
        tokio::select! { done = Box::pin(work) => done, never = renewals => never }
    }

    /// Extends the job's lease to `time` from now. A `time` of zero hands the job back.
    async fn renew(&self, job: &Job, time: Duration) -> Result<()> {
        let mut tx = self.store.write().await?;
        match job {
            Job::Run(run) => tx.renew_run(run, self.clock.now() + time).await?,
            Job::Send(claim) => tx.renew_outgoing(&claim.row, self.clock.now() + time).await?,
        }
        Ok(tx.commit_quietly().await?)
    }

    /// Lets one job of each paused queue have its try, when that is due.
    pub(crate) async fn release_probes(&self) -> Result<()> {
        let (all, now) = (self.store.read().await?.paused_queues().await?, self.clock.now());
        for PausedQueue { queue, .. } in all.into_iter().filter(|paused| paused.probe_at <= now) {
            let mut tx = self.store.write().await?;
            tx.lock_paused_queue(queue).await?;
            // With no job left to try, the next one to come is the probe.
            if is_for_the_day(queue) || !(tx.release_one(queue).await? || tx.is_being_probed(queue).await?) {
                tx.resume_queue(queue).await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }
}
