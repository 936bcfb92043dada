//! From a decision to a precedent, and from a correction to a suggested lesson. It runs in the
//! background, from the record, so nothing that goes wrong here can touch a decision or a send.

use std::time::Duration;

use countersign_assistant::{ModelError, Notes, opening};
use countersign_core::{
    Address, Classification, Decision, Email, EmailId, EmailKind, InterruptId, MailboxId, Proposal,
    Timestamp,
    memory::{Act, Lesson, LessonKind, Memory, Precedent},
    text,
    tools::{AnswerInvitation, Nature, Notice, Reply},
};
use countersign_store::{Closing, Interrupt, InterruptStatus, RaisedBy, StoredEmail, ThreadDetail, Tx};
use uuid::Uuid;

use super::{Assistant, correction::account};
use crate::{
    Result,
    threads::wording::{self, borrowed::is_from_the_mail},
    timing::repeat,
};

/// The redraft that a person is waiting for goes to the model first.
const LEARN_AFTER: Duration = Duration::from_secs(20);

const POLL: Duration = Duration::from_secs(1);

const RETRY: Duration = Duration::from_secs(600);

const GIVE_UP: Duration = Duration::from_secs(86_400);

/// How soon an approval is looked at again while a person has yet to settle its message.
const UNSETTLED: Duration = Duration::from_secs(15);

const STUDIED_TOGETHER: u32 = 50;

/// No more are made while this many of a kind wait for a manager.
const MOST_SUGGESTIONS: usize = 25;

fn precedent(
    id: Uuid,
    stored: &StoredEmail,
    by: &str,
    at: Timestamp,
    (act, label): (Act, Classification),
) -> Precedent {
    let email = &stored.email;
    Precedent {
        id,
        thread: stored.thread_id,
        email: stored.id,
        by: by.to_owned(),
        at,
        act,
        label,
        sender: email.from.address.to_lowercase(),
        list_id: email.list_id.clone(),
        subject: text::excerpt(email.title(), 100),
        opening: opening(email),
        sent: None,
    }
}

/// Stores a precedent. If it corrects triage, also suggests a lesson, worded from the sender's address alone.
async fn remember(
    tx: &mut Tx,
    mailbox: MailboxId,
    precedent: &Precedent,
    corrects_triage: bool,
    learn_at: Option<Timestamp>,
) -> Result<()> {
    tx.add_precedent(mailbox, precedent, learn_at).await?;
    let sender = precedent.sender.parse::<Address>().ok().filter(|sender| !sender.email().contains('"'));
    let Some(sender) = sender.filter(|_| corrects_triage) else { return Ok(()) };
    let lesson = match precedent.label {
        Classification::Ignore => format!("Routine mail from {sender} can be ignored."),
        Classification::Notify => format!("Mail from {sender} may need no reply. When in doubt, notify."),
        Classification::Respond => format!("Mail from {sender} can need a reply. Do not ignore it."),
    };
    suggest(tx, mailbox, precedent, LessonKind::Triage, lesson).await
}

async fn suggest(
    tx: &mut Tx,
    mailbox: MailboxId,
    precedent: &Precedent,
    kind: LessonKind,
    text: String,
) -> Result<()> {
    let known = tx.lessons(mailbox, false).await?;
    let is_waiting = |one: &&Lesson| one.kind == kind && !one.is_approved && !one.is_off;
    let is_the_same = |one: &Lesson| one.id == precedent.id || one.text.to_lowercase() == text.to_lowercase();
    if known.iter().filter(is_waiting).count() < MOST_SUGGESTIONS && !known.iter().any(is_the_same) {
        let lesson = Lesson {
            id: precedent.id,
            mailbox,
            thread: precedent.thread,
            kind,
            text,
            source: precedent.in_words(),
            is_approved: false,
            is_off: false,
        };
        tx.save_lesson(&lesson).await?;
    }
    Ok(())
}

