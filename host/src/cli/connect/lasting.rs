//! The words that will still start toolyard tomorrow.

use std::path::Path;

use anyhow::Context;

use crate::cli::terminal;
use crate::support::program;
use crate::support::status::say;

/// Where package managers keep what they run without installing it.
const CACHES: [&str; 4] = [".cache", "Caches", "cache", "dlx"];

/// `uvx` and `npx` run toolyard from a cache that may be emptied, so there its launcher names the
/// words that fetch it again. Says on stderr what it cannot be sure of.
pub(super) fn words() -> anyhow::Result<Vec<String>> {
    let named = std::env::var("TOOLYARD_STARTED_BY").unwrap_or_default();
    let words = match serde_json::from_str::<Vec<String>>(&named) {
        Ok(words) if !words.is_empty() => words,
        _ => vec![super::absolute(program::path().context("cannot find toolyard's own path")?)?],
    };
    if let Some(path) = words.iter().find(|word| is_fleeting(word.as_ref())) {
        let path = terminal::defused(path);
        say!("{path} is in a cache or a temporary folder. The settings work only while it stays.");
    }
    let by_name =
        words.iter().any(|it| it.starts_with("toolyard==") || it.starts_with("toolyard@"));
    if by_name && !words.iter().any(|word| word.starts_with("--registry=")) {
        say!(
            "The command fetches toolyard from your default package index. If you got it from \
             another, add the options that name that one before toolyard's name in `args`."
        );
    }
    Ok(words)
}

fn is_fleeting(path: &Path) -> bool {
    let is_in_cache = || path.iter().any(|folder| CACHES.iter().any(|cache| folder == *cache));
    path.is_absolute() && (path.starts_with(std::env::temp_dir()) || is_in_cache())
}
