//! Who may ask, and how.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{
    AUTHORIZATION, CACHE_CONTROL, CONTENT_LENGTH, HOST, ORIGIN, TRANSFER_ENCODING, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use openssl::sha::sha256;

use super::reply::ApiError;
use crate::model::{ErrorCode, Problem};

const LEAST_TOKEN_BYTES: usize = 16;
const MAKE_A_TOKEN: &str = "`openssl rand -hex 24` makes one.";

/// Only its digest is kept, which also makes comparing take the same time for any guess.
pub struct ApiToken([u8; 32]);

impl ApiToken {
    /// `source` names where the text is from.
    pub fn new(text: &str, source: &str) -> Result<Self, Problem> {
        let bad =
            |why: String| Err(Problem::new(ErrorCode::BadConfig, format!("the token in {source} {why}"), MAKE_A_TOKEN));
        match text.trim() {
            token if !token.bytes().all(|byte| byte.is_ascii_graphic()) => bad("is not one word of ASCII".into()),
            token if token.len() < LEAST_TOKEN_BYTES => bad(format!("has fewer than {LEAST_TOKEN_BYTES} characters")),
            token => Ok(Self(sha256(token.as_bytes()))),
        }
    }

    fn is_in(&self, authorization: &str) -> bool {
        authorization.split_once(' ').is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case("bearer") && openssl::memcmp::eq(&sha256(given.trim().as_bytes()), &self.0)
        })
    }
}

/// Checks a request's token, host, origin and method.
pub enum AccessCheck {
    Loopback(Option<ApiToken>),
    /// Reached under names that klane cannot know. A page that lends its own name to this address lacks the token.
    Network(ApiToken),
}

impl AccessCheck {
    pub fn new(address: IpAddr, token: Option<ApiToken>) -> Result<Self, Problem> {
        match token {
            token if address.to_canonical().is_loopback() => Ok(Self::Loopback(token)),
            Some(token) => Ok(Self::Network(token)),
            None => Err(Problem::new(
                ErrorCode::Usage,
                format!("listening on {address} would let other machines read the cluster, so it needs a token"),
                "Leave out --no-token, which is for loopback only.",
            )),
        }
    }

    fn check(&self, method: &Method, headers: &HeaderMap) -> Result<(), Problem> {
        let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = header(HOST.as_str()).unwrap_or_default();
        let token = match self {
            Self::Loopback(_) if !is_loopback(host) => {
                let next_step = "Ask for localhost or 127.0.0.1; a proxy must send one of them as the Host.";
                return Err(Problem::new(ErrorCode::BadHost, "the Host header does not name this machine", next_step));
            }
            Self::Loopback(token) => token.as_ref(),
            Self::Network(token) => Some(token),
        };
        let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, from)| from.eq_ignore_ascii_case(host));
        // A browser sends no Origin for an image or a frame.
        let is_embedded = matches!(header("sec-fetch-site"), Some("cross-site" | "same-site"));
        if is_embedded || !header(ORIGIN.as_str()).is_none_or(is_own) {
            let next_step = "Ask from a program, or serve the page and the API under one address.";
            return Err(Problem::new(ErrorCode::BadOrigin, "a page of another site may not ask", next_step));
        }
        if token.is_some_and(|token| !header(AUTHORIZATION.as_str()).is_some_and(|given| token.is_in(given))) {
            let next_step = "Send the header `Authorization: Bearer TOKEN`.";
            return Err(Problem::new(ErrorCode::Unauthorized, "the token is missing or wrong", next_step));
        }
        if ![Method::GET, Method::HEAD].contains(method) {
            let next_step = "Use GET. Changes are made with klane itself.";
            return Err(Problem::new(ErrorCode::ReadOnly, "the API only reads", next_step));
        }
        if headers.contains_key(TRANSFER_ENCODING)
            || header(CONTENT_LENGTH.as_str()).is_some_and(|length| length != "0")
        {
            let next_step = "Put the parameters in the URL.";
            return Err(Problem::new(ErrorCode::TooLarge, "a request may have no body", next_step));
        }
        Ok(())
    }
}

/// With any port, since a tunnel's end has its own.
fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        let is_local =
            name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        is_local && !host.contains('@')
    })
}

pub async fn admit(State(guard): State<Arc<AccessCheck>>, request: Request, next: Next) -> Response {
    let mut response = match guard.check(request.method(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(problem) => ApiError(problem).into_response(),
    };
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "0123456789abcdef";

    fn verdict(guard: &AccessCheck, headers: &[(&'static str, &str)]) -> &'static str {
        let headers = headers.iter().map(|&(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        guard.check(&Method::GET, &headers).map_or_else(|problem| problem.code.as_str(), |()| "ok")
    }

    #[test]
    fn on_loopback_only_this_machines_names_pass() {
        let guard = AccessCheck::new("127.0.0.1".parse().unwrap(), None).unwrap();
        for host in ["localhost", "LocalHost:9", "127.0.0.1:7092", "127.8.8.8", "[::1]:7092"] {
            assert_eq!(verdict(&guard, &[("host", host)]), "ok", "{host}");
        }
        for host in ["", "a.test", "localhost.a.test", "127.0.0.1.a.test:7092", "a.test@localhost", "0.0.0.0"] {
            assert_eq!(verdict(&guard, &[("host", host)]), "bad_host", "{host}");
        }
    }

    #[test]
    fn on_a_network_any_name_passes_but_only_with_the_token() {
        let address = "192.0.2.1".parse().unwrap();
        assert!(AccessCheck::new(address, None).is_err());
        let guard = AccessCheck::new(address, ApiToken::new(TOKEN, "a test").ok()).unwrap();
        let host = ("host", "bastion:7092");
        let bearer = format!("bearer {TOKEN}");
        assert_eq!(verdict(&guard, &[host, ("authorization", &bearer)]), "ok");
        assert_eq!(verdict(&guard, &[host, ("authorization", TOKEN)]), "unauthorized");
        assert_eq!(verdict(&guard, &[host]), "unauthorized");
        assert_eq!(verdict(&guard, &[host, ("authorization", &bearer), ("origin", "https://bastion:7092")]), "ok");
        assert_eq!(verdict(&guard, &[host, ("authorization", &bearer), ("origin", "null")]), "bad_origin");
    }
}
