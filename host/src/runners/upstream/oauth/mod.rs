//! Logging in to an HTTP server: OAuth 2.1's code flow with PKCE, as MCP prescribes it.
//!
//! Only `toolyard login` involves a browser. A running host reads the stored login and renews it.

#[cfg(feature = "cli")]
mod callback;
#[cfg(feature = "cli")]
mod discovery;
#[cfg(feature = "cli")]
mod flow;
mod store;
mod tokens;

use std::time::Duration;

use reqwest::RequestBuilder;
use serde_json::Value;
use url::Url;

#[cfg(feature = "cli")]
pub(crate) use self::flow::{log_in, log_out};
pub(crate) use self::store::LoginStore;
use super::connection::root_cause;
use super::http;
use crate::support::loose_json::shortened;

const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_DOCUMENT: usize = 1 << 20;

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

/// What an authorisation server answered.
struct OauthReply {
    status: reqwest::StatusCode,
    /// Null if it is no JSON.
    json: Value,
}

impl OauthReply {
    async fn to(
        url: &Url,
        request: impl FnOnce(reqwest::Client) -> RequestBuilder,
    ) -> Result<Self, String> {
        let unreachable = |error: reqwest::Error| {
            format!("cannot reach {}: {}", url.origin().ascii_serialization(), root_cause(&error))
        };
        let request = request(http::client(url)?).header("accept", "application/json");
        let response = request.timeout(PATIENCE).send().await.map_err(unreachable)?;
        let status = response.status();
        let body = http::read_body(response, LONGEST_DOCUMENT).await.map_err(unreachable)?;
        let json = serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
        Ok(Self { status, json })
    }

    fn text(&self, key: &str) -> Option<String> {
        self.json[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// Why it refused, in its own words.
    fn refusal(&self) -> String {
        let said = ["error", "error_description"].into_iter().filter_map(|key| self.text(key));
        let said =
            said.map(|text| format!(": {}", shortened(&text).replace(char::is_control, " ")));
        format!("HTTP {}{}", self.status.as_u16(), String::from_iter(said))
    }
}
