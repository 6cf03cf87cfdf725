//! Real commands, beside bubblewrap, Anthropic's sandbox runtime, and no confinement at all.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::client::Client;
use crate::measure::{Trial, interleave, print_times};
use crate::setup::Setup;

/// A hundred tests that each compute, write a file and start a process, for about 50 ms.
const SUITE: &str = r#"
import hashlib, subprocess, tempfile, unittest

class Suite(unittest.TestCase):
    def work(self):
        with tempfile.TemporaryFile() as file:
            file.write(hashlib.pbkdf2_hmac("sha256", b"a", b"b", ROUNDS))
        subprocess.run(["true"], check=True)

for number in range(100):
    setattr(Suite, f"test_{number}", Suite.work)
"#;

const RUN_SUITE: &str = "/usr/bin/python3 -B -m unittest -q suite 2>&1 | tail -1";

pub fn commands(setup: &Setup) {
    let suite = SUITE.replace("ROUNDS", &rounds_in_50_ms());
    let cases = [
        (3_000, false, "3,000 files"),
        (30_000, false, "30,000 files"),
        (3_000, true, "3,000 files and a 1 GB cache"),
    ];
    for (count, has_cache, shown) in cases {
        let tree = repository(setup, count, has_cache);
        fs::write(tree.join("suite.py"), &suite).unwrap();
        // As on a machine that refuses user namespaces.
        let mut restricted = Command::new("bwrap");
        restricted.args([
            "--dev-bind",
            "/",
            "/",
            "--die-with-parent",
            "--unshare-user",
            "--disable-userns",
        ]);
        restricted.arg(setup.binary());
        for (kind, mut serve) in
            [("namespaces", setup.toolyard()), ("Landlock", setup.serving(restricted))]
        {
            serve.arg("--exec").current_dir(&tree);
            compare(
                setup,
                &tree,
                Client::start(serve),
                &format!("{shown}, {kind}"),
                count == 3_000 && !has_cache,
            );
        }
    }
}

fn compare(setup: &Setup, tree: &Path, mut client: Client, shown: &str, has_targets: bool) {
    let mut ours = |line: &str, expected: &str| {
        let (time, text) = client.call("run_command", &json!({ "command": line, "wait": 600 }));
        assert_eq!(text, format!("{expected}[exit status 0]"));
        time
    };
    let bubblewrap = || {
        let mut command = Command::new("bwrap");
        command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all"]);
        crate::run(command.arg("--bind").args([tree, tree]).args(["bash", "-c", "true"])).0
    };
    // A folder that has changed in the last two seconds is read again for each command.
    ours("true", "");
    std::thread::sleep(Duration::from_millis(2100));
    let trials: [Trial; 2] = [Box::new(|| ours("true", "")), Box::new(bubblewrap)];
    let [time, theirs] = interleave(11, 3, trials).map(|times| times.median());
    let work = format!("`true`, {shown}");
    print_times(&work, time, "bubblewrap", theirs, has_targets.then_some(4.0));

    // It has turns of its own, since each run makes and removes files in the repository.
    let runtime = || crate::run(setup.sandbox_runtime().args(["-c", "true"]).current_dir(tree)).0;
    let [runtime] = interleave(5, 1, [Box::new(runtime)]);
    print_times(&work, time, "sandbox-runtime", runtime.median(), None);

    let mut edits = 0;
    let after_an_edit = || {
        edits += 1;
        fs::write(tree.join("edited"), format!("{edits}")).unwrap();
        ours("true", "")
    };
    let [time, theirs] = interleave(11, 3, [Box::new(after_an_edit), Box::new(bubblewrap)]);
    print_times("the same after an edit", time.median(), "bubblewrap", theirs.median(), None);

    let bare = || {
        let (time, text) =
            crate::run(Command::new("bash").args(["-c", RUN_SUITE]).current_dir(tree));
        assert_eq!(text, "OK\n");
        time
    };
    let trials: [Trial; 2] = [Box::new(|| ours(RUN_SUITE, "OK\n")), Box::new(bare)];
    let [time, bare] = interleave(3, 1, trials).map(|times| times.median());
    print_times(
        &format!("a test suite, {shown}"),
        time,
        "unconfined",
        bare,
        has_targets.then_some(1.1),
    );
}

fn rounds_in_50_ms() -> String {
    let script = "import hashlib, timeit\n\
        print(int(5000 / min(timeit.repeat(lambda: hashlib.pbkdf2_hmac('sha256', b'a', b'b', 100000), number=1))))";
    crate::run(Command::new("/usr/bin/python3").args(["-c", script])).1.trim().to_owned()
}

/// A packed git repository, as a clone is. Its cache is 1,000 packages of 20 files.
fn repository(setup: &Setup, count: usize, has_cache: bool) -> PathBuf {
    let tree = setup.scratch.join(format!("repository-{count}-{has_cache}"));
    if tree.exists() {
        return tree;
    }
    let partial = tree.with_extension("partial");
    let script = r#"rm -rf "$2"; cp -r "$1" "$2"; cd "$2"; git init -q; git add .
        git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com commit -qm all; git gc -q"#;
    crate::run(
        Command::new("bash")
            .args(["-ec", script, "bash"])
            .arg(setup.source_tree(count))
            .arg(&partial),
    );
    for package in 0..if has_cache { 1000 } else { 0 } {
        let folder = partial.join(format!("node_modules/package-{package}"));
        fs::create_dir_all(&folder).unwrap();
        (0..20)
            .for_each(|file| fs::write(folder.join(format!("{file}.js")), [b';'; 50_000]).unwrap());
    }
    fs::rename(partial, &tree).unwrap();
    tree
}
