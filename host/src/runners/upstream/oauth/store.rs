//! A server's login on disk: `logins/<digest of its address>.json` in the state folder.
//!
//! A refresh token may be good for one use only. So whoever changes a login holds its lock file,
//! and first reads what another process may have stored meanwhile.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::RwLock;
use tokio::time::{Instant, sleep};
use toolyard_files::ReadablePath;
use url::Url;

use super::PATIENCE;
use super::tokens::{LoginClient, LoginTokens};
use crate::support::replace_file;

const VERSION: u64 = 1;

/// Each renewal holds it for reading.
static RENEWALS: RwLock<()> = RwLock::const_new(());

/// A process that ends in the middle of a renewal may lose the only refresh token that works.
pub(crate) async fn finish_renewals() {
    drop(RENEWALS.write().await);
}

#[derive(Deserialize, Serialize)]
pub(super) struct StoredLogin {
    version: u64,
    pub client: LoginClient,
    /// None once the authorisation server has ended the login.
    pub tokens: Option<LoginTokens>,
    /// What the next login asks for: what this one did, and what the server has missed since.
    pub scopes: Vec<String>,
}

impl StoredLogin {
    #[cfg(feature = "cli")]
    pub fn new(client: LoginClient, tokens: LoginTokens, scopes: Vec<String>) -> Self {
        Self { version: VERSION, client, tokens: Some(tokens), scopes }
    }
}

/// It goes by the address and not the name, so no other entry of that name gets the token.
#[derive(Clone)]
pub(crate) struct LoginStore {
    pub path: PathBuf,
}

impl LoginStore {
    pub fn of(server: &Url, state: &Path) -> Self {
        let name = crate::support::digest::hex(server.as_str().as_bytes());
        Self { path: state.join("logins").join(format!("{}.json", &name[..32])) }
    }

    /// The token to send, renewed if it is due or has been `rejected`. None without a login.
    pub async fn access_token(&self, rejected: Option<String>) -> Result<Option<String>, String> {
        let Some(tokens) = self.read()?.and_then(|login| login.tokens) else { return Ok(None) };
        let was_rejected = rejected.as_ref() == Some(&tokens.access);
        if !was_rejected && !tokens.is_due() {
            return Ok(Some(tokens.access));
        }
        // On a task of its own, since a cancelled call must not lose the new refresh token.
        let (file, stale) = (self.clone(), tokens.access.clone());
        let under_way = RENEWALS.read().await;
        let renewal = async move {
            let _under_way = under_way;
            file.renew(&stale).await
        };
        let renewed = tokio::spawn(renewal).await;
        match renewed.unwrap_or_else(|error| Err(error.to_string())) {
            // The old one may still be good.
            Err(_) if !was_rejected => Ok(Some(tokens.access)),
            outcome => outcome.map_err(|cause| format!("its login cannot be renewed: {cause}")),
        }
    }

    async fn renew(&self, stale: &str) -> Result<Option<String>, String> {
        let _lock = self.lock().await?;
        let Some(mut login) = self.read()? else { return Ok(None) };
        let Some(LoginTokens { access, refresh, .. }) = login.tokens else { return Ok(None) };
        if access != stale {
            return Ok(Some(access));
        }
        let Some(refresh) = refresh else { return Ok(None) };
        login.tokens = login.client.refreshed(&access, &refresh).await?;
        self.write(&login)?;
        Ok(login.tokens.map(|tokens| tokens.access))
    }

    /// Notes the scopes, separated by spaces, that the server has missed.
    pub async fn ask_next_time_for(&self, scopes: &str) -> Result<(), String> {
        let _lock = self.lock().await?;
        let Some(mut login) = self.read()? else { return Ok(()) };
        let before = login.scopes.len();
        add_scopes(&mut login.scopes, scopes.split_whitespace());
        if login.scopes.len() > before { self.write(&login) } else { Ok(()) }
    }

    /// A damaged file counts as no login, which logging in mends.
    pub(super) fn read(&self) -> Result<Option<StoredLogin>, String> {
        let json: Value = match fs::read(&self.path) {
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(self.failed("read", error)),
        };
        if json["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err(format!("{} was written by a later toolyard", self.path.readable()));
        }
        Ok(serde_json::from_value(json).ok())
    }

    pub(super) fn write(&self, login: &StoredLogin) -> Result<(), String> {
        let write = || replace_file(&self.path, &serde_json::to_vec_pretty(login)?, None);
        write().map_err(|error| self.failed("write", error))
    }

    /// Held until it is dropped.
    pub(super) async fn lock(&self) -> Result<File, String> {
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let made = folder.recursive(true).create(self.folder());
        let file = made.and_then(|()| File::create(self.path.with_extension("lock")));
        let file = file.map_err(|error| self.failed("lock", error))?;
        let deadline = Instant::now() + PATIENCE * 2;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    sleep(Duration::from_millis(20)).await;
                }
                Err(error) => return Err(self.failed("lock", error.into())),
            }
        }
    }

    pub(super) fn failed(&self, verb: &str, error: io::Error) -> String {
        format!("cannot {verb} {}: {error}", self.path.readable())
    }

    fn folder(&self) -> &Path {
        self.path.parent().expect("it lies in `logins`")
    }
}

pub(super) fn add_scopes<'a>(all: &mut Vec<String>, more: impl IntoIterator<Item = &'a str>) {
    const MOST: usize = 256;
    for scope in more {
        if all.len() < MOST && !all.iter().any(|known| known == scope) {
            all.push(scope.to_owned());
        }
    }
}
