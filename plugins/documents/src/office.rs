//! Word, PowerPoint, Excel, OpenDocument, RTF and EPUB files.

use std::io::{self, Cursor, Read};

use anydoc::{ConvertError, Format};
use zip::ZipArchive;

use crate::{ENCRYPTED, Result, warnings};

/// How much larger than the file its parts may be together.
const MOST_GROWTH: u64 = 128 << 20;

pub fn to_markdown(bytes: &[u8], format: Format) -> Result<String> {
    let markdown = anydoc::to_markdown_bytes(bytes, format).map_err(|error| match error {
        ConvertError::Encrypted => ENCRYPTED.to_owned(),
        ConvertError::ResourceLimit { detail, .. } => {
            format!("it unpacks past the limits ({detail})")
        }
        ConvertError::Unsupported(what) => format!("this kind of file is not supported ({what})"),
        error => format!("it is damaged, or not what its name says ({error})"),
    })?;
    Ok(match warnings::take() {
        None => markdown,
        Some(lost) => {
            format!("[The file is damaged, and text may be missing: {lost}.]\n\n{markdown}")
        }
    })
}

/// anydoc unpacks into memory, of which a call has less than anydoc's own limits allow.
pub fn check_unpacked_size(bytes: &[u8]) -> Result<()> {
    let archive = bytes.starts_with(b"PK").then(|| ZipArchive::new(Cursor::new(bytes)));
    let Some(Ok(mut archive)) = archive else { return Ok(()) };
    let stated = (0..archive.len()).filter_map(|at| Some(archive.by_index_raw(at).ok()?.size()));
    let total = stated.fold(0, u64::saturating_add);
    if total > bytes.len() as u64 + MOST_GROWTH {
        return Err(format!(
            "it unpacks to {} MiB, past the limit of {} MiB beyond its own size",
            total >> 20,
            MOST_GROWTH >> 20
        ));
    }
    for at in 0..archive.len() {
        let Ok(mut part) = archive.by_index(at) else { continue };
        let stated = part.size();
        let unpacked = io::copy(&mut (&mut part).take(stated + 1), &mut io::sink());
        if unpacked.is_ok_and(|size| size > stated) {
            let name = part.name();
            return Err(format!("it is damaged: {name:?} unpacks past the size that it states"));
        }
    }
    Ok(())
}
