//! Commands that take long, run side by side, or go past a limit.

use std::fs;

use serde_json::json;

use super::{Site, assert_lacks, until};
use crate::support::{Ran, assert_has};

under_both!(
    a_long_command_lands_in_the_call_that_sees_it_end,
    a_conflict_does_not_run_it_again,
    a_change_that_cannot_land_keeps_its_output_and_says_why,
    an_approval_shows_the_line_and_a_repeat_says_that_it_is_old,
    a_question_names_the_hosts_and_the_line_that_was_waited_for,
    a_silent_command_shows_signs_of_life,
    only_a_command_that_still_runs_fails_the_command_line,
    no_process_is_left_behind,
    hosts_share_a_mirror_and_clean_spares_a_busy_one,
    limits_stop_it_and_drop_its_changes,
    long_output_keeps_its_start_and_end,
);

/// Gives a line that waits until the test writes `../gate/open`.
fn gate(site: &Site) -> String {
    site.write("../gate/closed", "");
    site.configure(&format!("exec.read = ['{}']", site.absolute("../gate")));
    format!("echo ready; until [ -e {} ]; do sleep 0.05; done", site.absolute("../gate/open"))
}

fn a_long_command_lands_in_the_call_that_sees_it_end(site: Site) {
    let (gate, mut agent) = (gate(&site), site.serve(&[]));
    let slow = agent.begin(&format!("echo 1 > slow; {gate}; echo done"));
    let stopped = agent.begin("echo 1 > stopped; echo ready; sleep 600");
    agent.ok("echo 2 > quick");
    assert_has(&agent.call("list_changes", json!({})), &["quick (created)"]);
    assert!(!site.has("slow"));

    site.write("../gate/open", "");
    let answer = agent.call("wait_command", json!({ "id": slow }));
    assert!(answer.starts_with("done\n[exit status 0]"), "{answer}");
    assert_has(&agent.call("wait_command", json!({ "id": stopped, "stop": true })), &["stopped"]);
    assert_eq!(agent.ok("ls"), "quick\nslow\n[exit status 0]");
    assert_has(&agent.call("wait_command", json!({ "id": slow })), &["ERROR: There is no command"]);
}

fn a_conflict_does_not_run_it_again(site: Site) {
    site.write("a.txt", "first\n");
    let (gate, mut agent) = (gate(&site), site.serve(&[]));
    let id = agent.begin(&format!("echo ran >> ~/runs; echo ours >> a.txt; touch b.txt; {gate}"));
    site.write("a.txt", "users\n");
    site.write("../gate/open", "");
    assert_has(&agent.call("wait_command", json!({ "id": id })), &["ERROR", "A conflict: a.txt"]);
    assert_eq!(agent.ok("cat ~/runs a.txt; ls"), "ran\nusers\na.txt\n[exit status 0]");
}

fn a_question_names_the_hosts_and_the_line_that_was_waited_for(site: Site) {
    let toolyard = env!("CARGO_BIN_EXE_toolyard");
    let questions = || site.outside(&format!("{toolyard} approve --json"));
    let mut agent = site.serve(&["--approve=writes", "--grant=exec:net=127.0.0.1:9"]);
    assert_has(&agent.run("true"), &["as request"]);
    assert_has(&questions(), &["It can connect to: 127.0.0.1:9"]);

    let (gate, mut agent) = (gate(&site), site.serve(&["--approve=writes"]));
    let id = agent.begin(&format!("touch made; {gate}"));
    site.write("../gate/open", "");
    assert_has(&agent.call("wait_command", json!({ "id": id })), &["as request"]);
    assert_has(&questions(), &["Allow `wait_command`", "By running: touch made; "]);
}

fn a_silent_command_shows_signs_of_life(site: Site) {
    let mut agent = site.serve(&[]);
    agent.call("run_command", json!({ "command": "sleep 600", "wait": 1.5 }));
    assert!(!agent.reported.is_empty() && agent.progress.is_empty(), "{}", agent.progress);
}

fn only_a_command_that_still_runs_fails_the_command_line(site: Site) {
    let call = |args: &[&str]| {
        let mut command = site.toolyard();
        Ran::from(command.args(["call", "--exec", "run_command"]).args(args).output().unwrap())
    };
    let left = call(&["command=sleep 600", "wait=0"]);
    assert!(left.code == Some(1) && left.stderr.contains("had not ended"), "{left:?}");
    assert_eq!(call(&["command=echo '[still running: 1]'"]).code, Some(0));
}

