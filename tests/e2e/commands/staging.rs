//! What a command does to the workspace is one change like any other.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::{Agent, Site, assert_lacks};
use crate::support::{Ran, assert_has};

under_both!(
    the_temporary_folder_lasts_for_one_command,
    files_modes_and_links_land_and_are_undone,
    any_script_leaves_what_it_leaves_outside,
    a_write_against_a_rule_drops_everything,
    a_dry_run_lands_nothing,
    a_command_that_outlasts_toolyard_call_fails_it,
    a_ruined_mirror_is_made_again,
    paths_are_the_real_ones,
    caches_last_privately_and_follow_the_user,
    python_sees_edits_of_one_size_within_one_second,
    an_allow_list_leaves_no_shell,
    it_works_for_a_user_who_is_not_root,
);

const SNAPSHOT: &str = r"find . -mindepth 1 \( -type f -printf '%p %m ' -exec cksum {} \; -o -printf '%p %y %l\n' \) | sort";

fn python_sees_edits_of_one_size_within_one_second(site: Site) {
    let mut agent = site.serve(&[]);
    for number in 0..6 {
        site.write("value.py", format!("print({number})\n"));
        assert_eq!(agent.ok("python3 -c 'import value'"), format!("{number}\n[exit status 0]"));
    }
}

fn files_modes_and_links_land_and_are_undone(site: Site) {
    site.outside(
        "mkdir -p docs/a gone; echo 1 > docs/a/x; echo 2 > gone/y; echo 3 > run; echo 4 > edit",
    );
    let (before, mut agent) = (site.outside(SNAPSHOT), site.serve(&[]));
    assert_eq!(agent.ok("cat edit; touch edit; cp run r; mv r run"), "4\n[exit status 0]");

    let answer = agent
        .fails("mv docs manual; rm -rf gone; chmod +x run; echo 5 > edit; ln -s edit link; exit 3");
    assert_has(
        &answer,
        &["[exit status 3]", "manual/a/x (moved from docs/a/x)", "gone/y (deleted)"],
    );
    assert_has(&agent.call("list_changes", json!({})), &["by run_command", "-4\n+5"]);
    assert_eq!(fs::metadata(site.path("run")).unwrap().mode() & 0o100, 0o100);
    assert!(site.read("link") == "5\n" && !site.has("docs") && !site.has("gone"));

    site.undo();
    assert_eq!(site.outside(SNAPSHOT), before);
    assert_has(&agent.ok(SNAPSHOT), &[&before]);
}

/// The same seeded scripts run in a plain folder and through toolyard.
fn any_script_leaves_what_it_leaves_outside(site: Site) {
    let names = ["a", "b", "a/b", "b/a", "'é x'", "$'\\xff'", "a/b/c"];
    let verbs = [
        "mkdir -p A",
        "echo N > A",
        "echo N >> A",
        "rm -rf A",
        "mv -T A B",
        "cp -rT A B",
        "test -f A && chmod 755 A",
        "test -f A && chmod 640 A",
        "ln -sT none A",
    ];
    let mut seed = 7_usize;
    let mut pick = |count: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % count
    };
    let mut agent = site.serve(&[]);
    site.outside("mkdir ../plain");
    for round in 0..25 {
        let mut step = || {
            let (a, b) = (names[pick(names.len())], names[pick(names.len())]);
            verbs[pick(verbs.len())]
                .replace('A', a)
                .replace('B', b)
                .replace('N', &round.to_string())
        };
        let script = format!("{{ {}; }} 2>/dev/null; true", [(); 5].map(|()| step()).join("; "));
        agent.ok(&script);
        let expected = site.outside(&format!("set +e; cd ../plain; {script}; {SNAPSHOT}"));
        assert_eq!(site.outside(SNAPSHOT), expected, "{script}");
    }
}

fn a_write_against_a_rule_drops_everything(site: Site) {
    site.write(".vscode/tasks.json", "{}");
    site.write("app/.env", "KEY=1");
    site.write("app/a.txt", "");
    let mut agent = site.serve(&[]);
    agent.refused("echo a > a.txt; echo x > .vscode/tasks.json", "the default protect rule");
    agent.refused("echo a > a.txt; echo x > app/.env", "the default hide rule");
    assert!(!site.has("a.txt"));
    assert_eq!(agent.ok("ls; cat .vscode/tasks.json"), "app\n{}\n[exit status 0]");
    assert_has(&agent.ok("rm -rf app"), &["\"app\" stays, for a hidden file"]);
    assert!(site.read("app/.env") == "KEY=1" && !site.has("app/a.txt"));

    site.configure("limits = { files = 5, writes = '1KiB' }");
    let mut agent = site.serve(&[]);
    assert_has(&agent.run("touch {1..9}"), &["ERROR", "`files` under [limits]"]);
    assert_has(&agent.run("head -c 5000 /dev/zero > 1"), &["ERROR", "`writes` under [limits]"]);
    assert!(!site.has("1"));
}

fn a_dry_run_lands_nothing(site: Site) {
    let call = ["call", "--exec", "--dry-run", "run_command", "command=echo new > a.txt"];
    let ran = Ran::from(site.toolyard().args(call).output().unwrap());
    assert_has(&(ran.stdout + &ran.stderr), &["a.txt", "+new"]);
    assert!(!site.has("a.txt"));
    site.serve(&[]).fails("cat a.txt");
}

