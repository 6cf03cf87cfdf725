//! Who may come in: the `Host`, `Origin` and `Authorization` headers.

use std::net::IpAddr;

use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, HeaderName, StatusCode};

use super::reply::HttpRefusal;
use super::{Auth, Token};
use crate::support::program;

#[derive(Clone)]
pub(super) struct Gate {
    pub auth: Auth,
    /// The names under which the server is reached, besides `localhost` and IP addresses.
    pub hosts: Vec<String>,
}

impl Gate {
    /// Keeps out web pages, which can make a browser send requests to any address.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<(), HttpRefusal> {
        let host = single(headers, HOST).and_then(|host| host.parse::<Authority>().ok());
        let Some(host) = host else {
            return Err(HttpRefusal::new(
                StatusCode::BAD_REQUEST,
                "One valid Host header is needed.",
            ));
        };
        if !self.goes_by(host.host()) {
            let name = host.host();
            let remedy = program::worded(format!("`--allow-host {name}`"), "`allow_host`".into());
            let why = format!("This server is not known as {name}: {remedy} adds it.");
            return Err(HttpRefusal::new(StatusCode::FORBIDDEN, why));
        }
        let origin = single(headers, ORIGIN).and_then(|origin| origin.split_once("://"));
        let same_site = origin.is_some_and(|(_, site)| site.eq_ignore_ascii_case(host.as_str()));
        if headers.contains_key(ORIGIN) && !same_site {
            let why = "Requests from a web page of another origin are not served.";
            return Err(HttpRefusal::new(StatusCode::FORBIDDEN, why));
        }
        Ok(())
    }

    /// DNS rebinding needs a name that the page's owner controls, so any address is safe.
    fn goes_by(&self, name: &str) -> bool {
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || name.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    }

    /// Admits the server's token, and that of the profile which is asked for.
    pub fn check_token(
        &self,
        headers: &HeaderMap,
        profile: Option<&Token>,
    ) -> Result<(), HttpRefusal> {
        let Auth::Bearer(main) = &self.auth else { return Ok(()) };
        let offered = single(headers, AUTHORIZATION)
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| token.trim());
        let why = match offered {
            None => "A token is needed: send `Authorization: Bearer TOKEN`.",
            Some(offered) if main.matches(offered) => return Ok(()),
            Some(offered) if profile.is_some_and(|token| token.matches(offered)) => return Ok(()),
            Some(_) => "The token does not open this path.",
        };
        Err(HttpRefusal::new(StatusCode::UNAUTHORIZED, why))
    }
}

/// A header that is given twice counts as missing, since a proxy may have read the other one.
fn single(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
