//! HTTPS and proxies. Both are set up through the environment, so these tests run the command.
//!
//! Names under `.test` exist nowhere: only the test's own proxy answers for them.

use std::process::Command;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::seen;
use super::server::{Reply, Server};
use crate::support::{Yard, assert_has, guest};

const TOKEN: &str = "tok-8d1e66b0";

pub struct Setup {
    pub yard: Yard,
    pub tls: Arc<ServerConfig>,
}

impl Setup {
    /// Makes `trusted.pem`, for `localhost` and `api.test`, and an unrelated `other.pem`.
    #[allow(deprecated, reason = "ring is the one provider that is built")]
    pub fn new() -> Self {
        let yard = Yard::new();
        for name in ["trusted", "other"] {
            let arguments = format!(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
                 -addext subjectAltName=DNS:localhost,DNS:api.test \
                 -addext basicConstraints=critical,CA:FALSE -keyout {name}.key -out {name}.pem"
            );
            let made = Command::new("openssl")
                .args(arguments.split(' '))
                .current_dir(yard.path(""))
                .output();
            assert!(made.as_ref().unwrap().status.success(), "{made:?}");
        }
        let certificate = CertificateDer::from_pem_file(yard.path("trusted.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_file(yard.path("trusted.key")).unwrap();
        let tls =
            ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
                .with_safe_default_protocol_versions()
                .and_then(|builder| {
                    builder.with_no_client_auth().with_single_cert(vec![certificate], key)
                });
        Self { yard, tls: tls.unwrap().into() }
    }

    /// What `toolyard call` prints for a GET, with a secret for `localhost` and one for `api.test`.
    fn get(&self, url: &str, granted: &str, roots: &str, proxy: Option<&Server>) -> String {
        let secret_host = if url.contains("localhost") { "localhost" } else { "api.test" };
        let config = format!(
            "[plugins.net]\nsource = {:?}\nnet = [{granted:?}]\n\
             secrets.token = {{ env = \"TOKEN\", host = {secret_host:?}, header = \"X-Token\" }}",
            guest("net")
        );
        self.yard.write("net.toml", config);
        let mut command = self.yard.command();
        for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_dir"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command.envs(proxy.map(|proxy| ("ALL_PROXY", format!("http://me:word@{}", proxy.host()))));
        command.env("SSL_CERT_FILE", self.yard.path(roots)).env("TOKEN", TOKEN);
        command
            .args(["call", "net_send", &format!("url={url}"), "--config"])
            .arg(self.yard.path("net.toml"));
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

#[test]
#[ignore = "needs openssl and the net guest"]
fn https_trusts_the_systems_roots_and_no_others() {
    let setup = Setup::new();
    let server = Server::https(setup.tls.clone(), Reply::new(format!("hello {TOKEN}")));
    let url = |host| format!("https://{host}:{}/", server.port());
    assert_has(&setup.get(&url("localhost"), "localhost", "other.pem", None), &["not trusted"]);
    assert_has(&setup.get(&url("127.0.0.1"), "127.0.0.1", "trusted.pem", None), &["not trusted"]);
    assert!(server.requests().is_empty());

    let printed = setup.get(&url("localhost"), "localhost", "trusted.pem", None);
    assert_has(&seen(&printed), &["hello [redacted]"]);
    assert_eq!(server.only_request().header("x-token"), Some(TOKEN));
}

#[test]
#[ignore = "needs openssl and the net guest"]
fn through_a_proxy_the_name_is_checked_and_a_secret_needs_https() {
    let setup = Setup::new();
    let proxy = Server::proxy(setup.tls.clone(), Reply::new("proxied"));
    let get = |url, granted| setup.get(url, granted, "trusted.pem", Some(&proxy));
    assert_has(&get("https://api.test/", "other.test"), &["Refused: ", "net=api.test:443"]);
    assert!(proxy.requests().is_empty());

    assert_has(&get("http://api.test/plain", "*"), &["Refused: ", "only over HTTPS or loopback"]);
    assert_has(&seen(&get("https://api.test/secure", "*")), &["proxied"]);
    let requests = proxy.requests();
    let arrived = requests.iter().map(|request| {
        (request.target.as_str(), request.header("x-token"), request.header("proxy-authorization"))
    });
    let login = Some("Basic bWU6d29yZA==");
    let expected = [
        ("http://api.test/plain", None, login),
        ("api.test:443", None, login),
        ("/secure", Some(TOKEN), None),
    ];
    assert_eq!(Vec::from_iter(arrived), expected);
}

#[test]
#[ignore = "needs openssl and the net guest"]
fn plain_loopback_uses_neither_the_proxy_nor_the_roots() {
    let setup = Setup::new();
    let proxy = Server::proxy(setup.tls.clone(), Reply::new("proxied"));
    let server = Server::always(Reply::new("direct"));
    let url = format!("http://localhost:{}/", server.port());
    assert_has(&seen(&setup.get(&url, "localhost", "missing.pem", Some(&proxy))), &["direct"]);
    assert!(proxy.requests().is_empty());
}
