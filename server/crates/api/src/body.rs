//! Reading request bodies within the limits.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, BodyDataStream},
    extract::{FromRequest, Request},
    http::{HeaderMap, header},
};
use countersign_backend::{Backend, Result, fault, files::Upload};
use countersign_connectors::{memory_budget::Share, mime::as_utf8};
use countersign_core::{Problem, limits};
use futures_util::{Stream, StreamExt};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    guard::header_text,
    problem::{ApiError, Reply},
};

/// The wait for each next piece of a body.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
/// How long the rest of a refused body is read.
const DRAINING: Duration = Duration::from_secs(10);

fn declared_length(headers: &HeaderMap) -> Option<usize> {
    header_text(headers, "content-length")?.parse().ok()
}

fn broke_off(_: axum::Error) -> Problem {
    Problem::invalid("The request's body broke off, or stalled for 30 seconds.")
}

/// The problem to report when a message could not be written to, or read from, its temporary file.
pub fn unspooled(error: std::io::Error) -> Problem {
    fault(format!("a large message could not be kept in the data folder: {error}"))
}

/// Reads an email of up to 50 MB. The [`Share`] reserves memory for it, so keep that until it is stored.
pub(crate) async fn read_message(
    backend: &Backend,
    headers: &HeaderMap,
    body: Body,
) -> Result<(Vec<u8>, Share)> {
    let (mut stream, mut spool) = (body.into_data_stream(), backend.spool());
    while spool.length().max(declared_length(headers).unwrap_or(0)) <= limits::MESSAGE_BYTES {
        match stream.next().await {
            Some(chunk) => spool.push(&chunk.map_err(broke_off)?).await.map_err(unspooled)?,
            None => return spool.load().await.map_err(unspooled),
        }
    }
    Err(limits::message_too_large())
}

/// Reads a file of up to 35 MB into an upload that has been begun.
pub(crate) async fn read_file<'a>(
    headers: &HeaderMap,
    body: Body,
    mut upload: Upload<'a>,
) -> Result<Upload<'a>> {
    if declared_length(headers) > Some(limits::FILE_BYTES) {
        return Err(limits::file_too_large());
    }
    let mut stream = body.into_data_stream();
    while let Some(chunk) = stream.next().await {
        upload.push(&chunk.map_err(broke_off)?).await?;
    }
    Ok(upload)
}

/// Refuses a body over `limit`, before reading any of it if it declares its length.
pub async fn read_body(
    headers: &HeaderMap,
    body: Body,
    limit: usize,
    too_large: fn() -> Problem,
) -> Result<Vec<u8>> {
    let declared = declared_length(headers);
    let mut stream = body.into_data_stream();
    let mut bytes = Vec::new();
    while bytes.len().max(declared.unwrap_or(0)) <= limit {
        match stream.next().await {
            Some(chunk) => bytes.extend_from_slice(&chunk.map_err(broke_off)?),
            None => return Ok(bytes),
        }
    }
    Err(too_large())
}

/// Middleware by which whatever a handler leaves of a body is read and thrown away, for a while. Many clients send all
/// of it before they read a refusal, and would otherwise see a reset connection in place of the reason.
pub(crate) async fn drain_when_dropped(request: Request) -> Request {
    let headers = request.headers();
    if declared_length(headers).unwrap_or(0) == 0 && !headers.contains_key(header::TRANSFER_ENCODING) {
        return request;
    }
    let is_coming = !headers.contains_key(header::EXPECT);
    request.map(|body| Body::from_stream(Draining { rest: body.into_data_stream(), is_coming }))
}

struct Draining {
    rest: BodyDataStream,
    /// The client has more to send. One that expects `100 Continue` sends nothing until the body is first read.
    is_coming: bool,
}

impl Stream for Draining {
    type Item = <BodyDataStream as Stream>::Item;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let polled = self.rest.poll_next_unpin(context);
        self.is_coming = !matches!(polled, Poll::Ready(None | Some(Err(_))));
        polled
    }
}

impl Drop for Draining {
    fn drop(&mut self) {
        if self.is_coming {
            let rest = std::mem::replace(&mut self.rest, Body::empty().into_data_stream());
            let reading = rest.take_while(|chunk| std::future::ready(chunk.is_ok())).count();
            tokio::spawn(tokio::time::timeout(DRAINING, reading));
        }
    }
}

/// JSON in any Unicode encoding, within the nesting limit.
pub fn parse_json(bytes: &[u8]) -> Result<Value> {
    let bytes = as_utf8(bytes);
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for byte in bytes.iter() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limits::NESTING {
            return Err(limits::too_deep("JSON"));
        }
    }
    let text =
        str::from_utf8(&bytes).map_err(|_| Problem::invalid("This is not valid JSON: it is not UTF-8."))?;
    serde_json::from_str(text).map_err(|error| Problem::invalid(format!("This is not valid JSON: {error}.")))
}

/// Reads a value into a type, naming the field that does not fit.
pub(crate) fn typed<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().to_string().as_str() {
        "." => Problem::invalid(format!("The body is not valid: {}.", error.inner())),
        field => Problem::in_field(field, error.inner()),
    })
}

/// A JSON body of at most 2 MB.
pub(crate) struct JsonBody<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Reply<Self> {
        let (parts, body) = request.into_parts();
        let bytes = read_body(&parts.headers, body, limits::JSON_BYTES, limits::body_too_large).await?;
        Ok(Self(typed(parse_json(&bytes)?)?))
    }
}
