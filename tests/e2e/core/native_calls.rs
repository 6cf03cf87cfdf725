//! What a native tool can do with its call: files, progress and images; and schemas from run time.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolyard::{
    Approval, ApprovalRequest, Approver, Content, Decision, Effect, Error, Host, Limits,
    NativeCall, NativeTool, Outcome,
};

use super::native::Nothing;
use super::{fails, names, ok};
use crate::support::{Yard, assert_has};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Script {
    /// Lines such as `write PATH TEXT`.
    script: String,
}

async fn run_script(Script { script }: Script, call: NativeCall) -> io::Result<String> {
    let (files, mut said) = (call.files(), String::new());
    for line in script.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["read", path] => said += &files.read_to_string(path).await?,
            ["write", path, text] => files.write(path, text).await?,
            ["try", path] => _ = files.write(path, "").await,
            ["remove", path] => files.remove(path).await?,
            ["move", from, to] => files.rename(from, to).await?,
            ["list", path] => said += &files.list(path).await?.join(" "),
            _ => return Err(io::Error::other("it gives up")),
        }
    }
    Ok(said)
}

fn scripted(name: &str) -> NativeTool {
    NativeTool::with_call(name, "Runs a script.", run_script)
}

async fn host(yard: &Yard) -> Host {
    let mut limits = Limits::default();
    limits.memory = 4 << 20;
    let host = yard.builder().limits(limits).build().await.unwrap();
    host.register(scripted("open")).unwrap();
    host.register(scripted("staged").staged()).unwrap();
    host.register(scripted("reader").effect(Effect::Read)).unwrap();
    host
}

fn script(lines: &str) -> Value {
    json!({ "script": lines })
}

on_both_runtimes!(its_writes_are_one_change_with_a_diff_and_an_undo);
async fn its_writes_are_one_change_with_a_diff_and_an_undo() {
    let yard = Yard::new();
    for name in ["a", "b", "c", ".env"] {
        yard.write(name, "old");
    }
    let host = host(&yard).await;
    let lines = "write a new\nwrite x/y/z deep\nmove b w/b\nremove c\nread x/y/z\nlist .";
    let answer = host.call("open", script(lines)).await.unwrap();
    assert_has(&answer.text(), &["deepa w/ x/\n", "c (deleted)"]);
    assert_has(&answer.change().diff(), &["-old", "+new", "+deep"]);
    assert_eq!([yard.read("a"), yard.read("x/y/z"), yard.read("w/b")], ["new", "deep", "old"]);

    host.scope().undo(answer.change().id()).await.unwrap();
    assert_eq!(ok(host.call("open", script("list .\nread a"))).await, "a b cold");
}

#[tokio::test]
async fn a_failure_or_a_refusal_drops_its_writes() {
    let yard = Yard::new();
    yard.write(".env", "KEY=1");
    yard.write(".git/HEAD", "ref");
    yard.write("../outside", "theirs");
    yard.write("binary", [0xff]);
    yard.write("large", "x".repeat(3 << 20));
    yard.write("huge", "x".repeat(5 << 20));
    let host = host(&yard).await;
    for (tool, last, outcome, said) in [
        ("open", "fail", Outcome::Failed, "it gives up"),
        ("open", "read none", Outcome::Failed, "cannot read none: no such file"),
        ("open", "move none x/y", Outcome::Failed, "cannot move none: no such file"),
        ("open", "read binary", Outcome::Failed, "not UTF-8"),
        ("open", "read huge", Outcome::LimitExceeded, "`memory`"),
        ("open", "read .env", Outcome::Refused, "hide rule"),
        ("open", "read .git/HEAD", Outcome::Refused, "hide rule"),
        ("open", "read ../outside", Outcome::Refused, "Refused"),
        ("staged", "try .mcp.json", Outcome::Refused, "protect rule"),
        ("reader", "", Outcome::Refused, "effect"),
    ] {
        let answer = host.call(tool, script(&format!("write a new\n{last}"))).await.unwrap();
        assert_eq!(answer.outcome(), outcome, "{last}: {}", answer.text());
        assert_has(&answer.text(), &[said]);
        assert!(!yard.path("a").exists());
    }
    assert_has(&ok(host.call("reader", script("read large"))).await, &["3145728 bytes"]);
}