fn a_command_that_outlasts_toolyard_call_fails_it(site: Site) {
    let call = ["call", "--exec", "run_command", "command=touch a; sleep 600", "wait=0.1"];
    let ran = Ran::from(site.toolyard().args(call).output().unwrap());
    assert_eq!((ran.code, site.has("a")), (Some(1), false));
    assert_has(&ran.stderr, &["it is stopped"]);
}

fn paths_are_the_real_ones(site: Site) {
    site.write("src/a.txt", "text\n");
    let (mut agent, src) = (site.serve(&[]), site.absolute("src"));
    let answer = agent.call(
        "run_command",
        json!({ "command": format!("pwd -P; cat {src}/a.txt"), "cwd": "src" }),
    );
    assert_eq!(answer, format!("{src}\ntext\n[exit status 0]"));
    for cwd in ["..", "missing", "src/a.txt"] {
        assert_has(
            &agent.call("run_command", json!({ "command": "true", "cwd": cwd })),
            &["ERROR: Cannot enter"],
        );
    }
}

fn caches_last_privately_and_follow_the_user(site: Site) {
    site.configure("exec.caches = ['out']");
    site.outside("mkdir -p node_modules/a out target; echo 1 > node_modules/a/v; echo seed > out/o; echo source > target/t");
    let mut agent = site.serve(&[]);
    let answer = agent.ok("cat node_modules/a/v out/o target/t; echo 2 > node_modules/b; mkdir build; touch build/CACHEDIR.TAG; echo own > build/app");
    assert_has(&answer, &["1\nseed\nsource\n", "lasts for later commands"]);
    assert_lacks(&answer, "Change");
    assert!(!site.has("node_modules/b") && !site.has("build"));
    assert_eq!(agent.ok("cat node_modules/b build/app"), "2\nown\n[exit status 0]");

    // A second command at the same time has them too, and what it installs lasts.
    let server = agent.begin("echo ready; sleep 600");
    assert_has(&agent.ok("cat node_modules/b; echo 3 > node_modules/c"), &["2\n"]);
    agent.call("wait_command", json!({ "id": server, "stop": true }));
    assert_has(&site.serve(&[]).ok("cat node_modules/c"), &["3\n"]);

    site.outside(
        "echo 10 > node_modules/a/v; mkdir build; touch build/CACHEDIR.TAG; echo users > build/app",
    );
    assert_eq!(
        agent.ok("cat node_modules/a/v; ls node_modules; ! test -e build/app"),
        "10\na\n[exit status 0]"
    );
    assert_has(&agent.ok("rm -r node_modules"), &["only a copy was removed"]);
    site.outside("rm -r node_modules");
    agent.ok("! test -e node_modules");
}

fn an_allow_list_leaves_no_shell(site: Site) {
    site.configure("exec.allow = ['echo', 'ls -a']");
    let mut agent = site.serve(&[]);
    assert_eq!(agent.ok("echo '$(touch a)' $HOME *"), "$(touch a) $HOME *\n[exit status 0]");
    agent.ok("ls -a");
    for line in ["ls", "ls -al", "/bin/echo", "X=1 echo", ""] {
        assert_has(&agent.run(line), &["ERROR", "`allow` under [exec]"]);
    }
    assert_has(&agent.run("echo a && touch a"), &["ERROR", "needs a shell"]);
    assert!(!site.has("a"));
}

fn it_works_for_a_user_who_is_not_root(site: Site) {
    let mut command = site.toolyard();
    if rustix::process::geteuid().is_root() {
        let program = env!("CARGO_BIN_EXE_toolyard");
        site.outside(&format!(
            "rm ../home/cache/compiled; chown -R 65534:65534 ..; ln {program} .. || cp {program} .."
        ));
        command = site.program(&site.absolute("../toolyard"));
        std::os::unix::process::CommandExt::uid(&mut command, 65534);
        std::os::unix::process::CommandExt::gid(&mut command, 65534);
    }
    let mut agent = Agent::start(command.args(["serve", "--exec"]));
    agent.ok(
        "mkdir a $TMPDIR/t; echo 1 > a/b; touch $TMPDIR/t/u; chmod 444 a/b; chmod 0 a $TMPDIR/t",
    );
    agent.ok("rm -f a/b; echo 2 > a/b");
    assert_eq!(site.read("a/b"), "2\n");
    assert_has(&agent.ok("echo 3 > a/b; chmod 0 a/b"), &["stays readable for its owner"]);
    let newest = agent.call("list_changes", json!({ "limit": 1 }));
    let id = newest.split(|c: char| !c.is_ascii_hexdigit()).find(|it| it.len() >= 8);
    assert_lacks(&agent.call("undo_change", json!({ "id": id })), "ERROR");
    assert_eq!(site.read("a/b"), "2\n");
}

fn a_ruined_mirror_is_made_again(site: Site) {
    site.write("a.txt", "");
    let mut agent = site.serve(&[]);
    agent.refused("d=$(printf %0200d 0); for n in {1..25}; do mkdir $d; cd $d; done", "too long");
    assert_has(&agent.ok("mkfifo pipe; chmod 0 ."), &["\"pipe\" is left out"]);
    assert_eq!(agent.ok("ls"), "a.txt\n[exit status 0]");
}

fn the_temporary_folder_lasts_for_one_command(site: Site) {
    let mut agent = site.serve(&[]);
    agent.ok("cd $TMPDIR; mkdir left; touch left/f left-too; chmod 0 left .");
    assert_eq!(agent.ok("find $TMPDIR -name 'left*'"), "[exit status 0]");
    assert_has(&agent.fails("cat $TMPDIR/left-too"), &["an empty $TMPDIR"]);
}
