//! The host passes over files that lack a pattern's literals. No answer may show it.

use fastrand::Rng;
use serde_json::json;

use super::Desk;

/// A branch that matches nowhere and has no literal, so that every file is handed over.
const UNSIFTED: &str = r"|(?-u:\b\B)";

const WORDS: [&str; 14] = [
    "ask",
    "ASK",
    "a\u{17f}\u{212a}",
    "café",
    "CAFÉ",
    "données",
    "日本語",
    "пароль",
    "fn",
    "x_y(",
    "42",
    "colour",
    "color",
    "a_name_that_is_longer_than_the_host_keeps",
];

const PIECES: [&str; 20] = [
    r"\w+",
    r"\s",
    r"\s*",
    " ",
    r"\n",
    r"\r?\n",
    ".",
    ".*",
    "^",
    "$",
    r"\b",
    r"\d{2}",
    "[ab]",
    "[é\n]",
    "colou?r",
    r"\x{FFFD}",
    r"\x{FEFF}",
    r"(?-u:\xC3)",
    r"(?-u:caf\xC3)",
    "absent",
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn pattern(rng: &mut Rng, depth: u32) -> String {
    let part = |rng: &mut Rng| match rng.u32(..if depth == 0 { 6 } else { 9 }) {
        0..4 => pick(rng, &WORDS).replace('(', r"\("),
        4..6 => pick(rng, &PIECES).to_owned(),
        6 => format!("(?:{}|{})", pattern(rng, depth - 1), pattern(rng, depth - 1)),
        7 => format!("(?i:{})", pattern(rng, depth - 1)),
        _ => format!("({}){}", pattern(rng, depth - 1), pick(rng, &["", "?", "*", "+", "{1,2}"])),
    };
    (0..rng.u32(1..3)).map(|_| part(rng)).collect()
}

fn file(rng: &mut Rng) -> Vec<u8> {
    let ending = pick(rng, &["\n", "\r\n", "\r"]);
    let word = |rng: &mut Rng| [pick(rng, &WORDS), pick(rng, &["", " ", ending])].concat();
    let text: String = (0..rng.u32(..5)).map(|_| word(rng)).collect();
    let marked = format!("\u{feff}{text}");
    match rng.u32(..12) {
        0 => marked.into_bytes(),
        1 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        2 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        3 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        4 | 5 => text.chars().filter_map(|c| u8::try_from(c).ok()).collect(),
        6 => [text.as_bytes(), b"\0\x01\0\0"].concat(),
        7 => [text.as_bytes(), b"\xFF"].concat(),
        _ => text.into_bytes(),
    }
}

#[tokio::test]
async fn a_sifted_search_answers_as_one_that_reads_every_file() {
    let desk = Desk::new(&[(".gitignore", "ignored\n"), ("ignored", "ask"), (".env", "ask")]).await;
    let mut rng = Rng::with_seed(7);
    for index in 0..120 {
        desk.yard.write(format!("{}/{index}", index % 3), file(&mut rng));
    }
    // UTF-16 without a NUL, and Shift JIS.
    desk.yard.write("0/utf-16", b"\xFF\xFE\xE5\x65\x2C\x67\x9E\x8A");
    desk.yard.write("0/shift-jis", b"\x93\xFA\x96\x7B\x8C\xEA\x82\xC5\x82\xB7ask\n".repeat(4));
    let mut found = 0;
    for round in 0..150 {
        let pattern = pattern(&mut rng, 2);
        let (tool, mut arguments) = match round % 5 {
            0 => ("replace_in_files", json!({ "replacement": "new" })),
            _ => (
                "search_files",
                json!({
                    "ignore_case": rng.bool(),
                    "multiline": pattern.contains(r"\n") || rng.bool(),
                    "output": pick(&mut rng, &["lines", "files", "count"]),
                    "context": rng.u32(..2),
                    "limit": rng.choice([3, 1000]),
                }),
            ),
        };
        let mut answers = Vec::new();
        for pattern in [pattern.clone(), pattern + UNSIFTED] {
            arguments["pattern"] = pattern.into();
            let answer = desk.host.call(tool, arguments.clone()).dry_run().await.unwrap();
            answers.push(answer.text().replace(UNSIFTED, ""));
        }
        assert_eq!(answers[0], answers[1], "{tool} {arguments}");
        found += u32::from(!answers[0].starts_with("No matches"));
    }
    assert!((40..130).contains(&found), "{found} patterns were found");
}

#[tokio::test]
async fn a_large_file_is_sifted_in_pieces_that_lose_nothing() {
    let desk = Desk::new(&[]).await;
    let after = |length: usize, end: &[u8]| [&b"-\n".repeat(length)[..length], end].concat();
    for cut in 1..5 {
        desk.yard.write(format!("cut-{cut}"), after((128 << 10) - cut, "café".as_bytes()));
    }
    desk.yard.write("latin-1", after(200_000, b"caf\xE9\n"));
    desk.yard.write("none", after(1_100_000, "thé".as_bytes()));
    desk.yard.write("streamed", after(1_100_000, "café".as_bytes()));
    let search =
        |pattern| desk.ok("search_files", json!({ "pattern": pattern, "output": "files" }));
    assert_eq!(search("café").await, "cut-1\ncut-2\ncut-3\ncut-4\nlatin-1\nstreamed\n");
    assert_eq!(search("absent").await, "No matches in 7 files.");
}
