//! `Scope::serve_stdio` in a program of one's own. That program is this test binary, run again.

use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, io};

use serde_json::json;
use toolyard::NativeTool;

use super::client::Generation;
use crate::support::{Ran, Yard, assert_has};

const AS_SERVER: &str = "TOOLYARD_TEST_AS_SERVER";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

async fn noisy(_: Nothing) -> io::Result<String> {
    println!("a stray line");
    Ok("the answer".to_owned())
}

async fn serve() {
    let yard = Yard::new();
    let host = yard.builder().build().await.unwrap();
    host.register(NativeTool::new("noisy", "Prints.", noisy)).unwrap();
    tokio::spawn(async move { host.scope().serve_stdio().await }).await.unwrap().unwrap();
    println!("stdout is back");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_native_tool_prints_stays_out_of_the_protocol() {
    if env::var_os(AS_SERVER).is_some() {
        return serve().await;
    }
    let mut server = Command::new(env::current_exe().unwrap())
        .args(["what_a_native_tool_prints_stays_out_of_the_protocol", "--nocapture"])
        .env(AS_SERVER, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let call = Generation::New.request(1, "tools/call", json!({ "name": "noisy" }), &json!({}));
    writeln!(server.stdin.take().unwrap(), "{call}").unwrap();

    let ran = Ran::from(server.wait_with_output().unwrap());
    assert_has(&ran.stdout, &["the answer", "stdout is back"]);
    assert_has(&ran.stderr, &["a stray line"]);
    assert!(!ran.stdout.contains("a stray line"), "{ran:?}");
}
