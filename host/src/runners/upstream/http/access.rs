//! What decides whether a server takes our requests: its rate limit, and our login.
//!
//! Both outlast a connection.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use parking_lot::Mutex;
use reqwest::{RequestBuilder, Response};
use tokio::time::Instant;

use super::HttpError;
use crate::policy::{Secret, SecretStore};
use crate::runners::upstream::oauth::LoginStore;
use crate::support::challenge;

/// Doubles with each 429 in a row that names no time.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

/// Why a request was not taken, so that it has had no effect.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct TurnedAway(String);

impl TurnedAway {
    /// The one that is the cause of `error`, if any.
    pub fn behind<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a Self> {
        match error.downcast_ref() {
            Some(HttpError::Io(inner)) => inner.get_ref()?.downcast_ref(),
            _ => Self::behind(error.source()?),
        }
    }

    fn because(why: String) -> HttpError {
        HttpError::Io(std::io::Error::other(Self(why)))
    }
}

pub(crate) struct ServerAccess {
    /// None if the server's entry brings its own `Authorization`.
    pub login: Option<LoginStore>,
    /// What the user runs to log in.
    login_command: String,
    secrets: Arc<SecretStore>,
    /// Until when the server wants to be left alone, and how long that pause was.
    pause: Mutex<Option<(Instant, Duration)>>,
}

impl ServerAccess {
    pub fn new(
        login: Option<LoginStore>,
        login_command: String,
        secrets: Arc<SecretStore>,
    ) -> Self {
        Self { login, login_command, secrets, pause: Mutex::default() }
    }

    /// How much longer the server wants to be left alone.
    pub fn pause_left(&self) -> Duration {
        self.pause.lock().map_or(Duration::ZERO, |(end, _)| end.duration_since(Instant::now()))
    }

    /// Whether its latest answer was a 429.
    pub fn is_limited(&self) -> bool {
        self.pause.lock().is_some()
    }

    /// The access token to send, if there is a login. One that was `rejected` is renewed.
    pub async fn token(&self, rejected: Option<String>) -> Result<Option<String>, HttpError> {
        let Some(login) = &self.login else { return Ok(None) };
        let token = login.access_token(rejected).await.map_err(TurnedAway::because)?;
        // A server may quote it in an answer.
        self.secrets.keep(&token.as_ref().map(|token| Secret::new(token, "")));
        Ok(token)
    }

    /// Sends a request with the login's token, and once more if that had to be renewed.
    pub async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, HttpError> {
        if !self.pause_left().is_zero() {
            return Err(self.limited());
        }
        let send = |token: &Option<String>| {
            token.iter().fold(request(), RequestBuilder::bearer_auth).send()
        };
        let token = self.token(None).await?;
        let mut response = send(&token).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && token.is_some()
            && let renewed @ Some(_) = self.token(token).await?
        {
            response = send(&renewed).await?;
        }
        self.judge(response).await
    }

    async fn judge(&self, response: Response) -> Result<Response, HttpError> {
        let header = |name| response.headers().get(name)?.to_str().ok();
        if response.status() == StatusCode::TOO_MANY_REQUESTS {
            let asked = header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
            let doubled = self.pause.lock().map_or(FIRST_PAUSE, |(_, last)| last * 2);
            let pause =
                asked.map_or(doubled, Duration::from_secs).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            *self.pause.lock() = Some((Instant::now() + pause, pause));
            return Err(self.limited());
        }
        *self.pause.lock() = None;

        let parameter = |name| challenge::parameter(header(WWW_AUTHENTICATE)?, name);
        let lacks_scope = parameter("error").is_some_and(|error| error == "insufficient_scope");
        let command = &self.login_command;
        let why = match (response.status(), &self.login) {
            (StatusCode::UNAUTHORIZED, None) => {
                "it asks for authorization: give it a valid token under `headers`".to_owned()
            }
            (StatusCode::UNAUTHORIZED, Some(_)) => {
                format!(
                    "it asks for authorization: run `{command}`, or give it a token under `headers`"
                )
            }
            (StatusCode::FORBIDDEN, Some(login)) if lacks_scope => {
                let scope = parameter("scope").unwrap_or_default();
                login.ask_next_time_for(&scope).await.map_err(TurnedAway::because)?;
                format!("it asks for more permissions than the login has: run `{command}`")
            }
            _ => return Ok(response),
        };
        Err(TurnedAway::because(why))
    }

    fn limited(&self) -> HttpError {
        let seconds = self.pause_left().as_secs_f32().ceil();
        TurnedAway::because(format!("it is limiting requests: try again in {seconds} s"))
    }
}
