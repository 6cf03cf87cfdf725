//! One exchange over `wasi:http`, or with a test's stand-in.

use std::io::Write as _;
use std::time::Instant;

use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, IncomingBody, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme,
};
use wasip2::io::streams::StreamError;

use super::{Error, Request, Response, Url};
use crate::testing::{self, HAS_HOST, Reply, SentRequest};

const CHUNK: u64 = 256 << 10;

/// A response's body, not yet read.
pub(super) enum Body {
    Incoming(IncomingBody),
    FromTest(Vec<u8>),
}

/// Sends `request` to `url`, and waits for the response's headers.
pub(super) fn send(request: &Request, url: &Url) -> Result<(Response, Body), Error> {
    if !HAS_HOST {
        return send_to_test(request, url);
    }
    let outgoing = outgoing(request, url)?;
    let body = (!request.body.is_empty()).then(|| outgoing.body().expect("taken once"));
    let options = request.timeout.map(|timeout| {
        let nanoseconds = Some(u64::try_from(timeout.as_nanos()).unwrap_or(u64::MAX));
        let options = RequestOptions::new();
        let _ = options.set_connect_timeout(nanoseconds);
        let _ = options.set_first_byte_timeout(nanoseconds);
        let _ = options.set_between_bytes_timeout(nanoseconds);
        options
    });
    let pending = outgoing_handler::handle(outgoing, options).map_err(explain)?;
    if let Some(body) = body {
        // If the body cannot be written, the response or its error says why.
        let written = body.write().expect("taken once").write_all(&request.body);
        if written.is_ok() {
            let _ = OutgoingBody::finish(body, None);
        }
    }
    pending.subscribe().block();
    let incoming = pending.get().expect("ready").expect("taken once").map_err(explain)?;

    let headers = incoming.headers().entries().into_iter();
    let response = Response {
        url: url.to_string(),
        status: incoming.status(),
        headers: headers
            .map(|(name, value)| (name, String::from_utf8_lossy(&value).into()))
            .collect(),
        body: Vec::new(),
    };
    Ok((response, Body::Incoming(incoming.consume().expect("taken once"))))
}

fn send_to_test(request: &Request, url: &Url) -> Result<(Response, Body), Error> {
    let Request { method, headers, body, .. } = request.clone();
    let sent = SentRequest { method, url: url.to_string(), headers, body };
    let Reply { status, headers, body } = testing::reply_to(&sent)?;
    Ok((Response { url: sent.url, status, headers, body: Vec::new() }, Body::FromTest(body)))
}

fn outgoing(request: &Request, url: &Url) -> Result<OutgoingRequest, Error> {
    let cannot_send =
        |what: &str, which: &str| Error::Invalid(format!("cannot send the {what} `{which}`"));
    let fields = Fields::new();
    let length = ("content-length".to_owned(), request.body.len().to_string());
    for (name, value) in request.headers.iter().chain((!request.body.is_empty()).then_some(&length))
    {
        fields.set(name, &[value.as_bytes().to_vec()]).map_err(|_| cannot_send("header", name))?;
    }
    let outgoing = OutgoingRequest::new(fields);
    outgoing
        .set_method(&Method::Other(request.method.clone()))
        .map_err(|()| cannot_send("method", &request.method))?;
    outgoing
        .set_scheme(Some(if url.secure { &Scheme::Https } else { &Scheme::Http }))
        .and_then(|()| outgoing.set_authority(Some(&url.authority)))
        .and_then(|()| outgoing.set_path_with_query(Some(&url.path_and_query)))
        .map_err(|()| cannot_send("URL", &url.to_string()))?;
    Ok(outgoing)
}

impl Body {
    pub fn read(self, request: &Request) -> Result<Vec<u8>, Error> {
        let (mut bytes, most) = (Vec::new(), request.max_bytes);
        let body = match self {
            Self::Incoming(body) => body,
            Self::FromTest(whole) if whole.len() > most => return Err(Error::TooLarge(most)),
            Self::FromTest(whole) => return Ok(whole),
        };
        let stream = body.stream().expect("taken once");
        loop {
            let since = Instant::now();
            match stream.blocking_read(CHUNK) {
                Ok(chunk) if bytes.len() + chunk.len() > most => return Err(Error::TooLarge(most)),
                Ok(chunk) => bytes.extend(chunk),
                Err(StreamError::Closed) => return Ok(bytes),
                // A stream's error comes without a code, so the clock tells a time-out.
                Err(_) if request.timeout.is_some_and(|timeout| since.elapsed() >= timeout) => {
                    return Err(Error::TimedOut);
                }
                Err(_) => return Err(Error::Network("the response broke off".to_owned())),
            }
        }
    }
}

fn explain(code: ErrorCode) -> Error {
    let network = |problem: &str| Error::Network(problem.to_owned());
    match code {
        ErrorCode::HttpRequestDenied | ErrorCode::HttpRequestBodySize(_) => Error::Refused,
        ErrorCode::HttpRequestUriInvalid => Error::Invalid("the URL is not valid".to_owned()),
        ErrorCode::HttpResponseTimeout => Error::TimedOut,
        ErrorCode::DnsError(_) => network("the host's name could not be resolved"),
        ErrorCode::ConnectionRefused => network("the server refused the connection"),
        ErrorCode::TlsCertificateError => network("the server's certificate is not trusted"),
        ErrorCode::InternalError(Some(problem)) => Error::Network(problem),
        other => Error::Network(format!("{other:?}")),
    }
}
