//! All that Countersign serves over HTTP: the REST API, MCP, LangGraph's API, and the view models of its pages.
//!
//! It holds no business rules. It reads a request, calls the backend, and formats the answer.

mod body;
mod guard;
mod langgraph;
pub mod mcp;
mod monitoring;
mod problem;
mod rest;
pub mod screens;

use std::sync::Arc;

use axum::{
    Json, Router,
    http::HeaderValue,
    middleware::{from_fn_with_state, map_request, map_response},
    response::{IntoResponse, Response},
    routing::get,
};
pub use body::{parse_json, read_body, unspooled};
use countersign_backend::{Backend, fault};
use countersign_core::Problem;
pub use guard::{
    Asker, BROWSER, SESSION, check_origin, client_of, cookie, cookie_of, identify, require_actor, session_of,
};
pub use problem::ApiError;
use tower_http::{catch_panic::CatchPanicLayer, timeout::RequestBodyTimeoutLayer};

pub const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; manifest-src 'self'; worker-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", CONTENT_POLICY),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("x-dns-prefetch-control", "off"),
    // With `no-referrer`, browsers would send our own forms with the Origin `null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The whole server: the API, the routes for monitoring, and the pages that the caller brings.
pub fn router(backend: &Arc<Backend>, pages: Router) -> Router {
    let (api, description) = rest::described_routes();

    let unknown = || async { ApiError(Problem::not_found("route")) };
    api.route("/api/v1/openapi.json", get(move || async { Json(description) }))
        .route("/metrics", get(monitoring::metrics))
        .route("/api/{*rest}", axum::routing::any(unknown))
        .route_layer(map_response(problem::as_problem))
        .merge(mcp::router(backend))
        .route_layer(from_fn_with_state(backend.clone(), require_actor))
        .route("/healthz", get(monitoring::health))
        .route("/readyz", get(monitoring::readiness))
        .with_state(backend.clone())
        .merge(langgraph::router(backend))
        .merge(pages)
        .layer(CatchPanicLayer::custom(|_| ApiError(fault("a request handler panicked")).into_response()))
        .layer(map_request(body::drain_when_dropped))
        .layer(RequestBodyTimeoutLayer::new(body::PATIENCE))
        .layer(map_response(harden))
        .layer(axum::middleware::from_fn(monitoring::observe))
}

/// Adds each of the security headers that a handler has not set.
async fn harden(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
