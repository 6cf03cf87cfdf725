//! Word, PowerPoint, Excel, OpenDocument, RTF and EPUB files.

use std::collections::BTreeSet;
use std::sync::Mutex;

use anydoc::{ConvertError, Format};

use crate::{ENCRYPTED, Result};

const MOST_WARNINGS: usize = 5;
const LONGEST_WARNING: usize = 200;

/// anydoc passes over a damaged sheet, slide or chapter, and tells only its log.
struct Warnings(Mutex<BTreeSet<String>>);

static WARNINGS: Warnings = Warnings(Mutex::new(BTreeSet::new()));

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let (mut kept, mut warning) = (self.0.lock().unwrap(), record.args().to_string());
        if kept.len() < MOST_WARNINGS {
            warning.truncate(warning.floor_char_boundary(LONGEST_WARNING));
            kept.insert(warning.replace('\n', " "));
        }
    }

    fn flush(&self) {}
}

pub fn to_markdown(bytes: &[u8], format: Format) -> Result<String> {
    _ = log::set_logger(&WARNINGS);
    log::set_max_level(log::LevelFilter::Warn);
    let markdown = anydoc::to_markdown_bytes(bytes, format).map_err(|error| match error {
        ConvertError::Encrypted => ENCRYPTED.to_owned(),
        ConvertError::ResourceLimit { detail, .. } => {
            format!("it unpacks past the limits ({detail})")
        }
        ConvertError::Unsupported(what) => format!("this kind of file is not supported ({what})"),
        error => format!("it is damaged, or not what its name says ({error})"),
    })?;
    let warnings = Vec::from_iter(std::mem::take(&mut *WARNINGS.0.lock().unwrap())).join("; ");
    Ok(match warnings.is_empty() {
        true => markdown,
        false => {
            format!("[The file is damaged, and text may be missing: {warnings}.]\n\n{markdown}")
        }
    })
}
