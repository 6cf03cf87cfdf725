//! Finds a server's authorisation server, by RFC 9728 and RFC 8414.

use http::header::{ACCEPT, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::{OauthReply, PATIENCE};
use crate::runners::upstream::connection::root_cause;
use crate::runners::upstream::http::{client, is_loopback};
use crate::support::challenge;

/// Where and how to log in to one server.
pub(super) struct LoginRoute {
    server: Url,
    pub resource: String,
    pub issuer: String,
    /// What the server suggests asking for.
    pub scopes: Vec<String>,
    /// The authorisation server's.
    pub metadata: Value,
}

impl LoginRoute {
    pub async fn find(server: &Url, headers: &HeaderMap) -> Result<Self, String> {
        trusted(server.as_str(), server)?;
        let challenge = challenge_of(server, headers).await?;
        let parameter = |name| challenge::parameter(challenge.as_deref()?, name);
        let places = match parameter("resource_metadata") {
            Some(place) => vec![trusted(&place, server)?],
            None => [server.path(), ""]
                .map(|path| well_known(server, "oauth-protected-resource", path))
                .into(),
        };
        let described = first_document(places).await?;
        let origin = server.origin().ascii_serialization();
        let (resource, issuer) = match &described {
            Some(described) => {
                let issuer = described["authorization_servers"][0].as_str();
                (covering(server, described)?, issuer.ok_or("it names no authorisation server")?)
            }
            // Under protocol 2025-03-26 a server is its own authorisation server.
            None => (server.to_string(), origin.as_str()),
        };

        let metadata = match first_document(metadata_places(&trusted(issuer, server)?)).await? {
            Some(metadata) => metadata,
            None if described.is_some() => {
                return Err(format!("{issuer} publishes no OAuth metadata"));
            }
            None if challenge.is_none() => return Err("it asks for no login".into()),
            None => json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "code_challenge_methods_supported": ["S256"],
            }),
        };
        let claimed = metadata["issuer"].as_str().unwrap_or_default();
        let is_genuine = match described {
            Some(_) => claimed.trim_end_matches('/') == issuer.trim_end_matches('/'),
            None => Url::parse(claimed).is_ok_and(|claimed| claimed.origin() == server.origin()),
        };
        if !is_genuine {
            return Err(format!("the metadata of {issuer} claims to be that of `{claimed}`"));
        }

        let scopes = match (parameter("scope"), &described) {
            (Some(scopes), _) => scopes.split_whitespace().map(str::to_owned).collect(),
            (None, Some(it)) => {
                serde_json::from_value(it["scopes_supported"].clone()).unwrap_or_default()
            }
            (None, None) => Vec::new(),
        };
        let route =
            Self { server: server.clone(), resource, issuer: claimed.into(), scopes, metadata };
        if !route.lists("code_challenge_methods_supported", "S256") {
            return Err(format!("{issuer} does not offer PKCE, without which a login is not safe"));
        }
        Ok(route)
    }

    pub fn endpoint(&self, name: &str) -> Result<Url, String> {
        let address = self.metadata[format!("{name}_endpoint")].as_str();
        trusted(
            address.ok_or_else(|| format!("{} has no {name} endpoint", self.issuer))?,
            &self.server,
        )
    }

    pub fn lists(&self, key: &str, entry: &str) -> bool {
        self.metadata[key].as_array().is_some_and(|all| all.iter().any(|it| it == entry))
    }
}

/// An address that may get a secret, or be opened in a browser. A server elsewhere cannot name one
/// on this machine.
fn trusted(address: &str, server: &Url) -> Result<Url, String> {
    let url = Url::parse(address).map_err(|error| format!("`{address}` is no address: {error}"))?;
    let place = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
    match (url.scheme(), is_loopback(&url)) {
        (_, true) if !is_loopback(server) => Err(format!("it points to {place}, on this machine")),
        ("https", _) | ("http", true) => Ok(url),
        _ => Err(format!("a login needs HTTPS, and this one would go to {place}")),
    }
}

/// The `WWW-Authenticate` header of its 401. Some servers let anyone greet them.
async fn challenge_of(server: &Url, headers: &HeaderMap) -> Result<Option<String>, String> {
    let us = json!({ "name": "toolyard", "version": env!("CARGO_PKG_VERSION") });
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": us });
    for (method, params) in [("tools/list", json!({})), ("initialize", hello)] {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let request = client(server)?.post(server.clone()).headers(headers.clone()).json(&message);
        let request = request.header(ACCEPT, "application/json, text/event-stream");
        let response =
            request.timeout(PATIENCE).send().await.map_err(|error| root_cause(&error))?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let all = response.headers().get_all(WWW_AUTHENTICATE).iter();
            return Ok(Some(Vec::from_iter(all.filter_map(|it| it.to_str().ok())).join(", ")));
        }
    }
    Ok(None)
}

/// The resource that the metadata describes, which must be the server or lie above it. A token for
/// any other would be handed to a server that it is not meant for.
fn covering(server: &Url, described: &Value) -> Result<String, String> {
    let resource = described["resource"].as_str().unwrap_or_default();
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    match Url::parse(resource) {
        Ok(url) if url.origin() == server.origin() && folder(server).starts_with(&folder(&url)) => {
            Ok(resource.to_owned())
        }
        _ => Err(format!("it asks for a token that is meant for `{resource}`")),
    }
}

fn metadata_places(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    let mut appended = issuer.clone();
    appended.set_path(&format!("{path}/.well-known/openid-configuration"));
    let inserted = |name| well_known(issuer, name, path);
    vec![inserted("oauth-authorization-server"), inserted("openid-configuration"), appended]
}

fn well_known(base: &Url, name: &str, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("/.well-known/{name}{}", path.trim_end_matches('/')));
    url.set_query(None);
    url
}

async fn first_document(mut places: Vec<Url>) -> Result<Option<Value>, String> {
    places.dedup();
    for place in places {
        let reply = OauthReply::to(&place, |client| client.get(place.clone())).await?;
        if reply.status.is_server_error() || reply.status == StatusCode::TOO_MANY_REQUESTS {
            return Err(format!("{place} answers {}", reply.refusal()));
        }
        if reply.status.is_success() && reply.json.is_object() {
            return Ok(Some(reply.json));
        }
    }
    Ok(None)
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
