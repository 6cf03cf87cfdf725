//! Whatever git writes for a change, `apply_patch` makes that change.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use serde_json::json;

use super::{Desk, git};

const NAMES: [&str; 7] = ["a", "b/b", "src/with space.rs", "src/é\"q.txt", "src/deep/c", "d", "e"];
/// Few, so that they repeat, and some that look like a diff's own lines.
const LINES: [&str; 12] = [
    "",
    "x",
    "}",
    "  y ",
    "-- z",
    "++ z",
    "- ",
    "@@ -1 +1 @@",
    "\\ no",
    "é’",
    "*** End Patch",
    "diff --git a b",
];

type Files = BTreeMap<&'static str, String>;

fn text(random: &mut Rng, name: &str, from: Option<&String>) -> String {
    let mut lines: Vec<_> = from.map_or("", String::as_str).lines().collect();
    for _ in 0..random.usize(..if from.is_some() { 5 } else { 40 }) {
        let at = random.usize(..=lines.len());
        match at < lines.len() && random.u8(..3) == 0 {
            true => _ = lines.remove(at),
            false => lines.insert(at, random.choice(LINES).unwrap()),
        }
    }
    let ending = if name == "d" { "\r\n" } else { "\n" };
    let has_last_ending = !lines.is_empty() && (name == "d" || random.u8(..3) > 0);
    lines.join(ending) + if has_last_ending { ending } else { "" }
}

fn changed(random: &mut Rng, before: &Files) -> Files {
    let mut after = Files::new();
    for name in NAMES {
        // A new file is often another one, moved or copied.
        let other = random.choice(NAMES).filter(|other| ![name, other].contains(&"d"));
        let from = before.get(name).or_else(|| before.get(other?));
        if random.u8(..4) > 0 {
            after.insert(name, text(random, name, from));
        }
    }
    after
}

fn put(desk: &Desk, files: &Files) {
    NAMES.iter().for_each(|name| _ = fs::remove_file(desk.path(name)));
    files.iter().for_each(|(name, text)| _ = desk.yard.write(name, text));
}

#[tokio::test]
#[ignore = "needs git"]
async fn gits_diffs_and_mails_apply_byte_for_byte() {
    let desk = Desk::new(&[]).await;
    let git = |args: &[&str]| git(&desk.yard.workspace, args);
    git(&["init", "-q"]);
    git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    let (mut random, mut before) = (Rng::with_seed(7), Files::new());
    for round in 0..120 {
        let after = changed(&mut random, &before);
        put(&desk, &after);
        git(&["add", "-A"]);
        git(&["commit", "-q", "-m", "Change\n\n- one\n+ two"]);
        let patch = match round % 4 {
            0 => git(&["diff", "HEAD~", "HEAD"]),
            1 => git(&["diff", "-U1", "-C", "--find-copies-harder", "HEAD~", "HEAD"]),
            2 => git(&["format-patch", "--stdout", "-1"]),
            _ => git(&["-c", "core.quotePath=false", "show", "--no-renames"]),
        };
        put(&desk, &before);
        desk.ok("apply_patch", json!({ "patch": patch })).await;
        let read = |name| Some((name, fs::read_to_string(desk.path(name)).ok()?));
        assert_eq!(NAMES.into_iter().filter_map(read).collect::<Files>(), after, "{patch}");
        before = after;
    }
}
