//! Searching a source tree, beside ripgrep.

use serde_json::json;

use crate::client::Client;
use crate::measure::{Trial, interleave, print_times};
use crate::setup::Setup;

/// Rare enough that every match fits in an answer.
const PATTERNS: [(&str, &str); 2] = [("a word", "DEADBEEF"), ("a pattern", r"fn \w+_deadline\(")];

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

pub fn search(setup: &Setup) {
    for (count, shown) in [(3_000, "3,000"), (30_000, "30,000")] {
        let tree = setup.source_tree(count);
        let mut serve = setup.toolyard();
        serve.current_dir(&tree);
        let mut client = Client::start(serve);
        for (kind, pattern) in PATTERNS {
            let ripgrep =
                || crate::run(setup.ripgrep().args(["-n", "--hidden", pattern]).current_dir(&tree));
            let (_, expected) = ripgrep();
            let checked = |(time, found): (_, String)| {
                assert_eq!(sorted(&found), sorted(&expected));
                time
            };
            let arguments = json!({ "pattern": pattern, "limit": 1000 });
            let trials: [Trial; 2] = [
                Box::new(|| checked(client.call("search_files", &arguments))),
                Box::new(|| checked(ripgrep())),
            ];
            let [ours, theirs] = interleave(11, 1, trials).map(|times| times.median());
            let work = format!("`search_files`, {kind}, {shown} files");
            print_times(&work, ours, "`rg`", theirs, Some(1.0));
        }
    }
}
