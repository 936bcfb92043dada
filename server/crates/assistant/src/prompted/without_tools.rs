//! Asking for a tool call as JSON, from a model or a server that has no tools or ignores them.

use std::sync::Arc;

use countersign_core::tools::ToolSpec;
use countersign_graph::{Message, Speaker, ToolCall};
use serde_json::{Value, json};

use crate::{Chat, Output};

pub const SCHEMA: &str = "tool_call";

pub fn rewrite(chat: Chat) -> Chat {
    let Output::ToolCall(specs) = chat.output else { return chat };
    let line = |spec: &Arc<ToolSpec>| {
        format!("- {}: {} Arguments: {}\n", spec.name, spec.description, spec.parameters["properties"])
    };
    let list: String = specs.iter().map(line).collect();
    let system = format!(
        "{}\nThe tools:\n{list}\nTo call one, answer with only this JSON: {{\"call\": {{\"name\": TOOL, \"arguments\": {{...}}}}}}\n",
        chat.system
    );
    let choices = specs.iter().map(|spec| {
        let properties =
            json!({ "name": { "type": "string", "enum": [spec.name] }, "arguments": spec.parameters });
        json!({ "type": "object", "properties": properties, "required": ["name", "arguments"] })
    });
    let schema = json!({ "type": "object", "properties": { "call": { "anyOf": choices.collect::<Value>() } }, "required": ["call"] });

    Chat { system, messages: as_prose(chat.messages), output: Output::Json { name: SCHEMA, schema }, ..chat }
}

/// For a request that has no tools. Some models' templates know only two speakers, who must take turns.
pub fn as_prose(all: Vec<Message>) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    for message in all {
        let written = |call: &ToolCall| json!({ "call": { "name": call.name, "arguments": call.args } });
        let calls = message.tool_calls.iter().map(|call| written(call).to_string());
        let plain = match message.speaker {
            Speaker::Ai if message.tool_calls.is_empty() => Message::ai(message.content, Vec::new()),
            Speaker::Ai => Message::ai(calls.collect::<Vec<_>>().join("\n"), Vec::new()),
            Speaker::Tool => Message::human(format!("The result of that call: {}", message.content)),
            Speaker::Human => Message::human(message.content),
        };
        match messages.last_mut().filter(|last| last.speaker == plain.speaker) {
            Some(last) => last.content += &format!("\n\n{}", plain.content),
            None => messages.push(plain),
        }
    }
    messages
}
