//! A server's process: restarted when it dies, and never left behind.

use super::*;

/// Whether it runs. An orphan that has ended may wait a long time to be reaped in a container.
pub(super) fn is_running(pid: &str) -> bool {
    let listing = Command::new("ps").args(["-o", "stat=", "-p", pid]).output();
    let listing = listing.expect("the tests need `ps`, from procps");
    // A `ps` that fails lists nothing, just as it does for a process that has ended.
    let complaint = String::from_utf8_lossy(&listing.stderr);
    assert!(complaint.is_empty(), "`ps` cannot look for process `{pid}`: {complaint}");
    !matches!(listing.stdout.trim_ascii().first(), None | Some(b'Z'))
}

pub(super) async fn ended(pid: &str) {
    until(|| format!("process {pid} to end"), || !is_running(pid)).await;
}

/// A server that only SIGKILL ends, behind a wrapper that passes no signal on.
fn stubborn_behind_a_wrapper() -> Value {
    let server = scripted(&["--stubborn"]);
    let mut args = vec!["-c".into(), r#""$0" "$@"; exit"#.into(), server["command"].clone()];
    args.extend_from_slice(server["args"].as_array().unwrap());
    json!({ "up": { "command": "sh", "args": args } })
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_death_during_a_call_is_explained_and_the_next_call_works() {
    let yard = Yard::new();
    let host = serving(builder(&yard, json!({ "up": scripted(&[]) })), "up_die").await;
    for _ in 0..2 {
        let before = succeed(&host, "up_pid", json!({})).await;
        let error = fail(&host, "up_die", json!({})).await;
        assert!(error.contains("`up` failed: it stopped during the call"), "{error}");
        assert_ne!(succeed(&host, "up_pid", json!({})).await, before);
    }
    assert!(warning(&host, "is being restarted").await.contains("exit status: 3"));
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_server_that_fails_to_start_is_explained_and_retried() {
    let yard = Yard::new();
    let server = scripted(&[]);
    let script = r#"test -e fixed || { echo "no licence key" >&2; exit 7; }; exec "$0" "$1""#;
    let args = json!(["-c", script, server["command"], server["args"][0]]);
    let servers = json!({ "up": { "command": "sh", "args": args } });
    let host = builder(&yard, servers).build().await.unwrap();
    let warning = warning(&host, "`up` is skipped").await;
    assert!(warning.contains("no licence key") && warning.contains("exit status: 7"), "{warning}");
    yard.write("fixed", "");
    offered(&host, "up_echo").await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn no_process_outlives_a_host_that_is_shut_down_or_dropped() {
    for is_orderly in [true, false] {
        let yard = Yard::new();
        let host = serving(builder(&yard, stubborn_behind_a_wrapper()), "up_pid").await;
        let pid = succeed(&host, "up_pid", json!({})).await;
        assert!(is_running(&pid));
        if is_orderly {
            host.shutdown().await;
        } else {
            drop(host);
        }
        ended(&pid).await;
    }
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn no_process_outlives_a_toolyard_that_is_killed() {
    let yard = Yard::new();
    write_servers(&yard, stubborn_behind_a_wrapper());
    let mut command = yard.command();
    command.args(["call", "up_wait", "gate=never", "--mcp-config"]).arg(yard.path("mcp.json"));
    let mut toolyard = command.spawn().unwrap();
    noted(&yard, "waiting never").await;
    let pid = journal(&yard)[0].replace("started ", "");
    assert!(is_running(&pid));

    toolyard.kill().unwrap();
    toolyard.wait().unwrap();
    ended(&pid).await;
}
