//! toolyard.lock, with local files.

use super::*;

fn with_pinned(component: &[u8]) -> User {
    let user = User::of("notes.wasm");
    user.yard.write("notes.wasm", component);
    user.succeeds(&["lock"]);
    user
}

#[test]
fn a_changed_plugin_is_refused_until_the_lock_is_updated() {
    let (old, new) = (plugin(1, &["state"]), plugin(2, &["net api.example.com"]));
    let user = with_pinned(&old);
    let pinned = user.yard.read("toolyard.lock");
    let body = format!(
        "version = 1\n\n[plugins.notes]\ndigest = \"{}\"\nneeds = [\"state\"]\n",
        digest(&old)
    );
    assert!(pinned.ends_with(&body), "{pinned}");
    user.runs_edition(1);
    assert!(user.succeeds(&["lock"]).contains("up to date"));

    user.yard.write("notes.wasm", &new);
    user.fails(&CALL, "run `toolyard lock --update`");
    let changes = format!(
        "notes\n  digest {} -> {}\n  now needs net api.example.com\n  no longer needs state\n",
        digest(&old),
        digest(&new)
    );
    let (code, printed) = user.run(&["lock"]);
    assert!(code == 1 && printed.starts_with(&format!("Changed {changes}")), "{printed}");
    assert_eq!(user.yard.read("toolyard.lock"), pinned);

    assert_eq!(user.succeeds(&["lock", "--update"]), format!("Updated {changes}"));
    user.runs_edition(2);
}

#[test]
fn a_lock_that_understates_the_needs_does_not_pass() {
    let user = with_pinned(&plugin(1, &["camera"]));
    user.yard.write("toolyard.lock", user.yard.read("toolyard.lock").replace("\"camera\"", ""));
    user.fails(&CALL, "now needs camera");
}

#[test]
fn only_an_update_drops_a_pin_and_a_failure_changes_nothing() {
    let user = with_pinned(&plugin(1, &[]));
    let pinned = user.yard.read("toolyard.lock");
    user.configure("absent.wasm");
    user.fails(&["lock", "--update"], "absent.wasm");
    assert_eq!(user.yard.read("toolyard.lock"), pinned);

    user.yard.write("toolyard.toml", "plugins.other.source = 'notes.wasm'");
    assert!(user.succeeds(&["lock"]).starts_with("Pinned other\n"));
    assert!(user.yard.read("toolyard.lock").contains("[plugins.notes]"));
    assert_eq!(user.succeeds(&["lock", "--update"]), "Dropped notes\n");
    assert!(!user.yard.read("toolyard.lock").contains("[plugins.notes]"));
}

#[test]
fn a_lock_that_cannot_be_trusted_stops_the_start() {
    let user = with_pinned(&plugin(1, &[]));
    let pinned = user.yard.read("toolyard.lock");
    for (text, cause) in [
        (pinned.replace("version = 1", "version = 2"), "needs a newer toolyard"),
        (pinned.replace("[plugins.", "[plugin."), "unknown field `plugin`"),
        (pinned.replace("sha256:", "sha256:../"), "no valid sha256 digest"),
        (format!("<<<<<<< HEAD\n{pinned}"), "line 1"),
        (String::new(), "lacks `version = 1`"),
    ] {
        user.yard.write("toolyard.lock", text);
        user.fails(&CALL, cause);
    }
    user.yard.write("toolyard.lock", format!("\u{feff}{}", pinned.replace('\n', "\r\n")));
    user.runs_edition(1);
}

#[tokio::test]
async fn a_reload_does_not_get_round_the_lock() {
    let user = with_pinned(&plugin(1, &[]));
    let builder = user.yard.builder().config(user.yard.path("toolyard.toml"));
    let host = builder.reload().build().await.unwrap();
    user.yard.write("notes.wasm", plugin(2, &["state"]));
    crate::upstream::warning(&host, "toolyard lock --update").await;
    let answer = host.call("notes_edition", json!({})).await.unwrap();
    assert_eq!(answer.structured().unwrap()["result"], 1);

    let mut changes = host.scope().changes();
    user.succeeds(&["lock", "--update"]);
    changes.next().await;
    let answer = host.call("notes_edition", json!({})).await.unwrap();
    assert_eq!(answer.structured().unwrap()["result"], 2);
}
