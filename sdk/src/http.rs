//! A small, blocking HTTP client.
//!
//! Declare `@needs net HOST` in the WIT file; the world does not have to import `wasi:http`.
//! The host checks every request and every redirect, and adds the plugin's secrets.
//!
//! ```no_run
//! use toolyard_sdk::http;
//!
//! fn forecast(city: &str) -> Result<String, String> {
//!     let response = http::get("https://api.example.com/forecast").query("city", city).send()?;
//!     Ok(response.error_for_status()?.text().into_owned())
//! }
//! ```

mod url;
mod wire;

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use url::Url;

/// Starts a GET request.
pub fn get(url: impl Into<String>) -> Request {
    request("GET", url)
}

/// Starts a POST request.
pub fn post(url: impl Into<String>) -> Request {
    request("POST", url)
}

/// Starts a request. In a read-only scope or a dry run, the host sends only GET and HEAD.
pub fn request(method: &str, url: impl Into<String>) -> Request {
    Request {
        method: method.to_ascii_uppercase(),
        url: url.into(),
        headers: Vec::new(),
        body: Vec::new(),
        timeout: None,
        redirects: 10,
        max_bytes: 32 << 20,
    }
}

/// A request that is being put together.
#[derive(Clone, Debug)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    method: String,
    url: String,
    /// Names are in lower case.
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    timeout: Option<Duration>,
    redirects: u32,
    max_bytes: usize,
}

impl Request {
    /// Adds a parameter to the URL. Both parts are escaped.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.url.truncate(self.url.find('#').unwrap_or(self.url.len()));
        self.url.push(if self.url.contains('?') { '&' } else { '?' });
        self.url.push_str(&url::parameter(name, value));
        self
    }

    /// Sets a header.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        let name = name.to_ascii_lowercase();
        self.headers.retain(|(own, _)| *own != name);
        self.headers.push((name, value.into()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets the body to these fields, as an HTML form sends them.
    pub fn form(self, fields: &[(&str, &str)]) -> Self {
        let fields: Vec<_> =
            fields.iter().map(|(name, value)| url::parameter(name, value)).collect();
        self.header("content-type", "application/x-www-form-urlencoded").body(fields.join("&"))
    }

    /// Gives up when the server is silent for this long. By default only the call's deadline holds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Follows at most this many redirects; 10 by default. With 0, a redirect is the response.
    pub fn redirects(mut self, most: u32) -> Self {
        self.redirects = most;
        self
    }

    /// Fails on a response body larger than this; 32 MiB by default.
    pub fn max_bytes(mut self, most: usize) -> Self {
        self.max_bytes = most;
        self
    }

    /// Sends the request and reads the whole response. A status such as 404 is no error.
    pub fn send(mut self) -> Result<Response, Error> {
        let mut url = Url::parse(&self.url)?;
        for _ in 0..=self.redirects {
            let (mut response, body) = wire::send(&self, &url)?;
            let location = response.header("location").filter(|_| self.redirects > 0);
            let (301..=303 | 307 | 308, Some(location)) = (response.status, location) else {
                response.body = body.read(&self)?;
                return Ok(response);
            };
            let next = url.join(location)?;
            self.redirect(response.status, url.origin() == next.origin());
            url = next;
        }
        Err(Error::TooManyRedirects(self.redirects))
    }

    /// Becomes the request that a browser sends after a redirect.
    fn redirect(&mut self, status: u16, same_origin: bool) {
        if !same_origin {
            self.headers.retain(|(name, _)| name != "authorization" && name != "cookie");
        }
        if status == 303 && self.method != "HEAD" || status < 303 && self.method == "POST" {
            self.method = "GET".to_owned();
            self.body.clear();
            self.headers.retain(|(name, _)| !name.starts_with("content-"));
        }
    }
}

/// A response, read to its end.
#[derive(Clone, Debug)]
pub struct Response {
    url: String,
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Response {
    /// Where the response came from, after redirects.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The response itself if its status is 2xx.
    pub fn error_for_status(self) -> Result<Self, Error> {
        if self.is_success() { Ok(self) } else { Err(Error::Status(self.status)) }
    }

    /// The first header of this name, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers(name).next()
    }

    /// Every header of this name, as for `Set-Cookie`.
    pub fn headers<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let name = name.to_owned();
        let named = self.headers.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(&name));
        named.map(|(_, value)| value.as_str())
    }

    /// The body. The host has already unpacked gzip.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// The body as UTF-8, with U+FFFD for what is not.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }
}

/// Why a request failed. It converts into a `String`, so `?` works in a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The URL, the method or a header cannot be sent.
    Invalid(String),
    /// The host refused the request. It adds the reason to the tool's answer itself.
    Refused,
    /// The server was silent for longer than [`Request::timeout`].
    TimedOut,
    /// The server could not be reached, or broke off.
    Network(String),
    /// There were more redirects than [`Request::redirects`].
    TooManyRedirects(u32),
    /// The body is larger than [`Request::max_bytes`].
    TooLarge(usize),
    /// [`Response::error_for_status`] met this status.
    Status(u16),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(problem) | Self::Network(problem) => f.write_str(problem),
            Self::Refused => f.write_str("the sandbox refused the request"),
            Self::TimedOut => f.write_str("the server took too long to answer"),
            Self::TooManyRedirects(most) => write!(f, "there were more than {most} redirects"),
            Self::TooLarge(most) => write!(f, "the response is larger than {most} bytes"),
            Self::Status(status) => write!(f, "the server answered with status {status}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.to_string()
    }
}
