//! What one call may send, and where. Nothing here touches the network.

use std::net::{IpAddr, SocketAddr};

use http::Method;
use toolyard_files::Refusal;
use toolyard_wit::Need;
use url::Url;

use super::rule::{Destination, HostName, HostRule};
use super::{Redactor, Secret, address};
use crate::policy::Grants;

/// A tool's needs and its plugin's grants, as far as they concern the network.
pub(crate) struct RequestPolicy {
    plugin: String,
    /// The table of toolyard.toml that holds its grants, and what a refusal calls them.
    table: String,
    layer: &'static str,
    /// `None` for a component that declares nothing: it gets what it is granted.
    needs: Option<Vec<Need>>,
    granted: Vec<HostRule>,
    secrets: Vec<(String, Secret)>,
    read_only: bool,
}

impl RequestPolicy {
    pub fn new(plugin: &str, needs: Option<&[Need]>, grants: &Grants, read_only: bool) -> Self {
        Self {
            plugin: plugin.to_owned(),
            table: format!("plugins.{plugin}"),
            layer: "the plugin's grants",
            needs: needs.map(<[Need]>::to_vec),
            granted: grants.net.iter().filter_map(|rule| rule.parse().ok()).collect(),
            secrets: grants.secrets.clone().into_iter().collect(),
            read_only,
        }
    }

    pub fn for_commands(net: &[String], dry_run: bool) -> Self {
        let grants = Grants { net: net.to_vec(), ..Grants::default() };
        let policy = Self::new("exec", None, &grants, dry_run);
        Self { table: "exec".into(), layer: "the grants of `exec`", ..policy }
    }

    /// Judges a command's connection. What it sends through a tunnel cannot be seen.
    pub(crate) fn admit_command(&self, target: &Destination) -> Result<(), Refusal> {
        let operation = || "connect to".to_owned();
        self.admit(&Method::GET, target).map_err(|it| Refusal { operation: operation(), ..it })?;
        if self.read_only {
            let (layer, remedy) = ("the dry run".into(), "It has no network.".into());
            return Err(Refusal {
                operation: operation(),
                target: target.to_string(),
                layer,
                remedy,
            });
        }
        Ok(())
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.read_only
    }

    pub(crate) fn redactor(&self) -> Redactor {
        Redactor::new(self.secrets.iter().map(|(_, secret)| secret))
    }

    /// Judges a request by all that is known before a lookup.
    pub(crate) fn admit(&self, method: &Method, target: &Destination) -> Result<(), Refusal> {
        let refuse = |layer: &str, remedy: String| Refusal {
            operation: format!("send HTTP {:.20} to", method.as_str()),
            target: target.to_string(),
            layer: layer.to_owned(),
            remedy,
        };
        let covers = |rule: &str| rule.parse::<HostRule>().is_ok_and(|rule| rule.matches(target));
        if !self.declares(|need| matches!(need, Need::Net(rule) if covers(rule))) {
            let remedy = format!("Its author can add `@needs net {target}`.");
            return Err(refuse("the plugin's declaration", remedy));
        }
        if !self.granted.iter().any(|rule| rule.matches(target)) {
            return Err(refuse(self.layer, self.how_to_grant(target)));
        }
        if target.host.is_private() && !self.names(target) {
            return Err(self.not_public(target.to_string(), target));
        }
        if method == Method::CONNECT {
            return Err(refuse("the sandbox", "No grant allows a tunnel.".to_owned()));
        }
        if self.read_only && method != Method::GET && method != Method::HEAD {
            let remedy = "Only GET and HEAD are sent in a read-only scope or a dry run, \
                and by a `read` tool where writes need an approval.";
            return Err(refuse("the read-only call", remedy.to_owned()));
        }
        Ok(())
    }

    /// Keeps those of an admitted target's addresses that may be connected to.
    ///
    /// Whoever owns a name decides where it points. So a grant of the name reaches public addresses
    /// only, and any other address needs a grant of its own.
    pub(crate) fn admit_addresses(
        &self,
        target: &Destination,
        found: Vec<SocketAddr>,
    ) -> Result<Vec<SocketAddr>, Refusal> {
        let at = |ip: IpAddr| Destination {
            host: HostName::Address(ip.to_canonical()),
            port: target.port,
        };
        let (admitted, refused): (Vec<_>, Vec<_>) = found.into_iter().partition(|found| {
            address::is_public(found.ip())
                || target.host.is_loopback() && found.ip().is_loopback()
                || self.names(&at(found.ip()))
        });
        match refused.first().map(|found| at(found.ip())) {
            Some(first) if admitted.is_empty() => {
                Err(self.not_public(format!("{target} at {first}"), &first))
            }
            _ => Ok(admitted),
        }
    }

