//! Running a thread's graph, step by step, until it pauses or ends.

use std::{sync::Arc, time::Duration};

use countersign_assistant::{Context, EmailAssistant, EmailState, EmailUpdate, Failure, TRIAGE_ROUTER};
use countersign_core::{knowledge::Gap, text};
use countersign_graph::{Checkpoint, Cursor, Next, RunError, Source};
use countersign_store::{Event, Run, RunState, Snapshot, StoredEmail, ThreadDetail};
use futures_util::FutureExt;
use serde::Deserialize;
use tokio::time::timeout;
use uuid::Uuid;

use super::{
    Assistant,
    context::{library::Occasion, shared::shared_with},
    labels, pause,
    stepping::{Progress, RunInputs, take_steps},
};
use crate::{
    Actor, Result,
    mailboxes::Mailbox,
    models::limits::Halt,
    retention::references,
    threads::{Change, cursor_at, framing, graph, ordered_run, wording},
    timing::{LEASE, backoff},
};

/// How long a step's commit waits to be shared with the next step's. So a crash repeats at most a call that ended this
/// recently, and a person waits no longer than this to see one.
const SHARING: Duration = Duration::from_millis(100);

/// A run in a worker's hands, as of its last commit.
struct Running {
    run: Run,
    detail: ThreadDetail,
    mailbox: Arc<Mailbox>,
}

impl Assistant {
    pub(crate) async fn claim_runs(&self, only_urgent: bool, most: u32) -> Result<Vec<Run>> {
        let mut tx = self.store.write().await?;
        let runs = tx.claim_runs(only_urgent, most, self.clock.now(), self.clock.now() + LEASE).await?;
        tx.commit_quietly().await?;
        Ok(runs)
    }

    /// Runs the graph until it pauses or ends, or its thread is erased. An error here is the database's. The
    /// lease then runs out, and the run is claimed again.
    pub(crate) async fn advance(&self, run: Run) -> Result<()> {
        let mut db = self.store.read().await?;
        let Some(detail) = db.thread_detail(run.thread_id).await? else { return Ok(()) };
        let head = cursor_at(db.history(run.thread_id).await?, detail.thread.head_id);
        let mailbox = self.mailboxes.mailbox(&mut db, detail.thread.mailbox_id).await?;
        let state = head.as_ref().ok().map(|head| &head.state);
        let mut inputs = self.run_inputs(&mut db, (&run, &detail), &mailbox, state).await?;
        drop(db);
        let graph = graph::graph(&detail.thread.graph, &inputs.context.profile.policy)?;
        let (mut had_failures, mut running) = (run.failures > 0, Running { run, detail, mailbox });
        let mut stepped = match head {
            // Intake or a fork can leave a thread at a breakpoint that nobody has been asked about.
            Ok(at)
                if matches!(at.checkpoint.next, Next::Breakpoint { .. })
                    && running.detail.slots(at.checkpoint.id).is_empty() =>
            {
                Ok(Progress { checkpoints: Vec::new(), at })
            }
            Ok(at) => take_steps(&graph, &at, running.run.steps, &running.detail, &inputs).await,
            Err(error) => Err(error.into()),
        };
        loop {
            let progress = match stepped {
                Ok(progress) => progress,
                Err(error) => return self.fail(running.run, &error, &inputs).await,
            };
            let newest = inputs.unprocessed.last().copied();
            // Only the commit finds out that mail which a step has read was erased meanwhile.
            if progress.can_go_on()
                && !progress.checkpoints.iter().any(references::holds_other_mail)
                && !had_failures
                && self.store.read().await?.is_undisturbed(&running.run, newest).await?
            {
                let taken = running.run.steps + progress.checkpoints.len() as u32;
                let mut next = Box::pin(take_steps(&graph, &progress.at, taken, &running.detail, &inputs));
                let (committed, later) = match timeout(SHARING, &mut next).await {
                    Ok(Ok(later)) if !later.can_go_on() => {
                        drop(next);
                        stepped = Ok(progress.and(later));
                        continue;
                    }
                    Ok(later) => (self.commit(&running, &progress, &inputs).await?, later),
                    Err(_) => {
                        // A run that is no longer this worker's stops at once, and calls no model.
                        let commit = async {
                            self.commit(&running, &progress, &inputs).await.map_err(Err)?.ok_or(Ok(()))
                        };
                        match tokio::try_join!(commit, (&mut next).map(Ok)) {
                            Ok((committed, later)) => (Some(committed), later),
                            Err(ending) => return ending,
                        }
                    }
                };
                drop(next);
                let Some(committed) = committed else { return Ok(()) };
                (running, stepped) = (committed, later);
                continue;
            }
            let Some(committed) = self.commit(&running, &progress, &inputs).await? else { return Ok(()) };
            running = committed;
            let Running { run, detail, mailbox } = &running;
            let has_news = detail.newest_unprocessed.as_ref().map(|newest| newest.id) != newest;
            // A step that has worked has its tries back.
            if has_news | is_arrival(&progress.at.checkpoint) | std::mem::take(&mut had_failures) {
                let mut db = self.store.read().await?;
                inputs = self.run_inputs(&mut db, (run, detail), mailbox, Some(&progress.at.state)).await?;
            }
            stepped = take_steps(&graph, &progress.at, run.steps, detail, &inputs).await;
        }
    }

