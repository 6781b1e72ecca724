//! Answers and refusals as HTTP responses.

use axum::body::Body;
use axum::http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::engine::json::coverage::ErrorJson;
use crate::engine::json::json_line;
use crate::model::{ErrorCode, Problem};

pub const JSON: &str = "application/json";
pub const JSON_LINES: &str = "application/x-ndjson";
pub const EVENTS: &str = "text/event-stream";

/// What a route's handler returns.
pub type ApiResult = Result<Response, Problem>;

pub fn of_type(content_type: &'static str, body: impl Into<Body>) -> Response {
    ([(CONTENT_TYPE, content_type)], body.into()).into_response()
}

pub fn json(value: &impl Serialize) -> ApiResult {
    Ok(of_type(JSON, json_line(value)))
}

/// A problem as an HTTP response.
pub struct ApiError(pub Problem);

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let (status, advice) = match self.0.code {
            ErrorCode::Unauthorized => (StatusCode::UNAUTHORIZED, Some((WWW_AUTHENTICATE, "Bearer"))),
            ErrorCode::ReadOnly => (StatusCode::METHOD_NOT_ALLOWED, Some((ALLOW, "GET, HEAD"))),
            ErrorCode::Busy => (StatusCode::TOO_MANY_REQUESTS, Some((RETRY_AFTER, "1"))),
            ErrorCode::BadHost | ErrorCode::BadOrigin | ErrorCode::Denied | ErrorCode::Masked => {
                (StatusCode::FORBIDDEN, None)
            }
            ErrorCode::NotFound
            | ErrorCode::Expired
            | ErrorCode::NoRegistry
            | ErrorCode::NoConnect
            | ErrorCode::NotPublished => (StatusCode::NOT_FOUND, None),
            ErrorCode::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, None),
            ErrorCode::Unsupported => (StatusCode::NOT_IMPLEMENTED, None),
            ErrorCode::Timeout => (StatusCode::GATEWAY_TIMEOUT, None),
            ErrorCode::Internal => (StatusCode::INTERNAL_SERVER_ERROR, None),
            code if code == ErrorCode::Usage || code.as_str().starts_with("bad_") => (StatusCode::BAD_REQUEST, None),
            _ => (StatusCode::SERVICE_UNAVAILABLE, None),
        };
        let mut response = (status, of_type(JSON, json_line(&ErrorJson::error(&self.0)))).into_response();
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
