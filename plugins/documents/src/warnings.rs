//! The parsers pass over a part that they cannot read, and tell only their log.

use std::collections::BTreeSet;
use std::sync::Mutex;

const MOST_WARNINGS: usize = 5;
const LONGEST_WARNING: usize = 200;

struct Warnings(Mutex<BTreeSet<String>>);

static WARNINGS: Warnings = Warnings(Mutex::new(BTreeSet::new()));

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        // The PDF parsers also warn of much that costs no text.
        let source = record.target();
        if !source.starts_with("anydoc") && !source.starts_with("pdf_inspector::extractor") {
            return;
        }
        let (mut kept, mut warning) = (self.0.lock().unwrap(), record.args().to_string());
        if kept.len() < MOST_WARNINGS {
            warning.truncate(warning.floor_char_boundary(LONGEST_WARNING));
            kept.insert(warning.replace('\n', " "));
        }
    }

    fn flush(&self) {}
}

pub fn listen() {
    _ = log::set_logger(&WARNINGS);
    log::set_max_level(log::LevelFilter::Warn);
}

/// The first few, if there are any.
pub fn take() -> Option<String> {
    let warnings = Vec::from_iter(std::mem::take(&mut *WARNINGS.0.lock().unwrap()));
    (!warnings.is_empty()).then(|| warnings.join("; "))
}
