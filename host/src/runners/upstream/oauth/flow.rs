//! The steps of logging in and out.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};
use rmcp::transport::auth::{AuthorizationManager, AuthorizationMetadata, OAuthClientConfig};
use serde_json::json;
use url::Url;

use super::callback::CallbackListener;
use super::requests::{cause, manager_for, trusted};
use super::store::{StoredLogin, add_scopes};
use super::tokens::{LoginClient, LoginTokens, issuer};
use super::{LoginStore, OauthSettings, PATIENCE};
use crate::runners::upstream::connection::root_cause;
use crate::runners::upstream::http::client;

const BROWSER_PATIENCE: Duration = Duration::from_secs(10 * 60);

/// Has the user visit the address that `show` gets, and stores the login that comes of it.
pub(crate) async fn log_in(
    server: &Url,
    headers: &HeaderMap,
    settings: &OauthSettings,
    file: &LoginStore,
    show: impl FnOnce(&Url),
) -> Result<(), String> {
    let earlier = file.read()?;
    let (mut manager, metadata) = discover(server, headers).await?;
    let mut scopes = match &settings.scopes {
        Some(scopes) => scopes.clone(),
        None => manager.select_initial_scopes(&[]).await,
    };
    match earlier {
        Some(earlier) if issuer(&earlier.client.metadata) == issuer(&metadata) => {
            let kept = earlier.scopes.iter().filter(|_| settings.scopes.is_none());
            add_scopes(&mut scopes, kept.map(String::as_str));
        }
        Some(earlier) if settings.client_id.as_ref() == Some(&earlier.client.id) => {
            return Err(format!(
                "its `clientId` belongs to {}, and it now names {}: if that is right, log out first",
                issuer(&earlier.client.metadata),
                issuer(&metadata)
            ));
        }
        _ => {}
    }
    let offered = metadata.scopes_supported.iter().flatten().map(String::as_str);
    if !scopes.is_empty() {
        add_scopes(&mut scopes, offered.filter(|scope| *scope == "offline_access"));
    }

    let callback = CallbackListener::bind(settings.callback_port).await?;
    let asked = Vec::from_iter(scopes.iter().map(String::as_str));
    let config = identify(&mut manager, &metadata, settings, &callback.address, &asked).await?;
    let page = trusted(&manager.get_authorization_url(&asked).await.map_err(cause)?, server)?;
    let mut sent: HashMap<_, _> = page.query_pairs().into_owned().collect();
    let mut take = |key| sent.remove(key).unwrap_or_default();
    let (state, resource) = (take("state"), take("resource"));
    show(&page);
    let query = tokio::time::timeout(BROWSER_PATIENCE, callback.wait(&state)).await;
    let query = query.map_err(|_| "the browser did not come back within 10 minutes")??;

    let (code, from) = (code_in(&query, &metadata)?, query.get("iss").map(String::as_str));
    let granted = manager.exchange_code_for_token_with_issuer(code, &state, from).await;
    let tokens = LoginTokens::of(&granted.map_err(cause)?);
    let (id, secret) = (config.client_id, config.client_secret);
    let client = LoginClient { server: server.to_string(), resource, metadata, id, secret };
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
        && let Err(cause) = revoke(&client, &tokens.refresh.unwrap_or(tokens.access)).await
    {
        let issuer = issuer(&client.metadata);
        tracing::warn!("the login is forgotten, but {issuer} has not revoked it: {cause}");
    }
    Ok(true)
}

async fn discover(
    server: &Url,
    headers: &HeaderMap,
) -> Result<(AuthorizationManager, AuthorizationMetadata), String> {
    trusted(server.as_str(), server)?;
    let (challenge, mut manager) =
        (challenge_of(server, headers).await?, manager_for(server).await?);
    let found =
        manager.resolve_metadata_from_challenge(challenge.as_deref()).await.map_err(cause)?;
    if challenge.is_none() && !found.source.is_discovered() {
        return Err("it asks for no login".into());
    }
    manager.set_metadata(found.metadata.clone());
    Ok((manager, found.metadata))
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

/// Takes the client that is configured, or else a new one. A new one knows this run's redirect address.
async fn identify(
    manager: &mut AuthorizationManager,
    metadata: &AuthorizationMetadata,
    settings: &OauthSettings,
    redirect: &str,
    scopes: &[&str],
) -> Result<OAuthClientConfig, String> {
    if let Some(id) = &settings.client_id {
        let mut config = OAuthClientConfig::new(id, redirect);
        config.client_secret.clone_from(&settings.client_secret);
        return manager.configure_client(config.clone()).map(|()| config).map_err(cause);
    }
    let registered = match metadata.registration_endpoint {
        Some(_) => manager.register_client("toolyard", redirect, scopes).await.map_err(cause),
        None => Err(format!("{} has no registration endpoint", issuer(metadata))),
    };
    registered.map_err(|cause| {
        format!("{cause}. Register toolyard there by hand, and give the entry `oauth.clientId`")
    })
}

/// By RFC 9207, an error that comes from another issuer is not believed.
fn code_in<'a>(
    query: &'a HashMap<String, String>,
    metadata: &AuthorizationMetadata,
) -> Result<&'a str, String> {
    query.get("code").map(String::as_str).ok_or_else(|| {
        if query.get("iss").is_some_and(|from| from != issuer(metadata)) {
            return format!("the browser's answer is not from {}", issuer(metadata));
        }
        let said = ["error", "error_description"].into_iter().filter_map(|key| query.get(key));
        format!("it was refused{}", String::from_iter(said.map(|text| format!(": {text}"))))
    })
}

/// By RFC 7009, which rmcp leaves out.
async fn revoke(login: &LoginClient, token: &str) -> Result<(), String> {
    let listed = |key| login.metadata.additional_fields.get(key);
    let Some(endpoint) = listed("revocation_endpoint").and_then(|it| it.as_str()) else {
        return Ok(());
    };
    let url = trusted(endpoint, &login.server()?)?;
    let methods = listed("token_endpoint_auth_methods_supported").and_then(|it| it.as_array());
    let takes_header = methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
    let mut request = client(&url)?.post(url).timeout(PATIENCE);
    let mut fields = vec![("token", token)];
    match &login.secret {
        Some(secret) if takes_header => {
            let escaped = |text: &str| {
                String::from_iter(url::form_urlencoded::byte_serialize(text.as_bytes()))
            };
            request = request.basic_auth(escaped(&login.id), Some(escaped(secret)));
        }
        secret => {
            fields.push(("client_id", &login.id));
            fields.extend(secret.as_deref().map(|secret| ("client_secret", secret)));
        }
    }
    let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let sent = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form).send();
    let response = sent.await.and_then(reqwest::Response::error_for_status);
    response.map(drop).map_err(|error| root_cause(&error))
}
