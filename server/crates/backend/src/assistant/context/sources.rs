//! The texts that a thread's drafts can rest on, as they are now. Nothing here is stored, so no copy outlasts an erasure.

use chrono::NaiveDate;
use countersign_assistant::{EmailState, Profile, Record};
use countersign_core::{
    Decision, Email, EmailKind, FileId, Flag, FlagKind, InboxRoute, Intent, Proposal, ThreadId, Timestamp,
    View, is_picture,
    knowledge::Passage,
    memory::{LessonKind, Recollection},
    text,
    tools::{HoldTimes, Meeting, MoveMeeting, Tool, ToolSpec},
};
use countersign_graph::{Speaker, ToolCall};
use countersign_store::{AttachmentText, Outgoing, Snapshot, StoredEmail, ThreadDetail};

use super::{attachments, evidence::typed_by_hand, history};
use crate::{
    Result,
    effects::sent,
    threads::{flags::outdated, wording},
};

/// How many of a thread's latest emails count, besides the one being answered.
const EMAILS: usize = 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub title: String,
    pub text: String,
    pub href: Option<String>,
    pub written_on: Option<NaiveDate>,
    /// For mail of another thread, everyone who had it. It is no source for a draft to anyone else.
    pub had_by: Option<Vec<String>>,
    /// A link that comes only from here is still flagged as new.
    pub is_typed: bool,
}

impl Source {
    pub(super) fn new(title: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            text: text.into(),
            href: None,
            written_on: None,
            had_by: None,
            is_typed: false,
        }
    }

    pub fn of_passage(passage: &Passage) -> Self {
        let href = Some(format!("/knowledge/entries/{}#{}", passage.entry, passage.id));
        let link = passage.url.as_ref().map(|url| format!("\n{url}")).unwrap_or_default();
        // A title or a heading can hold the figure.
        Self { href, ..Self::new(passage.place(), format!("{}{link}\n{}", passage.text, passage.place())) }
    }
}

/// What became of an attachment of the email being answered.
pub struct FileReport {
    pub name: String,
    pub words: String,
    /// It is a document, and the model did not get all of it.
    pub is_missed: bool,
}

impl FileReport {
    pub(crate) fn flag(&self) -> Option<Flag> {
        self.is_missed.then(|| Flag::new(FlagKind::UnreadFile, format!("“{}”: {}", self.name, self.words)))
    }
}

/// What a model made of each of an email's attachments.
pub async fn file_reports(
    db: &mut Snapshot,
    state: &EmailState,
    about: &StoredEmail,
) -> Result<Vec<FileReport>> {
    if about.email.attachments.is_empty() {
        return Ok(Vec::new());
    }
    let texts = db.attachment_texts(&[about.id]).await?;
    let report = |(_, nth, file): attachments::Placed| {
        let id = FileId::of_attachment(about.id, nth);
        let stored = texts.iter().find(|stored| stored.nth as usize == nth).map(|stored| &stored.text);
        let was_read = state.recalled.contains(&Recollection::File(id));
        let unread = |why: &str| format!("The assistant could not read it. {why}");
        let words = match stored {
            _ if was_read => "The assistant was given it.".to_owned(),
            _ if state.recalled.contains(&Recollection::StartOfFile(id)) => {
                "The assistant read only its beginning.".to_owned()
            }
            Some(Err(why)) => unread(why),
            _ if is_picture(&file.content_type) => "The assistant was not shown this picture.".to_owned(),
            _ if attachments::format_of(&file).is_none() => unread(attachments::OTHER_KIND),
            _ => "The assistant did not read it.".to_owned(),
        };
        FileReport {
            name: text::excerpt(&file.filename, 100),
            words,
            // With no text of any file, no model has been at work.
            is_missed: !texts.is_empty() && attachments::format_of(&file).is_some() && !was_read,
        }
    };
    Ok(attachments::placed(about.id, &about.email).take(20).map(report).collect())
}

/// A thread at one of its checkpoints.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub detail: &'a ThreadDetail,
    pub state: &'a EmailState,
    pub emails: &'a [StoredEmail],
    pub profile: &'a Profile,
}

fn href(thread: ThreadId) -> Option<String> {
    Some(InboxRoute::of(View::Done, Some(thread)).href())
}

