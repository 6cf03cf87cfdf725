//! Requests to a token endpoint.

use serde::{Deserialize, Serialize};
use url::Url;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::OauthReply;

/// toolyard as one authorisation server knows it. It has no `Debug`, as it may hold a secret.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct OauthClient {
    pub issuer: String,
    pub token_endpoint: String,
    pub revocation_endpoint: Option<String>,
    pub id: String,
    pub secret: Option<String>,
    /// Whether the secret goes in the form, and not in the `Authorization` header.
    pub posts_secret: bool,
    /// The server that its tokens are for.
    pub resource: String,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct OauthTokens {
    pub access: String,
    pub refresh: Option<String>,
    /// When the access token is best replaced, in seconds since 1970.
    pub renew_at: Option<i64>,
}

impl OauthClient {
    pub async fn post(
        &self,
        endpoint: &str,
        fields: &[(&str, &str)],
    ) -> Result<OauthReply, String> {
        let url = Url::parse(endpoint).map_err(|error| format!("{endpoint}: {error}"))?;
        OauthReply::to(&url, |client| {
            let mut request = client.post(url.clone());
            let mut form = Serializer::new(String::new());
            form.extend_pairs(fields);
            let escaped = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
            match &self.secret {
                Some(secret) if !self.posts_secret => {
                    request = request.basic_auth(escaped(&self.id), Some(escaped(secret)));
                }
                secret => {
                    form.append_pair("client_id", &self.id);
                    form.extend_pairs(secret.iter().map(|secret| ("client_secret", secret)));
                }
            }
            request.header("content-type", "application/x-www-form-urlencoded").body(form.finish())
        })
        .await
    }

    /// Trades a code or a refresh token for tokens.
    pub async fn trade(&self, grant: &[(&str, &str)]) -> Result<OauthReply, String> {
        self.post(&self.token_endpoint, &[grant, &[("resource", &self.resource)]].concat()).await
    }
}

impl OauthTokens {
    pub fn in_reply(reply: &OauthReply) -> Option<Self> {
        let lifetime = reply.json["expires_in"].as_i64();
        let lifetime = lifetime.or_else(|| reply.text("expires_in")?.parse().ok());
        // A little early, so that a token does not expire on its way.
        let usable = lifetime.filter(|it| *it > 0).map(|seconds| seconds - (seconds / 2).min(30));
        Some(Self {
            access: reply.text("access_token").filter(|_| reply.status.is_success())?,
            refresh: reply.text("refresh_token"),
            renew_at: usable.map(|seconds| now().saturating_add(seconds)),
        })
    }

    pub fn is_due(&self) -> bool {
        self.refresh.is_some() && self.renew_at.is_some_and(|time| time <= now())
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
