//! A language model as the brain: what it is told, within what room, and how it is asked again.
//!
//! Providers cache the start of a prompt. So the system text holds only what is the same for every email of a mailbox,
//! and the date, a task's plan and whatever was chosen for one email are in the first message, ahead of the mail.

mod answers;
mod background;
mod diary;
mod fit;
mod mail;
mod recall;
mod task;
mod without_tools;

use std::sync::Arc;

use async_trait::async_trait;
use countersign_core::{
    memory::{LessonKind, Memory, Recollection, Tokens},
    text,
};
use countersign_graph::{Message, Speaker};
use regex::Captures;
use serde_json::json;

pub use self::mail::spell_out;
pub(crate) use self::{
    background::files_in_words,
    mail::{delimited, read_back, within_tags},
};
use self::{fit::Fit, mail::earlier};
use crate::{
    Brain, Brief, Chat, ChatModel, FileContents, ModelError, ModelRefusal, Notes, Output, Pattern, Record,
    Step, Triage, tools,
};

/// The name of triage's schema.
const TRIAGE: &str = "triage";
const TRIAGE_TRIES: usize = 3;

/// On the safe side for English, and about right for Chinese.
const BYTES_PER_TOKEN: usize = 3;

/// About what providers count for a picture of the size that is sent.
const PICTURE_TOKENS: usize = 1400;

pub struct Prompted {
    pub model: Arc<dyn ChatModel>,
    /// How many tokens the model takes, its answer included.
    pub context_tokens: usize,
}

impl Prompted {
    /// Asks with as much of the mail as fits. Some servers would cut a long prompt and say nothing.
    /// `write` says what it drew from memory.
    async fn ask(
        &self,
        brief: Brief<'_>,
        write: impl Fn(Fit) -> (Chat, Vec<Recollection>),
    ) -> Result<Message, ModelRefusal> {
        let room = (self.context_tokens - (self.context_tokens / 4).min(4096)) * BYTES_PER_TOKEN;
        let (mut fits, mut refused_size, mut refusal) = (Fit::each().peekable(), usize::MAX, String::new());
        while let Some(fit) = fits.next() {
            let (chat, recalled) = write(fit);
            let size = size(&chat);
            // After a refusal the next try is half the size, or else the smallest that there is.
            if size > room || size >= refused_size || (size > refused_size / 2 && fits.peek().is_some()) {
                continue;
            }
            match self.complete(&chat, brief.notes).await {
                Err(ModelRefusal::TooLong(reason)) => (refused_size, refusal) = (size, reason),
                answer => {
                    let mut noted = brief.notes.open();
                    // A prompt that was refused was not read.
                    noted.recalled.extend(recalled.into_iter().filter(|_| answer.is_ok()));
                    noted.shortened |= text::cut(&brief.email.body, fit.body).is_some();
                    return answer;
                }
            }
        }
        let advice = "The conversation does not fit the model, even shortened. Give the model a larger context, and set its size in Settings.";
        Err(ModelRefusal::TooLong(format!("{advice} {refusal}").trim_end().to_owned()))
    }

    /// Asks with tools, and for a model that has none or ignores them, without.
    async fn next_call(&self, brief: Brief<'_>, messages: &[Message]) -> Result<Message, ModelRefusal> {
        let mut corrections = messages.iter().rev().take_while(|message| {
            message.speaker == Speaker::Ai || Record::of(message) == Some(Record::Rejected)
        });
        let wrote_prose =
            corrections.any(|message| message.speaker == Speaker::Ai && message.tool_calls.is_empty());
        if !wrote_prose {
            let write = |fit| {
                let (chat, recalled) = agent_chat(brief, messages, fit);
                (Chat { partial_draft: brief.notes.partial_draft.clone(), ..chat }, recalled)
            };
            match self.ask(brief, write).await {
                Err(ModelRefusal::NoTools(_)) => {}
                answer => return Ok(task::with_prose_as_answer(brief, with_written_call(brief, answer?))),
            }
        }
        let write = |fit| {
            let (chat, recalled) = agent_chat(brief, messages, fit);
            (without_tools::rewrite(chat), recalled)
        };
        let mut reply = self.ask(brief, write).await?;
        if reply.tool_calls.first().is_some_and(|call| call.name == without_tools::SCHEMA) {
            reply = Message::ai(answers::said(&reply), Vec::new());
        }
        Ok(with_written_call(brief, reply))
    }

    async fn complete(&self, chat: &Chat, notes: &Notes) -> Result<Message, ModelRefusal> {
        let (reply, tokens) = self.model.complete(chat).await;
        let mut noted = notes.open();
        noted.usage.calls += u64::from(tokens != Tokens::default());
        match &chat.output {
            Output::Json { name, .. } if *name == TRIAGE => noted.usage.triage += tokens,
            _ => noted.usage.rest += tokens,
        }
        reply
    }
}

