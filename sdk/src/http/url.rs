//! Just enough of URLs to send a request and follow a redirect. The host parses them in full, dot
//! segments included, and a URL crate would add its Unicode tables to every plugin.

use std::fmt::{self, Write as _};

use super::Error;

pub(super) struct Url {
    pub secure: bool,
    pub authority: String,
    /// Starts with a slash, and is escaped.
    pub path_and_query: String,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let invalid = || Error::Invalid(format!("`{text}` is not an http or https URL"));
        let (scheme, rest) = text.trim().split_once("://").ok_or_else(invalid)?;
        let secure = match scheme.to_ascii_lowercase().as_str() {
            "https" => true,
            "http" => false,
            _ => return Err(invalid()),
        };
        let rest = before(rest, '#');
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if authority.is_empty() {
            return Err(invalid());
        }
        if authority.contains('@') {
            let problem = "a URL cannot hold a user name or password: use a secret";
            return Err(Error::Invalid(problem.to_owned()));
        }
        let slash = if path.starts_with('/') { "" } else { "/" };
        let path = escape(path, |byte| byte.is_ascii_graphic() && !b"\"<>`".contains(&byte));
        Ok(Self {
            secure,
            authority: authority.to_ascii_lowercase(),
            path_and_query: format!("{slash}{path}"),
        })
    }

    /// Where a `Location` header leads from here.
    pub fn join(&self, location: &str) -> Result<Self, Error> {
        let (origin, path) = (self.origin(), before(&self.path_and_query, '?'));
        let has_scheme = location.split(['/', '?', '#']).next().is_some_and(|s| s.contains(':'));
        Self::parse(&match location.as_bytes() {
            _ if has_scheme => location.to_owned(),
            [b'/', b'/', ..] => format!("{}:{location}", self.scheme()),
            [b'/', ..] => format!("{origin}{location}"),
            [b'?', ..] => format!("{origin}{path}{location}"),
            [b'#', ..] | [] => self.to_string(),
            _ => format!("{origin}{}{location}", path.trim_end_matches(|c| c != '/')),
        })
    }

    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme(), self.authority)
    }

    fn scheme(&self) -> &'static str {
        if self.secure { "https" } else { "http" }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin(), self.path_and_query)
    }
}

/// `name=value`, for a query or a form.
pub(super) fn parameter(name: &str, value: &str) -> String {
    let unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    format!("{}={}", escape(name, unreserved), escape(value, unreserved))
}

fn escape(text: &str, keep: impl Fn(u8) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for byte in text.bytes() {
        if keep(byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
    }
    escaped
}

fn before(text: &str, mark: char) -> &str {
    text.split_once(mark).map_or(text, |(start, _)| start)
}
