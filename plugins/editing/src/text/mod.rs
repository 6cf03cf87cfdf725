//! Text files as people have them: in any encoding, with any line ending.

mod document;
mod encoding;
mod form;
mod reader;

pub use document::{Document, LineEndings};
pub use form::Form;
pub use reader::{Reader, as_plain};

/// Files are judged, and streamed, in blocks of this size.
const BLOCK: usize = 32 << 10;

/// The error for a file that holds no text.
fn binary() -> std::io::Error {
    let cause = "it is a binary file. read_document reads PDF and office files, view_image shows \
                 images, and run_python reads any bytes";
    std::io::Error::new(std::io::ErrorKind::InvalidData, cause)
}

/// Whether `error` says that a file holds no text.
pub fn is_binary(error: &std::io::Error) -> bool {
    error.kind() == std::io::ErrorKind::InvalidData && error.raw_os_error().is_none()
}

/// Whether lines end in a bare CR, as on classic Mac OS and in some spreadsheet exports.
fn has_cr_lines(text: &[u8]) -> bool {
    // A CR at the very end of the sample may be half of a CRLF.
    let head = &text[..text.len().min(BLOCK / 4)];
    memchr::memchr(b'\n', head).is_none()
        && memchr::memchr(b'\r', &head[..head.len().saturating_sub(1)]).is_some()
}

fn cr_to_lf(text: &mut [u8]) {
    text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
}
