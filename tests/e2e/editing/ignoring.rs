//! Listing and searching ignore what git and ripgrep ignore.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use serde_json::json;

use super::{Desk, git};
use crate::support::{Yard, installed};

const FOLDERS: [&str; 7] = ["", "a/", "a/b/", "a/build/", "build/", "c d/", "c d/b/"];
const FILES: [&str; 6] = ["x.log", "keep.log", "y.rs", "#n", "Y.RS", ".dot"];
const PATTERNS: [&str; 24] = [
    "*.log",
    "!keep.log",
    "build/",
    "/build",
    "!build/",
    "b",
    "/a/b",
    "a/**",
    "!a/**/",
    "**/b/*.rs",
    "a/*",
    "!*.rs",
    "\\#n",
    "#n",
    "?.rs",
    "[xy].*",
    "[!x].rs",
    "c\\ d/",
    "y.rs  ",
    ".*",
    "*",
    "!*/",
    "/*.rs",
    "x.log\r",
];

fn lines(text: &str) -> BTreeSet<String> {
    let paths = text.lines().filter(|line| !line.starts_with('[') && !line.starts_with("No "));
    paths.map(|line| line.trim_start_matches("./").to_owned()).collect()
}

fn ripgrep(folder: &Path, args: &[&str]) -> BTreeSet<String> {
    let mut rg = Command::new(installed("ripgrep").join("bin/rg"));
    rg.current_dir(folder).args(["--no-config", "--hidden", "--glob=!.git"]).args(args).arg(".");
    lines(&String::from_utf8(rg.output().unwrap().stdout).unwrap())
}

#[tokio::test]
#[ignore = "needs git and ripgrep"]
async fn random_rules_hide_the_same_files() {
    let desk = Desk::new(&[]).await;
    let (yard, mut random) = (&desk.yard, Rng::with_seed(16));
    // The workspace is a folder within the repository.
    git(&yard.root, &["init", "-q"]);
    for path in FOLDERS.iter().flat_map(|folder| FILES.map(|name| format!("{folder}{name}"))) {
        yard.write(path, "x\n-\nx x\n");
    }
    let mut sizes = BTreeSet::new();
    for round in 0..150 {
        let is_git_alone = round < 100;
        let mut rule_files =
            vec![".gitignore", "a/.gitignore", "../.gitignore", "../.git/info/exclude"];
        if !is_git_alone {
            rule_files.extend([".ignore", "a/.ignore", "a/b/.rgignore", "c d/.gitignore"]);
        }
        if round == 125 {
            git(&desk.path("a"), &["init", "-q"]);
        }
        let mut story = String::new();
        for file in rule_files {
            let rules = (0..random.usize(..4)).map(|_| random.choice(PATTERNS).unwrap());
            // ripgrep anchors the rules of a folder above its start wrongly, so it gets none.
            let rules =
                rules.filter(|rule| is_git_alone || !file.starts_with("..") || !rule.contains('/'));
            let rules = rules.collect::<Vec<_>>().join("\n") + "\n";
            story += &format!("{file}: {rules:?}\n");
            yard.write(file, rules);
        }
        let listed = lines(&desk.ok("list_workspace_files", json!({})).await);
        sizes.insert(listed.len());
        if is_git_alone {
            let by_git = git(&yard.workspace, &["ls-files", "--others", "--exclude-standard"]);
            // git does not look into a workspace that is itself ignored. Like ripgrep, we do.
            let status = git(&yard.root, &["status", "--porcelain", "--ignored=matching"]);
            if !status.lines().any(|line| line == "!! ws/") {
                assert_eq!(listed, lines(&by_git), "{story}");
            }
            continue;
        }
        assert_eq!(listed, ripgrep(&yard.workspace, &["--files"]), "{story}");
        for (output, flag) in [("lines", "-n"), ("files", "-l"), ("count", "-c")] {
            let found = desk.ok("search_files", json!({ "pattern": "^x", "output": output })).await;
            assert_eq!(lines(&found), ripgrep(&yard.workspace, &[flag, "^x"]), "{story}");
        }
    }
    assert!(sizes.len() > 20, "the rules hardly varied: {sizes:?}");
}

#[test]
#[ignore = "needs git"]
fn excludes_hold_in_a_worktree_and_keep_replacing_out_of_one() {
    let yard = Yard::new();
    yard.write("a", "old\n");
    for args in ["init -q", "add a", "commit -qm a", "worktree add -q trees/one"] {
        git(&yard.workspace, &args.split(' ').collect::<Vec<_>>());
    }
    yard.write(".git/info/exclude", "/trees/\n*.tmp\n");
    yard.write("../config/git/ignore", "*.swp\n");
    for path in ["b.swp", "trees/one/b.swp", "trees/one/c.tmp"] {
        yard.write(path, "old\n");
    }
    let call = |args: &[&str]| {
        let mut command = yard.command();
        command.env("HOME", &yard.root).env("XDG_CONFIG_HOME", yard.root.join("config"));
        String::from_utf8(command.arg("call").args(args).output().unwrap().stdout).unwrap()
    };
    call(&["replace_in_files", "pattern=old", "replacement=new"]);
    assert_eq!(["a", "b.swp", "trees/one/a"].map(|it| yard.read(it)), ["new\n", "old\n", "old\n"]);
    assert_eq!(call(&["list_workspace_files", "path=trees/one"]).trim(), "trees/one/a");
}
