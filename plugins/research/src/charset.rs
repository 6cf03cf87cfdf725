//! Turns a response's bytes into text, in the order that browsers use: a byte order mark, the
//! header, the document's own word, and then a guess.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::html;

/// How far into a document its declaration is looked for.
const PRESCAN: usize = 8 << 10;

/// How much of a document, from its first byte outside ASCII, a guess is made from.
const SAMPLE: usize = 64 << 10;

/// With fewer bytes outside ASCII than this, a guess is worse than the commonest legacy encoding.
const EVIDENCE: usize = 6;

pub fn decode(bytes: &[u8], content_type: &str, is_markup: bool) -> String {
    let encoding = labelled(content_type, "charset")
        .or_else(|| is_markup.then(|| declared(bytes)).flatten())
        .unwrap_or_else(|| guess(bytes));
    // `decode` lets a byte order mark overrule the encoding.
    encoding.decode(bytes).0.into_owned()
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    if mostly_utf8(bytes) {
        return UTF_8;
    }
    let rest =
        &bytes[bytes.iter().position(|byte| !byte.is_ascii()).unwrap_or(0).saturating_sub(16)..];
    let sample = &rest[..rest.len().min(SAMPLE)];
    if sample.iter().filter(|byte| !byte.is_ascii()).count() < EVIDENCE {
        return WINDOWS_1252;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == rest.len());
    detector.guess(None, Utf8Detection::Deny)
}

fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(PRESCAN)]);
    let tree = html::parse(&start);
    let in_meta = html::by_tag(&tree.root(), "meta").find_map(|meta| match meta.attr("charset") {
        Some(label) => Encoding::for_label(label.as_bytes()),
        None => labelled(
            &meta.attr("content").filter(|_| meta.attr("http-equiv").is_some())?,
            "charset",
        ),
    });
    let in_prolog = || labelled(start.strip_prefix("<?xml")?.split_once('>')?.0, "encoding");
    // A declaration that could be read as ASCII is wrong if it says UTF-16.
    in_meta.or_else(in_prolog).map(Encoding::output_encoding)
}

/// The encoding that `text` gives as `key=label`.
fn labelled(text: &str, key: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?;
    let label = value.split([' ', '"', '\'', ';', ',']).find(|part| !part.is_empty())?;
    Encoding::for_label(label.as_bytes())
}

/// One stray byte should not spoil a whole page of UTF-8.
fn mostly_utf8(bytes: &[u8]) -> bool {
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().bytes().filter(|byte| !byte.is_ascii()).count();
        bad += chunk.invalid().len();
    }
    good >= bad
}
