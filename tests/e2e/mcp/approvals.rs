//! Approvals as a question to the client, in both generations.

use serde_json::{Value, json};

use super::client::{Client, Generation, eventually, result, text};
use super::{fixtures, serve_with};
use crate::support::Yard;

pub const CAREFUL: &str = "[profiles.careful]\napprove = \"writes\"\n";

fn start(yard: &Yard, generation: Generation, config: &str) -> Client {
    start_as(yard, generation, config, json!({ "elicitation": {} }))
}

fn start_as(yard: &Yard, generation: Generation, config: &str, capabilities: Value) -> Client {
    yard.write("a.txt", "one\n");
    let mut command = serve_with(yard, &format!("{config}\n{CAREFUL}"));
    Client::start(command.args(["--profile", "careful"]), generation, capabilities)
}

pub fn edit() -> Value {
    json!({ "name": "edit_file", "arguments": { "path": "a.txt", "old_text": "one", "new_text": "two" } })
}

/// `call` once more, with a reply to the `input_required` result `asked`.
pub fn retry(mut call: Value, asked: &Value, action: &str) -> Value {
    call["requestState"] = asked["requestState"].clone();
    call["inputResponses"] = json!({ "approval": { "action": action } });
    call
}

/// A call that waits for its user.
struct Asked {
    call: Value,
    id: u64,
    /// The old generation's request to the client, or the new one's `input_required` result.
    question: Value,
}

impl Asked {
    fn new(client: &mut Client, call: Value) -> Self {
        let id = client.send("tools/call", call.clone());
        let question = match client.generation {
            Generation::Old => client.next("elicitation/create"),
            Generation::New => result(client.response(id)),
        };
        Self { call, id, question }
    }

    fn text(&self) -> &str {
        let request = self.question.pointer("/inputRequests/approval").unwrap_or(&self.question);
        request["params"]["message"].as_str().unwrap_or_else(|| panic!("{}", self.question))
    }

    /// Replies, and gives the id under which the call will be answered.
    fn send(&self, client: &mut Client, action: &str) -> u64 {
        if client.generation == Generation::New {
            return client.send("tools/call", retry(self.call.clone(), &self.question, action));
        }
        let reply =
            json!({ "jsonrpc": "2.0", "id": self.question["id"], "result": { "action": action } });
        client.write(format!("{reply}\n"));
        self.id
    }

    fn reply(&self, client: &mut Client, action: &str) -> Value {
        let id = self.send(client, action);
        client.response(id)
    }
}

#[test]
fn the_form_has_a_field_and_unticking_it_declines() {
    let yard = Yard::new();
    let mut client = start(&yard, Generation::New, "");
    for (ticked, text) in [(false, "one\n"), (true, "two\n")] {
        let asked = Asked::new(&mut client, edit()).question;
        let form = &asked["inputRequests"]["approval"]["params"]["requestedSchema"];
        assert_eq!(form["properties"]["approve"]["default"], true, "{form}");
        let mut reply = retry(edit(), &asked, "accept");
        reply["inputResponses"]["approval"]["content"] = json!({ "approve": ticked });
        assert_eq!(result(client.request("tools/call", reply))["isError"], !ticked);
        assert_eq!(yard.read("a.txt"), text);
    }
}

fn refusal(response: Value) -> String {
    let answer = result(response);
    assert_eq!(answer["isError"], true, "{answer}");
    text(&answer)
}

#[test]
fn an_approved_diff_is_committed_and_reads_are_not_asked_about() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = start(&yard, generation, "");
        let asked = Asked::new(&mut client, edit());
        assert!(asked.text().contains("-one\n+two"), "{}", asked.text());
        assert_eq!(text(&client.call("read_file", json!({ "path": "a.txt" }))), "one\n");

        assert_eq!(result(asked.reply(&mut client, "accept"))["isError"], false);
        assert_eq!(yard.read("a.txt"), "two\n");
    }
}

#[test]
#[ignore = "needs the test guests"]
fn the_tool_does_not_run_again_after_an_approval() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = start(&yard, generation, &fixtures());
        let call = json!({ "name": "test_write_unique", "arguments": { "path": "unique" } });
        let asked = Asked::new(&mut client, call);
        asked.reply(&mut client, "accept");
        assert!(asked.text().contains(&format!("+{}", yard.read("unique"))), "{}", asked.text());
    }
}

#[test]
fn a_declined_or_dismissed_change_is_dropped() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = start(&yard, generation, "");
        for action in ["decline", "cancel"] {
            let why = refusal(Asked::new(&mut client, edit()).reply(&mut client, action));
            assert!(why.contains("declined"), "{why}");
            assert_eq!(yard.read("a.txt"), "one\n");
        }
    }
}

