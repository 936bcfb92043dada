//! OpenAI's Responses API. It is told to store nothing, so each request carries the earlier reasoning, encrypted.

use countersign_assistant::{Chat, Output};
use countersign_core::{text, tools::ToolSpec};
use countersign_graph::{Message, Speaker, ToolCall};
use serde_json::{Value, json};

use super::{
    Answer, Dialect, ModelSettings, failure, line, pictures, read_arguments, read_usage, replayed, to_replay,
    write_arguments,
};

/// The API takes no lower limit.
const LEAST_TOKENS: u32 = 16;

pub(super) fn request(settings: &ModelSettings, chat: &Chat, dialect: Dialect) -> Value {
    let mut input: Vec<Value> =
        chat.messages.iter().flat_map(|message| items(settings, message, dialect)).collect();
    if let Some(first) = input.first_mut().filter(|_| !chat.pictures.is_empty()) {
        let picture = |data| json!({ "type": "input_image", "detail": "auto", "image_url": format!("data:image/jpeg;base64,{data}") });
        first["content"] = pictures(chat)
            .map(picture)
            .chain([json!({ "type": "input_text", "text": first["content"] })])
            .collect();
    }
    let mut request = json!({ "model": settings.name, "store": false });
    if dialect.takes_cache_breakpoint {
        // `instructions` cannot carry a breakpoint. The explicit mode keeps the mail from being cached at extra cost.
        let text = json!({ "type": "input_text", "text": chat.system, "prompt_cache_breakpoint": { "mode": "explicit" } });
        input.insert(0, json!({ "role": "developer", "content": [text] }));
        request["prompt_cache_options"] = json!({ "mode": "explicit" });
    } else {
        request["instructions"] = chat.system.as_str().into();
    }
    request["input"] = input.into();
    if !dialect.refuses_include {
        request["include"] = json!(["reasoning.encrypted_content"]);
    }
    match &chat.output {
        Output::ToolCall(tools) => {
            // Left to itself it turns a schema strict, which makes every optional argument required.
            let function = |tool: &ToolSpec| json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false });
            request["tools"] = tools.iter().map(|tool| function(tool)).collect();
            request["tool_choice"] = if dialect.refuses_forced_tool { "auto" } else { "required" }.into();
        }
        Output::Json { .. } if dialect.refuses_schema => {}
        Output::Json { name, schema } => {
            let strict = schema["additionalProperties"] == false;
            request["text"] = json!({ "format": { "type": "json_schema", "name": name, "strict": strict, "schema": schema } });
        }
    }
    if let Some(most) = settings.max_tokens {
        request["max_output_tokens"] = most.max(LEAST_TOKENS).into();
    }
    request
}

/// Reasoning and the ids of the items that follow it go together, or not at all.
fn items(settings: &ModelSettings, message: &Message, dialect: Dialect) -> Vec<Value> {
    if let Some(call) = &message.tool_call_id {
        return vec![json!({ "type": "function_call_output", "call_id": call, "output": message.content })];
    }
    if message.speaker != Speaker::Ai {
        return vec![json!({ "role": "user", "content": message.content })];
    }
    let own = replayed(settings, &message.provider).unwrap_or(&Value::Null);
    let reasoning = own["reasoning"].as_array().filter(|_| !dialect.refuses_replay);
    let with = |mut item: Value, name: &str, value: &Value| {
        if !value.is_null() && (name != "id" || reasoning.is_some()) {
            item[name] = value.clone();
        }
        item
    };
    let words = (!message.content.trim().is_empty()).then(|| {
        let content = json!([{ "type": "output_text", "text": message.content, "annotations": [] }]);
        let item =
            json!({ "type": "message", "role": "assistant", "status": "completed", "content": content });
        with(with(item, "id", &own["item"]), "phase", &own["phase"])
    });
    let calls = message.tool_calls.iter().map(|call| {
        let item = json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": write_arguments(&call.args).to_string() });
        with(item, "id", &replayed(settings, &call.provider).unwrap_or(&Value::Null)["item"])
    });
    let said: Vec<Value> = words.into_iter().chain(calls).collect();
    reasoning.filter(|_| !said.is_empty()).into_iter().flatten().cloned().chain(said).collect()
}

/// `None` if it is not an answer.
pub(super) fn read(settings: &ModelSettings, answer: &Value) -> Option<Answer> {
    let output =
        answer["output"].as_array().filter(|_| answer["error"].is_null() && answer["status"] != "failed")?;
    let of_type = |kind: &'static str| output.iter().filter(move |item| item["type"] == kind);
    let parts = || of_type("message").filter_map(|item| item["content"].as_array()).flatten();
    let words: String = parts().filter_map(|part| part["text"].as_str()).collect();
    let calls = of_type("function_call").map(|call| ToolCall {
        id: line(&call["call_id"]),
        name: line(&call["name"]),
        args: read_arguments(&call["arguments"]),
        provider: to_replay(settings, [("id", call["call_id"].clone()), ("item", call["id"].clone())]),
    });
    let reasoning: Vec<&Value> =
        of_type("reasoning").filter(|item| item["encrypted_content"].is_string()).collect();
    let said = of_type("message").next().unwrap_or(&Value::Null);
    let kept = [
        ("reasoning", json!(Some(reasoning).filter(|items| !items.is_empty()))),
        ("item", said["id"].clone()),
        ("phase", said["phase"].clone()),
    ];
    let provider = to_replay(settings, kept);
    let message = match parts().find_map(|part| part["refusal"].as_str()) {
        Some(refusal) => Err(failure::declined(refusal)),
        None if answer["incomplete_details"]["reason"] == "content_filter" => Err(failure::filtered()),
        None if answer["status"] == "incomplete" => Err(failure::cut_off()),
        None => Ok(Message { provider, ..Message::ai(text::clean(&words), calls.collect()) }),
    };
    Some((message, read_usage(&answer["usage"], "input_tokens", "output_tokens")))
}
