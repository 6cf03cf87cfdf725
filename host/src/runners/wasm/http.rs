//! `wasi:http`, as an adapter over [`crate::runners::net`]. It is a guest's only way to the network.

use std::sync::Arc;

use futures::TryStreamExt as _;
use http::{HeaderName, Request, Response, header};
use http_body::Frame;
use http_body_util::{BodyExt as _, StreamBody};
use toolyard_files::Refusal;
use wasmtime::component::Linker;
use wasmtime_wasi_http::{
    DEFAULT_FORBIDDEN_HEADERS, Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView,
    WasiHttpHooks, WasiHttpView,
};

use super::CallState;
use crate::policy::net::RequestPolicy;
use crate::policy::{Entitlement, Permit};
use crate::runners::net::{HttpClient, RequestFailure, Timeouts};
use crate::tool::RunObserver;

pub(super) fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)
}

/// One call's HTTP. Until its first request, it is a few reference counts.
pub(super) struct Http {
    context: WasiHttpCtx,
    hooks: Hooks,
}

struct Hooks {
    permit: Permit,
    body_limit: u64,
    observer: RunObserver,
    client: Option<Arc<HttpClient>>,
}

impl Http {
    pub fn new(permit: &Permit, body_limit: u64, observer: RunObserver) -> Self {
        let hooks = Hooks { permit: permit.clone(), body_limit, observer, client: None };
        Self { context: WasiHttpCtx::new(), hooks }
    }
}

impl WasiHttpView for CallState {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Http { context, hooks } = &mut self.http;
        WasiHttpCtxView { ctx: context, hooks, table: &mut self.table }
    }
}

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

impl WasiHttpHooks for Hooks {
    fn is_forbidden_header(&mut self, name: &HeaderName) -> bool {
        if name == header::HOST {
            self.observer.refuse(Refusal {
                operation: "set".into(),
                target: "the `Host` header".into(),
                layer: "the sandbox".into(),
                remedy: "It always names the host in the URL.".into(),
            });
        }
        DEFAULT_FORBIDDEN_HEADERS.contains(name)
    }

    /// The client sets it, from the URL that was checked.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(Response<WasiBody>, Pending<()>)> {
        let client = self.client.get_or_insert_with(|| {
            let Entitlement { plugin, needs, grants, .. } = &self.permit.entitlement;
            let policy = RequestPolicy::new(
                plugin,
                needs.as_deref(),
                grants,
                self.permit.safe_requests_only,
            );
            HttpClient::new(policy, self.body_limit, self.observer.clone())
        });
        let admitted = client.admit(request);
        let timeouts = options.map_or_else(Timeouts::default, |options| Timeouts {
            connect: options.connect_timeout,
            first_byte: options.first_byte_timeout,
            between_bytes: options.between_bytes_timeout,
        });
        Box::new(async move {
            let response = admitted.map_err(code)?.send(timeouts).await.map_err(code)?;
            let response = response.map(|chunks| {
                StreamBody::new(chunks.map_ok(Frame::data).map_err(code)).boxed_unsync()
            });
            Ok((response, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }
}

fn code(failure: RequestFailure) -> Error {
    match failure {
        RequestFailure::Refused => Error::HttpRequestDenied,
        RequestFailure::TooLarge => Error::HttpRequestBodySize(None),
        RequestFailure::InvalidUrl => Error::HttpRequestUriInvalid,
        RequestFailure::UnknownHost => Error::DnsError { rcode: None, info_code: None },
        RequestFailure::ConnectionRefused => Error::ConnectionRefused,
        RequestFailure::Certificate => Error::TlsCertificateError,
        RequestFailure::TimedOut => Error::HttpResponseTimeout,
        RequestFailure::Other(problem) => Error::InternalError(Some(problem)),
    }
}