    /// Stores the steps, and raises what they ask. `None` if the run is over, or is no longer this worker's.
    async fn commit(
        &self,
        running: &Running,
        progress: &Progress,
        inputs: &RunInputs,
    ) -> Result<Option<Running>> {
        let (Running { run, detail, mailbox }, Progress { checkpoints, at }, context) =
            (running, progress, &inputs.context);
        let requests = self.requests(at, (mailbox, detail), &context.profile, &context.tools).await?;
        let Some(mut change) = self.threads.change_unless_erased(run.thread_id).await? else {
            return Ok(None);
        };
        let steps = run.steps + checkpoints.len().max(1) as u32;
        let run = Run { steps, failures: 0, error: None, due_at: change.now + LEASE, ..run.clone() };
        if !change.tx.save_run(&run).await? {
            return Ok(None);
        }
        note_spending(&mut change, inputs).await?;
        let mut is_all_there = true;
        for checkpoint in checkpoints {
            is_all_there &= references::note_references(&mut change.tx, run.thread_id, checkpoint).await?;
        }
        if !is_all_there {
            // A step drew on mail that was erased meanwhile. It is dropped, and taken again without it.
            change.tx.save_run(&Run { state: RunState::Queued, due_at: change.now, ..run }).await?;
            return change.commit().await.map(|_| None);
        }
        for (tool, confidence) in context.notes.take_judgements() {
            change.tx.add_judgement(&change.detail.thread, tool, confidence).await?;
        }
        for query in context.notes.take_unfound() {
            let gap = Gap {
                id: Uuid::now_v7(),
                thread: run.thread_id,
                asked: text::excerpt(&query, 300),
                at: change.now,
            };
            change.tx.add_gap(mailbox.id, &gap).await?;
        }
        if !checkpoints.is_empty() {
            change.move_to(at).await?;
            note_processed_emails(&mut change, at).await?;
            if checkpoints.iter().any(is_triage) {
                labels::follow_triage(&mut change, &at.state).await?;
            }
        }
        let raised = pause::raise(&mut change, at, requests, &context.profile).await?;
        for earlier in checkpoints.iter().filter(|one| one.id != at.checkpoint.id) {
            change.tx.add_checkpoint(run.thread_id, earlier, &raised, change.now).await?;
        }
        let stops =
            matches!(at.checkpoint.next, Next::Interrupt { .. } | Next::Breakpoint { .. } | Next::End);
        if stops {
            change.tx.remove_run(run.thread_id).await?;
        }
        let detail = change.commit().await?;
        Ok((!stops).then(|| Running { run, detail, mailbox: mailbox.clone() }))
    }

