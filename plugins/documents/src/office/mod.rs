//! Word, PowerPoint, Excel, OpenDocument, RTF and EPUB files.
//!
//! anydoc converts them. It has no place for raised text, comments and the like, so each format's
//! module first rewrites those as something that it keeps.

mod chart;
mod doc;
mod docx;
mod epub;
mod marks;
mod odf;
mod ole;
mod ooxml;
mod package;
mod ppt;
mod pptx;
mod rtf;
mod sheet;
mod xls;
mod xlsx;
mod xml;

use std::io::{self, Cursor, Read};

use anydoc::{ConvertError, Format};
use zip::ZipArchive;

use self::marks::Notes;
use self::ole::Ole;
use self::package::Package;
use crate::{ENCRYPTED, Result, warnings};

/// How much larger than the file its parts may be together.
const MOST_GROWTH: u64 = 128 << 20;

const OBJECTS_LEFT_OUT: &str =
    "[The file has embedded objects, such as charts, that are not shown.]";

const UNPREPARED: &str = "[This file is read only in part. Raised and lowered text reads as plain \
    text (2¹⁰ as 210), and so may struck-out or deleted text. Comments, headers, footers and hidden \
    cells may be missing, and a sheet's cells may have moved. Save a copy as .docx, .xlsx or .pptx \
    to read it in full.]";

pub fn to_markdown(mut bytes: Vec<u8>, format: Format) -> Result<String> {
    let notes = prepare(&mut bytes, format).unwrap_or_else(|| {
        let mut notes = Notes::default();
        notes.open_with(UNPREPARED.into());
        notes
    });
    if notes.is_blank {
        return Ok(String::new());
    }
    let markdown = anydoc::to_markdown_bytes(&bytes, format).map_err(|error| match error {
        ConvertError::Encrypted => ENCRYPTED.to_owned(),
        ConvertError::ResourceLimit { detail, .. } => {
            format!("it unpacks past the limits ({detail})")
        }
        ConvertError::Unsupported(what) => format!("this kind of file is not supported ({what})"),
        error => format!("it is damaged, or not what its name says ({error})"),
    })?;
    drop(bytes);
    let markdown = notes.spell_out(&markdown);
    Ok(match warnings::take() {
        None => markdown,
        Some(lost) => {
            format!("[The file is damaged, and text may be missing: {lost}.]\n\n{markdown}")
        }
    })
}

/// Fails on a format's older or rarer variants, and on a file whose damage the converter will name.
fn prepare(bytes: &mut Vec<u8>, format: Format) -> Option<Notes> {
    let mut notes = Notes::default();
    match format {
        Format::Csv | Format::Pdf => {}
        Format::Rtf => *bytes = rtf::prepare(bytes, &mut notes),
        Format::Doc => doc::prepare(&mut Ole::open(bytes)?, &mut notes)?,
        Format::Ppt => ppt::prepare(&mut Ole::open(bytes)?, &mut notes)?,
        Format::Excel if !bytes.starts_with(b"PK") => {
            xls::prepare(&mut Ole::open(bytes)?, &mut notes)?
        }
        Format::Excel => return Package::change(bytes, xlsx::prepare),
        Format::Docx => return Package::change(bytes, docx::prepare),
        Format::Pptx => return Package::change(bytes, pptx::prepare),
        Format::Epub => return Package::change(bytes, epub::prepare),
        Format::Odt | Format::Ods | Format::Odp => return Package::change(bytes, odf::prepare),
    }
    Some(notes)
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
