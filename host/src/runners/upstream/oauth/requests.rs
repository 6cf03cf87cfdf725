//! How a login's requests are sent: with our own HTTP client, and only to addresses that may get a secret.

use std::error::Error;
use std::sync::Arc;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use serde_json::{Map, Value};
use url::Url;

use super::PATIENCE;
use crate::runners::upstream::connection::root_cause;
use crate::runners::upstream::http::{client, is_loopback, read_body};

const LONGEST_DOCUMENT: usize = 1 << 20;
const LONGEST_CAUSE: usize = 500;

pub(super) async fn manager_for(server: &Url) -> Result<AuthorizationManager, String> {
    let requests = Arc::new(LoginRequests { server: server.clone() });
    AuthorizationManager::new_with_oauth_http_client(server.clone(), requests).await.map_err(cause)
}

/// The error and those behind it, on one line. It may quote the authorisation server.
pub(super) fn cause(error: AuthError) -> String {
    let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let text = Vec::from_iter(chain.map(ToString::to_string)).join(": ");
    text.replace(char::is_control, " ").chars().take(LONGEST_CAUSE).collect()
}

struct LoginRequests {
    server: Url,
}

impl OAuthHttpClient for LoginRequests {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let (parts, body) = request.request.into_parts();
            let url = trusted(&parts.uri.to_string(), &self.server)?;
            let origin = url.origin().ascii_serialization();
            let unreachable = |error| format!("cannot reach {origin}: {}", root_cause(&error));
            let request = client(&url)?.request(parts.method, url).headers(parts.headers);
            let response = request.body(body).timeout(PATIENCE).send().await;
            let response = response.map_err(unreachable)?;
            let mut reply = http::Response::new(Vec::new());
            *reply.status_mut() = response.status();
            *reply.headers_mut() = response.headers().clone();
            // Asked for its metadata, a server may open a stream that never ends.
            let kind = reply.headers().get(http::header::CONTENT_TYPE);
            if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
                let body = read_body(response, LONGEST_DOCUMENT).await.map_err(unreachable)?;
                let body = body.ok_or(format!("{origin} sent more than 1 MiB"))?;
                *reply.body_mut() = as_specified(&body).unwrap_or(body);
            }
            Ok(reply)
        })
    }
}

/// Tokens or a registration, in the form of the RFCs. rmcp takes no other, and providers stray.
fn as_specified(body: &[u8]) -> Option<Vec<u8>> {
    let mut fields: Map<String, Value> = serde_json::from_slice(body).ok()?;
    fields.retain(|_, value| !value.is_null() && value != "");
    if fields.contains_key("access_token") {
        fields.entry("token_type").or_insert("bearer".into());
        // What was granted is not needed, and comes in many forms.
        fields.remove("scope");
        let lifetime = fields.remove("expires_in").unwrap_or_default();
        let seconds = lifetime.as_f64().or_else(|| lifetime.as_str()?.parse().ok());
        fields.extend(seconds.map(|seconds| ("expires_in".into(), (seconds as u64).into())));
    } else {
        fields.get("client_id")?;
        fields.entry("redirect_uris").or_insert(Value::Array(Vec::new()));
    }
    serde_json::to_vec(&fields).ok()
}

/// An address that may get a secret, or be opened in a browser. A server elsewhere cannot name one
/// on this machine.
pub(super) fn trusted(address: &str, server: &Url) -> Result<Url, String> {
    let url = Url::parse(address).map_err(|error| format!("`{address}` is no address: {error}"))?;
    let place = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
    match (url.scheme(), is_loopback(&url)) {
        (_, true) if !is_loopback(server) => Err(format!("it points to {place}, on this machine")),
        ("https", _) | ("http", true) => Ok(url),
        _ => Err(format!("a login needs HTTPS, and this one would go to {place}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_server_can_name_only_https_elsewhere() {
        let server = Url::parse("https://mcp.example/mcp").unwrap();
        assert!(trusted("https://login.example/token", &server).is_ok());
        for address in
            ["http://login.example", "http://127.0.0.1", "https://localhost", "file:///a", "-x"]
        {
            assert!(trusted(address, &server).is_err(), "{address}");
        }
    }
}