    async fn run_inputs(
        &self,
        db: &mut Snapshot,
        (run, detail): (&Run, &ThreadDetail),
        mailbox: &Arc<Mailbox>,
        state: Option<&EmailState>,
    ) -> Result<RunInputs> {
        let stored = db.emails_of(run.thread_id).await?;
        let current = stored.iter().find(|one| one.id == detail.thread.email_id);
        let correspondent = match detail.followed_up() {
            Some(unanswered) => unanswered.recipients.first(),
            None => current.map(|current| &current.email.from.address),
        };
        let occasion = Occasion {
            thread: Some(run.thread_id),
            email: Some(detail.thread.email_id),
            is_a_run: true,
            is_for_others: detail.followed_up().is_some(),
            as_of: None,
        };
        let (own_replies, files) =
            shared_with(db, correspondent.map_or("", String::as_str), detail, &stored).await?;
        let mut emails: Vec<_> = stored.into_iter().map(|stored| (stored.id, stored.email)).collect();
        emails.extend(own_replies);
        emails.sort_by_key(|(id, _)| *id);
        state.inspect(|state| state.rewrite(&mut emails));
        let unprocessed = match detail.newest_unprocessed {
            Some(_) => db.unprocessed_emails(run.thread_id).await?,
            None => Vec::new(),
        };
        let unprocessed = unprocessed.into_iter().map(|stored| stored.id).collect();
        let (ordered, assistant) =
            (db.open_served_runs(run.thread_id).await?, self.models.assistant(db).await?);
        let new_mail_in = (!run.is_urgent).then_some(mailbox.id);
        let gate = self.models.gate(assistant, new_mail_in, run.failures < self.config.model_retries);
        let brain = self.models.capped(gate.clone());
        let brain = if run.is_urgent { brain } else { self.models.giving_way(brain) };
        let mut context = Context { brain, ..self.context(db, mailbox, emails, occasion).await? };
        context.memory.files.splice(..0, files);
        context.notes.partial_draft = self.redrafts.open(run, detail);
        ordered_run::heed_served_runs(&ordered, &mut context);
        if let Some(zone) = framing::zone_of_turn(detail) {
            Arc::make_mut(&mut context.profile).zone = zone;
        }
        Ok(RunInputs { context, gate, unprocessed })
    }

    /// Has the run wait in a paused queue if waiting may help, and else hands it to a person.
    async fn fail(&self, mut run: Run, error: &RunError<Failure>, inputs: &RunInputs) -> Result<()> {
        let Some(mut change) = self.threads.change_unless_erased(run.thread_id).await? else { return Ok(()) };
        let error = match error {
            RunError::Node(failure) => failure.to_string(),
            RunError::Graph(error) => format!("The assistant stopped, because {error}."),
        };
        (run.state, run.error) = (RunState::Failed, Some(error.clone()));
        if let Some(Halt { queue, was_the_cause }) = inputs.gate.take_halt() {
            let is_paused = change.tx.lock_paused_queue(queue).await?.is_some();
            (run.state, run.waits_for) = (RunState::Queued, is_paused.then_some(queue.kind));
            run.due_at = if is_paused { change.now } else { change.now + backoff(0) };
            run.failures += u32::from(was_the_cause);
        }
        if !change.tx.save_run(&run).await? {
            return Ok(());
        }
        note_spending(&mut change, inputs).await?;
        if run.state == RunState::Failed {
            tracing::warn!(thread = %run.thread_id, "a run failed, and waits in the inbox");
            change.audit(&Actor::server(), Event::RunFailed).await?;
            self.threads.keep_the_last_draft(&mut change, &error).await?;
        }
        change.commit().await.map(drop)
    }
}

async fn note_spending(change: &mut Change, RunInputs { context, gate, .. }: &RunInputs) -> Result<()> {
    let thread = change.detail.thread.id;
    change.tx.add_tokens(thread, context.notes.take_tokens(), change.now).await?;
    if let Some((sender, calls)) = gate.take_calls() {
        change.tx.add_calls(&sender, thread, calls, change.now).await?;
    }
    Ok(())
}

fn is_triage(checkpoint: &Checkpoint) -> bool {
    checkpoint.source == Source::Step && checkpoint.node.as_deref() == Some(TRIAGE_ROUTER)
}

fn is_arrival(checkpoint: &Checkpoint) -> bool {
    matches!(checkpoint.source, Source::Input | Source::Update)
}

/// Records that the graph has been given the emails which this checkpoint names.
async fn note_processed_emails(change: &mut Change, at: &Cursor<EmailAssistant>) -> Result<()> {
    let Some(id) = at.state.email_id.filter(|_| is_arrival(&at.checkpoint)) else { return Ok(()) };
    let Some(stored) = change.tx.email(id).await? else { return Ok(()) };
    let written_at = stored.written_at();
    let StoredEmail { email, received_at, .. } = stored;
    let thread = &mut change.detail.thread;
    (thread.sender, thread.preview) = (email.from.label().to_owned(), wording::preview(&email));
    if at.checkpoint.source == Source::Input {
        (thread.turn_id, thread.turn_at, thread.pause_id, thread.dismissed_by) =
            (at.checkpoint.id, received_at, None, None);
        thread.written_at = Some(written_at);
    }
    for arrived in EmailUpdate::deserialize(&at.checkpoint.update).unwrap_or_default().arrived() {
        change.tx.mark_processed(arrived).await?;
    }
    Ok(())
}
