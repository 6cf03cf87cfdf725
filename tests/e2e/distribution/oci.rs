//! `toolyard push` and `oci://` sources, against a real registry.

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
