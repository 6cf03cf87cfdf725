//! Approvals from a second terminal.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::printed;
use crate::mcp::client::{Client, Generation, eventually, result, text};
use crate::support::{Ran, Yard, assert_has};

fn serve(yard: &Yard, generation: Generation, capabilities: Value) -> Client {
    yard.write("a.txt", "one\n");
    Client::start(yard.command().args(["serve", "--approve", "writes"]), generation, capabilities)
}

fn edit() -> Value {
    json!({ "name": "edit_file", "arguments": { "path": "a.txt", "old_text": "one", "new_text": "one more" } })
}

fn waiting(yard: &Yard) -> Vec<Value> {
    serde_json::from_str(&printed(yard, &["approve", "--json"])).unwrap()
}

fn only_request(yard: &Yard) -> (String, Value) {
    let mut requests = eventually("a request", || Some(waiting(yard)).filter(|it| !it.is_empty()));
    assert_eq!(requests.len(), 1);
    (requests[0]["id"].as_str().unwrap().to_owned(), requests.remove(0))
}

#[test]
fn a_client_that_cannot_ask_is_told_the_id_and_learns_the_result() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = serve(&yard, generation, json!({}));
        let [first, again] = [(); 2].map(|()| result(client.request("tools/call", edit())));
        let (id, request) = only_request(&yard);
        assert_eq!([&first["isError"], &again["isError"]], [true; 2]);
        assert_has(&text(&first), &[&format!("toolyard approve {id}"), "Nothing has changed yet"]);
        assert_eq!(text(&first), text(&again));
        assert_has(request["question"].as_str().unwrap(), &["-one\n+one more"]);
        assert_eq!(yard.read("a.txt"), "one\n");

        printed(&yard, &["approve", &id[..4]]);
        assert_eq!(yard.run(&["decline", &id]).code, Some(1), "the first answer wins");
        eventually("it to land unasked", || (yard.read("a.txt") == "one more\n").then_some(()));
        let learned = result(client.request("tools/call", edit()));
        assert_eq!(learned["isError"], false, "{learned}");
        assert_has(&text(&learned), &["Change ", "ran only once"]);

        // The approval is used up, so this is a new request.
        client.request("tools/call", edit());
        printed(&yard, &["decline", &only_request(&yard).0]);
        eventually("the refusal", || {
            text(&result(client.request("tools/call", edit()))).contains("declined").then_some(())
        });
        assert_eq!(yard.read("a.txt"), "one more\n");
    }
}

#[test]
fn a_client_that_declares_elicitation_and_never_answers_is_overtaken() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = serve(&yard, generation, json!({ "elicitation": {} }));
        let call = client.send("tools/call", edit());
        printed(&yard, &["approve", &only_request(&yard).0]);
        eventually("it to land", || (yard.read("a.txt") == "one more\n").then_some(()));
        if generation == Generation::Old {
            assert_eq!(result(client.response(call))["isError"], false);
            client.next("notifications/cancelled");
        }
    }
}

#[test]
fn a_watcher_is_shown_the_diff_and_the_call_waits_for_it() {
    let yard = Yard::new();
    let mut client = serve(&yard, Generation::Old, json!({}));
    let mut command = yard.command();
    command.arg("approve").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut watcher = command.spawn().unwrap();
    let mut said = BufReader::new(watcher.stderr.take().unwrap()).lines();
    assert_has(&said.next().unwrap().unwrap(), &["Waiting for requests"]);
    let mut shown = BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    for (reply, is_error, after) in [("\n", true, "one\n"), ("y\n", false, "one more\n")] {
        let call = client.send("tools/call", edit());
        shown.find(|line| line == "+one more").unwrap();
        watcher.stdin.as_mut().unwrap().write_all(reply.as_bytes()).unwrap();
        assert_eq!(result(client.response(call))["isError"], is_error);
        assert_eq!(yard.read("a.txt"), after);
    }
    drop(watcher.stdin.take());
    assert!(watcher.wait().unwrap().success());
}

#[test]
fn a_request_ends_with_its_time_or_its_server() {
    let yard = Yard::new();
    let mut client = serve(&yard, Generation::Old, json!({}));
    client.request("tools/call", edit());
    let (id, _) = only_request(&yard);
    client.server.kill().unwrap();
    client.server.wait().unwrap();
    assert_eq!(yard.run(&["approve", &id]).code, Some(1));

    let mut client = serve(&yard, Generation::Old, json!({}));
    client.request("tools/call", edit());
    client.close();
    assert_eq!(waiting(&yard).len(), 0);

    yard.write("../home/config/toolyard.toml", "[limits]\napproval = '2s'");
    let mut client = serve(&yard, Generation::Old, json!({}));
    eventually("it to expire", || {
        text(&result(client.request("tools/call", edit()))).contains("expired").then_some(())
    });
    assert_eq!((waiting(&yard).len(), &*yard.read("a.txt")), (0, "one\n"));
}

#[test]
fn no_tool_can_answer_a_request() {
    let yard = Yard::new();
    // The widest case: toolyard's own folders lie inside the workspace, and moves need no approval.
    let flags = ["--workspace", yard.root.to_str().unwrap()];
    let mut command = yard.command();
    command.args(["serve", "--approve", "destructive"]).args(flags);
    yard.write("a.txt", "one\n");
    let mut client = Client::start(&mut command, Generation::Old, json!({}));
    let asked = text(&client.call("delete_file", json!({ "path": "ws/a.txt" })));
    let id = &asked.split_once("as request ").unwrap().1[..10];
    let open = super::state_file(&yard, &format!("approvals/{id}.open"));
    let approved = open.with_extension("approved");
    let moved = client.call("move_file", json!({ "source": open, "destination": approved }));
    let saved = client.call("save_to_file", json!({ "path": approved, "content": "" }));
    assert_eq!([&moved["isError"], &saved["isError"]], [true; 2]);
    assert!(open.exists() && !approved.exists() && yard.path("a.txt").exists());
}

