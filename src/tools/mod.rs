//! The tools: what the assistant can propose, and what else can pause a thread. Each has a file here and,
//! except for those that other programs define, one line in the backend's `toolbox.rs`.

mod breakpoint;
mod calendar;
mod definition;
mod delete_email;
pub mod fields;
mod forward_email;
mod notice;
mod question;
mod read_email;
mod registry;
mod relayed_request;
mod search_email;
mod search_history;
mod search_knowledge;
mod server_call;
mod spec;
mod unsubscribe;
mod write_email;

pub use self::{
    breakpoint::Breakpoint,
    calendar::{
        AnswerInvitation, CancelMeeting, CheckCalendar, FindTimes, HoldTimes, Meeting, MoveMeeting, Slot,
    },
    definition::{Arguments, Definition, Nature, Offered, Provider, Tool, Typed, Words},
    delete_email::DeleteEmail,
    forward_email::Forward,
    notice::Notice,
    question::Question,
    read_email::ReadEmail,
    registry::{Registry, Tools},
    relayed_request::RelayedRequest,
    search_email::SearchEmail,
    search_history::SearchHistory,
    search_knowledge::SearchKnowledge,
    server_call::{ServerCall, ServerTool},
    spec::ToolSpec,
    unsubscribe::Unsubscribe,
    write_email::{Reply, TextFormat},
};
