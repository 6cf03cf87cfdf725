//! Following the links in a path.

use std::path::{Component, Path, PathBuf};

use crate::disk::Trace;
use crate::paths::{MOST_LINKS, tidy};

pub(super) fn trace(path: &Path) -> Trace {
    let mut trace = Trace { links: Vec::new(), end: PathBuf::new() };
    trace.follow(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
    if cfg!(windows) {
        // The prefix and the long names that canonical paths have there.
        let real = trace.end.ancestors().find_map(|known| {
            Some(tidy(&known.canonicalize().ok()?.join(trace.end.strip_prefix(known).ok()?)))
        });
        trace.end = real.unwrap_or(trace.end);
    }
    trace
}

impl Trace {
    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.end.pop(),
                Component::Prefix(_) | Component::RootDir => self.end.push(component),
                Component::Normal(name) => {
                    self.end.push(name);
                    if self.links.len() < MOST_LINKS
                        && let Ok(target) = self.end.read_link()
                    {
                        self.links.push(self.end.clone());
                        self.end.pop();
                        self.follow(&target);
                    }
                }
            }
        }
    }
}
