//! The steps of logging in and out.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::HeaderMap;
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::callback::CallbackListener;
use super::discovery::LoginRoute;
use super::store::{StoredLogin, add_scopes};
use super::tokens::{OauthClient, OauthTokens};
use super::{LoginStore, OauthReply, OauthSettings};

const BROWSER_PATIENCE: Duration = Duration::from_secs(10 * 60);
const AUTH_METHODS: &str = "token_endpoint_auth_methods_supported";

/// Has the user visit the address that `show` gets, and stores the login that comes of it.
pub(crate) async fn log_in(
    server: &Url,
    headers: &HeaderMap,
    settings: &OauthSettings,
    file: &LoginStore,
    show: impl FnOnce(&Url),
) -> Result<(), String> {
    let earlier = file.read()?;
    let route = LoginRoute::find(server, headers).await?;
    let mut page = route.endpoint("authorization")?;
    let callback = CallbackListener::bind(settings.callback_port).await?;
    let client = client(&route, settings, &callback.address).await?;

    let mut scopes = settings.scopes.clone().unwrap_or_else(|| route.scopes.clone());
    match earlier {
        Some(earlier) if earlier.client.issuer == route.issuer => {
            let kept = earlier.scopes.iter().filter(|_| settings.scopes.is_none());
            add_scopes(&mut scopes, kept.map(String::as_str));
        }
        Some(earlier) if settings.client_id.as_ref() == Some(&earlier.client.id) => {
            return Err(format!(
                "its `clientId` belongs to {}, and it now names {}: if that is right, log out first",
                earlier.client.issuer, route.issuer
            ));
        }
        _ => {}
    }
    if !scopes.is_empty() && route.lists("scopes_supported", "offline_access") {
        add_scopes(&mut scopes, ["offline_access"]);
    }

    let (state, verifier) = (unguessable()?, unguessable()?);
    page.query_pairs_mut()
        .append_pair("response_type", "code")
        .append_pair("client_id", &client.id)
        .append_pair("redirect_uri", &callback.address)
        .append_pair("state", &state)
        .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
        .append_pair("code_challenge_method", "S256")
        .append_pair("resource", &client.resource)
        .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))));
    show(&page);
    let query = tokio::time::timeout(BROWSER_PATIENCE, callback.wait(&state)).await;
    let query = query.map_err(|_| "the browser did not come back within 10 minutes")??;

    let grant = [
        ("grant_type", "authorization_code"),
        ("code", code_in(&query, &route)?),
        ("redirect_uri", &callback.address),
        ("code_verifier", &verifier),
    ];
    let reply = client.trade(&grant).await?;
    let tokens = OauthTokens::in_reply(&reply)
        .ok_or_else(|| format!("{} gave no token ({})", route.issuer, reply.refusal()))?;
    let _lock = file.lock().await?;
    file.write(&StoredLogin::new(client, tokens, scopes))
}

/// Forgets the login, and has it revoked where that is offered. False if there was none.
pub(crate) async fn log_out(file: &LoginStore) -> Result<bool, String> {
    let lock = file.lock().await?;
    let login = file.read().ok().flatten();
    match std::fs::remove_file(&file.path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        removed => removed.map_err(|error| file.failed("remove", error))?,
    }
    drop(lock);
    if let Some(StoredLogin { client, tokens: Some(tokens), .. }) = login
        && let Some(endpoint) = &client.revocation_endpoint
    {
        let token = tokens.refresh.unwrap_or(tokens.access);
        let cause = match client.post(endpoint, &[("token", &token)]).await {
            Ok(reply) if reply.status.is_success() => return Ok(true),
            Ok(reply) => reply.refusal(),
            Err(cause) => cause,
        };
        tracing::warn!("the login is forgotten, but {} has not revoked it: {cause}", client.issuer);
    }
    Ok(true)
}

/// The client that is configured, or else a new one. A new one knows this run's redirect address.
async fn client(
    route: &LoginRoute,
    settings: &OauthSettings,
    redirect: &str,
) -> Result<OauthClient, String> {
    let offered = |method: &&str| route.lists(AUTH_METHODS, method);
    let mut client = OauthClient {
        issuer: route.issuer.clone(),
        token_endpoint: route.endpoint("token")?.into(),
        revocation_endpoint: route.endpoint("revocation").ok().map(String::from),
        id: settings.client_id.clone().unwrap_or_default(),
        secret: settings.client_secret.clone(),
        posts_secret: offered(&"client_secret_post") && !offered(&"client_secret_basic"),
        resource: route.resource.clone(),
    };
    if settings.client_id.is_some() {
        return Ok(client);
    }

    let by_hand = |cause| {
        format!("{cause}. Register toolyard there by hand, and give the entry `oauth.clientId`")
    };
    let endpoint = route.endpoint("registration").map_err(by_hand)?;
    let method = ["none", "client_secret_basic", "client_secret_post"].into_iter().find(offered);
    let wish = json!({
        "client_name": "toolyard",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method.unwrap_or("none"),
    });
    let reply = OauthReply::to(&endpoint, |http| http.post(endpoint.clone()).json(&wish)).await?;
    client.id = reply.text("client_id").filter(|_| reply.status.is_success()).ok_or_else(|| {
        by_hand(format!("{} did not register a client ({})", route.issuer, reply.refusal()))
    })?;
    let method = reply.json["token_endpoint_auth_method"].as_str().or(method);
    client.secret = reply.text("client_secret").filter(|_| method != Some("none"));
    client.posts_secret = method == Some("client_secret_post");
    Ok(client)
}

/// By RFC 9207, an answer from another issuer is not believed, not even its error.
fn code_in<'a>(query: &'a HashMap<String, String>, route: &LoginRoute) -> Result<&'a str, String> {
    let is_promised = route.metadata["authorization_response_iss_parameter_supported"] == true;
    if query.get("iss").map_or(is_promised, |issuer| *issuer != route.issuer) {
        return Err(format!("the browser's answer does not say that it is from {}", route.issuer));
    }
    query.get("code").map(String::as_str).ok_or_else(|| {
        let said = ["error", "error_description"].into_iter().filter_map(|key| query.get(key));
        format!("it was refused{}", String::from_iter(said.map(|text| format!(": {text}"))))
    })
}

fn unguessable() -> Result<String, String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| format!("cannot get random bytes: {error}"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
