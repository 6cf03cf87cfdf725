//! The responses that do not come from MCP itself.

use std::convert::Infallible;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use serde_json::{Value, json};

use crate::support::json_lines::Outline;

pub(super) type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub(super) fn text(status: StatusCode, line: &str) -> Response {
    let mut response = Response::new(Full::from(format!("{line}\n")).boxed());
    *response.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, plain);
    response
}

/// The plain response to one `message` of a batch, as an event.
pub(super) async fn as_event(response: Response, message: &[u8]) -> BoxBody<Bytes, Infallible> {
    let Ok(body) = response.into_body().collect().await;
    let body = body.to_bytes();
    let mut answer =
        serde_json::from_slice(&body).ok().filter(Value::is_object).unwrap_or_else(|| {
            let error = json!({ "code": -32600, "message": String::from_utf8_lossy(&body).trim() });
            json!({ "jsonrpc": "2.0", "error": error })
        });
    answer["id"] = Outline::of(message).to_json()["id"].clone();
    Full::from(format!("data: {answer}\n\n")).boxed()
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
