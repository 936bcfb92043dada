//! A tool's definition. The model's schema, the card, the policy page and every message are built from it.

use std::{
    any::{Any, TypeId},
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Reply, ServerTool, Slot, ToolSpec, fields};
use crate::{
    Address, Allowed, EmailId, FieldError, ItemKind,
    foreign::controls::Field,
    screen::{Input, InputKind},
};

/// A tool's typed arguments. Each field names its reader from [`fields`], and its label as a `title`.
pub trait Arguments: Any + fmt::Debug + Send + Sync {
    fn define() -> Definition
    where
        Self: Sized;

    /// One line about this call, for a row of the inbox.
    fn gist(&self) -> String;

    /// The sentence above the card's fields. `email` names the email that the call is about.
    fn summary(&self, _email: &str) -> String {
        String::new()
    }

    /// What the API's description says of a call that has no fields to show.
    fn explanation(&self) -> String {
        self.gist()
    }

    /// What the call is about and no control shows, each with its label.
    fn facts(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// The card's fields, for a tool whose fields depend on the call.
    fn controls(&self) -> Option<Vec<Field>> {
        None
    }

    /// The times that it would take up.
    fn slots(&self) -> Vec<Slot> {
        Vec::new()
    }

    /// The name of the guests' time zone, or nothing.
    fn guest_zone(&self) -> &str {
        ""
    }

    /// The UID of the existing meeting that it acts on.
    fn meeting(&self) -> Option<&str> {
        None
    }

    /// Everyone who would get mail, once each.
    fn recipients(&self) -> Vec<&Address> {
        Vec::new()
    }

    /// The email that a person would write for this call, if it is a reply, new mail or a forward.
    fn letter(&self) -> Option<Reply> {
        None
    }

    /// The stored email that the call names. The graph's review step refuses the call if it does not exist.
    fn email(&self) -> Option<EmailId> {
        None
    }
}

/// Arguments from which a schema and a reader can be derived.
pub trait Typed: Arguments + JsonSchema + Serialize + DeserializeOwned {}

impl<T: Arguments + JsonSchema + Serialize + DeserializeOwned> Typed for T {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    /// It changes the world, through the outbox, and is always reviewed.
    Acts,
    /// It waits for a person's answer.
    Asks,
    /// It tells a person of an email.
    Notifies,
    /// It reaches nobody and changes nothing, so the policy may let it run unreviewed.
    LooksUp,
    /// It stops the graph between two nodes.
    Pauses,
    /// It comes from a LangGraph deployment or an agent, which is told of every decision on it.
    Relays,
}

/// Who defines a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Provider {
    Countersign,
    Deployment,
    Agent,
    Server(Arc<ServerTool>),
}

/// Where a model may call a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Offered {
    Everywhere,
    /// Only while an email is being answered.
    InMail,
    /// Only in tasks. A stranger's email drives the email graph, so that must not reach the rest of the
    /// mailbox.
    InTasks,
    Nowhere,
}

#[derive(Clone, Debug)]
pub struct Definition {
    /// The `action` of its interrupts. It is stored, so it never changes.
    pub name: String,
    /// Its name in the policy's settings.
    pub setting: String,
    /// What people call it, as in "Write an email".
    pub label: String,
    /// What the model is told of it.
    pub description: String,
    pub nature: Nature,
    pub provider: Provider,
    pub offered: Offered,
    /// The most that any policy can allow.
    pub allowed: Allowed,
    pub badge: ItemKind,
    /// It sends mail to the people of a meeting, though it has no field for them.
    pub tells_guests: bool,
    pub words: Words,
}

