//! An answer reports the refusals that mattered, and no probing.

use serde_json::json;
use toolyard::CallOutcome;

use super::desk_with_secrets;

/// Each refusal in an answer, up to the layer that made it.
fn refusals(text: &str) -> Vec<&str> {
    text.lines()
        .filter_map(|line| Some(line.strip_prefix("Refused: ")?.split_once(", by")?.0))
        .collect()
}

#[tokio::test]
async fn the_shell_reports_what_was_asked_for_and_not_what_rg_looks_for() {
    let desk = desk_with_secrets().await;
    let outside = format!("read {}", desk.yard.root.join("outside").display());
    for (command, expected) in [
        ("rg public", vec![]),
        ("rg public; git status", vec![]),
        ("rg public; cat .env", vec!["read .env"]),
        ("rg public; cat ../outside 2>/dev/null", vec![&outside]),
        ("rg public; a=out; cat ../${a}side", vec![&outside]),
        ("rg public; test -f .env", vec![]),
    ] {
        let text = desk.call("run_shell", json!({ "command": command })).await.text();
        assert_eq!(refusals(&text), expected, "{command}: {text}");
    }
}

#[tokio::test]
async fn a_python_failure_is_not_blamed_on_the_interpreters_probing() {
    let desk = desk_with_secrets().await;
    let probe = "import os, linecache, mimetypes, warnings
for depth in range(300): os.path.exists('../' + str(depth))
mimetypes.guess_type('a.txt'); linecache.getline(os.__file__, 1); warnings.warn('w')\n";
    for (code, expected) in [
        ("import json; json.loads('{')", vec![]),
        ("import inspect, json; inspect.getsource(json)", vec![]),
        ("open('.e' + 'nv')", vec!["read .env"]),
        ("try: open('.e' + 'nv')\nexcept OSError: raise ValueError from None", vec!["read .env"]),
        ("try: open('.e' + 'nv')\nexcept OSError: pass", vec![]),
    ] {
        let text =
            desk.call("run_python", json!({ "code": format!("{probe}{code}") })).await.text();
        assert_eq!(refusals(&text), expected, "{code}: {text}");
    }
}

#[tokio::test]
async fn asking_whether_a_file_is_there_gets_a_caveat_and_no_advice() {
    let desk = desk_with_secrets().await;
    let caveat = format!("absent even if there: {}.", desk.yard.root.join("outside").display());
    for (tool, arguments) in [
        ("run_python", json!({ "code": "import os; print(os.path.exists('../outside'))" })),
        ("run_shell", json!({ "command": "test -f ../outside || echo False" })),
    ] {
        let text = desk.call(tool, arguments).await.text();
        assert!(text.starts_with("False\n") && text.ends_with(&caveat), "{text}");
        assert!(!text.contains("Refused") && !text.contains("grant"), "{text}");
    }
}

#[tokio::test]
async fn probes_are_logged_apart_and_do_not_make_a_failure_a_refusal() {
    let desk = desk_with_secrets().await;
    desk.err("run_python", json!({ "code": "import os; os.path.exists('.e' + 'nv'); 1/0" })).await;
    let entry = desk.host.log(1).await.unwrap().pop().unwrap();
    assert_eq!((entry.outcome, entry.refusals.len()), (CallOutcome::Error, 0));
    assert_eq!(entry.probes, [".env"]);
}
