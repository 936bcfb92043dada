//! The Chat Completions API, as the servers that copy OpenAI speak it.

use countersign_assistant::{Chat, ModelRefusal, Output};
use countersign_core::text;
use countersign_graph::{Message, Speaker, ToolCall};
use serde_json::{Value, json};

use super::{
    Answer, Dialect, ModelSettings, failure, line, pictures, read_arguments, read_usage, replayed, to_replay,
    write_arguments,
};

/// Fields of an answer that Gemini, DeepSeek and OpenRouter want sent back in the next request.
const OPAQUE: [&str; 3] = ["extra_content", "reasoning_content", "reasoning_details"];
/// What Gemini's documentation gives for a call that another model made.
const STAND_IN_SIGNATURE: &str = "skip_thought_signature_validator";
/// No context is so small that a cut prompt would count fewer. A lower count leaves out what the server had cached.
const LEAST_CONTEXT: u64 = 500;

pub(super) fn request(settings: &ModelSettings, chat: &Chat, dialect: Dialect) -> Value {
    let mut messages = vec![json!({ "role": "system", "content": chat.system })];
    for message in &chat.messages {
        let follows_a_result = messages.last().is_some_and(|last| last["role"] == "tool");
        if dialect.wants_turns && message.speaker == Speaker::Human && follows_a_result {
            messages.push(json!({ "role": "assistant", "content": "Noted." }));
        }
        messages.push(write_message(settings, message, dialect));
    }
    if let Some(first) = messages.get_mut(1).filter(|_| !chat.pictures.is_empty()) {
        let picture = |data| json!({ "type": "image_url", "image_url": { "url": format!("data:image/jpeg;base64,{data}") } });
        first["content"] = pictures(chat)
            .map(picture)
            .chain([json!({ "type": "text", "text": first["content"] })])
            .collect();
    }
    let mut request = json!({ "model": settings.name });
    request["messages"] = messages.into();
    match &chat.output {
        Output::ToolCall(tools) => {
            request["tools"] =
                tools.iter().map(|tool| json!({ "type": "function", "function": **tool })).collect();
            if !dialect.refuses_forced_tool {
                request["tool_choice"] = "required".into();
            }
            if dialect.wants_no_reasoning {
                request["reasoning_effort"] = "none".into();
            }
        }
        // The prompt asks for JSON too.
        Output::Json { .. } if dialect.refuses_schema => {}
        Output::Json { name, schema } => {
            let format =
                json!({ "name": name, "strict": schema["additionalProperties"] == false, "schema": schema });
            request["response_format"] = json!({ "type": "json_schema", "json_schema": format });
        }
    }
    if let Some(most) = settings.max_tokens {
        request[if dialect.wants_completion_tokens { "max_completion_tokens" } else { "max_tokens" }] =
            most.into();
    }
    request
}

fn write_message(settings: &ModelSettings, message: &Message, dialect: Dialect) -> Value {
    let with_opaque = |mut written: Value, provider| {
        let own = replayed(settings, provider);
        for (name, value) in OPAQUE.into_iter().filter_map(|name| Some((name, own?.get(name)?))) {
            written[name] = value.clone();
        }
        written
    };
    let role = match message.speaker {
        Speaker::Human => "user",
        Speaker::Ai => "assistant",
        Speaker::Tool => "tool",
    };
    let mut written = with_opaque(json!({ "role": role, "content": message.content }), &message.provider);
    let lacks_reasoning = message.speaker == Speaker::Ai && written.get("reasoning_content").is_none();
    if dialect.wants_reasoning_field && lacks_reasoning {
        written["reasoning_content"] = " ".into();
    }
    if let Some(id) = &message.tool_call_id {
        written["tool_call_id"] = id.as_str().into();
    }
    if !message.tool_calls.is_empty() {
        let calls = message.tool_calls.iter().map(|call| {
            let function = json!({ "name": call.name, "arguments": write_arguments(&call.args).to_string() });
            with_opaque(json!({ "id": call.id, "type": "function", "function": function }), &call.provider)
        });
        written["tool_calls"] = calls.collect();
        // Only a message's first call is signed.
        let first = &mut written["tool_calls"][0];
        if dialect.wants_signatures && first.get("extra_content").is_none() {
            first["extra_content"] = json!({ "google": { "thought_signature": STAND_IN_SIGNATURE } });
        }
    }
    written
}

/// `None` if it is not an answer.
pub(super) fn read(settings: &ModelSettings, chat: &Chat, answer: &Value) -> Option<Answer> {
    let (choice, usage) = (&answer["choices"][0], &answer["usage"]);
    let (written, finish) = (&choice["message"], choice["finish_reason"].as_str().unwrap_or_default());
    let tokens = read_usage(usage, "prompt_tokens", "completion_tokens");
    if finish.starts_with("content_filter") {
        return Some((Err(failure::filtered()), tokens));
    }
    if !written.is_object() || finish == "error" || choice["error"].is_object() {
        return None;
    }
    let opaque = |written: &Value| OPAQUE.map(|name| (name, written[name].clone()));
    let content: String = match &written["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let calls = written["tool_calls"].as_array().into_iter().flatten().map(|call| ToolCall {
        id: line(&call["id"]),
        name: line(&call["function"]["name"]),
        args: read_arguments(&call["function"]["arguments"]),
        provider: to_replay(settings, opaque(call).into_iter().chain([("id", call["id"].clone())])),
    });
    let provider = to_replay(settings, opaque(written));
    let message = Message { provider, ..Message::ai(text::clean(&content), calls.collect()) };
    let is_rambling = matches!(chat.output, Output::ToolCall(_))
        && message.tool_calls.is_empty()
        && !message.content.trim().is_empty();
    let outcome = match written["refusal"].as_str().filter(|refusal| !refusal.is_empty()) {
        Some(refusal) => Err(failure::declined(refusal)),
        None if (LEAST_CONTEXT..fewest_tokens(chat)).contains(&tokens.input) => Err(ModelRefusal::TooLong(
            format!("The server read only {} tokens of a longer prompt.", tokens.input),
        )),
        // A model that wrote prose up to its limit can be asked again without tools. One that ran out
        // while thinking or calling a tool cannot.
        None if finish.ends_with("length") && is_rambling => {
            Err(ModelRefusal::NoTools(failure::CUT_OFF.to_owned()))
        }
        None if finish.ends_with("length") => Err(failure::cut_off()),
        None => Ok(message),
    };
    Some((outcome, tokens))
}

/// Fewer than any tokenizer makes of the prompt: nine for ten words, or one for four letters of a script without spaces.
fn fewest_tokens(chat: &Chat) -> u64 {
    let texts = chat.messages.iter().map(|message| &message.content).chain([&chat.system]);
    let words =
        texts.flat_map(|text| text.split_whitespace()).filter(|word| word.contains(char::is_alphanumeric));
    let tokens = words.map(|word| (word.chars().filter(|c| *c >= '\u{E00}').count() as u64 / 4).max(1));
    tokens.sum::<u64>() * 9 / 10
}
