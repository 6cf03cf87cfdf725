//! Sends one call's requests, as far as its policy admits them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt as _;
use futures::stream::BoxStream;
use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, Request, Response};
use http_body::Body;
use parking_lot::Mutex;
use toolyard_files::Refusal;
use url::{Origin, Url};

use super::route::NetRoute;
use super::{RequestFailure, body};
use crate::policy::net::{Destination, Redactor, RequestPolicy};
use crate::tool::RunObserver;

/// With these, some servers take a GET for any other method.
const METHOD_OVERRIDES: [&str; 3] =
    ["x-http-method", "x-http-method-override", "x-method-override"];

/// The waits that a plugin asks for. The call's own deadline holds over all of them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timeouts {
    pub connect: Option<Duration>,
    pub first_byte: Option<Duration>,
    pub between_bytes: Option<Duration>,
}

pub(crate) type Chunks = BoxStream<'static, Result<Bytes, RequestFailure>>;

/// One call's way out. Its connections end with it.
pub(crate) struct HttpClient {
    policy: RequestPolicy,
    redactor: Redactor,
    body_limit: u64,
    observer: RunObserver,
    /// Only the latest origin's connections are kept open, so their number is bounded.
    latest: Mutex<Option<(Origin, reqwest::Client)>>,
}

/// A request that may be sent, if its host's address passes too.
pub(crate) struct Admitted {
    client: Arc<HttpClient>,
    request: reqwest::Request,
    target: Destination,
}

impl HttpClient {
    pub fn new(policy: RequestPolicy, body_limit: u64, observer: RunObserver) -> Arc<Self> {
        let redactor = policy.redactor();
        Arc::new(Self { policy, redactor, body_limit, observer, latest: Mutex::default() })
    }

    /// Checks a request and adds its secrets. This does not wait, so a refusal is on record
    /// even if the plugin never asks for the response.
    pub fn admit<B>(self: &Arc<Self>, request: Request<B>) -> Result<Admitted, RequestFailure>
    where
        B: Body<Data = Bytes, Error: ToString> + Send + 'static,
    {
        let (http::request::Parts { method, uri, mut headers, .. }, content) = request.into_parts();
        let mut url = Url::parse(&uri.to_string()).map_err(|_| RequestFailure::InvalidUrl)?;
        let has_credentials = !url.username().is_empty() || url.password().is_some();
        let target =
            Destination::of(&url).filter(|_| !has_credentials).ok_or(RequestFailure::InvalidUrl)?;
        self.policy.admit(&method, &target).map_err(|refusal| self.refuse(refusal))?;
        if declared_length(&headers).is_some_and(|length| length > self.body_limit) {
            return Err(body::too_large(self.body_limit, &self.observer));
        }
        self.prepare(&mut url, &mut headers, &target)?;
        if !method.is_safe() && content.is_end_stream() {
            // Without it, some servers answer 411.
            headers.insert(header::CONTENT_LENGTH, HeaderValue::from(0));
        }

        let mut request = reqwest::Request::new(method, url);
        *request.headers_mut() = headers;
        *request.body_mut() = Some(body::measured(content, self.body_limit, self.observer.clone()));
        Ok(Admitted { client: Arc::clone(self), request, target })
    }

    fn prepare(
        &self,
        url: &mut Url,
        headers: &mut HeaderMap,
        to: &Destination,
    ) -> Result<(), RequestFailure> {
        if self.policy.is_read_only() {
            for name in METHOD_OVERRIDES {
                headers.remove(name);
            }
        }
        for secret in self.policy.secrets_for(url, to).collect::<Vec<_>>() {
            match secret {
                Ok(secret) => {
                    secret.attach(url, headers).map_err(RequestFailure::Other)?;
                    // An echo of the secret could be fetched in pieces too short to recognise.
                    headers.remove(header::RANGE);
                }
                Err(refusal) => self.observer.refuse(refusal),
            }
        }
        if headers.contains_key(header::RANGE) {
            // A part of a compressed body cannot be unpacked.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        } else if !self.redactor.is_empty() {
            // The one coding that is unpacked here, and so can be searched.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        Ok(())
    }

    /// A client for `url`'s origin that reaches only what the policy admits.
    async fn reach(
        &self,
        url: &Url,
        target: &Destination,
        timeout: Option<Duration>,
    ) -> Result<reqwest::Client, RequestFailure> {
        let origin = url.origin();
        if let Some((latest, client)) = &*self.latest.lock()
            && *latest == origin
        {
            return Ok(client.clone());
        }
        let route = match body::within(timeout, NetRoute::find(url, target)).await?? {
            NetRoute::Direct(found) => {
                self.policy.admit_addresses(target, found).map(NetRoute::Direct)
            }
            proxy => self.policy.admit_through_proxy(target).map(|()| proxy),
        };
        let client = route.map_err(|refusal| self.refuse(refusal))?.client(url, timeout).await?;
        *self.latest.lock() = Some((origin, client.clone()));
        Ok(client)
    }

    /// Takes the secrets out of a response's headers, and refuses a body that could hide one.
    fn redact(
        &self,
        headers: &mut HeaderMap,
        from: &Destination,
        head: bool,
    ) -> Result<(), RequestFailure> {
        if self.redactor.is_empty() {
            return Ok(());
        }
        for value in headers.values_mut() {
            if let Some(clean) = self.redactor.clean(value.as_bytes()) {
                *value = HeaderValue::try_from(clean).unwrap_or(HeaderValue::from_static(""));
            }
        }
        if head {
            return Ok(());
        }
        // Redaction may change it.
        headers.remove(header::CONTENT_LENGTH);
        if headers.get_all(header::CONTENT_ENCODING).iter().all(|coding| coding == "identity") {
            return Ok(());
        }
        Err(self.refuse(Refusal {
            operation: "read a response from".to_owned(),
            target: from.to_string(),
            layer: "the sandbox".to_owned(),
            remedy: "It is compressed with something other than gzip, which was asked for, \
                     and so cannot be searched for the plugin's secrets."
                .to_owned(),
        }))
    }

    fn refuse(&self, refusal: Refusal) -> RequestFailure {
        self.observer.refuse(refusal);
        RequestFailure::Refused
    }
}

impl Admitted {
    pub async fn send(self, timeouts: Timeouts) -> Result<Response<Chunks>, RequestFailure> {
        let Self { client, request, target } = self;
        let head = request.method() == Method::HEAD;
        let sender = client.reach(request.url(), &target, timeouts.connect).await?;
        client.observer.contacted(target.to_string());
        let patience = timeouts
            .first_byte
            .map(|wait| wait.saturating_add(timeouts.connect.unwrap_or_default()));
        let mut received = body::within(patience, sender.execute(request)).await??;

        let (status, mut headers) = (received.status(), std::mem::take(received.headers_mut()));
        headers.remove(header::HOST);
        client.redact(&mut headers, &target, head)?;
        let chunks = body::redacted(received, client.redactor.clone(), timeouts.between_bytes);
        let mut response = Response::new(chunks.boxed());
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response)
    }
}

fn declared_length(headers: &HeaderMap) -> Option<u64> {
    headers.get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}
