//! The input of `while read` loops, handed out a record at a time by files that only seem to exist.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bashkit::{Builtin, BuiltinContext, ExecResult, async_trait};

/// The command that takes in a loop's input: `FILL ID lines|continued|names`.
pub const FILL: &str = "__loop_input";

const PREFIX: &str = "/dev/loop-input-";

#[derive(Clone, Default)]
pub struct Feeds(Arc<Mutex<BTreeMap<String, Feed>>>);

struct Feed {
    input: Vec<u8>,
    used: usize,
    end: u8,
    /// Whether a backslash continues a line, as it does without `read -r`.
    continues: bool,
}

impl Feeds {
    pub fn path(id: usize) -> String {
        format!("{PREFIX}{id}")
    }

    pub fn has(&self, path: &Path) -> bool {
        id(path).is_some_and(|id| self.0.lock().unwrap().contains_key(id))
    }

    pub fn next(&self, path: &Path) -> Option<Vec<u8>> {
        let mut feeds = self.0.lock().unwrap();
        let feed = feeds.get_mut(id(path)?)?;
        let start = feed.used;
        while let Some(&byte) = feed.input.get(feed.used) {
            feed.used += if feed.continues && byte == b'\\' { 2 } else { 1 };
            if byte == feed.end {
                break;
            }
        }
        feed.used = feed.used.min(feed.input.len());
        Some(feed.input[start..feed.used].to_vec())
    }
}

fn id(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix(PREFIX)
}

pub struct Fill(pub Feeds);

#[async_trait]
impl Builtin for Fill {
    async fn execute(&self, context: BuiltinContext<'_>) -> bashkit::Result<ExecResult> {
        if let [id, records] = context.args {
            let input = context.stdin_bytes().unwrap_or_default().to_vec();
            let end = if records == "names" { 0 } else { b'\n' };
            let feed = Feed { input, used: 0, end, continues: records == "continued" };
            self.0.0.lock().unwrap().insert(id.clone(), feed);
        }
        Ok(ExecResult::default())
    }
}
