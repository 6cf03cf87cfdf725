//! A commit that is killed, or runs out of space, at any step.

use std::os::unix::process::ExitStatusExt;
use std::process::Output;

use super::*;
use crate::support::Ran;

/// One of each kind of edit, and some inside a folder that moves.
const SCRIPT: &str = "write a new; write b new; rm c; mkdirs new/deep; write new/deep/d new; rmtree gone; \
    append tree/x !; rm tree/y; mv tree new/tree; mv e f; rm link; ln b link; rm turns; mkdir turns";

fn populated() -> Yard {
    let yard =
        yard_with(&["a", "b", "c", "e", "f", "gone/x", "tree/x", "tree/y", "tree/z", "turns"]);
    link(&yard, "link", "a");
    chmod(&yard, "a", 0o750);
    yard
}

type Snapshot = BTreeMap<PathBuf, Entry>;

fn old_and_new() -> (Snapshot, Snapshot) {
    let yard = populated();
    let old = snapshot(&yard.workspace);
    assert!(commit_with(&yard, "").status.success());
    (old, snapshot(&yard.workspace))
}

fn commit_with(yard: &Yard, faults: &str) -> Output {
    command(yard, SCRIPT).env("TOOLYARD_FAULTS", faults).output().unwrap()
}

fn was_killed(output: &Output) -> bool {
    output.status.signal() == Some(libc::SIGKILL)
}

/// Starts again, and says whether the change landed. History must agree, and be able to undo it.
async fn has_landed(yard: &Yard, (old, new): &(Snapshot, Snapshot), case: &str) -> bool {
    let (_host, scope) = start(yard.builder()).await;
    let now = snapshot(&yard.workspace);
    assert!(now == *old || now == *new, "{case} left a mix: {now:#?}");
    assert_eq!(scope.history().await.unwrap().len(), usize::from(now == *new), "{case}");
    if now == *new {
        scope.undo(None).await.unwrap();
        assert_eq!(snapshot(&yard.workspace), *old, "{case}");
    }
    now == *new
}

/// Kills the commit at each step after `first`, and says for each whether it landed.
async fn kill_at_each_step(first: usize, other_faults: &str) -> Vec<bool> {
    let states = old_and_new();
    let mut landed = Vec::new();
    for step in first + 1.. {
        let (yard, faults) = (populated(), format!("kill:{step},{other_faults}"));
        if !was_killed(&commit_with(&yard, &faults)) {
            break;
        }
        landed.push(has_landed(&yard, &states, &faults).await);
    }
    landed
}

/// The first step at which a killed commit is finished rather than taken back.
fn turning_point(landed: &[bool]) -> usize {
    landed.iter().position(|&landed| landed).unwrap() + 1
}

#[cfg(debug_assertions)]
#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_kill_at_any_step_leaves_old_or_new() {
    let landed = kill_at_each_step(0, "").await;
    let turn = turning_point(&landed);
    assert!(turn > 30 && landed.len() > turn + 8 && landed.is_sorted(), "{landed:?}");

    // With most entries in place, the disk is full. The kill then comes while they are taken back.
    let full = turn - 8;
    let landed = kill_at_each_step(full + 1, &format!("full:{full}")).await;
    assert!(landed.len() > 25 && !landed.contains(&true), "{landed:?}");

    // Recovery is killed too, again and again, and gets one step further each time.
    let states = old_and_new();
    for (step, lands) in [(turn - 1, false), (turn + 2, true)] {
        let yard = populated();
        assert!(was_killed(&commit_with(&yard, &format!("kill:{step}"))));
        let restart = |step| {
            yard.command().arg("log").env("TOOLYARD_FAULTS", format!("kill:{step}")).output()
        };
        assert!((1..).take_while(|step| was_killed(&restart(*step).unwrap())).count() > 4);
        assert_eq!(has_landed(&yard, &states, "killed recovery").await, lands);
    }

    // What someone writes between the crash and the next start survives it.
    let yard = populated();
    assert!(was_killed(&commit_with(&yard, &format!("kill:{}", turn - 1))));
    yard.write("b", "by hand");
    let warnings = start(yard.builder()).await.0.warnings().join("\n");
    assert_eq!(yard.read("b"), "by hand");
    let (_, kept) = warnings.split_once("so what had it is now ").expect(&warnings);
    fs::rename(yard.path(kept.trim_end_matches('.')), yard.path("b")).unwrap();
    assert_eq!(snapshot(&yard.workspace), states.0);
}

