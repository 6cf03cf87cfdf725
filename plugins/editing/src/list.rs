//! `list_workspace_files`.

use crate::Result;
use crate::output::{self, count};
use crate::tree::Tree;

pub fn list(mut tree: Tree, limit: u64) -> Result<String> {
    let budget = output::budget();
    let mut text = String::new();
    for (shown, entry) in (0..).zip(&mut tree) {
        let path = output::shown(&entry.path);
        if shown == limit || text.len() + path.len() >= budget {
            let raise = if shown == limit { "raise `limit`, or " } else { "" };
            let files = count(shown, "file");
            return Ok(format!(
                "{text}[{files} shown; the next is {path}. For more, {raise}narrow `path` or `glob`.]"
            ));
        }
        text.push_str(&path);
        text.push('\n');
    }
    let empty = tree.empty_folders();
    Ok(if text.is_empty() {
        format!("No files.{}\n{empty}", tree.skipped()).trim_end().to_owned()
    } else {
        text + &empty + &tree.warning()
    })
}