#[test]
fn an_approval_works_once() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = start(&yard, generation, "");
        let first = Asked::new(&mut client, edit());
        first.reply(&mut client, "accept");
        yard.write("a.txt", "one\n");

        let second = Asked::new(&mut client, edit());
        let replay = first.send(&mut client, "accept");
        if generation == Generation::New {
            assert_eq!(client.response(replay)["error"]["code"], -32602);
        }
        refusal(second.reply(&mut client, "decline"));
        assert_eq!(yard.read("a.txt"), "one\n");
    }
}

#[test]
fn an_approval_expires() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = start(&yard, generation, "[limits]\napproval = \"300ms\"");
        let asked = Asked::new(&mut client, edit());
        eventually("the call to be logged", || {
            yard.run(&["log"]).stdout.contains("edit_file").then_some(())
        });
        let why = refusal(asked.reply(&mut client, "accept"));
        assert!(why.contains("expired"), "{why}");
        if generation == Generation::Old {
            let withdrawn = client.next("notifications/cancelled");
            assert_eq!(withdrawn["params"]["requestId"], asked.question["id"]);
        }
        client.close();
        assert_eq!(yard.read("a.txt"), "one\n");
    }
}

#[test]
fn a_file_that_changed_meanwhile_is_not_overwritten() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = start(&yard, generation, "");
        let asked = Asked::new(&mut client, edit());
        yard.write("a.txt", "one\nmine\n");
        let why = refusal(asked.reply(&mut client, "accept"));
        assert!(why.contains("a.txt"), "{why}");
        assert_eq!(yard.read("a.txt"), "one\nmine\n");
    }
}

#[test]
fn a_client_that_cannot_be_asked_is_refused() {
    for generation in Generation::BOTH {
        for capabilities in [json!({}), json!({ "elicitation": { "url": {} } })] {
            let yard = Yard::new();
            let mut client = start_as(&yard, generation, "", capabilities);
            let why = refusal(client.request("tools/call", edit()));
            assert!(why.contains("approval"), "{why}");
            assert_eq!(yard.read("a.txt"), "one\n");
        }
    }
}

#[test]
fn an_open_question_does_not_keep_the_server_alive() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = start(&yard, generation, "");
        Asked::new(&mut client, edit());
        client.close();
        assert_eq!(yard.read("a.txt"), "one\n");
    }
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    let yard = Yard::new();
    let mut client = start(&yard, Generation::Old, "");
    let asked = Asked::new(&mut client, edit());
    client.notify("notifications/cancelled", json!({ "requestId": asked.id }));
    assert_eq!(client.next("notifications/cancelled")["params"]["requestId"], asked.question["id"]);
    asked.send(&mut client, "accept");
    client.close();
    assert_eq!(yard.read("a.txt"), "one\n");
}

#[test]
fn a_state_opens_only_the_call_that_it_was_made_for() {
    let yard = Yard::new();
    let mut client = start(&yard, Generation::New, "");
    let asked = Asked::new(&mut client, edit());
    let good = retry(edit(), &asked.question, "accept");
    let damaged = format!("{}x", good["requestState"].as_str().unwrap());
    for (part, value) in
        [("/name", "save_to_file"), ("/arguments/new_text", "3"), ("/requestState", &damaged)]
    {
        let mut bad = good.clone();
        *bad.pointer_mut(part).unwrap() = value.into();
        assert_eq!(client.request("tools/call", bad)["error"]["code"], -32602, "{part}");
    }

    let mut stateless = good.clone();
    stateless.as_object_mut().unwrap().remove("requestState");
    assert_eq!(result(client.request("tools/call", stateless))["resultType"], "input_required");
    assert_eq!(yard.read("a.txt"), "one\n");

    // None of that has spoilt the real one, in which the order of the arguments is free.
    let mut reordered = good;
    reordered.sort_all_objects();
    assert_eq!(result(client.request("tools/call", reordered))["isError"], false);
    assert_eq!(yard.read("a.txt"), "two\n");
}

#[test]
fn a_retry_without_a_reply_is_asked_again() {
    let yard = Yard::new();
    let mut client = start(&yard, Generation::New, "");
    let first = Asked::new(&mut client, edit());
    let again = Asked::new(&mut client, retry(edit(), &first.question, "perhaps"));
    assert_eq!(again.text(), first.text());
    again.reply(&mut client, "accept");
    assert_eq!(yard.read("a.txt"), "two\n");
}

#[test]
fn the_oldest_of_too_many_waiting_calls_is_given_up() {
    let yard = Yard::new();
    let mut client = start(&yard, Generation::New, "");
    let waiting: Vec<_> = (0..65).map(|_| Asked::new(&mut client, edit())).collect();
    assert_eq!(waiting[0].reply(&mut client, "accept")["error"]["code"], -32602);
    assert_eq!(result(waiting[1].reply(&mut client, "accept"))["isError"], false);
}
