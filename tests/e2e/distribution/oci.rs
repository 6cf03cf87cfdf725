//! `toolyard push` and `oci://` sources, against a real registry.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::registry::{PASSWORD, Registry, USER};
use super::*;

impl User {
    fn of_registry(registry: &Registry) -> Self {
        Self::of(&format!("oci://{}", registry.reference("team/notes:1")))
    }

    /// Returns the reference with its digest, as printed.
    fn push(&self, registry: &Registry, component: &[u8]) -> String {
        self.yard.write("notes.wasm", component);
        self.succeeds(&["push", "notes.wasm", &registry.reference("team/notes:1")]).trim().into()
    }

    fn log_in(&self, registry: &Registry, password: &str) {
        let auth = BASE64_STANDARD.encode(format!("{USER}:{password}"));
        let settings = json!({ "auths": { &registry.address: { "auth": auth } } });
        self.yard.write("docker/config.json", settings.to_string());
    }

    fn clear_cache(&self) {
        std::fs::remove_dir_all(self.yard.home.join("cache")).unwrap();
    }
}

/// The file in which the registry keeps a blob or a manifest.
fn stored(registry: &Registry, digest: &str) -> std::path::PathBuf {
    let hex = digest.strip_prefix("sha256:").unwrap();
    registry.folder.path().join(format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
}

#[test]
#[ignore = "needs docker-registry"]
fn what_is_pushed_has_the_wasm_artifact_layout() {
    let registry = Registry::open();
    let component = plugin(1, &[]);
    let pushed = User::of_registry(&registry).push(&registry, &component);
    let read = |digest| std::fs::read(stored(&registry, digest)).unwrap();

    let manifest: Value = serde_json::from_slice(&read(pushed.split_once('@').unwrap().1)).unwrap();
    assert_eq!(manifest["mediaType"], "application/vnd.oci.image.manifest.v1+json");
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    let layer = json!({
        "mediaType": "application/wasm",
        "digest": digest(&component),
        "size": component.len(),
        "annotations": { "org.opencontainers.image.title": "notes.wasm" },
    });
    assert_eq!(manifest["layers"], json!([layer]));
    assert_eq!(read(layer["digest"].as_str().unwrap()), component);

    let config = read(manifest["config"]["digest"].as_str().unwrap());
    let config: Value = serde_json::from_slice(&config).unwrap();
    assert_eq!([&config["architecture"], &config["os"]], ["wasm", "wasip2"]);
    assert_eq!(config["layerDigests"], json!([digest(&component)]));
    assert_eq!(config["component"], json!({ "exports": ["edition"], "imports": [] }));
}

#[test]
#[ignore = "needs docker-registry"]
fn a_tag_is_followed_and_the_cache_serves_when_the_registry_is_gone() {
    let registry = Registry::open();
    let (user, newcomer) = (User::of_registry(&registry), User::of_registry(&registry));
    let by_digest = User::of(&user.push(&registry, &plugin(1, &[])));
    user.runs_edition(1);
    user.push(&registry, &plugin(2, &[]));
    user.runs_edition(2);
    by_digest.runs_edition(1);

    drop(registry);
    assert!(user.runs_edition(2).contains("using the cached copy"));
    assert!(!by_digest.runs_edition(1).contains("registry"));
    user.fails(&["lock", "--update"], "cannot reach the registry");
    newcomer.fails(&CALL, "cannot reach the registry");
}

#[test]
#[ignore = "needs docker-registry"]
fn a_pin_holds_when_the_tag_moves() {
    let registry = Registry::open();
    let (user, first) = (User::of_registry(&registry), plugin(1, &[]));
    user.push(&registry, &first);
    user.succeeds(&["lock"]);
    user.push(&registry, &plugin(2, &["net api.example.com"]));
    user.runs_edition(1);
    user.clear_cache();
    user.runs_edition(1);

    user.clear_cache();
    std::fs::remove_file(stored(&registry, &digest(&first))).unwrap();
    user.fails(&CALL, "has changed since it was pinned");
    assert!(user.succeeds(&["lock", "--update"]).contains("now needs net api.example.com"));
    drop(registry);
    assert!(!user.runs_edition(2).contains("registry"), "a pinned plugin needs no network");
}

#[test]
#[ignore = "needs docker-registry"]
fn damaged_bytes_never_run() {
    let registry = Registry::open();
    let (user, component) = (User::of_registry(&registry), plugin(1, &[]));
    user.push(&registry, &component);
    user.runs_edition(1);

    let cached = digest(&component).replace("sha256:", "../home/cache/oci-v1/") + ".wasm";
    assert!(user.yard.path(&cached).exists());
    user.yard.write(&cached, plugin(7, &[]));
    user.runs_edition(1);

    user.clear_cache();
    std::fs::write(stored(&registry, &digest(&component)), plugin(7, &[])).unwrap();
    user.fails(&CALL, "does not match its digest");
    assert!(!user.yard.path(&cached).exists());
}

#[test]
#[ignore = "needs docker-registry"]
fn a_private_registry_takes_dockers_credentials() {
    let registry = Registry::with_password();
    let (author, user) = (User::of_registry(&registry), User::of_registry(&registry));
    let advice = format!("run `docker login {}`", registry.address);
    author.yard.write("notes.wasm", plugin(1, &[]));
    author.fails(&["push", "notes.wasm", &registry.reference("team/notes:1")], &advice);
    author.log_in(&registry, PASSWORD);
    author.push(&registry, &plugin(1, &[]));

    user.fails(&CALL, &advice);
    user.log_in(&registry, "wrong");
    user.fails(&CALL, "to the user `tester`");
    user.log_in(&registry, PASSWORD);
    user.runs_edition(1);
}

#[test]
#[cfg(unix)]
#[ignore = "needs docker-registry"]
fn a_credential_helper_is_asked() {
    use std::os::unix::fs::PermissionsExt;

    let registry = Registry::with_password();
    let yard = Yard::new();
    let answer = json!({ "Username": USER, "Secret": PASSWORD });
    let helper = "bin/docker-credential-test";
    yard.write(helper, format!("#!/bin/sh\nread -r registry\necho '{answer}'\n"));
    std::fs::set_permissions(yard.path(helper), PermissionsExt::from_mode(0o755)).unwrap();
    yard.write("docker/config.json", r#"{"credsStore": "test"}"#);
    yard.write("notes.wasm", plugin(1, &[]));

    let mut command = yard.command();
    command.arg("push").arg(yard.path("notes.wasm")).arg(registry.reference("notes:1"));
    command.env("DOCKER_CONFIG", yard.path("docker")).env("PATH", yard.path("bin"));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
#[ignore = "needs docker-registry"]
fn mistakes_are_named() {
    let registry = Registry::open();
    let user = User::of_registry(&registry);
    user.fails(&CALL, "check the name and the tag");

    let pushed = user.push(&registry, &plugin(1, &[]));
    user.fails(&["push", "notes.wasm", &pushed], "push to a tag");
    user.fails(&["push", "notes.wasm", &registry.reference("Team/notes:1")], "is not a reference");
    user.fails(
        &["push", "toolyard.toml", &registry.reference("notes:1")],
        "not a WebAssembly file",
    );
}

#[test]
#[ignore = "needs docker-registry"]
fn an_index_with_one_manifest_is_pulled() {
    let registry = Registry::open();
    let user = User::of_registry(&registry);
    let pushed = user.push(&registry, &plugin(1, &[]));
    let digest = pushed.split_once('@').unwrap().1;
    let size = stored(&registry, digest).metadata().unwrap().len();
    let manifest = json!({ "mediaType": "application/vnd.oci.image.manifest.v1+json", "digest": digest, "size": size });
    let kind = "application/vnd.oci.image.index.v1+json";
    let index =
        json!({ "schemaVersion": 2, "mediaType": kind, "manifests": [manifest] }).to_string();

    let mut stream = TcpStream::connect(&registry.address).unwrap();
    let head = format!(
        "Host: {}\r\nContent-Type: {kind}\r\nContent-Length: {}",
        registry.address,
        index.len()
    );
    write!(stream, "PUT /v2/team/notes/manifests/1 HTTP/1.0\r\n{head}\r\n\r\n{index}").unwrap();
    assert!(std::io::read_to_string(stream).unwrap().contains("201 Created"));
    user.runs_edition(1);
}

/// docker-registry leaves tokens to another service, so a stand-in takes its port and plays both.
#[test]
#[ignore = "needs docker-registry"]
fn the_cache_serves_when_the_token_service_is_down_but_not_when_it_refuses() {
    let registry = Registry::open();
    let (user, address) = (User::of_registry(&registry), registry.address.clone());
    user.push(&registry, &plugin(1, &[]));
    user.runs_edition(1);
    drop(registry);

    let (listener, status) = (TcpListener::bind(&address).unwrap(), Arc::new(AtomicU16::new(0)));
    let answered = Arc::clone(&status);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = String::from_iter(head.take_while(|line| !line.is_empty()));
            let status = if head.starts_with("GET /token") { answered.load(Relaxed) } else { 401 };
            let challenge = format!("WWW-Authenticate: Bearer realm=\"http://{address}/token\"");
            let _ = write!(stream, "HTTP/1.0 {status} No\r\n{challenge}\r\n\r\n");
        }
    });
    for down in [503, 429] {
        status.store(down, Relaxed);
        assert!(user.runs_edition(1).contains("using the cached copy"));
    }
    status.store(401, Relaxed);
    user.fails(&CALL, "docker login");
}

#[tokio::test]
#[ignore = "needs docker-registry"]
async fn a_program_adds_a_plugin_from_a_registry() {
    let registry = Registry::open();
    let user = User::of_registry(&registry);
    user.push(&registry, &plugin(3, &[]));
    let host = user.yard.builder().build().await.unwrap();
    host.add_plugin(toolyard::Plugin::oci(registry.reference("team/notes:1"))).await.unwrap();
    let answer = host.call("notes_edition", json!({})).await.unwrap();
    assert_eq!(answer.text(), r#"{"result":3}"#);

    let missing = toolyard::Plugin::oci(format!("oci://{}", registry.reference("team/other:1")));
    assert!(host.add_plugin(missing).await.unwrap_err().to_string().contains("`other`"));
}