    /// Judges an admitted target whose address only the proxy will know.
    pub(crate) fn admit_through_proxy(&self, target: &Destination) -> Result<(), Refusal> {
        match &target.host {
            HostName::Name(name) if address::is_local_name(name) && !self.names(target) => {
                Err(self.not_public(target.to_string(), target))
            }
            _ => Ok(()),
        }
    }

    /// Each secret that is meant for `target`, or why it is held back.
    pub(crate) fn secrets_for(
        &self,
        url: &Url,
        target: &Destination,
    ) -> impl Iterator<Item = Result<&Secret, Refusal>> {
        let in_the_clear = url.scheme() != "https" && !target.host.is_loopback();
        let meant = self.secrets.iter().filter(|(_, secret)| secret.is_for(target));
        meant.map(move |(name, secret)| {
            let refuse = |layer: &str, remedy: String| Refusal {
                operation: format!("send the secret `{name}` to"),
                target: target.to_string(),
                layer: layer.to_owned(),
                remedy,
            };
            if !self.declares(|need| matches!(need, Need::Secret(needed) if needed == name)) {
                let remedy = format!("Its author can add `@needs secret {name}`.");
                Err(refuse("the plugin's declaration", remedy))
            } else if in_the_clear {
                let remedy = "A secret travels only over HTTPS or loopback.";
                Err(refuse("the sandbox", remedy.to_owned()))
            } else {
                Ok(secret)
            }
        })
    }

    fn declares(&self, wanted: impl Fn(&Need) -> bool) -> bool {
        self.needs.as_ref().is_none_or(|needs| needs.iter().any(wanted))
    }

    /// Whether a grant other than `*` matches.
    fn names(&self, target: &Destination) -> bool {
        self.granted.iter().any(|rule| !rule.is_any_host() && rule.matches(target))
    }

    fn not_public(&self, shown: String, missing: &Destination) -> Refusal {
        Refusal {
            operation: "connect to".to_owned(),
            target: shown,
            layer: self.layer.to_owned(),
            remedy: format!(
                "A private or loopback address must be named. {}",
                self.how_to_grant(missing)
            ),
        }
    }

    fn how_to_grant(&self, target: &Destination) -> String {
        let Self { plugin, table, .. } = self;
        let grant = crate::policy::grant::granting(plugin, format_args!("net={target}"));
        format!("{grant} allows it, as does `net` under [{table}] in toolyard.toml.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted(rules: &[&str]) -> RequestPolicy {
        let net = rules.iter().map(|&rule| rule.to_owned()).collect();
        RequestPolicy::new("p", None, &Grants { net, ..Grants::default() }, false)
    }

    fn target(url: &str) -> Destination {
        Destination::of(&url.parse().unwrap()).unwrap()
    }

    fn addresses(list: &[&str]) -> Vec<SocketAddr> {
        list.iter().map(|address| address.parse().unwrap()).collect()
    }

    #[test]
    fn any_host_means_public_however_an_address_is_spelled() {
        let policy = granted(&["*"]);
        for host in ["10.0.0.1", "2130706433", "0177.1", "0", "[::ffff:a00:1]", "LocalHost."] {
            let refusal = policy.admit(&Method::GET, &target(&format!("http://{host}/")));
            assert!(refusal.unwrap_err().remedy.contains("must be named"), "{host}");
        }
        assert_eq!(policy.admit(&Method::GET, &target("http://11.0.0.1/")), Ok(()));
        assert_eq!(policy.admit(&Method::GET, &target("http://example.com/")), Ok(()));
    }

    #[test]
    fn a_name_that_points_inward_needs_its_address_granted_too() {
        let (wiki, found) = (target("https://wiki.test/"), addresses(&["10.0.0.5:443"]));
        for rules in [&["*"][..], &["wiki.test"], &["wiki.test", "10.0.0.5:80"]] {
            let refusal = granted(rules).admit_addresses(&wiki, found.clone()).unwrap_err();
            assert!(refusal.remedy.contains("`net=10.0.0.5:443` for `p`"), "{refusal}");
        }
        let policy = granted(&["wiki.test", "10.0.0.5"]);
        assert_eq!(policy.admit_addresses(&wiki, found.clone()), Ok(found));
    }

    #[test]
    fn through_a_proxy_a_local_name_must_be_granted_by_name() {
        let nas = target("http://nas.local/");
        assert!(granted(&["*"]).admit_through_proxy(&nas).is_err());
        assert_eq!(granted(&["*", "nas.local"]).admit_through_proxy(&nas), Ok(()));
    }

    #[test]
    fn of_mixed_addresses_only_the_public_ones_are_kept() {
        let found = addresses(&["127.0.0.1:80", "11.0.0.1:80", "[fd00::1]:80"]);
        let kept = granted(&["*"]).admit_addresses(&target("http://mixed.test/"), found);
        assert_eq!(kept, Ok(addresses(&["11.0.0.1:80"])));
    }
}
