//! Gathering what the assistant is given, and looking after its lessons.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use countersign_assistant::{Context, Notes, ToolServers, prepare};
use countersign_core::{
    Email, EmailId, EmailKind, MailboxId, Problem, Role, ThreadId,
    memory::{Lesson, Memory, Past, Recollection},
    text, version,
};
use countersign_store::{AuditEvent, Event, Snapshot};
use uuid::Uuid;

use super::{
    Assistant,
    context::{archive::MailboxArchive, diary, library::Occasion},
};
use crate::{
    Actor, Result,
    agents::tool_servers::{Driver, MailboxServers},
    assistant::context::history::Readers,
    calendar::MailboxCalendar,
    mailboxes::Mailbox,
    threads::wording::fields::check_length,
};

/// Similar decisions are looked for among this many of the latest, and of the sender's own.
const RECENT: u32 = 300;

const FROM_SENDER: u32 = 20;

/// A mailbox's latest precedents, as they were last read. One never changes, so only new ones are read again.
#[derive(Default)]
pub(crate) struct Recent(Mutex<Arc<[Arc<Past>]>>);

impl Recent {
    async fn read(&self, db: &mut Snapshot, mailbox: MailboxId) -> Result<Vec<Arc<Past>>> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let ids = db.precedent_ids(mailbox, RECENT).await?;
        let last = Arc::clone(&kept());
        if last.iter().map(|past| &past.precedent.id).eq(&ids) {
            return Ok(last.to_vec());
        }
        let known: HashMap<Uuid, &Arc<Past>> = last.iter().map(|past| (past.precedent.id, past)).collect();
        let mut all = Vec::new();
        for id in ids {
            all.extend(match known.get(&id) {
                Some(past) => Some(Arc::clone(past)),
                None => db.precedent(id).await?.map(prepare),
            });
        }
        *kept() = all.as_slice().into();
        Ok(all)
    }
}

async fn learnt(
    db: &mut Snapshot,
    mailbox: &Mailbox,
    recent: &Recent,
    latest: Option<&Email>,
) -> Result<Memory> {
    let mut precedents = recent.read(db, mailbox.id).await?;
    if let Some(latest) = latest.filter(|_| precedents.len() == RECENT as usize) {
        let mut older =
            db.precedents(mailbox.id, Some(&latest.from.address.to_lowercase()), FROM_SENDER).await?;
        older.retain(|old| precedents.iter().all(|recent| recent.precedent.id != old.id));
        precedents.extend(older.into_iter().map(prepare));
    }
    Ok(Memory { lessons: db.lessons(mailbox.id, true).await?, precedents, ..Memory::default() })
}

impl Assistant {
    pub(crate) async fn context(
        &self,
        db: &mut Snapshot,
        mailbox: &Arc<Mailbox>,
        emails: Vec<(EmailId, Email)>,
        occasion: Occasion,
    ) -> Result<Context> {
        let models = self.models.assistant(db).await?;
        let profile = self.mailboxes.profile_of(db, mailbox).await?;
        let (rules, replies) = (db.rules(mailbox.id).await?, db.saved_replies(mailbox.id).await?);
        let files = replies.iter().flat_map(|reply| reply.files.clone()).collect();
        let current = emails.iter().find(|(id, _)| Some(*id) == occasion.email).or(emails.last());
        let sender = current.map(|(_, email)| email.from.address.to_lowercase()).unwrap_or_default();
        let (labels, acquaintance) =
            (db.labels(mailbox.id).await?, db.acquaintance(mailbox.id, &sender).await?);
        let diary = diary::of(db, mailbox, &emails, &occasion, self.clock.now()).await?;
        // A trial has no side effects, and so asks no tool server.
        let tools = match current.filter(|_| occasion.is_a_run) {
            Some((_, email)) if email.kind == EmailKind::Instruction => {
                self.tool_servers.tools_for(db, mailbox.id, Driver::Task).await?
            }
            Some((_, email)) => {
                let readers = Readers::of(email, &profile).ok().filter(|_| !occasion.is_for_others);
                let (sender, is_shared) = (
                    readers.as_ref().map(Readers::sender),
                    readers.as_ref().is_some_and(Readers::are_several),
                );
                self.tool_servers.tools_for(db, mailbox.id, Driver::Mail { sender, is_shared }).await?
            }
            None => self.store.tools.clone(),
        };
        let servers = occasion
            .is_a_run
            .then(|| Arc::new(MailboxServers(self.tool_servers.clone(), mailbox.id)) as Arc<dyn ToolServers>);
        // Last, as a failed statement ends a PostgreSQL transaction. The work can go on without what was learnt.
        let recent =
            self.recent.lock().unwrap_or_else(PoisonError::into_inner).entry(mailbox.id).or_default().clone();
        let learnt =
            learnt(db, mailbox, &recent, emails.last().map(|(_, latest)| latest)).await.unwrap_or_default();
        Ok(Context {
            calendar: Arc::new(MailboxCalendar(
                self.threads.calendar.clone(),
                mailbox.clone(),
                occasion.thread,
            )),
            library: self.library((mailbox.id, &profile), &models, &emails, occasion),
            brain: self.models.capped(models.brain),
            tools,
            servers,
            lookups: self.lookups.clone(),
            archive: Arc::new(MailboxArchive(self.store.clone(), mailbox.clone())),
            clock: self.config.clock.clone(),
            profile,
            memory: Memory { rules, replies, files, labels, acquaintance, diary, ..learnt },
            notes: Notes::default(),
            emails,
        })
    }

