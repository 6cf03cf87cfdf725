//! Why a request got no response, or only a part of one.

use std::error::Error;
use std::io;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum RequestFailure {
    /// The reason is in the call's trail.
    #[error("the request was refused")]
    Refused,
    #[error("the request's body is too large")]
    TooLarge,
    #[error("the URL is not valid")]
    InvalidUrl,
    #[error("the host's name could not be resolved")]
    UnknownHost,
    #[error("the connection was refused")]
    ConnectionRefused,
    #[error("the server's certificate is not trusted")]
    Certificate,
    #[error("the server took too long")]
    TimedOut,
    #[error("{0}")]
    Other(String),
}

impl From<reqwest::Error> for RequestFailure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::TimedOut;
        }
        // The URL may hold a secret.
        let error = error.without_url();
        let causes = || std::iter::successors(Some(&error as &dyn Error), |&error| cause(error));
        causes().find_map(recognise).unwrap_or_else(|| {
            Self::Other(causes().last().map(ToString::to_string).unwrap_or_default())
        })
    }
}

/// Like `source`, which skips the error that an `io::Error` wraps.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}

fn recognise(error: &(dyn Error + 'static)) -> Option<RequestFailure> {
    if let Some(rustls::Error::InvalidCertificate(_)) = error.downcast_ref() {
        return Some(RequestFailure::Certificate);
    }
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::ConnectionRefused) => Some(RequestFailure::ConnectionRefused),
        _ => error.downcast_ref::<RequestFailure>().cloned(),
    }
}