impl Scene<'_> {
    pub(super) fn day(self, at: Timestamp) -> NaiveDate {
        at.utc().with_timezone(&self.profile.zone).date_naive()
    }

    /// The most trustworthy first. What a stranger wrote comes after the owner's own word for it.
    pub async fn sources(self, db: &mut Snapshot) -> Result<Vec<Source>> {
        let passages = db.passages(&Recollection::passages(&self.state.recalled)).await?;
        let (files, elsewhere) = (self.files(db).await?, self.other_threads(db).await?);
        let mut all = self.meetings();
        all.extend(self.words_and_look_ups().into_iter().chain(self.answers_to_actions()));
        all.extend(passages.iter().map(Source::of_passage));
        let (ours, theirs): (Vec<_>, Vec<_>) = elsewhere.into_iter().partition(|(is_ours, _)| *is_ours);
        all.extend(ours.into_iter().map(|(_, source)| source).chain(self.mail()).chain(files));
        all.extend(theirs.into_iter().map(|(_, source)| source).chain(self.settings(db).await?));
        Ok(all)
    }

    /// Each meeting that was proposed, and as it was approved. The calls cover those that have no interrupt yet.
    fn meetings(self) -> Vec<Source> {
        let called = |call: &ToolCall| {
            let tools = [Tool::of::<Meeting>(), Tool::of::<MoveMeeting>(), Tool::of::<HoldTimes>()];
            let mut args = call.args.clone();
            args.as_object_mut()?.retain(|field, _| !ToolSpec::SELF_REPORT.contains(&field.as_str()));
            Proposal::read(tools.iter().find(|tool| tool.name == call.name)?, &args).ok()
        };
        let raised = self
            .detail
            .interrupts
            .iter()
            .filter(|one| one.framing.is_some() && !one.args["content"].is_string());
        let source = |proposal: Proposal| {
            let slots = proposal
                .slots()
                .into_iter()
                .map(|slot| format!("On {}, for {} minutes.", slot.start.date(), slot.minutes));
            let lines = slots.chain(proposal.facts().into_iter().map(|(_, fact)| fact));
            Source::new("The meeting", lines.collect::<Vec<_>>().join("\n"))
        };
        raised
            .rev()
            .map(outdated::as_it_stands)
            .chain(self.state.calls().rev().filter_map(called))
            .take(EMAILS)
            .map(source)
            .collect()
    }

    fn words_and_look_ups(self) -> Vec<Source> {
        let (mut all, mut draft) = (Vec::new(), "");
        let asked = self.emails.iter().filter(|stored| stored.email.kind == EmailKind::Instruction);
        let typed = |text: String, at: Timestamp| Source {
            written_on: Some(self.day(at)),
            is_typed: true,
            ..Source::new("The reviewer's words", text)
        };
        all.extend(asked.map(|stored| typed(stored.email.body.clone(), stored.received_at)));
        for message in &self.state.messages {
            let letters = message.tool_calls.iter().filter(|call| !call.args["to"].is_null());
            draft = letters.filter_map(|call| call.args["content"].as_str()).next_back().unwrap_or(draft);
            match Record::of(message) {
                Some(Record::Response { text }) => {
                    let given = self
                        .detail
                        .interrupts
                        .iter()
                        .rfind(|one| one.decision() == Some(&Decision::Response(text.clone())));
                    let at = given
                        .and_then(|one| one.closing.as_ref())
                        .map_or(self.detail.thread.turn_at, |closing| closing.at);
                    // Feedback can carry the draft, of which only what the reviewer has changed is their own.
                    let changed = text
                        .split_once(Decision::REWORK)
                        .map(|(_, edited)| typed_by_hand(edited, draft, self.day(at)));
                    let said = match Intent::of(&text) {
                        Intent::Words(said) | Intent::OwnReply(said) => said,
                        Intent::FreshStart => &text,
                    };
                    all.push(typed(format!("{said}\n{}", changed.unwrap_or_default()), at));
                }
                Some(Record::Availability(day)) => all.push(Source::new("The calendar", day.to_string())),
                Some(Record::FreeTimes { .. }) => all.push(Source::new("The calendar", &message.content)),
                Some(Record::Fetched { tool, failed: false, text }) => all.push(Source::new(tool, text)),
                Some(Record::Found { .. } | Record::Read { .. }) => {
                    all.push(Source::new("Mail that the task read", &message.content))
                }
                // A result that a person has written into the history.
                None if message.speaker == Speaker::Tool => {
                    all.push(Source::new("A look-up", &message.content))
                }
                _ => {}
            }
        }
        all.reverse();
        all
    }

    /// What tool servers answered to the actions that they carried out.
    fn answers_to_actions(self) -> Vec<Source> {
        let source = |row: &Outgoing| {
            let tool = self.detail.interrupt(row.interrupt_id)?.tool.on_a_server()?;
            Some(Source::new(
                tool.label(),
                row.error.as_ref().filter(|_| wording::was_sent(row) && row.resolution.is_none())?,
            ))
        };
        self.detail.outbox.iter().rev().filter_map(source).collect()
    }

    fn of_email(self, email: &Email, title: String, at: Timestamp) -> Source {
        let names: Vec<&str> = email.attachments.iter().map(|file| file.filename.as_str()).collect();
        let text = format!("{}\n{}\n{}\n{}", email.body, email.subject, email.from.address, names.join("\n"));
        Source {
            written_on: Some(self.day(at)),
            ..Source::new(format!("{title}, {}", self.day(at).format("%-d %b %Y")), text)
        }
    }

    fn author(self, email: &Email) -> String {
        match self.profile.is_ours(&email.from.address) {
            true => "Our email".to_owned(),
            false => format!("Email from {}", text::excerpt(email.from.label(), 40)),
        }
    }

    fn mail(self) -> Vec<Source> {
        let rows = self.detail.outbox.iter().rev().filter(|row| wording::was_sent(row)).take(EMAILS);
        let replies = rows.filter_map(|row| {
            let email = sent::as_email(self.detail.interrupt(row.interrupt_id)?, row)?;
            Some(self.of_email(&email, "Our reply".to_owned(), row.updated_at))
        });
        let is_wanted = |(nth, stored): &(usize, &StoredEmail)| {
            stored.email.is_mail() && (*nth < EMAILS || Some(stored.id) == self.state.email_id)
        };
        let emails = self.emails.iter().rev().enumerate().filter(is_wanted);
        replies
            .chain(emails.map(|(_, stored)| {
                self.of_email(&stored.email, self.author(&stored.email), stored.written_at())
            }))
            .collect()
    }

    async fn files(self, db: &mut Snapshot) -> Result<Vec<Source>> {
        let with_files = self.emails.iter().rev().filter(|stored| !stored.email.attachments.is_empty());
        let ids: Vec<_> = with_files.take(EMAILS).map(|stored| stored.id).collect();
        let source = |AttachmentText { email, nth, text }| {
            let file =
                self.emails.iter().find(|stored| stored.id == email)?.email.attachments.get(nth as usize)?;
            let href = Some(format!("/api/v1/emails/{email}/attachments/{nth}"));
            Some(Source { href, ..Source::new(text::excerpt(&file.filename, 100), text.ok()?) })
        };
        Ok(db.attachment_texts(&ids).await?.into_iter().filter_map(source).collect())
    }

    /// The earlier mail and the past replies that the assistant was given, each with whether the owner wrote it.
    async fn other_threads(self, db: &mut Snapshot) -> Result<Vec<(bool, Source)>> {
        let (recalled, mut all) = (&self.state.recalled, Vec::new());
        for past in history::mail_in(db, &Recollection::threads(recalled)).await? {
            if let Some(at) = past.email.date.filter(|_| recalled.contains(&past.recollection())) {
                let title =
                    format!("{} on “{}”", self.author(&past.email), text::excerpt(past.email.title(), 50));
                let had_by = Some(past.email.participants().map(|contact| contact.address.clone()).collect());
                let source =
                    Source { href: href(past.thread), had_by, ..self.of_email(&past.email, title, at) };
                all.push((self.profile.is_ours(&past.email.from.address), source));
            }
        }
        for one in recalled {
            if let Recollection::Precedent(id) = one
                && let Some(past) = db.precedent(*id).await?
                && let Some(sent) = past.sent
            {
                let source =
                    Source::new(format!("Our reply on “{}”", text::excerpt(&past.subject, 50)), sent);
                all.push((
                    true,
                    Source { href: href(past.thread), had_by: Some(vec![past.sender]), ..source },
                ));
            }
        }
        Ok(all)
    }

    async fn settings(self, db: &mut Snapshot) -> Result<Vec<Source>> {
        let (profile, mailbox) = (self.profile, self.detail.thread.mailbox_id);
        let texts = [
            &profile.background,
            &profile.reply_preferences,
            &profile.calendar_preferences,
            &profile.signature,
            &profile.meeting_place,
        ];
        let mut all = vec![Source::new(
            "The profile",
            format!("{}\n{}", texts.map(String::as_str).join("\n"), profile.owner.email()),
        )];
        let lessons =
            db.lessons(mailbox, true).await?.into_iter().filter(|lesson| lesson.kind != LessonKind::Triage);
        all.extend(lessons.map(|lesson| Source::new("A lesson", lesson.text)));
        let replies = db.saved_replies(mailbox).await?.into_iter();
        all.extend(
            replies.map(|reply| Source::new(format!("The saved reply “{}”", reply.name), reply.content)),
        );
        Ok(all)
    }
}
