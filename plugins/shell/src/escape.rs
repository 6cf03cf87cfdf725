//! Carries any bytes through an interpreter whose variables and text commands hold only UTF-8.
//!
//! On the way in, a byte that is not part of a character becomes a private-use character that stands
//! for it. On the way out it becomes that byte again. Real characters of that range go in as their
//! four bytes, so nothing is ever confused.

use std::ops::RangeInclusive;

const BASE: u32 = 0x10_FE00;
const STAND_INS: RangeInclusive<char> = '\u{10FE80}'..='\u{10FEFF}';

/// How each stand-in starts in UTF-8. No text but the last plane of Unicode has this byte.
pub const LEAD: u8 = 0xF4;

pub fn encode(bytes: &[u8]) -> String {
    let stand_in = |byte: &u8| char::from_u32(BASE + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        if chunk.valid().as_bytes().contains(&LEAD) {
            for c in chunk.valid().chars() {
                match STAND_INS.contains(&c) {
                    true => text.extend(c.to_string().as_bytes().iter().filter_map(stand_in)),
                    false => text.push(c),
                }
            }
        } else {
            text.push_str(chunk.valid());
        }
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text
}

pub fn decode(mut text: &[u8]) -> Vec<u8> {
    if !text.contains(&LEAD) {
        return text.to_vec();
    }
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, used) = match *text {
            [LEAD, 0x8F, high @ 0xBA..=0xBB, low @ 0x80..=0xBF, ..] => (high << 6 | low & 0x3F, 4),
            [byte, ..] => (byte, 1),
            [] => return bytes,
        };
        bytes.push(byte);
        text = &text[used..];
    }
}

/// How many bytes at the end may be the start of a stand-in, whose rest is yet to come.
pub fn unfinished(text: &[u8]) -> usize {
    match text {
        [.., LEAD] => 1,
        [.., LEAD, 0x8F] => 2,
        [.., LEAD, 0x8F, 0xBA..=0xBB] => 3,
        _ => 0,
    }
}

/// Turns escapes such as `\xe9` and `\351` into the text that stands for those bytes.
pub fn spell_bytes(format: &str, octal: &str) -> String {
    if !format.contains('\\') {
        return format.into();
    }
    let (mut bytes, mut rest) = (Vec::new(), format);
    while let Some(next) = rest.chars().next() {
        let high_byte = |prefix: &str, digits: usize, radix| {
            let byte = u8::from_str_radix(rest.strip_prefix(prefix)?.get(..digits)?, radix).ok()?;
            (byte >= 0x80).then_some((vec![byte], prefix.len() + digits))
        };
        let (piece, used) =
            high_byte("\\x", 2, 16).or_else(|| high_byte(octal, 3, 8)).unwrap_or_else(|| {
                let used = if rest.starts_with("\\\\") { 2 } else { next.len_utf8() };
                (decode(&rest.as_bytes()[..used]), used)
            });
        bytes.extend(piece);
        rest = &rest[used..];
    }
    encode(&bytes)
}
