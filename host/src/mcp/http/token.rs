//! Bearer tokens.

use std::fmt;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::mcp::random_bytes;
use crate::support::Error;

#[derive(Clone)]
pub(crate) struct Token(String);

impl Token {
    pub fn generate() -> Result<Self, Error> {
        Ok(Self(BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<32>()?)))
    }

    /// The token in an environment variable, if that is set.
    pub fn from_env(variable: &str) -> Result<Option<Self>, Error> {
        let Some(value) = std::env::var_os(variable) else { return Ok(None) };
        value.to_str().and_then(Self::parse).map(Some).ok_or_else(|| {
            Error::Config(format!(
                "{variable} is set, but not to a token: give it ASCII characters without spaces"
            ))
        })
    }

    pub fn parse(text: &str) -> Option<Self> {
        // A token read from a file tends to bring its line break along.
        let text = text.trim();
        let is_valid = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        is_valid.then(|| Self(text.to_owned()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Compares digests, so that the time it takes tells neither the token nor its length.
    pub(super) fn matches(&self, offered: &str) -> bool {
        Sha256::digest(&self.0).as_slice().ct_eq(Sha256::digest(offered).as_slice()).into()
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}