    /// Newest first.
    pub async fn lessons(&self, actor: &Actor, mailbox: MailboxId) -> Result<Vec<Lesson>> {
        Ok(actor.read_as(&self.store, Role::Manager).await?.lessons(mailbox, false).await?)
    }

    /// Approves a lesson in these words, which are the ones that the person saw or typed.
    pub async fn approve_lesson(
        &self,
        actor: &Actor,
        id: Uuid,
        words: &str,
        based_on: Option<&str>,
    ) -> Result<()> {
        let text = text::one_line(words);
        check_length("lesson", &text, Lesson::CHARS)?;
        let approve = |lesson| Lesson { text, is_approved: true, is_off: false, ..lesson };
        self.change_lesson(actor, id, based_on, approve).await
    }

    /// Switching it off also sets its decision aside. Restoring it makes it what it was before.
    pub async fn switch_lesson(&self, actor: &Actor, id: Uuid, is_off: bool) -> Result<()> {
        self.change_lesson(actor, id, None, |lesson| Lesson { is_off, ..lesson }).await
    }

    async fn change_lesson(
        &self,
        actor: &Actor,
        id: Uuid,
        based_on: Option<&str>,
        change: impl FnOnce(Lesson) -> Lesson,
    ) -> Result<()> {
        let mut tx = actor.write_as(&self.store, Role::Manager).await?;
        let missing = || Problem::not_found("lesson");
        let mailbox = tx.lesson(id).await?.ok_or_else(missing)?.mailbox;
        tx.lock_mailbox(mailbox).await?;
        let old = tx.lesson(id).await?.ok_or_else(missing)?;
        let (proposed, stored, new) = (old.text.as_str().into(), old.fields(), change(old));
        version::check(based_on, &stored, &new.fields())?;
        let outcome =
            serde_json::json!({ "lesson": new.text, "approved": new.is_approved, "off": new.is_off });
        let (mailbox_id, thread_id) = (Some(new.mailbox), Some(new.thread));
        let event = actor.did(Event::LessonSaved, self.clock.now());
        tx.audit(&AuditEvent { mailbox_id, thread_id, proposed, outcome, ..event }).await?;
        tx.save_lesson(&new).await?;
        Ok(tx.commit().await?)
    }
}

/// Each lesson and precedent that the assistant recalled, in words, with the thread that it came from.
pub async fn recalled(db: &mut Snapshot, all: &[Recollection]) -> Result<Vec<(String, ThreadId)>> {
    let mut found = Vec::new();
    for one in all {
        found.extend(match *one {
            Recollection::Lesson(id) => {
                db.lesson(id).await?.map(|one| (format!("Lesson: {}", one.text), one.thread))
            }
            Recollection::Precedent(id) => db.precedent(id).await?.map(|one| (one.in_words(), one.thread)),
            // These stand beside the item.
            Recollection::Mail { .. }
            | Recollection::Passage(_)
            | Recollection::File(_)
            | Recollection::StartOfFile(_) => None,
        });
    }
    Ok(found)
}
