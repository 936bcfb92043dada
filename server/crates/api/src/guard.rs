//! Who is asking, and whether their browser was tricked into it.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    extract::{FromRequestParts, MatchedPath, Request, State},
    http::{HeaderMap, HeaderName, Method, header::SET_COOKIE, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use axum_extra::extract::cookie::CookieJar;
use countersign_backend::{Actor, Backend, Result, fault, people::sign_in::Client};
use countersign_core::{Problem, ProblemKind, Role};
use countersign_store::{Purpose, Snapshot};

use crate::problem::{ApiError, Reply};

/// The backend and whoever is signed in, for a handler that runs behind [`require_actor`].
pub struct Asker {
    pub backend: Arc<Backend>,
    pub actor: Actor,
}

impl FromRequestParts<Arc<Backend>> for Asker {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, backend: &Arc<Backend>) -> Reply<Self> {
        let actor = parts.extensions.get::<Actor>().ok_or_else(|| fault("a route has no sign-in guard"))?;
        Ok(Self { backend: backend.clone(), actor: actor.clone() })
    }
}

impl Asker {
    /// Checks the role, and opens a snapshot of the mailboxes that the actor may use.
    pub async fn read_as(&self, role: Role) -> Result<Snapshot> {
        self.actor.read_as(&self.backend.store, role).await
    }
}

pub(crate) fn idempotency_key(headers: &HeaderMap) -> Option<String> {
    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    key.filter(|key| !key.is_empty())
}

/// `None` if the header is missing or is not ASCII text.
pub(crate) fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub(crate) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header_text(headers, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

fn is_https(backend: &Backend) -> bool {
    backend.config.public_url.scheme() == "https"
}

/// The cookie that holds the session.
pub const SESSION: &str = "session";

/// The cookie that says that this browser has signed in before.
pub const BROWSER: &str = "browser";

/// With the `__Host-` prefix, which needs HTTPS, no sibling domain can plant a cookie.
fn cookie_name(backend: &Backend, name: &str) -> String {
    format!("{}countersign_{name}", if is_https(backend) { "__Host-" } else { "" })
}

/// A `Set-Cookie` header. A `life` of zero removes the cookie.
pub fn cookie(backend: &Backend, name: &str, value: &str, life: Duration) -> (HeaderName, String) {
    let (name, secure) = (cookie_name(backend, name), if is_https(backend) { "; Secure" } else { "" });
    (
        SET_COOKIE,
        format!("{name}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", life.as_secs()),
    )
}

pub fn cookie_of(backend: &Backend, headers: &HeaderMap, name: &str) -> Option<String> {
    CookieJar::from_headers(headers).get(&cookie_name(backend, name)).map(|cookie| cookie.value().to_owned())
}

pub fn session_of(backend: &Backend, headers: &HeaderMap) -> Option<String> {
    cookie_of(backend, headers, SESSION)
}

/// Refuses a write that a page of another site made a browser send.
pub fn check_origin(backend: &Backend, headers: &HeaderMap) -> Result<()> {
    let url = &backend.config.public_url;
    let public = url.origin().ascii_serialization();
    // The name that the browser used counts too: `localhost` for `127.0.0.1`, say.
    let asked = header_text(headers, "host").map(|host| format!("{}://{host}", url.scheme()));
    let origin = header_text(headers, "origin");
    if origin.is_some_and(|origin| origin == public || Some(origin) == asked.as_deref()) {
        return Ok(());
    }
    let remedy = "If that is not this server's address, set COUNTERSIGN_PUBLIC_URL.";
    Err(Problem::new(ProblemKind::Forbidden, format!("This request's Origin is not {public}. {remedy}")))
}

/// The holder of the bearer token, or else of the session cookie.
pub async fn identify(backend: &Backend, method: &Method, headers: &HeaderMap) -> Result<Actor> {
    if let Some(token) = bearer_token(headers) {
        return backend.people.authenticate(token.trim(), Purpose::ApiToken).await;
    }
    let is_a_browser = headers.contains_key("sec-fetch-site")
        || header_text(headers, "accept").is_some_and(|kinds| kinds.contains("text/html"));
    let remedy = if is_a_browser {
        "Sign in first."
    } else {
        "Sign in, or send the header Authorization: Bearer TOKEN."
    };
    let stranger = || Problem::new(ProblemKind::SignedOut, remedy);
    let session = session_of(backend, headers).ok_or_else(stranger)?;
    let actor = backend.people.authenticate(&session, Purpose::Session).await?;
    if !method.is_safe() {
        check_origin(backend, headers)?;
    }
    Ok(actor)
}

/// The routes that an agent's token may call, each with those beneath it.
const FOR_AGENTS: [&str; 4] = ["/api/v1/approvals", "/api/v1/drafts", "/api/v1/openapi.json", "/mcp"];

/// Middleware that refuses strangers, and leaves the [`Actor`] in the request's extensions.
pub async fn require_actor(State(backend): State<Arc<Backend>>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let route = parts.extensions.get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let identified = match bearer_token(&parts.headers)
        .filter(|_| FOR_AGENTS.iter().any(|open| route.starts_with(open)))
    {
        Some(token) => backend.people.authenticate_agents_too(token.trim(), Purpose::ApiToken).await,
        None => identify(&backend, &parts.method, &parts.headers).await,
    };
    match identified {
        Ok(actor) => {
            parts.extensions.insert(actor);
            next.run(Request::from_parts(parts, body)).await
        }
        Err(problem) => ApiError(problem).into_response(),
    }
}

/// Whom attempts at signing in are counted against.
pub fn client_of(backend: &Backend, peer: SocketAddr, headers: &HeaderMap) -> Client {
    Client {
        address: backend.config.trusted_proxies.client(peer.ip(), headers),
        mark: cookie_of(backend, headers, BROWSER),
    }
}