/// What a decision was, and the triage that it calls for.
fn meaning(proposal: &Proposal, closing: &Closing) -> Option<(Act, Classification)> {
    Some(match (closing.decision.as_ref()?, proposal.tool.nature) {
        (_, Nature::LooksUp | Nature::Pauses | Nature::Relays) => return None,
        // It holds what a server wrote, and says nothing of how to write mail.
        (Decision::Edit { .. } | Decision::Response(_), _) if proposal.tool.on_a_server().is_some() => {
            return None;
        }
        (Decision::Ignore, Nature::Notifies) if closing.acknowledged => {
            (Act::Acknowledged, Classification::Notify)
        }
        // It was dealt with elsewhere, which says nothing of what the assistant made of it.
        (Decision::Ignore, _) if closing.acknowledged => return None,
        (Decision::Ignore, Nature::Notifies) => (Act::Ignored, Classification::Ignore),
        // It needed no reply, which is not to say that it need not have been seen.
        (Decision::Ignore, _) => (Act::Ignored, Classification::Notify),
        // Declining an invitation corrects nothing.
        (Decision::Edit { .. }, _) if proposal.is::<AnswerInvitation>() => return None,
        (Decision::Accept, _) => (Act::Accepted, Classification::Respond),
        (Decision::Edit { .. }, _) => (Act::Edited, Classification::Respond),
        (Decision::Response(_), Nature::Notifies | Nature::Asks) => (Act::Answered, Classification::Respond),
        (Decision::Response(_), _) => (Act::GaveFeedback, Classification::Respond),
    })
}

/// The approvals about an email that were carried out.
pub(super) fn sent_for(detail: &ThreadDetail, email: EmailId) -> impl Iterator<Item = &Interrupt> {
    let about = detail.interrupts.iter().filter(move |one| one.email_id == email);
    about.filter(move |one| detail.outgoing(one.id).is_some_and(wording::was_sent))
}

fn is_teachable(email: &Email) -> bool {
    email.kind != EmailKind::Bounce && !email.unreadable
}

/// Makes a precedent of a decision that has one in it, and says whether that may have suggested a lesson.
async fn study(tx: &mut Tx, detail: &ThreadDetail, id: InterruptId, now: Timestamp) -> Result<bool> {
    let outgoing = detail.outgoing(id);
    let is_unsettled = outgoing.is_some_and(|outgoing| !outgoing.is_settled());
    tx.study_again(id, is_unsettled.then(|| now + UNSETTLED)).await?;
    let decided = detail.interrupt(id).filter(|found| {
        !detail.thread.is_task()
            && found.raised_by == RaisedBy::Graph
            && found.status == InterruptStatus::Decided
            && outgoing.is_none_or(wording::was_sent)
    });
    if let Some(decided) = decided
        && let Some(closing) = &decided.closing
        // Clearing a backlog says nothing of any one email in it.
        && !closing.in_bulk
        && let Some(meaning @ (act, _)) = meaning(&wording::proposed(decided), closing)
        && let Some(stored) = tx.email(decided.email_id).await?.filter(|stored| is_teachable(&stored.email))
        // Leaving out the confirmation of an invite says nothing of triage.
        && !(act == Act::Ignored && sent_for(detail, decided.email_id).next().is_some())
    {
        let approved = wording::approved(decided);
        let reply = approved.as_ref().and_then(Proposal::get::<Reply>);
        let sent = reply.map(|reply| text::cut(&reply.content, 1000).unwrap_or(&reply.content).to_owned());
        let precedent = Precedent { sent, ..precedent(id.0, &stored, &closing.by, closing.at, meaning) };
        let corrects_triage = act == Act::Ignored || (act == Act::Answered && decided.action == Notice::NAME);
        let learn_at = account(detail.first_of(decided), decided).map(|_| now + LEARN_AFTER);
        remember(tx, decided.mailbox_id, &precedent, corrects_triage, learn_at).await?;
        return Ok(corrects_triage);
    }
    Ok(false)
}

impl Assistant {
    pub(crate) async fn keep_learning(&self) {
        // Two loops, so that a slow model does not hold up the precedents.
        tokio::join!(repeat(POLL, || self.study_next()), repeat(POLL, || self.learn_next()));
    }

