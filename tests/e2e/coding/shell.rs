use serde_json::{Value, json};

use super::{desk_with_secrets, hurried_desk};
use crate::editing::Desk;
use crate::support::{Yard, assert_has};

fn script(command: &str) -> Value {
    json!({ "command": command })
}

#[tokio::test]
async fn runs_bash_with_the_usual_commands() {
    let files =
        [("a.txt", "b 2\na 1\n"), ("sub/c.json", r#"{"k": [1, 2]}"#), ("s.sh", "echo hi $1")];
    let desk = Desk::new(&files).await;
    for (command, output) in [
        ("sort a.txt | awk '{ sum += $2; print $1 } END { print sum }'", "a\nb\n3\n"),
        ("for f in *.txt sub/*; do basename $f; done", "a.txt\nc.json\n"),
        ("find . -name '*.json' | xargs jq -c .k", "[1,2]\n"),
        ("grep -rn 'a 1' . | sed s/a/A/", "./A.txt:2:a 1\n"),
        ("cd sub && ls 2>/dev/null; cat <<END\n$((6 * 7))\nEND", "c.json\n42\n"),
        ("date -d @86400 +%F", "1970-01-02\n"),
        ("bash s.sh you; sleep 0.01 & wait", "hi you\n"),
        ("t=$(mktemp); echo x > $t; cat $t <(echo y)", "x\ny\n"),
        ("n=0; while ((n < 20000)); do ((n++)); done; echo $n", "20000\n"),
    ] {
        assert_eq!(desk.ok("run_shell", script(command)).await, format!("{output}[exit status 0]"));
    }
}

#[tokio::test]
async fn file_commands_work_on_the_real_files() {
    let desk = Desk::new(&[("a", "1\n")]).await;
    let command =
        "set -e; mkdir -p d/e; cp a d/e/b; echo 2 >> d/e/b; cp -r d copy; rm -r d; touch a new copy
                   mkdir /tmp/t; echo 3 > /tmp/t/c; mv /tmp/t t; ln -s a link; cat link
                   tar czf /tmp/x.tgz copy; mkdir out; tar xzf /tmp/x.tgz -C out";
    let text = desk.ok("run_shell", script(command)).await;
    assert!(text.starts_with("1\n[exit status 0]") && !text.contains("Refused"), "{text}");
    assert_eq!(
        ["out/copy/e/b", "t/c", "new"].map(|path| desk.yard.read(path)),
        ["1\n2\n", "3\n", ""]
    );
    assert!(!desk.path("d").exists());
}

#[cfg(unix)]
#[tokio::test]
async fn sed_in_place_keeps_the_mode() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    let desk = Desk::new(&[("run", "a\r\n")]).await;
    fs::set_permissions(desk.path("run"), fs::Permissions::from_mode(0o755)).unwrap();
    desk.ok("run_shell", script("sed -i s/a/b/ run")).await;
    assert_eq!(desk.bytes("run"), b"b\r\n");
    assert_eq!(fs::metadata(desk.path("run")).unwrap().permissions().mode() & 0o777, 0o755);
}

#[tokio::test]
async fn a_script_that_ends_keeps_its_changes_whatever_its_status() {
    let desk = Desk::new(&[]).await;
    let text = desk.ok("run_shell", script("echo x > a; cat missing; grep y a")).await;
    assert!(
        text.starts_with("[stderr]\ncat: missing: No such file or directory\n[exit status 1]"),
        "{text}"
    );
    assert_eq!(desk.bytes("a"), b"x\n");
    assert_has(&desk.err("run_shell", script("if then")).await, &["syntax error"]);
}

#[tokio::test]
async fn bytes_that_are_not_utf8_pass_through_filters_and_variables() {
    let desk = Desk::new(&[]).await;
    desk.yard.write("latin", b"caf\xe9\n");
    let command =
        r#"x=$(sort latin | sed s/c/C/); echo "$x" > copy; iconv -f latin1 -t utf-8 latin > text"#;
    desk.ok("run_shell", script(command)).await;
    assert_eq!([desk.bytes("copy"), desk.bytes("text")], [&b"Caf\xe9\n"[..], "café\n".as_bytes()]);
}

#[cfg(unix)]
#[test]
fn the_execute_bit_is_shown_set_and_undone() {
    use std::os::unix::fs::PermissionsExt;

    let yard = Yard::new();
    let path = yard.write("s", "echo ran\n");
    let is_runnable = || path.metadata().unwrap().permissions().mode() & 0o100 != 0;
    let ran = yard.run(&["call", "run_shell", "command=chmod +x s; ls -l s; ./s"]);
    assert_has(&ran.stdout, &["-rwx", "\nran\n"]);
    assert!(is_runnable());
    assert_eq!(yard.run(&["undo"]).code, Some(0));
    assert!(!is_runnable());
}

#[tokio::test]
async fn a_folder_that_holds_a_hidden_file_is_not_reported_as_removed() {
    let desk = Desk::new(&[("n/key.pem", "s3cret")]).await;
    let text = desk.call("run_shell", script("rm -rf n")).await.text();
    assert_has(&text, &["rm: cannot remove 'n'", "[exit status 1]"]);
}

#[tokio::test]
async fn a_long_loop_and_a_long_listing_are_complete() {
    let desk = Desk::new(&[]).await;
    let command = "seq 10000 > /tmp/n; n=0; while read -r l; do n=$l; done < /tmp/n; echo $n
        d=/tmp$(printf /%0200d $(seq 9)); mkdir -p $d; cd $d; touch $(seq 600)
        find $d -type f | wc -l";
    assert_eq!(desk.ok("run_shell", script(command)).await, "10000\n600\n[exit status 0]");
}

#[tokio::test]
async fn git_is_refused_with_the_list_and_nothing_is_lost() {
    let desk = Desk::new(&[("a", "kept")]).await;
    let text = desk.err("run_shell", script("git show HEAD:a > a 2>/dev/null")).await;
    assert_has(&text, &["Refused: `git`"]);
    assert_has(&text, &[" find fmt fold grep "]);
    assert_eq!(desk.bytes("a"), b"kept");
}

#[test]
fn a_configured_list_holds_however_a_command_is_reached() {
    let yard = Yard::new();
    yard.write("a", "text\n");
    yard.write("s.sh", "rev a");
    let run = |commands: &str, command: &str| {
        yard.write("../shell.toml", format!("[plugins.coding]\ncommands = [{commands}]"));
        let mut call = yard.command();
        call.args(["call", "run_shell", &format!("command={command}"), "--config"]);
        let output = call.arg(yard.path("../shell.toml")).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let ways = [
        "rev a",
        "echo a | xargs rev",
        r"find . -name a -exec rev {} \;",
        "eval 'rev a'",
        "command rev a",
        "command -p rev a",
        "/usr/bin/rev a",
        "env rev a",
        "timeout 5 rev a",
        "bash -c 'rev a'",
        "echo $(rev a)",
        ". ./s.sh",
        "exec rev a",
    ];
    let runners = r#""env", "find", "timeout", "xargs""#;
    let allowed = run(&format!(r#"{runners}, "rev""#), &ways.join("\n"));
    assert_eq!(allowed.matches("txet").count(), ways.len(), "{allowed}");
    assert_has(&run("", "rev a"), &["it allows nothing."]);
    for way in ways {
        let refused = run(runners, way);
        assert!(!refused.contains("txet"), "{way}: {refused}");
        assert_has(&refused, &["Refused: `rev`"]);
        assert_has(&refused, &["allows: env find timeout xargs."]);
    }
}

#[tokio::test]
async fn long_output_keeps_its_ends() {
    let desk = Desk::new(&[]).await;
    let text = desk.ok("run_shell", script("seq 50000; echo oops >&2")).await;
    assert!(text.starts_with("1\n2\n") && text.ends_with("50000\n[stderr]\noops\n[exit status 0]"));
    assert_has(&text, &["bytes left out"]);
}

#[tokio::test]
async fn the_command_that_read_file_gives_for_a_long_line_goes_on_where_it_stopped() {
    let line: String = (0..1_000_000).map(|n| format!("{n:07},")).collect();
    let desk = Desk::new(&[("it's long", &format!("first\n{line}\n"))]).await;
    let read = desk.ok("read_file", json!({ "path": "it's long", "offset": 2 })).await;
    let (start, note) = read.split_once("…\n").unwrap();
    let next = desk.ok("run_shell", script(note.split('`').nth(1).unwrap())).await;
    let next = next.strip_suffix("\n[exit status 0]").unwrap();
    assert!(next.len() > 1000 && line.starts_with(&format!("{start}{next}")));
}

#[tokio::test]
async fn cannot_read_a_hidden_file_or_leave_the_workspace() {
    let desk = desk_with_secrets().await;
    assert_eq!(
        desk.ok("run_shell", script("ls -A; grep -r -e s3cret -e public .")).await,
        "open\n./open:public\n[exit status 0]"
    );
    for command in
        ["cat .env", "cat ../outside", "echo x > ../outside", "ln -s ../outside l; cat l"]
    {
        let text = desk.call("run_shell", script(command)).await.text();
        assert!(text.contains("Refused") && !text.contains("s3cret"), "{command}: {text}");
    }
    assert_eq!(desk.bytes("../outside"), b"s3cret");
}

#[tokio::test]
async fn a_loop_or_a_sleep_is_stopped_at_the_deadline() {
    let desk = hurried_desk().await;
    for rest in ["while :; do :; done", "sleep 3600"] {
        assert_has(
            &desk.err("run_shell", script(&format!("echo > a; {rest}"))).await,
            &["timed out"],
        );
        assert!(!desk.path("a").exists());
    }
}
