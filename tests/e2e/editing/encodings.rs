use encoding_rs::{
    EUC_KR, Encoding, GBK, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1250, WINDOWS_1251,
    WINDOWS_1252,
};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::{Desk, edit};
use crate::support::assert_has;

/// `text` as a program with these settings would save it.
fn save(text: &str, encoding: &'static Encoding, bom: bool, ending: &str) -> Vec<u8> {
    let text = format!("{}{}", if bom { "\u{FEFF}" } else { "" }, text.replace('\n', ending));
    match encoding {
        _ if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => encoding.encode(&text).0.into_owned(),
    }
}

#[tokio::test]
async fn every_tool_reads_a_file_however_it_was_saved() {
    let desk = Desk::new(&[]).await;
    let western = "Le café coûte 5 €, même à Noël.";
    for (encoding, bom, sentence) in [
        (UTF_8, false, western),
        (UTF_8, true, western),
        (UTF_16LE, true, "日本語 and 🦀"),
        (UTF_16BE, true, western),
        (UTF_16LE, false, western),
        (UTF_16BE, false, western),
        (WINDOWS_1252, false, western),
        (WINDOWS_1252, false, "naïve"),
        (WINDOWS_1250, false, "Příliš žluťoučký kůň úpěl ďábelské ódy, řekl učitel dětem."),
        (WINDOWS_1251, false, "Сегодня хорошая погода, и мы идём гулять в парк."),
        (SHIFT_JIS, false, "この表はソフトウェアの設定を示しています。"),
        (GBK, false, "这个文件保存了程序的所有设置和说明。"),
        (EUC_KR, false, "이 파일에는 프로그램의 설정이 들어 있습니다."),
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            let case = format!("{} {bom} {ending:?}", encoding.name());
            let text = format!("first\n{sentence}\nlast\n");
            desk.yard.write("f", save(&text, encoding, bom, ending));

            let read = desk.ok("read_file", json!({ "path": "f" })).await;
            assert_eq!(read.replace("\r\n", "\n"), text, "{case}");
            let found =
                desk.ok("search_files", json!({ "pattern": format!("^{sentence}$") })).await;
            assert_eq!(found, format!("f:2:{sentence}\n"), "{case}");

            let twice = format!("{sentence}\n{sentence}\nend");
            desk.ok("edit_file", edit("f", &format!("{sentence}\nlast"), &twice)).await;
            desk.ok("replace_in_files", json!({ "pattern": r"\n(end)$", "replacement": "\n\n$1" }))
                .await;
            let expected = format!("first\n{sentence}\n{sentence}\n\nend\n");
            assert_eq!(desk.bytes("f"), save(&expected, encoding, bom, ending), "{case}");
        }
    }
}

#[tokio::test]
async fn an_accent_far_into_a_file_still_tells_its_encoding() {
    let desk = Desk::new(&[]).await;
    let text = format!("{}café\n", "plain\n".repeat(300_000));
    desk.yard.write("f", save(&text, WINDOWS_1252, false, "\n"));
    assert_eq!(desk.ok("read_file", json!({ "path": "f", "offset": 300_001 })).await, "café\n");
    assert_eq!(desk.ok("search_files", json!({ "pattern": "é" })).await, "f:300001:café\n");
    desk.ok("edit_file", edit("f", "café", "thé")).await;
    assert!(desk.bytes("f").ends_with(b"plain\nth\xe9\n"));
}

#[tokio::test]
async fn a_character_that_the_encoding_lacks_is_refused() {
    let desk = Desk::new(&[]).await;
    desk.yard.write("f", b"caf\xe9\n");
    assert_has(&desk.err("edit_file", edit("f", "caf", "→")).await, &["windows-1252, has no `→`"]);
    assert_eq!(desk.bytes("f"), b"caf\xe9\n");
}

#[tokio::test]
async fn any_edit_equals_a_plain_replacement_saved_the_same_way() {
    let desk = Desk::new(&[]).await;
    let piece = "[abé🦀\n]";
    let strategy = (
        prop::sample::select(vec![UTF_8, UTF_16LE, UTF_16BE]),
        prop::sample::select(vec!["\n", "\r\n", "\r"]),
        [(0, 60), (1, 3), (0, 4)].map(|(min, max)| {
            prop::string::string_regex(&format!("{piece}{{{min},{max}}}")).unwrap()
        }),
    );
    let mut runner = TestRunner::deterministic();
    for _ in 0..150 {
        let (encoding, ending, [body, old, new]) =
            strategy.new_tree(&mut runner).unwrap().current();
        if old == new {
            continue;
        }
        let text = format!("x\ny{body}{old}{body}");
        desk.yard.write("f", save(&text, encoding, true, ending));
        let arguments =
            json!({ "path": "f", "old_text": old, "new_text": new, "replace_all": true });
        desk.ok("edit_file", arguments).await;
        let expected = save(&text.replace(&old, &new), encoding, true, ending);
        assert_eq!(desk.bytes("f"), expected, "{text:?} {old:?} {new:?} {ending:?}");
    }
}
