//! A credential that the host adds to requests, so that no plugin has to hold it.

use std::fmt;

use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::rule::{Destination, HostRule};

/// A credential that the host adds to a plugin's requests to one host.
///
/// It travels only over HTTPS or loopback. The plugin never receives it: the host removes the
/// value from responses, answers and logs.
///
/// ```
/// let token = toolyard::Secret::new("s3cr3t", "api.example.com").format("Bearer {}");
/// assert!(!format!("{token:?}").contains("s3cr3t"));
/// ```
#[derive(Clone)]
pub struct Secret {
    value: String,
    host: String,
    place: SecretPlacement,
    format: String,
}

#[derive(Clone, Debug)]
enum SecretPlacement {
    Header(String),
    Query(String),
}

impl Secret {
    /// A secret for `host`, which is `NAME`, `NAME:PORT` or `*.NAME`. White space around the value
    /// is dropped. By default it is sent as it is, in the `Authorization` header.
    pub fn new(value: impl Into<String>, host: impl Into<String>) -> Self {
        Self {
            value: value.into().trim().to_owned(),
            host: host.into(),
            place: SecretPlacement::Header("Authorization".to_owned()),
            format: "{}".to_owned(),
        }
    }

    /// Sends the secret in this header.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>) -> Self {
        self.place = SecretPlacement::Header(name.into());
        self
    }

    /// Sends the secret as this URL parameter, for a service that takes it in no header.
    #[must_use]
    pub fn query(mut self, name: impl Into<String>) -> Self {
        self.place = SecretPlacement::Query(name.into());
        self
    }

    /// Sends this text, with `{}` standing for the value.
    #[must_use]
    pub fn format(mut self, format: impl Into<String>) -> Self {
        self.format = format.into();
        self
    }

    /// Finds what would keep the secret from being sent. The error never holds the value.
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.host.parse::<HostRule>()?.is_any_host() {
            return Err("a secret cannot go to `*`: name the host that it is for".to_owned());
        }
        if self.value.is_empty() {
            return Err("the secret's value is empty".to_owned());
        }
        if !self.format.contains("{}") {
            return Err("the secret's format needs `{}` where the value goes".to_owned());
        }
        if self.formatted().contains(char::is_control) {
            return Err("the secret holds a line break or another control character".to_owned());
        }
        match &self.place {
            SecretPlacement::Header(name) if HeaderName::try_from(name).is_err() => {
                Err(format!("`{name}` is no header name"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn value(&self) -> &str {
        &self.value
    }

    pub(crate) fn is_for(&self, target: &Destination) -> bool {
        self.host.parse::<HostRule>().is_ok_and(|rule| !rule.is_any_host() && rule.matches(target))
    }

    /// Puts the secret into a request, in place of whatever the plugin put there.
    pub(crate) fn attach(&self, url: &mut Url, headers: &mut HeaderMap) -> Result<(), String> {
        self.check()?;
        match &self.place {
            SecretPlacement::Header(name) => {
                let name = HeaderName::try_from(name).map_err(|error| error.to_string())?;
                let mut value =
                    HeaderValue::try_from(self.formatted()).map_err(|error| error.to_string())?;
                value.set_sensitive(true);
                headers.insert(name, value);
            }
            SecretPlacement::Query(name) => {
                let others: Vec<_> =
                    url.query_pairs().into_owned().filter(|(key, _)| key != name).collect();
                url.query_pairs_mut()
                    .clear()
                    .extend_pairs(others)
                    .append_pair(name, &self.formatted());
            }
        }
        Ok(())
    }

    fn formatted(&self) -> String {
        self.format.replace("{}", &self.value)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Secret");
        fields.field("host", &self.host).field("place", &self.place).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_cannot_be_sent_is_explained_without_its_value() {
        for (secret, cause) in [
            (Secret::new("hunter2", "*"), "name the host"),
            (Secret::new("hunter2", "https://example.com"), "URL"),
            (Secret::new(" ", "example.com"), "empty"),
            (Secret::new("hunter2", "example.com").format("Bearer"), "{}"),
            (Secret::new("hunter2\r\nX: y", "example.com"), "line break"),
            (Secret::new("hunter2", "example.com").header("X Key"), "header name"),
        ] {
            let error = secret.check().unwrap_err();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
        assert_eq!(Secret::new("hunter2\r\n", "example.com").check(), Ok(()));
    }
}
