//! Look-alike names, and hunks.

use std::time::Instant;

use similar::TextDiff;
use toolyard_text::{HunkOptions, hunks, plain_name};
use unicode_normalization::UnicodeNormalization;

#[test]
fn a_name_looks_like_what_someone_would_type_for_it() {
    for (name, typed) in [
        ("at 9.41\u{202f}AM.png", "at 9.41 AM.png"),
        ("cafe\u{301}", "caf\u{e9}"),
        ("it\u{2019}s \u{201c}a\u{201d} \u{2014} b\u{2011}c", "it's \"a\" - b-c"),
        ("\u{fb01}le\u{ff11}\u{2026}", "file1..."),
    ] {
        assert_eq!(plain_name(name), plain_name(typed));
    }
    for (name, other) in
        [("Readme", "readme"), ("caf\u{e9}", "cafe"), ("a\tb", "a b"), ("x\u{b2}", "x2")]
    {
        assert_ne!(plain_name(name), plain_name(other));
    }
}

#[test]
fn every_character_looks_like_its_normal_forms() {
    for name in ('\0'..='\u{2ffff}').map(String::from) {
        let plain = plain_name(&name);
        assert_eq!(plain_name(&name.nfc().collect::<String>()), plain);
        assert_eq!(plain_name(&name.nfd().collect::<String>()), plain);
    }
}

#[test]
fn whole_files_get_the_hunks_that_similar_writes() {
    let mut seed = 1u64;
    let mut below = |limit: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % limit
    };
    let lines = ["a\n", "b\n", "c\r\n", "\n", "d\u{2026}"];
    for round in 0..2000 {
        let (mut old, mut new) = (String::new(), String::new());
        for _ in 0..below(if round % 20 == 0 { 300 } else { 20 }) {
            let (line, side) = (lines[below(5) as usize], below(10));
            old += if side == 0 { "" } else { line };
            new += if side == 1 { "" } else { line };
        }
        let expected = TextDiff::from_lines(&old, &new).unified_diff().to_string();
        assert_eq!(hunks(&old, &new, HunkOptions::default()), expected);
    }
}

#[test]
fn a_lone_carriage_return_ends_no_line() {
    let expected = "@@ -1 +1 @@\n-a\rb\n+a\rc\n";
    assert_eq!(hunks("a\rb\n", "a\rc\n", HunkOptions::default()), expected);
}

#[test]
fn an_excerpt_is_numbered_as_in_its_file_and_may_stop_within_a_line() {
    let options = HunkOptions {
        old_lines_above: 6,
        new_lines_above: 8,
        cut_mark: Some('…'),
        always_count: true,
        deadline: None,
    };
    assert_eq!(hunks("a…", "b…", options), "@@ -7,1 +9,1 @@\n-a…\n+b…\n");
    assert_eq!(hunks("", "b", options), "@@ -6,0 +9,1 @@\n+b\n\\ No newline at end of file\n");
}

#[test]
fn hunks_past_the_deadline_still_hold_both_texts() {
    let old: String = (0..500).map(|n| format!("{}\n", n % 7)).collect();
    let new: String = (0..500).map(|n| format!("{}\n", n * n % 5 + 2)).collect();
    let late = hunks(&old, &new, HunkOptions { deadline: Some(Instant::now()), ..<_>::default() });
    assert!(late.len() > hunks(&old, &new, HunkOptions::default()).len());
    for (text, sign) in [(old, '-'), (new, '+')] {
        let side = late.split_inclusive('\n').filter_map(|line| line.strip_prefix([' ', sign]));
        assert_eq!(side.collect::<String>(), text);
    }
}
