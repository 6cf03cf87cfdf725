//! Reads a text file as any editor may have saved it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

const MAX_MIB: u64 = 4;

/// Reads UTF-8 or UTF-16, with or without a byte order mark. Every line ends in `\n`.
///
/// A legacy code page is refused: a wrong guess at one could change which file a rule hides.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_MIB << 20 {
        let message = format!("it is larger than {MAX_MIB} MiB");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }

    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or(match bytes[..] {
        [1..=127, 0, ..] => (UTF_16LE, 0),
        [0, 1..=127, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    });
    let (text, malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    if malformed {
        let line = line_at(text.as_bytes(), text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        let message = format!("line {line} is not {}: save the file as UTF-8", encoding.name());
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(text)
}

/// The number, from 1, of the line that holds a byte.
pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count()
}