#[test]
fn a_question_names_every_file_and_shows_control_characters() {
    let yard = Yard::new();
    for number in 0..20 {
        yard.write(format!("f{number:02}"), "old\n".repeat(4000));
    }
    yard.write("zbuild.rs", "old\n");
    yard.write("a\nforged", "#!/bin/sh\n\0\x1b[2K\rold\n");
    let mut client = serve(&yard, Generation::Old, json!({}));
    client.call("replace_in_files", json!({ "pattern": "old", "replacement": "new" }));
    let question = only_request(&yard).1["question"].as_str().unwrap().to_owned();
    assert_has(&question, &["The diff is cut", "zbuild.rs (modified)"]);
    assert!(!question.contains("\nforged"));

    let yard = Yard::new();
    let mut client = serve(&yard, Generation::Old, json!({}));
    client.call(
        "save_to_file",
        json!({ "path": "b\x1b\nforged", "content": "echo hello world\0\x1b[2K\rmore text\n" }),
    );
    let question = only_request(&yard).1["question"].as_str().unwrap().to_owned();
    assert_has(&question, &["+echo hello world␀␛[2K␍more text"]);
    assert!(!question.contains("\nforged") && !question.contains(['\x1b', '\r', '\0']));
}

/// Sends a call that must wait, and gives its request's id.
fn ask(client: &mut Client, tool: &str, arguments: Value) -> String {
    text(&client.call(tool, arguments)).split_once("as request ").unwrap().1[..10].to_owned()
}

#[test]
fn an_approval_reports_the_change_or_the_conflict() {
    let yard = Yard::new();
    let mut client = serve(&yard, Generation::Old, json!({}));
    let [first, second] = ["two", "three"].map(|new| {
        ask(
            &mut client,
            "edit_file",
            json!({ "path": "a.txt", "old_text": "one", "new_text": new }),
        )
    });
    let said = printed(&yard, &["approve", &first]);
    let change = &printed(&yard, &["log", "--changes"])[..10];
    assert_has(&said, &[&format!("landed as change {change}")]);
    let ran = yard.run(&["approve", &second]);
    assert_eq!((ran.code, &*yard.read("a.txt")), (Some(1), "two\n"));
    assert_has(&ran.stderr, &["A conflict: a.txt"]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs script(1), for a terminal"]
fn a_watcher_moves_on_and_a_half_typed_reply_stays_behind() {
    let yard = Yard::new();
    let mut client = serve(&yard, Generation::Old, json!({}));
    let [first, second] = ["b", "c"]
        .map(|path| ask(&mut client, "save_to_file", json!({ "path": path, "content": "new" })));
    let mut script = std::process::Command::new("script");
    script.args(["-qec", "\"$TOOLYARD\" approve", "/dev/null"]).current_dir(&yard.workspace);
    script.env("TOOLYARD", env!("CARGO_BIN_EXE_toolyard")).env("TOOLYARD_HOME", &yard.home);
    let mut watcher = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut keys = watcher.stdin.take().unwrap();
    let mut shown = BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut next = |part: &str| shown.find(|line| line.contains(part)).unwrap();
    next(&first);
    keys.write_all(b"y").unwrap();
    printed(&yard, &["decline", &first]);
    assert_has(&next("answered elsewhere"), &[&first]);
    next(&second);
    keys.write_all(b"\n").unwrap();
    assert_has(&next(&second), &["Declined"]);
    keys.write_all(b"\x04").unwrap();
    assert!(watcher.wait().unwrap().success());
}

#[test]
fn the_log_ties_a_repeated_call_to_its_request() {
    let yard = Yard::new();
    let mut client = serve(&yard, Generation::Old, json!({}));
    let [id, _] = [(); 2].map(|()| ask(&mut client, "edit_file", edit()["arguments"].clone()));
    assert_has(
        &printed(&yard, &["log"]),
        &["  waiting  ", &format!("subject: a.txt\n    joined request {id}")],
    );
    printed(&yard, &["decline", &id]);
    let learned = eventually("the refusal", || {
        Some(text(&result(client.request("tools/call", edit()))))
            .filter(|it| it.contains("declined"))
    });
    assert!(!learned.contains("It ran"), "{learned}");
    assert_has(
        &printed(&yard, &["log", "-n1"]),
        &["subject: a.txt", "reason: The call was declined", &format!("result of request {id}")],
    );
    assert_has(&printed(&yard, &["log"]), &[&format!("asked as request {id}")]);
}

#[test]
fn a_subfolder_names_the_workspace_that_asks() {
    let yard = Yard::new();
    yard.write("src/a", "");
    let mut client = serve(&yard, Generation::Old, json!({}));
    let id = ask(&mut client, "edit_file", edit()["arguments"].clone());
    for args in [&["approve", &id][..], &["decline", &id], &["approve", "--json"], &["approve"]] {
        let ran =
            Ran::from(yard.command().args(args).current_dir(yard.path("src")).output().unwrap());
        assert_has(&ran.stderr, &[&format!("`--workspace {}`", yard.workspace.display())]);
    }
}

#[test]
fn a_call_with_no_terminal_says_how_to_be_asked() {
    let ran = Yard::new().run(&["call", "save_to_file", "path=a", "content=a", "--approve=writes"]);
    assert_has(&ran.stdout, &["nobody can be asked", "Start `toolyard approve`"]);
}
