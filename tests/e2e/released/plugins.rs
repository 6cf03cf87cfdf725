//! What plugins are written against: the WIT package and the SDK.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};
use toolyard::Plugin;

use super::fixture;
use crate::support::{Yard, guest, repo};

/// What `sha256sum *.wit` prints.
fn checksums(folder: &Path) -> String {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: BTreeSet<_> = paths.filter(|path| is_wit(path)).collect();
    let line = |path: &Path| {
        let hash = Sha256::digest(fs::read_to_string(path).unwrap().replace("\r\n", "\n"));
        let hex: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{hex}  {}\n", path.file_name().unwrap().display())
    };
    paths.iter().map(|path| line(path)).collect()
}

fn is_wit(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "wit")
}

#[test]
fn every_copy_of_the_released_wit_package_is_unchanged() {
    let declares_it = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        text.lines().any(|line| line == "package toolyard:plugin@0.1.0;")
    };
    let walk = ignore::WalkBuilder::new(repo()).require_git(false).build();
    let paths = walk.map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| is_wit(path) && declares_it(path));
    let folders: BTreeSet<_> = files.map(|path| path.parent().unwrap().to_owned()).collect();
    assert!(!folders.is_empty(), "no folder holds toolyard:plugin@0.1.0");
    let released = fs::read_to_string(fixture("wit.sha256")).unwrap();
    for folder in folders {
        assert_eq!(checksums(&folder), released, "{folder:?}: a change needs a new version");
    }
}

/// The guests compile only while the SDK has each of its released items.
#[tokio::test]
#[ignore = "needs the test guests"]
async fn plugins_written_for_the_released_sdk_build_and_run() {
    let yard = Yard::new();
    let plugin = |name| Plugin::file(guest(&format!("released-{name}"))).name(name).prefix("");
    let host = yard.builder().plugin(plugin("tools")).plugin(plugin("wit")).build().await.unwrap();
    let joined = host.call("join", json!({ "list": ["a", "b"], "with": "-" })).await.unwrap();
    assert_eq!(joined.text(), "a-b");
    let greeting = host.call("greet", json!({ "whom": { "name": "you" } })).await.unwrap();
    assert_eq!(greeting.text(), "Hello, you!");
}
