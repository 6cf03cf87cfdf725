//! `toolyard tools`, `call`, `log` and `undo`, and the flags that they share.

use serde_json::{Value, json};

use super::text;
use crate::support::{Ran, Yard, assert_has, guest};

#[test]
fn call_exits_with_0_with_1_for_a_failure_and_with_2_for_misuse() {
    let yard = Yard::new();
    yard.write("a.txt", "one\ntwo\n");
    let cases: [(&[_], _, _); 10] = [
        (&["call", "read_file", "path=a.txt", "offset=2"], 0, "two\n"),
        (&["call", "read_file", "--args", r#"{"path": "a.txt"}"#], 0, "one\ntwo\n"),
        (&["call", "read_file", "path=b.txt"], 1, "b.txt"),
        (&["call", "read_file", "paht=a.txt"], 1, "Did you mean `path`?"),
        (&["call", "read_fiel"], 2, "Did you mean `read_file`?"),
        (&["call", "read_file", "a.txt"], 2, "KEY=VALUE"),
        (&["call", "read_file", "--args", "[]"], 2, "no JSON object"),
        (&["call", "read_file", "--workspace", "missing"], 2, "cannot open the workspace missing"),
        (
            &["call", "save_to_file", "path=a.txt", "content=", "--read-only"],
            2,
            "unknown tool `save_to_file`: `--read-only` or the profile leaves it out",
        ),
        (&["call", "run_command", "command=true"], 2, "`--exec` adds it"),
    ];
    for (args, code, words) in cases {
        let ran = yard.run(args);
        assert_eq!(ran.code, Some(code), "{args:?}: {ran:?}");
        assert_has(if code == 2 { &ran.stderr } else { &ran.stdout }, &[words]);
    }
}

#[test]
fn a_value_that_looks_like_json_stays_text_where_the_tool_takes_text() {
    let yard = Yard::new();
    let ran = yard.run(&["call", "save_to_file", "path=1", r#"content={"a":  "b=c"}"#, "--json"]);
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap()["isError"], false);
    assert_eq!(yard.read("1"), r#"{"a":  "b=c"}"#);
}

#[test]
fn a_dry_run_shows_its_diff_once_and_whole() {
    let yard = Yard::new();
    let long = "x".repeat(5000);
    let tools: [&[_]; 2] = [
        &["edit_file", "path=a.txt", "old_text=cat", "new_text=dog"],
        &["replace_in_files", "pattern=cat", "replacement=dog"],
    ];
    for tool in tools {
        let preview = || yard.run(&[&["call", "--dry-run"], tool].concat()).stdout;
        for text in ["one\ncat\ntwo\n", "one\r\ncat\r\n", "cat"] {
            yard.write("a.txt", text);
            assert_eq!(preview().matches("\n+dog").count(), 1, "{}", preview());
        }
        // The tool's own diff cuts such a line.
        yard.write("a.txt", format!("cat{long}\n"));
        assert_has(&preview(), &[&format!("\n+dog{long}\n")]);
    }
}

#[test]
fn a_change_can_be_previewed_made_reviewed_undone_and_redone() {
    let yard = Yard::new();
    yard.write("a.txt", "old\n");
    let save = ["call", "save_to_file", "path=a.txt", "content=new\n"];
    assert_has(
        &yard.run(&[&save[..], &["--dry-run"]].concat()).stdout,
        &["dry run", "-old\n+new\n"],
    );
    assert_eq!(yard.read("a.txt"), "old\n");

    let saved = yard.run(&save).stdout;
    let changes = yard.run(&["log", "--changes"]).stdout;
    let id = changes.split_whitespace().next().unwrap();
    assert_has(&saved, &[&format!("Change {id}: a.txt (modified).")]);
    assert_has(
        &yard.run(&["log"]).stdout,
        &["save_to_file", &format!("change {id}: a.txt"), "dry run"],
    );
    assert_has(&yard.run(&["log", id]).stdout, &["-old\n+new\n"]);

    for expected in ["old\n", "new\n"] {
        assert_eq!(yard.run(&["undo"]).code, Some(0));
        assert_eq!(yard.read("a.txt"), expected);
    }
    yard.write("a.txt", "edited by hand\n");
    let refused = yard.run(&["undo", id]);
    assert_eq!(refused.code, Some(1));
    assert_has(&refused.stderr, &["a.txt"]);
    assert_eq!(yard.read("a.txt"), "edited by hand\n");
}

#[test]
fn in_the_root_or_home_folder_file_tools_answer_with_the_fix() {
    let yard = Yard::new();
    yard.write("a.txt", "text");
    let read = ["call", "read_file", "path=a.txt"];
    let in_root = Ran::from(yard.command().current_dir("/").args(read).output().unwrap());
    let in_home =
        Ran::from(yard.command().env("HOME", &yard.workspace).args(read).output().unwrap());
    for ran in [in_root, in_home] {
        assert_eq!(ran.code, Some(1));
        assert_has(&ran.stdout, &["--workspace DIR"]);
    }
    let named =
        yard.command().current_dir("/").args(read).arg("--workspace").arg(&yard.workspace).output();
    assert_eq!(Ran::from(named.unwrap()).stdout, "text\n");
}

#[test]
fn configuration_never_loads_from_the_workspace_by_itself() {
    let yard = Yard::new();
    yard.write("toolyard.toml", "expose = ['.env']\n");
    yard.write(".env", "private");
    assert_eq!(yard.run(&["call", "read_file", "path=.env"]).code, Some(1));
    assert_eq!(
        yard.run(&["call", "read_file", "path=.env", "--config", "toolyard.toml"]).stdout,
        "private\n"
    );
}

#[test]
fn read_only_drops_every_tool_that_is_not_read() {
    let yard = Yard::new();
    let listed = |flags: &[&str]| {
        let ran = yard.run(&[&["tools", "--json"], flags].concat());
        serde_json::from_str::<Value>(&ran.stdout).unwrap()["tools"].as_array().unwrap().clone()
    };
    let mut readers = listed(&[]);
    readers.retain(|tool| tool["annotations"]["readOnlyHint"] == json!(true));
    assert!(readers.len() >= 3);
    assert_eq!(listed(&["--read-only"]), readers);
}

#[test]
#[ignore = "needs the test guests"]
fn tools_shows_what_each_plugin_reaches_and_what_it_lacks() {
    let yard = Yard::new();
    let plugin = format!("probe={}", text(&guest("probe")));
    let ran = yard.run(&["tools", "--plugin", &plugin, "--grant", "probe:workspace=read"]);
    let probe = "  probe reaches the workspace (read)\n      \
        lacks workspace write: --grant probe:workspace=write\n      lacks state: --grant probe:state\n";
    assert_has(
        &ran.stdout,
        &["editing\n  read_file(path, offset?, limit?, numbered?)  [read]\n", probe],
    );
    assert_has(&ran.stdout, &["editing reaches the workspace (write)", "research reaches nothing"]);
}

#[test]
#[ignore = "needs the test guests"]
fn what_a_guest_prints_goes_to_the_log_under_its_name() {
    let yard = Yard::new();
    let plugin = format!("p={}", text(&guest("probe")));
    let ran = yard.run(&["call", "p_print", "text=one\nerror: two", "--plugin", &plugin]);
    assert_eq!(
        (ran.stdout.as_str(), ran.stderr.as_str()),
        ("Done.\n", "[p] one\n[p] error: two\n")
    );
}

#[test]
fn every_command_has_an_example_in_its_help_and_a_completion() {
    let yard = Yard::new();
    let completions = yard.run(&["completions", "fish"]).stdout;
    let commands = "serve connect tools call log undo checkpoint diff rewind approve decline doctor clean agent new build pack inspect check push lock completions";
    for command in commands.split(' ') {
        assert_has(
            &yard.run(&[command, "--help"]).stdout,
            &["Example", &format!("toolyard {command}")],
        );
        assert_has(&completions, &[&format!("-a \"{command}\"")]);
    }
}

#[cfg(unix)]
#[test]
fn a_typed_folder_may_be_a_look_alike_or_a_link_but_not_one_that_leads_out() {
    let yard = Yard::new();
    yard.write("Bob\u{2019}s/a.txt", "text");
    yard.write("../outside/b.txt", "text");
    std::os::unix::fs::symlink("Bob\u{2019}s", yard.path("in")).unwrap();
    std::os::unix::fs::symlink("../outside", yard.path("out")).unwrap();
    let plugin = crate::support::repo().join("tests/fixtures/frozen/frozen.wasm");
    let tally = |folder: &str| {
        let plugin = plugin.to_str().unwrap();
        yard.run(&["call", "frozen_tally", "--plugin", plugin, &format!("folder={folder}")]).stdout
    };
    for folder in ["Bob's", "in", "../outside"] {
        assert_has(&tally(folder), &[r#""files":1"#]);
    }
    assert_has(&tally("out"), &["is a link: name the folder that it leads to"]);
    assert_has(&yard.run(&["call", "list_workspace_files", "path=Bob's"]).stdout, &["s/a.txt"]);
}
