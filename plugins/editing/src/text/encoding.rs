//! Tells a file's encoding, and converts from and to it.

use std::borrow::Cow;
use std::io;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{CoderResult, Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{BLOCK, binary};

/// This much of a file's start tells whether it is binary, as in git.
const BINARY_PROBE: usize = 8000;

/// With fewer bytes outside ASCII than this, a guess is worse than the commonest legacy encoding.
const EVIDENCE: usize = 6;

/// What the start of a file tells: the encoding if it is plain from there, and the BOM's length.
pub fn from_start(bytes: &[u8]) -> io::Result<(Option<&'static Encoding>, usize)> {
    let probe = &bytes[..bytes.len().min(BINARY_PROBE)];
    let (marked, bom) =
        Encoding::for_bom(probe).map_or((None, 0), |(found, bom)| (Some(found), bom));
    if memchr::memchr(0, probe).is_none() || has_stray_nuls(probe) {
        return Ok((marked, bom));
    }
    match marked {
        Some(encoding) if encoding != UTF_8 && !probe.chunks(2).any(|unit| unit == [0, 0]) => {
            Ok((marked, bom))
        }
        None => unmarked_utf16(probe).map(|encoding| (Some(encoding), 0)).ok_or_else(binary),
        Some(_) => Err(binary()),
    }
}

/// Some source files and fixed-width exports hold a few NULs, and no other control code.
fn has_stray_nuls(probe: &[u8]) -> bool {
    let is_odd = |byte: &u8| *byte != 0 && byte.is_ascii_control() && !byte.is_ascii_whitespace();
    memchr::memchr_iter(0, probe).count() * 32 <= probe.len() && !probe.iter().any(is_odd)
}

/// UTF-16 without a BOM is known by being mostly ASCII, with no control codes.
fn unmarked_utf16(probe: &[u8]) -> Option<&'static Encoding> {
    [UTF_16LE, UTF_16BE].into_iter().find(|encoding| {
        let (text, _) = encoding.decode_without_bom_handling(probe);
        let ascii = text.chars().filter(char::is_ascii).count();
        probe.len() >= 4
            && probe.len().is_multiple_of(2)
            && ascii * 4 > probe.len()
            && text.chars().all(|c| !c.is_control() || c.is_ascii_whitespace())
    })
}

/// A search runs this over every byte. The plugin is built for size, so no compiler unrolls it.
fn is_ascii(block: &[u8]) -> bool {
    let (words, rest) = block.as_chunks();
    let (rows, last) = words.as_chunks();
    let word = |bytes: &[u8; 16]| u128::from_ne_bytes(*bytes);
    let mut bits = last.iter().fold(0, |bits, it| bits | word(it));
    for [a, b, c, d, e, f, g, h] in rows {
        bits |= word(a) | word(b) | word(c) | word(d) | word(e) | word(f) | word(g) | word(h);
    }
    bits & word(&[0x80; 16]) == 0 && rest.is_ascii()
}

/// The encoding of a file whose first block outside ASCII this is. `None` if it is all ASCII.
pub fn from_block(block: &[u8]) -> Option<&'static Encoding> {
    if is_ascii(block) {
        return None;
    }
    let is_last = block.len() < BLOCK;
    match str::from_utf8(block) {
        Ok(_) => Some(UTF_8),
        Err(error) if error.error_len().is_none() && !is_last => Some(UTF_8),
        Err(_) if is_mostly_utf8(block) => Some(UTF_8),
        Err(_) if block.iter().filter(|byte| !byte.is_ascii()).count() < EVIDENCE => {
            Some(WINDOWS_1252)
        }
        Err(_) => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(block, is_last);
            // Any Western domain: it settles close calls in favour of Windows-1252.
            Some(detector.guess(Some(b"fr"), Utf8Detection::Deny))
        }
    }
}

/// A few stray bytes do not make a UTF-8 file a legacy one.
fn is_mostly_utf8(block: &[u8]) -> bool {
    let (mut valid, mut stray) = (0, 0);
    for chunk in block.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        stray += chunk.invalid().len();
    }
    valid >= stray
}

/// Decodes `bytes`, and hands the UTF-8 to `sink` in pieces.
pub fn decode(decoder: &mut Decoder, mut bytes: &[u8], is_last: bool, mut sink: impl FnMut(&[u8])) {
    let mut piece = [0; 1024];
    loop {
        let (result, read, written, _) = decoder.decode_to_utf8(bytes, &mut piece, is_last);
        sink(&piece[..written]);
        bytes = &bytes[read..];
        if result == CoderResult::InputEmpty {
            return;
        }
    }
}

/// Encodes UTF-8 `text`. Fails on a character that the encoding lacks.
pub fn encode<'a>(encoding: &'static Encoding, text: &'a [u8]) -> io::Result<Cow<'a, [u8]>> {
    if encoding == UTF_8 {
        return Ok(text.into());
    }
    let text =
        str::from_utf8(text).map_err(|_| io::Error::other("the match splits a character"))?;
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Ok(text.encode_utf16().flat_map(bytes).collect());
    }
    let (bytes, _, is_lossy) = encoding.encode(text);
    if is_lossy {
        let lacking = text.chars().find(|c| encoding.encode(c.encode_utf8(&mut [0; 4])).2);
        return Err(io::Error::other(format!(
            "its encoding, {}, has no `{}`. Use another character, or make the file UTF-8 with \
             save_to_file",
            encoding.name(),
            lacking.unwrap_or_default(),
        )));
    }
    Ok(bytes)
}