    /// Call it once the rescue is committed.
    pub(crate) async fn learn_from_rescue(&self, email: EmailId, by: &str) -> Result<()> {
        let mut tx = self.store.write().await?;
        if let Some(stored) = tx.email(email).await?.filter(|stored| is_teachable(&stored.email))
            && tx.lock_thread(stored.thread_id).await?.is_some()
        {
            let rescue = (Act::Rescued, Classification::Respond);
            let precedent = precedent(Uuid::now_v7(), &stored, by, self.clock.now(), rescue);
            remember(&mut tx, stored.mailbox_id, &precedent, true, None).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Does all the learning that is due, and returns. For tests.
    pub async fn learn_until_idle(&self) -> Result<()> {
        while self.study_next().await? || self.learn_next().await? {}
        Ok(())
    }

    /// Studies the decisions that are due, in one transaction, and says whether more may be waiting.
    async fn study_next(&self) -> Result<bool> {
        let now = self.clock.now();
        let due = self.store.read().await?.due_to_study(now, STUDIED_TOGETHER).await?;
        if due.is_empty() {
            return Ok(false);
        }
        let (mut tx, mut studied, mut is_seen) = (self.store.write().await?, 0, false);
        for &(thread, id) in &due {
            // Waiting for a lock while holding another could deadlock.
            let locked = if studied == 0 {
                tx.lock_thread(thread).await?
            } else {
                tx.lock_thread_if_free(thread).await?
            };
            let Some(detail) = locked else { break };
            is_seen |= study(&mut tx, &detail, id, now).await?;
            studied += 1;
        }
        if is_seen {
            tx.commit().await?
        } else {
            tx.commit_quietly().await?
        }
        Ok(studied < due.len() || due.len() == STUDIED_TOGETHER as usize)
    }

    /// Says whether there was a correction to learn from.
    async fn learn_next(&self) -> Result<bool> {
        let (mut db, now) = (self.store.read().await?, self.clock.now());
        let Some(precedent) = db.next_to_learn(now).await? else { return Ok(false) };
        let Some(detail) = db.thread_detail(precedent.thread).await? else { return Ok(false) };
        let memory =
            Memory { lessons: db.lessons(detail.thread.mailbox_id, true).await?, ..Memory::default() };
        let (emails, assistant) =
            (db.emails_of(precedent.thread).await?, self.models.assistant(&mut db).await?);
        let brain = self.models.giving_way(self.models.capped(self.models.gate(assistant, None, false)));
        drop(db);
        let mut tx = self.store.write().await?;
        let next_try = Some(now + RETRY).filter(|next| *next < precedent.at + GIVE_UP);
        let is_ours = tx.learn_again(precedent.id, now, next_try).await?;
        tx.commit_quietly().await?;
        let decided = detail.interrupt(InterruptId(precedent.id));
        let told = decided.and_then(|decided| account(detail.first_of(decided), decided));
        let Some((account, own)) = told.filter(|_| is_ours) else { return Ok(true) };

        let notes = Notes::default();
        let learnt = brain.learn(&account, &memory, &notes).await;
        let mut tx = self.store.write().await?;
        if tx.lock_thread(precedent.thread).await?.is_none() {
            // It was erased while the model thought.
            return Ok(true);
        }
        tx.add_tokens(precedent.thread, notes.take_tokens(), now).await?;
        if !matches!(learnt, Err(ModelError::Transient { .. } | ModelError::Unusable(_))) {
            tx.learn_again(precedent.id, now + RETRY, None).await?;
        }
        match learnt {
            Ok(Some((kind, lesson))) if !is_from_the_mail(&lesson, &own, &emails) => {
                suggest(&mut tx, detail.thread.mailbox_id, &precedent, kind, lesson).await?;
                return Ok(tx.commit().await.map(|()| true)?);
            }
            Ok(_) => {}
            Err(_) => {
                tracing::warn!(thread = %precedent.thread, "the model gave no lesson, as its call failed")
            }
        }
        Ok(tx.commit_quietly().await.map(|()| true)?)
    }
}
