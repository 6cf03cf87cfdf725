//! One message and its answer. rmcp's own client drops an answer that it cannot read or that names
//! no request, and the call would wait until its time ran out.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::StreamExt;
use futures::future::ready;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use reqwest::Response;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpPostResponse};
use sse_stream::{Sse, SseStream};

use super::{HttpError, ServerAccess, read_body};
use crate::runners::upstream::incoming::{self, LONGEST_MESSAGE};
use crate::support::json_lines::Outline;
use crate::support::loose_json::shortened;

const SESSION: &str = "mcp-session-id";

type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub(super) struct HttpExchange {
    pub client: reqwest::Client,
    pub access: Arc<ServerAccess>,
}

impl StreamableHttpClient for HttpExchange {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let request = || {
            let request = self.client.post(&*uri).json(&message);
            let request = request.header(ACCEPT, "application/json, text/event-stream");
            let request =
                session.iter().fold(request, |request, id| request.header(SESSION, &**id));
            request.headers(HeaderMap::from_iter(headers.clone()))
        };
        let (response, has_session) = (self.access.send(request).await?, session.is_some());
        let status = response.status();
        if status == StatusCode::NOT_FOUND && has_session {
            return Err(HttpError::SessionExpired);
        }
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let session = header(SESSION);
        let is_stream = header(CONTENT_TYPE.as_str())
            .is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"));
        let id = match message {
            JsonRpcMessage::Request(request) => request.id,
            _ if status.is_success() => return Ok(StreamableHttpPostResponse::Accepted),
            _ => return Err(HttpError::UnexpectedServerResponse(format!("HTTP {status}").into())),
        };
        // Some servers answer later, on the session's own stream.
        if status == StatusCode::ACCEPTED && has_session {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        if status.is_success() && is_stream {
            return Ok(StreamableHttpPostResponse::Sse(events(response, id), session));
        }

        let body = read_body(response, LONGEST_MESSAGE).await?;
        let answer = match body.as_deref().map_or(Err(incoming::too_long()), incoming::decode) {
            // Servers refuse a stale session with `"id": null`.
            Ok(JsonRpcMessage::Error(error)) => JsonRpcMessage::error(error.error, Some(id)),
            _ if !status.is_success() => {
                let said = shortened(&String::from_utf8_lossy(&body.unwrap_or_default()));
                let what = format!("HTTP {status}: {said}");
                return Err(HttpError::UnexpectedServerResponse(what.into()));
            }
            Ok(JsonRpcMessage::Response(answer)) => JsonRpcMessage::response(answer.result, id),
            Ok(_) => incoming::unreadable(id, "it holds no result".into()),
            Err(_) if body.is_some_and(|body| body.is_empty()) => {
                incoming::unreadable(id, format!("it is empty (HTTP {status})"))
            }
            Err(cause) => incoming::unreadable(id, cause),
        };
        Ok(StreamableHttpPostResponse::Json(answer, session))
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        let token = self.access.token(None).await?;
        let events = self.client.get_stream(uri, session, last_event, token, headers).await?;
        Ok(events.map(|event| event.map(mended)).boxed())
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.client.delete_session(uri, session, self.access.token(None).await?, headers).await
    }
}

fn mended(mut event: Sse) -> Sse {
    let message = event.data.as_deref().and_then(|data| incoming::mended(data.as_bytes()).ok());
    event.data = message.map(|message| message.to_string()).or(event.data);
    event
}

/// The events that lead up to the answer to request `id`. They end with an error in its place if
/// it cannot be read.
fn events(response: Response, id: RequestId) -> BoxedSseResponse {
    let since_last_event = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&since_last_event);
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(std::io::Error::other)?;
        match counted.fetch_add(chunk.len(), Relaxed) > LONGEST_MESSAGE {
            true => Err(std::io::Error::from(std::io::ErrorKind::FileTooLarge)),
            false => Ok(chunk),
        }
    });
    let events = SseStream::from_bytes_stream(chunks).scan(false, move |has_failed, event| {
        let bytes = since_last_event.swap(0, Relaxed);
        let cause = match &event {
            _ if *has_failed => return ready(None),
            Ok(event) => event.data.as_deref().and_then(fault_of_answer),
            Err(_) if bytes > LONGEST_MESSAGE => Some(incoming::too_long()),
            // The connection broke, and rmcp resumes the stream.
            Err(sse_stream::Error::Body(_)) => None,
            Err(error) => Some(format!("it is no valid event stream ({error})")),
        };
        let Some(cause) = cause else { return ready(Some(event.map(mended))) };
        *has_failed = true;
        let error = serde_json::to_string(&incoming::unreadable(id.clone(), cause));
        ready(Some(Ok(Sse::default().data(error.expect("a message serialises")))))
    });
    events.boxed()
}

fn fault_of_answer(data: &str) -> Option<String> {
    match incoming::decode(data.as_bytes()) {
        Ok(JsonRpcMessage::Error(error)) if error.id.is_none() => {
            Some(format!("it names no request ({})", error.error))
        }
        Ok(_) => None,
        Err(cause) => incoming::is_answer(&Outline::of(data.as_bytes())).then_some(cause),
    }
}