#[cfg(debug_assertions)]
#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_full_disk_at_any_step_leaves_what_the_answer_says() {
    let states = old_and_new();
    let mut failures = 0;
    for step in 1.. {
        let (yard, faults) = (populated(), format!("full:{step}"));
        let ran = Ran::from(commit_with(&yard, &faults));
        if ran.code != Some(0) {
            failures += 1;
            assert_has(
                &(ran.stdout.clone() + &ran.stderr),
                &["Nothing was changed", "no storage space"],
            );
            assert_eq!(snapshot(&yard.workspace), states.0, "{faults}");
        }
        assert_eq!(has_landed(&yard, &states, &faults).await, ran.code == Some(0), "{faults}");
        if ran.code == Some(0) && !(ran.stdout + &ran.stderr).contains("no storage space") {
            break;
        }
    }
    assert!(failures > 25, "{failures}");
}

/// The binary in a user namespace of its own.
#[cfg(target_os = "linux")]
fn unshared(yard: &Yard, options: &[&str], script: &str) -> Command {
    let is_allowed = Command::new("unshare").args(["-rm", "true"]).status();
    assert!(
        is_allowed.is_ok_and(|it| it.success()),
        "this test needs `unshare` and user namespaces"
    );
    let (call, mut unshare) = (command(yard, script), Command::new("unshare"));
    unshare.args(options).arg(call.get_program()).args(call.get_args());
    unshare.current_dir(&yard.workspace).env("TOOLYARD_HOME", &yard.home);
    unshare
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs the test guests"]
fn what_the_user_may_not_write_is_not_written() {
    let yard = yard_with(&["a", "frozen", "locked/b"]);
    chmod(&yard, "frozen", 0o444);
    chmod(&yard, "locked", 0o555);
    let before = snapshot(&yard.workspace);
    for (script, error) in [
        ("write a new; write frozen new", "read-only for this user"),
        ("write a new; write c new; rm locked/b", "locked/b: Permission denied"),
    ] {
        // Root may write anything, so the call runs as someone else.
        let user = ["--map-user=1000", "--map-group=1000"];
        let ran = Ran::from(unshared(&yard, &user, script).output().unwrap());
        assert_has(&(ran.stdout + &ran.stderr), &[error, "Nothing was changed"]);
        assert_eq!(snapshot(&yard.workspace), before);
    }
    chmod(&yard, "locked", 0o755);
}

/// Runs a script with a real disk of 2 MiB mounted on `small`, and lists the workspace afterwards.
#[cfg(target_os = "linux")]
fn on_small_disk(yard: &Yard, small: &Path, script: &str) -> String {
    let shell = r#"mount -t tmpfs -o size=2m none "$SMALL" && cd "$WORKSPACE" && printf old > a &&
        head -c "$SIZE" /dev/zero > b && "$@"; ls -A | xargs; cat a"#;
    fs::create_dir_all(small).unwrap();
    let mut unshare = unshared(yard, &["-rm", "sh", "-c", shell, "sh"], script);
    unshare.env("SMALL", small).env("WORKSPACE", &yard.workspace);
    let size = if small == yard.workspace { "1" } else { "3000000" };
    let ran = Ran::from(unshare.env("SIZE", size).output().unwrap());
    ran.stderr + &ran.stdout
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs the test guests"]
fn a_real_full_disk_changes_nothing() {
    for (small, script, error) in [
        ("", "write a new; fill c 3000000", "cannot change"),
        ("../home/state", "write a new; fill c 4000000", "Cannot stage"),
        ("../home/state", "write a new; rm b", "cannot write the history"),
    ] {
        let yard = Yard::new();
        let text = on_small_disk(&yard, &yard.path(small), script);
        assert_has(&text, &[error, "No space left", "\na b\nold"]);
    }
}
