//! The responses that do not come from MCP itself.

use std::convert::Infallible;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};

pub(super) type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub(super) fn text(status: StatusCode, line: &str) -> Response {
    let mut response = Response::new(Full::from(format!("{line}\n")).boxed());
    *response.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, plain);
    response
}

/// Why a request is turned away.
pub(super) struct HttpRefusal {
    status: StatusCode,
    why: String,
}

impl HttpRefusal {
    pub fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self { status, why: why.into() }
    }
}

impl From<HttpRefusal> for Response {
    fn from(HttpRefusal { status, why }: HttpRefusal) -> Self {
        let mut response = text(status, &why);
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => (RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
