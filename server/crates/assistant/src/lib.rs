//! The email and task graphs, their tools and prompts, and the built-in assistant.
//!
//! Nothing here can send. A node can only ask for a [`ReviewRequest`], and later wait for the receipt of
//! an approval that the host already holds.

mod background;
mod builtin;
mod calendar;
pub mod evidence;
mod likeness;
mod lookup;
mod nodes;
mod notes;
mod partial_draft;
mod pattern;
mod plan;
mod ports;
mod profile;
mod prompted;
mod quotes;
mod state;
pub mod subjects;
mod tools;
pub mod voice;

pub use background::{Background, EmptyLibrary, FileContents, Library, PastEmail, ReadFile};
pub use builtin::{Builtin, what_the_sender_asks};
pub use calendar::{
    availability::{Availability, Window},
    clocks, meetings,
};
pub use likeness::{opening, prepare};
pub use lookup::{AsLookup, Found, Hit, Lookup};
pub use nodes::{
    Context, Dispatch, EmailAssistant, Failure, INTERRUPT_HANDLER, LLM_CALL, PLANNER, Receipt, ReviewRequest,
    TRIAGE_INTERRUPT_HANDLER, TRIAGE_ROUTER, Verdict, email_graph, task_graph,
};
pub use notes::Notes;
pub use partial_draft::PartialDraft;
pub use pattern::Pattern;
pub use plan::{Progress, Step, StepReport, instruction};
pub use ports::{
    Archive, Brain, Brief, Calendar, Chat, ChatModel, Clock, ModelError, ModelRefusal, Output, Pair,
    ToolServers, Triage,
};
pub use profile::{Profile, WorkingHours};
pub use prompted::{Prompted, spell_out};
pub use quotes::Quoted;
pub use state::{EmailState, EmailUpdate, Record};
pub use tools::{SelfReport, check_call};
