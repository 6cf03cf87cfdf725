//! Stands in for the host under `cargo test`. Each test thread has a stand-in of its own.
//!
//! ```
//! use toolyard_sdk::testing::{self, Reply, Report};
//! use toolyard_sdk::{answer, http};
//!
//! fn forecast(city: &str) -> Result<String, http::Error> {
//!     answer::progress(1.0, None, None);
//!     Ok(http::get("https://api.example.com/").query("city", city).send()?.text().into())
//! }
//!
//! testing::answer_requests(|request| {
//!     assert_eq!(request.url, "https://api.example.com/?city=Oslo");
//!     Ok(Reply::new(200, "rain"))
//! });
//! assert_eq!(forecast("Oslo").unwrap(), "rain");
//! assert_eq!(testing::take_reports(), [Report::Progress { done: 1.0, total: None, message: None }]);
//! ```

use std::cell::RefCell;

use crate::answer::Level;
use crate::http;

pub(crate) const HAS_HOST: bool = cfg!(target_family = "wasm");

type Server = Box<dyn FnMut(&SentRequest) -> Result<Reply, http::Error>>;

thread_local! {
    static REPORTS: RefCell<Vec<Report>> = RefCell::default();
    static SERVER: RefCell<Option<Server>> = RefCell::default();
}

/// One call of a function in [`answer`](crate::answer), with its arguments.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Report {
    Image { data: Vec<u8>, mime_type: String },
    Audio { data: Vec<u8>, mime_type: String },
    TextResource { uri: String, mime_type: Option<String>, text: String },
    BlobResource { uri: String, mime_type: Option<String>, data: Vec<u8> },
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    Log { level: Level, message: String },
}

/// A request as the tool sent it, before a host would add a secret.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SentRequest {
    pub method: String,
    pub url: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// What a test answers to a request.
#[derive(Clone, Debug)]
pub struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

/// What the tools have reported on this thread since the last time.
pub fn take_reports() -> Vec<Report> {
    REPORTS.take()
}

/// Has `server` answer this thread's requests from now on. Nothing reaches the network.
pub fn answer_requests(server: impl FnMut(&SentRequest) -> Result<Reply, http::Error> + 'static) {
    SERVER.set(Some(Box::new(server)));
}

pub(crate) fn record(report: Report) {
    REPORTS.with_borrow_mut(|reports| reports.push(report));
}

pub(crate) fn reply_to(request: &SentRequest) -> Result<Reply, http::Error> {
    const NO_SERVER: &str =
        "a test has no network: call `toolyard_sdk::testing::answer_requests` first";
    SERVER.with_borrow_mut(|server| match server {
        Some(server) => server(request),
        None => Err(http::Error::Network(NO_SERVER.into())),
    })
}

#[cfg(not(target_family = "wasm"))]
pub(crate) fn needs_the_host() -> ! {
    panic!("`Walk`, `system` and `camera` work only in a built plugin: try it with `toolyard call`")
}