fn no_process_is_left_behind(site: Site) {
    let name = format!("left-{}", site.root.file_name().unwrap().display());
    let is_running = || {
        let is_it = |line: Vec<u8>| line.starts_with(name.as_bytes());
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .any(|it| fs::read(it.path().join("cmdline")).is_ok_and(is_it))
    };
    let leave = format!(
        "(setsid bash -c 'trap \"\" TERM HUP; touch $TMPDIR/up; exec -a {name} sleep 600' &); until [ -e $TMPDIR/up ]; do sleep 0.05; done; sleep 0.2"
    );
    let mut agent = site.serve(&[]);
    agent.ok(&leave);
    assert!(!is_running());

    let id = agent.begin(&format!("{leave}; echo ready; sleep 600"));
    until("it runs beside its command", is_running);
    agent.call("wait_command", json!({ "id": id, "stop": true }));
    assert!(!is_running());

    agent.begin(&format!("{leave}; echo ready; sleep 600"));
    until("it runs beside its command", is_running);
    agent.server.kill().unwrap();
    until("it has ended with toolyard", || !is_running());
}

fn limits_stop_it_and_drop_its_changes(site: Site) {
    site.configure("[exec]\nprocesses = 10\ndisk = '1MiB'");
    let mut agent = site.serve(&[]);
    agent.refused(
        "touch a; for n in {1..20}; do sleep 600 & done; wait",
        "`processes` under [exec]",
    );
    agent.refused("touch a; head -c 2000000 /dev/zero > $TMPDIR/big", "`disk` under [exec]");
    site.configure("exec.timeout = '300ms'");
    site.serve(&[]).refused("touch a; sleep 600", "`timeout` under [exec]");
    assert!(!site.has("a"));
}

fn long_output_keeps_its_start_and_end(site: Site) {
    let mut agent = site.serve(&[]);
    let answer = agent.ok("echo first; sleep 0.2; seq 200000; echo last >&2");
    assert_has(
        &answer,
        &["first\n1\n2\n", "bytes are left out here", "200000\nlast\n[exit status 0]"],
    );
    assert_has(&agent.progress, &["first"]);
    assert_lacks(&agent.ok("head -c 60000 /dev/zero | tr '\\0' '\\377'"), "Cut here");
}

fn hosts_share_a_mirror_and_clean_spares_a_busy_one(site: Site) {
    site.write("a.txt", "real\n");
    let (gate, mut first, mut second) = (gate(&site), site.serve(&[]), site.serve(&[]));
    first.ok("touch ~/kept");
    second.refused("echo dropped > a.txt; touch .envrc", "protect");
    assert_eq!(first.ok("cat a.txt; ls -A"), "real\na.txt\n[exit status 0]");

    let toolyard = |words| site.outside(&format!("{} {words}", env!("CARGO_BIN_EXE_toolyard")));
    let id = first.begin(&format!("{gate}; cat ~/kept a.txt"));
    toolyard("clean");
    site.write("../gate/open", "");
    assert_eq!(first.call("wait_command", json!({ "id": id })), "real\n[exit status 0]");
    toolyard("clean");
    first.ok("cat a.txt && ! test -e ~/kept");
    assert_has(&toolyard("doctor --exec").to_lowercase(), &[&format!("confined by {}", site.kind)]);
}

fn a_change_that_cannot_land_keeps_its_output_and_says_why(site: Site) {
    site.write("d/a", "a");
    let gate = gate(&site);
    let mut agent = site.serve(&[]);
    let id = agent.begin(&format!("{gate}; echo new > d/b"));
    site.outside("mv d e");
    site.write("../gate/open", "");
    assert_has(
        &agent.call("wait_command", json!({ "id": id })),
        &["ERROR", "A conflict: d changed"],
    );

    site.configure("limits.files = 5\nexec.allow = ['sh', 'echo']");
    let mut agent = site.serve(&[]);
    let answer = agent.run("sh -c 'echo made; touch 1 2 3 4 5 6 7'");
    assert_has(&answer, &["ERROR: made\n[exit status 0]", "`files`", "Nothing was changed"]);
    assert_has(&agent.run("echo a\necho b"), &["ERROR", "one line at a time"]);
    assert_eq!(agent.ok("echo 'a\nb' \\\nc\n"), "a\nb c\n[exit status 0]");
}

fn an_approval_shows_the_line_and_a_repeat_says_that_it_is_old(site: Site) {
    site.write("a", "1\n");
    let (mut agent, line) = (site.serve(&["--approve=writes"]), "cat a; echo 2 >> a");
    let toolyard = env!("CARGO_BIN_EXE_toolyard");
    let request = |answer: String| answer.split_once("as request ").unwrap().1[..10].to_owned();
    let id = request(agent.run(line));
    assert_has(&site.outside(&format!("{toolyard} approve --json")), &[line]);
    site.outside(&format!("{toolyard} approve {id}"));
    assert_has(&agent.ok(line), &["1\n[exit status 0]", "from before that wait"]);

    let id = request(agent.run(line));
    site.write("a", "edited\n");
    let failure = site.outside(&format!("! {toolyard} approve {id} 2>&1"));
    assert_has(&failure.to_lowercase(), &["conflict"]);
}
