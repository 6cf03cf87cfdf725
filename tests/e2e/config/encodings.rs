//! A file reads the same however an editor saved it.

use super::run_with;
use crate::support::{Yard, assert_has};

fn as_editors_save(text: &str) -> Vec<Vec<u8>> {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let little = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let utf16: [Vec<u8>; 4] = [little(&marked), big(&marked), little(&windows), big(&windows)];
    let utf8 = [text.to_owned(), text.replace('\n', "\r"), windows, marked].map(String::into_bytes);
    [utf8, utf16].concat()
}

#[test]
fn every_encoding_gives_the_same_rules() {
    let yard = Yard::new();
    yard.write("clés.txt", "hidden");
    for file in as_editors_save("# Réglages\nhide = [\n  \"clés.txt\",\n]\n") {
        let ran = run_with(&yard, file, &["call", "read_file", "path=clés.txt"]);
        assert_eq!(ran.code, Some(1), "{ran:?}");
        assert_has(&(ran.stdout + &ran.stderr), &["hide rule `clés.txt`"]);
    }
}

#[test]
fn every_encoding_gives_the_same_line_number() {
    let yard = Yard::new();
    for file in as_editors_save("# Réglages\n\nhid = []\n") {
        assert_has(&run_with(&yard, file, &["tools"]).stderr, &["toolyard.toml:3: ", "`hide`"]);
    }
}

#[test]
fn a_legacy_code_page_is_refused_rather_than_guessed() {
    let ran = run_with(&Yard::new(), b"\r\nhide = [\"cl\xe9s.txt\"]\r\n", &["tools"]);
    assert_eq!(ran.code, Some(2));
    assert_has(&ran.stderr, &["toolyard.toml", "line 2 is not UTF-8"]);
}

#[test]
fn an_oversized_file_is_refused() {
    let ran = run_with(&Yard::new(), "#".repeat(5 << 20), &["tools"]);
    assert_eq!(ran.code, Some(2));
    assert_has(&ran.stderr, &["larger than 4 MiB"]);
}
