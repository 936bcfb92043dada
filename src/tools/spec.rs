//! A tool as a model is told of it.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    Tool,
    fields::{CONTROL, FIXED},
};

#[derive(Debug, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
    /// Its size as JSON.
    #[serde(skip)]
    pub bytes: usize,
}

impl ToolSpec {
    /// The arguments in which a task's call reports on itself, beside the tool's own.
    pub const SELF_REPORT: [&str; 2] = ["reasoning", "confidence"];

    pub fn new(name: &str, description: &str, parameters: Value) -> Arc<Self> {
        let spec = Self { name: name.to_owned(), description: description.to_owned(), parameters, bytes: 0 };
        Arc::new(Self { bytes: serde_json::to_vec(&spec).map_or(0, |written| written.len()), ..spec })
    }
}

impl Tool {
    pub fn spec(&self, is_task: bool) -> Arc<ToolSpec> {
        let build = || ToolSpec::new(&self.name, &self.description, parameters(self, is_task));
        self.specs[usize::from(is_task)].get_or_init(build).clone()
    }
}

/// Without the fields that only people or code fill in, and the keywords that only draw the card.
fn parameters(tool: &Tool, is_task: bool) -> Value {
    let mut properties: Map<String, Value> =
        tool.schema["properties"].as_object().cloned().unwrap_or_default();
    let mut required = tool.schema["required"].as_array().cloned().unwrap_or_default();
    properties.retain(|_, property| property["x-for-people"].is_null() && property[FIXED].is_null());
    if let Some((pinned, _)) = tool.on_a_server().and_then(|tool| tool.pinned.as_ref()) {
        properties.shift_remove(pinned);
        required.retain(|name| name != pinned);
    }
    for property in properties.values_mut().filter_map(Value::as_object_mut) {
        let in_tasks = property.shift_remove("x-in-tasks").filter(|_| is_task);
        property.extend(in_tasks.map(|description| ("description".to_owned(), description)));
        property.retain(|keyword, _| !["title", CONTROL].contains(&keyword.as_str()));
    }
    if is_task {
        let reports = [
            json!({ "type": "string", "description": "Why this call, in one sentence" }),
            json!({ "type": "number", "description": "From 0 to 1: how sure you are that it is what was meant" }),
        ];
        properties.extend(ToolSpec::SELF_REPORT.map(str::to_owned).into_iter().zip(reports));
        required.extend(ToolSpec::SELF_REPORT.map(Value::from));
    }
    let mut parameters = json!({ "type": "object", "properties": properties, "required": required });
    for shared in ["$defs", "definitions"].into_iter().filter(|shared| tool.schema[shared].is_object()) {
        parameters[shared] = tool.schema[shared].clone();
    }
    parameters
}