#[derive(Clone, Copy, Debug)]
pub struct Words {
    /// As in "Sam approved the reply".
    pub noun: &'static str,
    pub card_title: &'static str,
    /// The main button, before an edit and after one.
    pub approve: [&'static str; 2],
    /// The label and the hint of the field for a response, and the words on its button.
    pub respond: [&'static str; 3],
    /// Buttons that give feedback in one click: the words on each, and the feedback.
    pub quick_feedback: &'static [(&'static str, &'static str)],
    /// On the “Steps taken” page, after "The assistant".
    pub proposed: &'static str,
    /// What the model is told once the effect has happened, and once it has been saved as a file instead.
    pub done: [&'static str; 2],
}

impl Words {
    pub const ACTION: Self = Self {
        noun: "action",
        card_title: "Proposed action",
        approve: ["Approve", "Approve with edits"],
        respond: ["Feedback", "What should it do instead?", "Replan"],
        quick_feedback: &[],
        proposed: "proposed an action",
        done: ["It was done."; 2],
    };
    pub const STEP: Self =
        Self { noun: "step", card_title: "Proposed step", approve: ["Run this step"; 2], ..Self::ACTION };
}

impl Definition {
    /// A definition with the defaults for its nature. By default a tool is offered only in tasks.
    pub fn new(nature: Nature, name: &str, label: &str, description: &str) -> Self {
        let (allowed, badge, words): (&[&str], _, _) = match nature {
            Nature::Acts => (&Allowed::NAMES, ItemKind::Action, Words::ACTION),
            Nature::Asks => (&["response", "ignore"], ItemKind::Question, Words::ACTION),
            Nature::Notifies => (&["response", "ignore"], ItemKind::Notice, Words::ACTION),
            Nature::LooksUp => (&Allowed::NAMES, ItemKind::Step, Words::STEP),
            Nature::Pauses => (&["accept", "ignore"], ItemKind::Breakpoint, Words::ACTION),
            Nature::Relays => (&Allowed::NAMES, ItemKind::Remote, Words::ACTION),
        };
        Self {
            name: name.to_owned(),
            setting: name.to_owned(),
            label: label.to_owned(),
            description: description.to_owned(),
            nature,
            provider: Provider::Countersign,
            offered: if description.is_empty() { Offered::Nowhere } else { Offered::InTasks },
            allowed: Allowed::of(allowed),
            badge,
            tells_guests: false,
            words,
        }
    }
}

/// Checks a call's arguments, and returns them as normalised JSON and as a typed value.
type Reader = Box<dyn Fn(&Tool, &Value) -> Result<(Value, Arc<dyn Arguments>), FieldError> + Send + Sync>;

pub struct Tool {
    definition: Definition,
    /// The JSON Schema of its arguments.
    pub schema: Value,
    /// The card's fields. A tool that cannot be edited has none.
    pub inputs: Vec<Input>,
    pub(crate) reader: Reader,
    /// For mail and for tasks. Every model call needs them.
    pub(super) specs: [OnceLock<Arc<ToolSpec>>; 2],
}

impl Tool {
    /// For a tool that has no type of its own, as it is known only while the program runs.
    pub fn new(definition: Definition, schema: Value, reader: Reader) -> Arc<Self> {
        let is_ours = definition.provider == Provider::Countersign;
        let inputs =
            if is_ours && definition.allowed.allow_edit { fields::inputs(&schema) } else { Vec::new() };
        Arc::new(Self { definition, schema, inputs, reader, specs: Default::default() })
    }

    pub fn of<T: Typed>() -> Arc<Self> {
        // Deriving a schema is slow, and always gives the same one.
        static DERIVED: Mutex<BTreeMap<TypeId, Arc<Tool>>> = Mutex::new(BTreeMap::new());
        let derive = || {
            let generator =
                SchemaSettings::default().with(|all| all.inline_subschemas = true).into_generator();
            let read = |tool: &Self, args: &Value| {
                let typed: T = fields::read(&tool.schema, args)?;
                Ok((serde_json::json!(typed), Arc::new(typed) as Arc<dyn Arguments>))
            };
            Self::new(T::define(), generator.into_root_schema_for::<T>().to_value(), Box::new(read))
        };
        let mut derived = DERIVED.lock().unwrap_or_else(PoisonError::into_inner);
        derived.entry(TypeId::of::<T>()).or_insert_with(derive).clone()
    }

    pub fn on_a_server(&self) -> Option<&Arc<ServerTool>> {
        if let Provider::Server(tool) = &self.provider { Some(tool) } else { None }
    }

    /// The words on its main button, before an edit and after one.
    pub fn approve_words(&self) -> [String; 2] {
        match self.on_a_server().filter(|_| self.nature == Nature::Acts) {
            Some(tool) => [tool.title(), tool.title()],
            None => self.words.approve.map(str::to_owned),
        }
    }

    pub fn sends_mail(&self) -> bool {
        self.tells_guests || self.inputs.iter().any(|input| input.kind == InputKind::Addresses)
    }

    /// The arguments that say what a call is about. Code fills them in, and no edit changes them.
    pub fn is_fixed(&self, field: &str) -> bool {
        self.schema["properties"][field][fields::FIXED] == true
            || (self.tells_guests && field == "meeting_id")
    }
}

impl std::ops::Deref for Tool {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.definition
    }
}

impl PartialEq for Tool {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Tool {}

impl fmt::Debug for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}