#[async_trait]
impl Brain for Prompted {
    async fn triage(&self, brief: Brief<'_>) -> Result<Triage, ModelError> {
        let mut fields = json!({
            "reasoning": { "type": "string" },
            "classification": { "type": "string", "enum": ["ignore", "notify", "respond"] },
            "confidence": { "type": "number" },
            "priority": { "type": "string", "enum": ["urgent", "normal", "low"] },
        });
        let labels: Vec<&str> = brief.memory.labels.iter().map(|label| label.name.as_str()).collect();
        if !labels.is_empty() {
            fields["labels"] = json!({ "type": "array", "items": { "type": "string", "enum": labels } });
        }
        let schema = answers::schema(fields);
        let (mut corrections, mut said) = (Vec::new(), String::new());
        for _ in 0..TRIAGE_TRIES {
            let write = |Fit { background, body, .. }| {
                let lessons = recall::lessons(brief, &[LessonKind::Triage, LessonKind::Fact], background / 4);
                let past = recall::decisions(brief, background / 8);
                let others = earlier(brief, background, |_| true);
                let asked = Message::human(
                    [
                        today(brief),
                        lessons.chosen,
                        past.text,
                        others,
                        acquaintance(brief),
                        delimited(brief.email, body),
                    ]
                    .concat(),
                );
                let chat = Chat::new(
                    fill(include_str!("../../prompts/triage.txt"), brief)
                        + &labels_in_words(brief, background / 4)
                        + &lessons.all,
                    [asked].into_iter().chain(corrections.clone()).collect(),
                    Output::Json { name: TRIAGE, schema: schema.clone() },
                );
                (chat, [lessons.ids, past.ids].concat())
            };
            said = answers::said(&self.ask(brief, write).await?);
            if let Some(triage) = answers::triage(&said) {
                return Ok(triage);
            }
            corrections.push(Message::ai(text::excerpt(&said, 300), Vec::new()));
            corrections.push(Message::human(r#"That could not be read. Give one JSON object whose "classification" is ignore, notify or respond."#));
        }
        let said = text::excerpt(&said, 120);
        let reason =
            format!("The model's triage could not be read in {TRIAGE_TRIES} tries. It said: “{said}”");
        Err(ModelError::Permanent(reason))
    }

    async fn act(&self, brief: Brief<'_>, messages: &[Message]) -> Result<Message, ModelError> {
        let has_pictures =
            brief.background.files.iter().any(|file| matches!(file.contents, FileContents::Picture(_)));
        Ok(match self.next_call(brief, messages).await {
            Err(ModelRefusal::NoPictures(_) | ModelRefusal::TooLong(_)) if has_pictures => {
                let background = background::without_pictures(brief.background);
                self.next_call(Brief { background: &background, ..brief }, messages).await?
            }
            answer => answer?,
        })
    }

    /// With no readable plan the task still runs, and its steps are listed as they are taken.
    async fn plan(&self, brief: Brief<'_>, messages: &[Message]) -> Result<Vec<Step>, ModelError> {
        let reply = self.ask(brief, |fit| (task::planning(brief, messages, fit), Vec::new())).await?;
        Ok(answers::plan(&answers::said(&reply), brief.tools).unwrap_or_default())
    }

    async fn learn(
        &self,
        account: &str,
        memory: &Memory,
        notes: &Notes,
    ) -> Result<Option<(LessonKind, String)>, ModelError> {
        let known: String =
            memory.lessons.iter().take(12).map(|lesson| format!("- {}\n", lesson.text)).collect();
        let schema = answers::schema(
            json!({ "kind": { "type": "string", "enum": ["none", "style", "calendar", "fact"] }, "lesson": { "type": "string" } }),
        );
        let system = include_str!("../../prompts/learn.txt").replace("{known}", &known);
        let chat = Chat::new(system, vec![Message::human(account)], Output::Json { name: "lesson", schema });
        Ok(answers::lesson(&answers::said(&self.complete(&chat, notes).await?)))
    }
}

fn agent_chat(brief: Brief<'_>, messages: &[Message], fit: Fit) -> (Chat, Vec<Recollection>) {
    let kinds = [LessonKind::Style, LessonKind::Calendar, LessonKind::Fact];
    let lessons = recall::lessons(brief, &kinds, fit.background / 4);
    if brief.is_task() {
        let (chat, found) = task::working(brief, messages, fit, &lessons);
        return (chat, [lessons.ids, found].concat());
    }
    let (turns, left_out) = fit.turns(messages);
    // The owner's own replies and archived mail are in the thread, but no message stands for them.
    let mentioned: Vec<Record> = turns.iter().filter_map(Record::of).collect();
    let others = earlier(brief, fit.background, |id| !mentioned.contains(&Record::Email { id }));
    let spell = |message| mail::spell_out_within(message, brief.emails, Some(brief.email), fit);
    let mut spelled: Vec<Message> = turns.into_iter().map(spell).collect();
    crate::lookup::forget_earlier_answers(&mut spelled);
    let found = background::spell_out_searches(&mut spelled, brief.background, fit);
    let (past, gathered) =
        (recall::replies(brief, fit.background / 6), background::in_words(brief.background, fit));
    if let Some(first) = spelled.first_mut() {
        let offers = mail::offers(brief, fit.background / 4);
        first.content.insert_str(
            0,
            &[
                today(brief),
                lessons.chosen,
                offers,
                diary::in_words(brief),
                past.text,
                gathered.text,
                others,
                left_out,
            ]
            .concat(),
        );
    }
    let system = fill(include_str!("../../prompts/agent.txt"), brief) + &lessons.all;
    let pictures = background::pictures(brief.background);
    let chat = Chat { pictures, ..Chat::new(system, spelled, Output::ToolCall(tools::specs(brief))) };
    (chat, [lessons.ids, past.ids, gathered.ids, found].concat())
}

fn today(brief: Brief<'_>) -> String {
    format!("Today is {}.\n\n", brief.now.format("%A %Y-%m-%d"))
}

/// The mailbox's labels, with as much of each description as `room` has space for.
fn labels_in_words(Brief { memory, .. }: Brief<'_>, room: usize) -> String {
    let share = room / memory.labels.len().max(1);
    let lines = memory
        .labels
        .iter()
        .map(|label| format!("- {}: {}\n", label.name, text::excerpt(&label.description, share)));
    match lines.collect::<String>() {
        lines if lines.is_empty() => lines,
        lines => format!(
            "\nAlso give \"labels\": a list of those of these that fit, which may be empty.\n<labels>\n{lines}</labels>\n"
        ),
    }
}

fn acquaintance(Brief { memory, email, .. }: Brief<'_>) -> String {
    match memory.acquaintance.written_to as usize {
        count if count == 0 || email.is_suspect() => String::new(),
        count => format!("The owner has written to this sender {}.\n\n", text::count(count, "time", "times")),
    }
}

/// If the reply has no tool call but its text spells one out, turns that text into a call.
fn with_written_call(brief: Brief<'_>, reply: Message) -> Message {
    match answers::call(&reply.content, brief.tools).filter(|_| reply.tool_calls.is_empty()) {
        Some(call) => Message::ai("", vec![call]),
        None => reply,
    }
}

fn size(chat: &Chat) -> usize {
    let of_message = |message: &Message| {
        20 + message.content.len()
            + message.tool_calls.iter().map(|call| call.args.to_string().len()).sum::<usize>()
    };
    let tools = match &chat.output {
        Output::ToolCall(tools) => tools.iter().map(|tool| tool.bytes + 1).sum(),
        Output::Json { .. } => 0,
    };
    let pictures = chat.pictures.len() * PICTURE_TOKENS * BYTES_PER_TOKEN;
    chat.system.len() + tools + pictures + chat.messages.iter().map(of_message).sum::<usize>()
}

/// Fills in one pass, so that a value which looks like a placeholder stays as it is.
fn fill(template: &str, Brief { profile, .. }: Brief<'_>) -> String {
    static PLACEHOLDER: Pattern = Pattern::new(r"\{(\w+)\}");
    let filled = PLACEHOLDER.replace_all(template, |found: &Captures<'_>| match &found[1] {
        "owner" => profile.owner.to_string(),
        "zone" => profile.zone.to_string(),
        "working_hours" => profile.working_hours.to_string(),
        "meeting_place" => match profile.meeting_place.as_str() {
            "" => String::new(),
            place => format!(" The usual place for a meeting: {place}"),
        },
        "signature" => match text::excerpt(&profile.signature, 300) {
            none if none.is_empty() => "End a reply with the owner's name. No signature is added.".to_owned(),
            signature => {
                format!("This signature is added beneath every reply, so do not write one: {signature}")
            }
        },
        "background" => profile.background.trim().to_owned(),
        "triage_rules" => profile.triage_rules.trim().to_owned(),
        "reply_preferences" => profile.reply_preferences.trim().to_owned(),
        "calendar_preferences" => profile.calendar_preferences.trim().to_owned(),
        _ => found[0].to_owned(),
    });
    filled.into_owned()
}
