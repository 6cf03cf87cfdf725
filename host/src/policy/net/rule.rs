//! Host rules, as written in grants, needs and secrets, and the targets that they match.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use url::Url;

/// A host in the one spelling that rules are compared in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum HostName {
    /// Lower-case ASCII, without a final dot.
    Name(String),
    Address(IpAddr),
}

/// Where a request goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Destination {
    pub host: HostName,
    pub port: u16,
}

/// `NAME`, `ADDRESS`, `*.NAME` or `*`, each for every port or with `:PORT` for one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HostRule {
    hosts: HostPattern,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq)]
enum HostPattern {
    Any,
    /// The names with this ending, which starts with a dot.
    Below(String),
    One(HostName),
}

/// Checks a rule as an operator wrote it. The error says how to write one.
pub(crate) fn check_host_rule(rule: &str) -> Result<(), String> {
    rule.parse::<HostRule>().map(drop)
}

/// Whether some host and port match both a rule that a plugin needs and one that it is granted.
pub(crate) fn needs_cover(need: &str, granted: &str) -> bool {
    let (Ok(need), Ok(granted)) = (need.parse::<HostRule>(), granted.parse::<HostRule>()) else {
        return false;
    };
    let share_a_host = match (&need.hosts, &granted.hosts) {
        (HostPattern::Any, _) => true,
        (HostPattern::One(host), HostPattern::Any) => !host.is_private(),
        (HostPattern::One(host), hosts) | (hosts, HostPattern::One(host)) => hosts.contains(host),
        (HostPattern::Below(a), HostPattern::Below(b)) => a.ends_with(b) || b.ends_with(a),
        (HostPattern::Below(_), HostPattern::Any) => true,
    };
    share_a_host && need.port.is_none_or(|port| granted.has_port(port))
}

impl HostName {
    fn new(host: url::Host<impl AsRef<str>>) -> Self {
        match host {
            url::Host::Domain(name) => Self::Name(name.as_ref().trim_end_matches('.').to_owned()),
            url::Host::Ipv4(address) => Self::Address(address.into()),
            url::Host::Ipv6(address) => Self::Address(address.to_canonical()),
        }
    }

    pub fn is_loopback(&self) -> bool {
        match self {
            Self::Name(name) => name == "localhost" || name.ends_with(".localhost"),
            Self::Address(address) => address.is_loopback(),
        }
    }

    /// Whether the host is known, with no lookup, to be off the public internet.
    pub fn is_private(&self) -> bool {
        match self {
            Self::Name(_) => self.is_loopback(),
            Self::Address(address) => !super::address::is_public(*address),
        }
    }
}

impl Destination {
    pub fn of(url: &Url) -> Option<Self> {
        Some(Self { host: HostName::new(url.host()?), port: url.port_or_known_default()? })
    }
}

impl HostRule {
    pub fn matches(&self, target: &Destination) -> bool {
        self.hosts.contains(&target.host) && self.has_port(target.port)
    }

    /// Whether the rule is `*`, which names no host.
    pub fn is_any_host(&self) -> bool {
        self.hosts == HostPattern::Any
    }

    fn has_port(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }
}

impl HostPattern {
    fn contains(&self, host: &HostName) -> bool {
        match (self, host) {
            (Self::Any, _) => true,
            (Self::Below(ending), HostName::Name(name)) => name.ends_with(ending),
            (Self::Below(_), HostName::Address(_)) => false,
            (Self::One(own), _) => own == host,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let host = |text: &str| {
            let host = HostName::new(url::Host::parse(text).ok()?);
            let is_label = |label: &str| {
                !label.is_empty()
                    && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
            };
            match &host {
                HostName::Name(name) if !name.split('.').all(is_label) => None,
                _ => Some(host),
            }
        };
        match text.strip_prefix("*.") {
            None if text == "*" => Some(Self::Any),
            None => host(text).map(Self::One),
            Some(domain) => match host(domain)? {
                HostName::Name(name) => Some(Self::Below(format!(".{name}"))),
                HostName::Address(_) => None,
            },
        }
    }
}

impl FromStr for HostRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(Self {
                hosts: HostPattern::One(HostName::Address(address.to_canonical())),
                port: None,
            });
        }
        if text.contains("://")
            && let Some(target) = Url::parse(text).ok().as_ref().and_then(Destination::of)
        {
            return Err(format!("`{text}` is a URL: write only its host and port, `{target}`"));
        }
        let (hosts, port) = match text.rsplit_once(':') {
            Some((hosts, port)) if !text.ends_with(']') => (hosts, Some(port)),
            _ => (text, None),
        };
        let hosts = HostPattern::parse(hosts).ok_or_else(|| {
            format!("`{text}` is no host: write `NAME`, `NAME:PORT`, `*.NAME`, an address or `*`")
        })?;
        let port = port.filter(|&port| port != "*").map(str::parse).transpose().map_err(|_| {
            format!("`{text}` has no valid port: write a number up to 65535, or leave it out")
        })?;
        Ok(Self { hosts, port })
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            HostName::Name(name) => write!(f, "{name}:{}", self.port),
            HostName::Address(address) => std::net::SocketAddr::new(*address, self.port).fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_match_by_host_and_port() {
        for (rule, url, expected) in [
            ("example.com", "https://example.com:8443/", true),
            ("Example.COM", "https://EXAMPLE.com./", true),
            ("example.com", "https://api.example.com/", false),
            ("example.com", "https://example.com.other.test/", false),
            ("example.com:443", "https://example.com/", true),
            ("example.com:443", "http://example.com/", false),
            ("*.example.com", "https://a.b.example.com/", true),
            ("*.example.com", "https://example.com/", false),
            ("*.example.com", "https://notexample.com/", false),
            ("*:443", "http://example.com/", false),
            ("bücher.example", "https://xn--bcher-kva.example/", true),
            ("127.0.0.1", "http://0x7f.1/", true),
            ("127.0.0.1", "http://[::ffff:127.0.0.1]/", true),
            ("::1", "http://[::1]:9/", true),
            ("[::1]", "http://[::1]:9/", true),
            ("[::1]:8", "http://[::1]:9/", false),
        ] {
            let target = Destination::of(&url.parse().unwrap()).unwrap();
            assert_eq!(
                rule.parse::<HostRule>().unwrap().matches(&target),
                expected,
                "{rule} {url}"
            );
        }
    }

    #[test]
    fn a_bad_rule_says_what_to_write() {
        for (rule, advice) in [
            ("https://example.com/api", "`example.com:443`"),
            ("example.com:http", "port"),
            ("example.com:70000", "port"),
            ("example.com/api", "NAME:PORT"),
            ("api.*.com", "NAME:PORT"),
            ("a.com,b.com", "NAME:PORT"),
            ("*.10.0.0.1", "NAME:PORT"),
            ("", "NAME:PORT"),
        ] {
            let error = check_host_rule(rule).unwrap_err();
            assert!(error.contains(advice), "{rule}: {error}");
        }
    }

    #[test]
    fn a_grant_serves_a_need_that_it_overlaps() {
        assert!(needs_cover("*", "localhost:80"));
        assert!(needs_cover("api.example.com", "*"));
        assert!(needs_cover("*.example.com", "api.example.com:443"));
        assert!(!needs_cover("localhost", "*"));
        assert!(!needs_cover("example.com:443", "example.com:80"));
        assert!(!needs_cover("*.example.com", "*.example.org"));
    }
}
