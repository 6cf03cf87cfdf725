//! What a login consists of, and its renewal.

use rmcp::transport::auth::{
    AuthError, AuthorizationMetadata, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
    OAuthTokenResponse, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::requests::{cause, manager_for};

/// toolyard as one authorisation server knows it. It has no `Debug`, as it may hold a secret.
#[derive(Deserialize, Serialize)]
pub(super) struct LoginClient {
    pub server: String,
    /// What its tokens are for: the server, or an address above it.
    pub resource: String,
    /// The authorisation server's.
    pub metadata: AuthorizationMetadata,
    pub id: String,
    pub secret: Option<String>,
}

/// Stored in a form of our own, which does not change with rmcp's.
#[derive(Deserialize, Serialize)]
pub(super) struct LoginTokens {
    pub access: String,
    pub refresh: Option<String>,
    /// When the access token is best replaced, in seconds since 1970.
    pub renew_at: Option<i64>,
}

impl LoginClient {
    pub fn server(&self) -> Result<Url, String> {
        Url::parse(&self.server).map_err(|error| format!("{}: {error}", self.server))
    }

    /// None if the authorisation server has ended the login.
    pub async fn refreshed(
        &self,
        access: &str,
        refresh: &str,
    ) -> Result<Option<LoginTokens>, String> {
        let mut manager = manager_for(&self.server()?).await?;
        if self.resource != self.server {
            // Only so does rmcp learn of the resource. The tokens still go where they came from.
            manager.resolve_metadata().await.map_err(cause)?;
        }
        manager.set_metadata(self.metadata.clone());
        let mut config = OAuthClientConfig::new(&self.id, &self.server);
        config.client_secret.clone_from(&self.secret);
        manager.configure_client(config).map_err(cause)?;

        let old =
            json!({ "access_token": access, "refresh_token": refresh, "token_type": "bearer" });
        let old = serde_json::from_value(old).map_err(|error| error.to_string())?;
        let held = StoredCredentials::new(self.id.clone(), Some(old), Vec::new(), None);
        let store = InMemoryCredentialStore::new();
        store.save(held.with_issuer(Some(issuer(&self.metadata).into()))).await.map_err(cause)?;
        manager.set_credential_store(store);
        let is_forgotten =
            |why: &str| ["invalid_client", "unauthorized_client"].iter().any(|it| why.contains(it));
        match manager.refresh_token().await {
            Ok(new) => Ok(Some(LoginTokens::of(&new))),
            Err(AuthError::TokenRefreshRejected(_)) => Ok(None),
            Err(AuthError::TokenRefreshFailed(why)) if is_forgotten(&why) => Ok(None),
            Err(error) => Err(cause(error)),
        }
    }
}

impl LoginTokens {
    pub fn of(response: &OAuthTokenResponse) -> Self {
        // rmcp does not export the trait that reads these.
        let fields = json!(response);
        let text = |key: &str| fields[key].as_str().map(str::to_owned);
        // A little early, so that a token does not expire on its way.
        let lifetime = fields["expires_in"].as_i64().filter(|it| *it > 0);
        let usable = lifetime.map(|seconds| seconds - (seconds / 2).min(30));
        Self {
            access: text("access_token").unwrap_or_default(),
            refresh: text("refresh_token"),
            renew_at: usable.map(|seconds| now().saturating_add(seconds)),
        }
    }

    pub fn is_due(&self) -> bool {
        self.refresh.is_some() && self.renew_at.is_some_and(|time| time <= now())
    }
}

pub(super) fn issuer(metadata: &AuthorizationMetadata) -> &str {
    metadata.issuer.as_ref().unwrap_or(&metadata.token_endpoint)
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
