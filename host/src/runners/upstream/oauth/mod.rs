//! Logging in to an HTTP server. rmcp speaks the OAuth; this adds the browser, the stored login and its lock.
//!
//! Only `toolyard login` involves a browser. A running host reads the stored login and renews it.

#[cfg(feature = "cli")]
mod callback;
#[cfg(feature = "cli")]
mod flow;
mod requests;
mod store;
mod tokens;

use std::time::Duration;

#[cfg(feature = "cli")]
pub(crate) use self::flow::{log_in, log_out};
pub(crate) use self::store::{LoginStore, finish_renewals};

const PATIENCE: Duration = Duration::from_secs(30);

/// The `oauth` key of a server's entry.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct OauthSettings {
    /// That of a client which was registered by hand.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// Such a client has a fixed redirect address.
    pub callback_port: Option<u16>,
    /// In place of those that the server suggests.
    pub scopes: Option<Vec<String>>,
}