/// Approves, and keeps whether each request had a change.
#[derive(Clone, Default)]
struct Noting(Arc<Mutex<Vec<bool>>>);

impl Approver for Noting {
    async fn approve(&self, request: &ApprovalRequest) -> Decision {
        self.0.lock().unwrap().push(request.change().is_some());
        Decision::Approved
    }
}

#[tokio::test]
async fn a_staged_tool_is_treated_as_a_sandboxed_one() {
    let yard = Yard::new();
    yard.write("sub/a", "old");
    let (host, asked) = (host(&yard).await, Noting::default());
    let scope = host.scope().child().approve(Approval::Writes).approver(asked.clone());
    let scope = scope.build().unwrap();
    ok(scope.call("staged", script("write a 1"))).await;
    assert_eq!(*asked.0.lock().unwrap(), [true]);
    ok(scope.call("open", script("write a 2"))).await;
    assert_eq!(*asked.0.lock().unwrap(), [true, false, true]);

    assert_has(&ok(host.call("staged", script("write a 3")).dry_run()).await, &["A dry run"]);
    assert_eq!(yard.read("a"), "2");

    let inside = host.scope().child().dir("sub").build().unwrap();
    assert_eq!(names(&inside), ["staged"]);
    assert_eq!(ok(inside.call("staged", script("read a"))).await, "old");
    fails(inside.call("staged", script("read ../a")), &["Refused"]).await;
}

#[tokio::test]
async fn only_a_staged_tool_runs_again_after_a_conflict() {
    let yard = Yard::new();
    let host = yard.builder().build().await.unwrap();
    for (is_staged, outcome, text) in
        [(true, Outcome::Ok, "theirs!"), (false, Outcome::Conflict, "theirs")]
    {
        let (file, runs) = (yard.write("a", "old"), Arc::new(AtomicUsize::new(0)));
        let tool = NativeTool::with_call("add", "Adds.", move |_: Nothing, call: NativeCall| {
            let (file, is_first) = (file.clone(), runs.fetch_add(1, SeqCst) == 0);
            async move {
                let text = call.files().read_to_string("a").await?;
                if is_first {
                    std::fs::write(file, "theirs")?;
                }
                call.files().write("a", text + "!").await
            }
        });
        host.replace(if is_staged { tool.staged() } else { tool }).unwrap();
        assert_eq!(host.call("add", json!({})).await.unwrap().outcome(), outcome);
        assert_eq!(yard.read("a"), text);
    }
}

#[tokio::test]
async fn a_schema_from_run_time_with_progress_an_image_and_files_that_end_with_the_call() {
    let yard = Yard::new();
    let host = yard.builder().build().await.unwrap();
    let (sender, mut calls) = tokio::sync::mpsc::unbounded_channel();
    let draw = move |arguments: Value, call: NativeCall| {
        call.progress(1.0, Some(2.0), Some("half"));
        call.attach_image(arguments["size"].to_string(), "image/png");
        std::future::ready(sender.send(call).map_err(|_| "nobody listens"))
    };
    let schema = json!({ "properties": { "size": { "type": "integer", "maximum": 9 } } });
    host.register(NativeTool::with_schema("draw", "Draws.", schema, draw.clone())).unwrap();

    let reports = Arc::new(Mutex::new(Vec::new()));
    let seen = reports.clone();
    let call = host.call("draw", json!({ "size": "7" }));
    let answer = call.on_progress(move |it| seen.lock().unwrap().push(it.message)).await.unwrap();
    assert!(matches!(answer.content(), [Content::Image { data, .. }] if data == b"7"));
    assert_eq!(*reports.lock().unwrap(), [Some("half".to_owned())]);
    fails(host.call("draw", json!({ "size": 10 })), &["at most 9"]).await;

    let late = calls.recv().await.unwrap().files().write("a", "late").await;
    assert_has(&late.unwrap_err().to_string(), &["the call has ended"]);

    for wrong in [json!({ "type": "string" }), json!(["size"])] {
        let refused = host.register(NativeTool::with_schema("odd", "", wrong, draw.clone()));
        assert!(matches!(refused, Err(Error::Config(why)) if why.contains("an object")));
    }
}
