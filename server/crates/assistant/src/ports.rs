//! What the graph needs from the world outside.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use chrono::DateTime;
use chrono_tz::Tz;
use countersign_core::{
    Classification, Email, EmailId, EmailKind, Priority, Span, Timestamp,
    memory::{LessonKind, Memory, Tokens},
    tools::{ServerTool, ToolSpec, Tools},
};
use countersign_graph::Message;
use serde_json::Value;

use crate::{Background, Notes, PartialDraft, Profile, Step};

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

#[async_trait]
pub trait Calendar: Send + Sync {
    /// The events that overlap `period`, or why that cannot be known.
    async fn busy(&self, period: Span) -> Result<Vec<Span>, String>;
}

/// A mailbox's stored mail, without what is in Trash. An error is in words for a model.
#[async_trait]
pub trait Archive: Send + Sync {
    /// Newest first.
    async fn search(&self, query: &str, limit: usize) -> Result<Vec<(EmailId, Email)>, String>;

    async fn read(&self, id: EmailId) -> Result<Email, String>;
}

/// The MCP servers whose tools the assistant has.
#[async_trait]
pub trait ToolServers: Send + Sync {
    /// Runs a look-up. An error is in words for a model and for the reviewer.
    async fn look_up(&self, tool: &ServerTool, args: Value) -> Result<String, String>;
}

/// What is known at the moment of one call to the [`Brain`].
#[derive(Clone, Copy)]
pub struct Brief<'a> {
    pub profile: &'a Profile,
    pub tools: &'a Tools,
    /// The email being answered, or a task's instruction.
    pub email: &'a Email,
    /// All the thread's emails, oldest first.
    pub emails: &'a [(EmailId, Email)],
    pub now: DateTime<Tz>,
    pub memory: &'a Memory,
    /// Empty at triage.
    pub background: &'a Background,
    pub notes: &'a Notes,
    /// A task's plan.
    pub steps: &'a [Step],
}

impl Brief<'_> {
    pub fn is_task(&self) -> bool {
        self.email.kind == EmailKind::Instruction
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Triage {
    pub classification: Classification,
    pub reasoning: String,
    /// From 0 to 1. It is the brain's own report: a relative signal, not a probability.
    pub confidence: f64,
    pub priority: Priority,
    /// Names of the mailbox's labels.
    pub labels: Vec<String>,
}

impl Triage {
    /// Of normal priority, and with no label.
    pub fn new(classification: Classification, reasoning: impl Into<String>, confidence: f64) -> Self {
        let (priority, labels) = Default::default();
        Self { classification, reasoning: reasoning.into(), confidence, priority, labels }
    }
}

/// Whatever makes the assistant's choices: a language model, or rules.
#[async_trait]
pub trait Brain: Send + Sync {
    async fn triage(&self, brief: Brief<'_>) -> Result<Triage, ModelError>;

    /// The next message, which should call a tool.
    async fn act(&self, brief: Brief<'_>, messages: &[Message]) -> Result<Message, ModelError>;

    /// The steps of a task that are still to be taken.
    async fn plan(&self, brief: Brief<'_>, messages: &[Message]) -> Result<Vec<Step>, ModelError>;

    /// The lesson, if any, in an account of what a reviewer did. The account holds none of the mail.
    async fn learn(
        &self,
        _account: &str,
        _memory: &Memory,
        _notes: &Notes,
    ) -> Result<Option<(LessonKind, String)>, ModelError> {
        Ok(None)
    }
}

/// One brain for triage, which is often a cheaper one, and another for the rest.
pub struct Pair {
    pub triages: Arc<dyn Brain>,
    pub acts: Arc<dyn Brain>,
}

#[async_trait]
impl Brain for Pair {
    async fn triage(&self, brief: Brief<'_>) -> Result<Triage, ModelError> {
        self.triages.triage(brief).await
    }

    async fn act(&self, brief: Brief<'_>, messages: &[Message]) -> Result<Message, ModelError> {
        self.acts.act(brief, messages).await
    }

    async fn plan(&self, brief: Brief<'_>, messages: &[Message]) -> Result<Vec<Step>, ModelError> {
        self.acts.plan(brief, messages).await
    }

    async fn learn(
        &self,
        account: &str,
        memory: &Memory,
        notes: &Notes,
    ) -> Result<Option<(LessonKind, String)>, ModelError> {
        self.acts.learn(account, memory, notes).await
    }
}

/// One request to a language model.
#[derive(Clone, Debug)]
pub struct Chat {
    /// The same for every email of a mailbox, so that a provider can cache it along with the tools.
    pub system: String,
    pub messages: Vec<Message>,
    pub output: Output,
    /// JPEGs, which go with the first message.
    pub pictures: Vec<Vec<u8>>,
    /// If there is one, the answer is streamed, and its first email is written here as it comes.
    pub partial_draft: Option<Arc<PartialDraft>>,
}

impl Chat {
    pub fn new(system: String, messages: Vec<Message>, output: Output) -> Self {
        Self { system, messages, output, pictures: Vec::new(), partial_draft: None }
    }
}

#[derive(Clone, Debug)]
pub enum Output {
    ToolCall(Vec<Arc<ToolSpec>>),
    Json { name: &'static str, schema: Value },
}

/// A provider's API.
#[async_trait]
pub trait ChatModel: Send + Sync {
    /// An answer that is of no use has cost tokens too.
    async fn complete(&self, chat: &Chat) -> (Result<Message, ModelRefusal>, Tokens);
}

/// Why a provider gave no answer. The first three can be mended by asking in another way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelRefusal {
    NoTools(String),
    NoPictures(String),
    TooLong(String),
    Other(ModelError),
}

impl From<ModelRefusal> for ModelError {
    fn from(refusal: ModelRefusal) -> Self {
        match refusal {
            ModelRefusal::NoTools(reason)
            | ModelRefusal::NoPictures(reason)
            | ModelRefusal::TooLong(reason) => Self::Permanent(reason),
            ModelRefusal::Other(error) => error,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// An outage, a time-out or a rate limit. Waiting may cure it.
    #[error("{reason}")]
    Transient { reason: String, retry_after: Option<Duration> },
    /// A wrong key, an unknown model or no credit. Every call fails until someone mends that.
    #[error("{0}")]
    Unusable(String),
    /// This call got a refusal or nonsense, though others may not. It takes a person.
    #[error("{0}")]
    Permanent(String),
}
