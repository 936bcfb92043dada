//! The tools: how a model is told of them, and how its calls are read.

use std::sync::Arc;

use countersign_core::{
    Booking, FieldError, Proposal,
    memory::Memory,
    text,
    tools::{
        AnswerInvitation, CancelMeeting, Meeting, MoveMeeting, Offered, SearchHistory, SearchKnowledge, Tool,
        ToolSpec, Tools,
    },
};
use countersign_graph::ToolCall;
use serde_json::{Value, json};

use crate::{Brief, Profile, clocks::span_in, meetings};

/// It ends the run. It is no tool of the registry, as nobody reviews it.
pub const DONE: &str = "Done";

/// What a call in a task says of itself, beside the tool's own arguments.
pub struct SelfReport {
    pub reasoning: String,
    pub confidence: f64,
}

impl SelfReport {
    pub fn of(call: &ToolCall) -> Self {
        Self::read(&call.args)
    }

    /// A confidence that is missing or unreadable counts as 0.
    pub(crate) fn read(value: &Value) -> Self {
        let confidence =
            value["confidence"].as_f64().or_else(|| value["confidence"].as_str()?.trim().parse().ok());
        Self {
            reasoning: text::excerpt(value["reasoning"].as_str().unwrap_or_default(), 600),
            confidence: confidence.filter(|confidence| (0.0..=1.0).contains(confidence)).unwrap_or(0.0),
        }
    }
}

fn is_offered(tool: &Tool, is_task: bool) -> bool {
    match tool.offered {
        Offered::Everywhere => true,
        Offered::InMail => !is_task,
        Offered::InTasks => is_task,
        Offered::Nowhere => false,
    }
}

/// What a call proposes, or `None` for `Done`.
pub fn check_call(
    call: &ToolCall,
    tools: &Tools,
    profile: &Profile,
    is_task: bool,
) -> Result<Option<Proposal>, FieldError> {
    if call.name == DONE {
        return Ok(None);
    }
    let tool = tools.get(&call.name).filter(|tool| is_offered(tool, is_task));
    let mut args = call.args.clone();
    if let Some(args) = args.as_object_mut().filter(|_| is_task) {
        args.retain(|field, _| !ToolSpec::SELF_REPORT.contains(&field.as_str()));
    }
    let proposal = Proposal::read(&tool.ok_or_else(|| Tools::no_such(&call.name))?, &args)?;
    if let Some(meeting) = proposal.get::<Meeting>() {
        span_in(meeting.slot(), profile.zone)?;
    }
    Ok(Some(proposal))
}

/// As [`check_call`], with the meeting that the call is about filled in.
pub(crate) fn read_call(call: &ToolCall, brief: Brief<'_>) -> Result<Option<Proposal>, FieldError> {
    let proposal = check_call(call, brief.tools, brief.profile, brief.is_task())?;
    proposal.map(|proposal| meetings::completed(proposal, brief)).transpose()
}

/// Refuses a file that the model was not offered, as it could otherwise name one from anyone's mail.
pub(crate) fn check_files(proposal: &Proposal, memory: &Memory) -> Result<(), FieldError> {
    match proposal.attachments().into_iter().find(|id| memory.files.iter().all(|file| file.id != *id)) {
        Some(id) => {
            Err(FieldError::new("attachments", format!("{id} is not one of the files that you were offered")))
        }
        None => Ok(()),
    }
}

/// A tool that has nothing to find or to act on is left out.
fn is_of_use(tool: &Tool, brief: Brief<'_>) -> bool {
    match tool.name.as_str() {
        SearchHistory::NAME => !brief.background.history.is_empty(),
        SearchKnowledge::NAME => brief.is_task() || brief.background.has_knowledge,
        AnswerInvitation::NAME => brief.invitation().is_some(),
        MoveMeeting::NAME | CancelMeeting::NAME => brief.memory.diary.all().any(Booking::can_be_changed),
        _ => true,
    }
}

/// The tools that a model may call here, and then `Done`.
pub fn specs(brief: Brief<'_>) -> Vec<Arc<ToolSpec>> {
    let is_task = brief.is_task();
    let (description, name, property) = match is_task {
        true => {
            let description = "What was found or done, for the person who asked";
            ("Finish the task.", "answer", json!({ "type": "string", "description": description }))
        }
        false => (
            "Finish. Call it in the same message as your last proposal.",
            "done",
            json!({ "type": "boolean" }),
        ),
    };
    let parameters = json!({ "type": "object", "properties": { name: property }, "required": [name] });
    let done = ToolSpec::new(DONE, description, parameters);
    let offered =
        brief.tools.all().into_iter().filter(|tool| is_offered(tool, is_task) && is_of_use(tool, brief));
    offered.map(|tool| tool.spec(is_task)).chain([done]).collect()
}
