//! `read_document`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use toolyard::{Access, Grant};

use super::{Toolbox, output_limit};
use crate::support::{Yard, assert_has, repo};

/// Has LibreOffice convert a file of the workspace.
fn export(yard: &Yard, source: &str, format: &str) {
    let mut office = Command::new("soffice");
    office.arg(format!("-env:UserInstallation=file://{}/office", yard.root.display()));
    office.current_dir(&yard.workspace).args(["--headless", "--convert-to", format, source]);
    assert!(office.output().unwrap().status.success());
}

const MARKS: &str = "Brew 2<sup>10</sup> cups of H<sub>2</sub>O for ";
const STRUCK: &str = "for ~~nine~~ pence";
const MARGINS: [&str; 2] = ["[Page header: Confidential draft]", "[Page footer: Printed in Leeds]"];

fn words(markup: &str) -> Vec<&str> {
    let texts =
        markup.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).collect()
}

/// Reads a fixture in `format`, and checks that it has each word that LibreOffice wrote to it.
async fn exported(toolbox: &Toolbox, fixture: &str, format: &str, unwritten: &str) -> String {
    let source = fs::read_to_string(repo().join("tests/fixtures/documents").join(fixture)).unwrap();
    toolbox.yard.write(fixture, &source);
    export(&toolbox.yard, fixture, format);
    let path = Path::new(fixture).with_extension(format);
    let text = toolbox.text("read_document", json!({ "path": path })).await;
    let plain = text.replace('³', " 3");
    let (mut found, unwritten) = (words(&plain), words(unwritten));
    // Who made a tracked change, and when, is not shown.
    let shown = source.replace("Bob", "").replace("2020-01-01T00:00:00", "");
    for word in words(&shown).into_iter().filter(|word| !unwritten.contains(word)) {
        let at = found.iter().position(|it| *it == word);
        found.swap_remove(at.unwrap_or_else(|| panic!("{format} lacks {word}:\n{text}")));
    }
    assert!(!text.contains("damaged") && !text.contains("only in part"), "{format}: {text}");
    assert_has(&text, &[MARKS]);
    text
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn a_text_keeps_its_words_and_their_meaning_in_every_format() {
    let toolbox = Toolbox::new().await;
    let scripts = ["10<sup>-3</sup> m", "x<sup>n + 1</sup> leaves, or C<sub>total mass</sub>"];
    for format in ["docx", "odt", "doc", "rtf"] {
        let text = exported(&toolbox, "text.fodt", format, "").await;
        let parts = [
            "Warm the pot [Comment by Ann: Ask the potter] before",
            "on <del>Monday</del><ins>Friday</ins> morning",
            "45[^1] today",
            "| North | Sencha | 110 | 120 |\n|  | Matcha | 130 | 140 |",
            STRUCK,
        ];
        assert_has(&text, &[&parts[..], &scripts, &MARGINS].concat());
    }
    let comment = "Ann Ask the potter";
    let unwritten = format!("{comment} Confidential draft Printed in Leeds Monday Friday");
    assert_has(&exported(&toolbox, "text.fodt", "epub", &unwritten).await, &scripts);

    let text = exported(&toolbox, "text.fodt", "pdf", comment).await;
    assert_has(&text, &[scripts[0], scripts[1], "45<sup>1</sup> today", "|Assam|95|240|"]);
    let column = |word| text.lines().find_map(|line| line.find(word)).unwrap();
    assert_eq!(["Harvest", "110", "130", "Flooded"].map(column), [column("Spring"); 4], "{text}");
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn a_sheet_keeps_its_addresses_and_names_what_is_hidden() {
    let toolbox = Toolbox::new().await;
    let (corner, padded) = ("starts at cell C3.", "|  |  |  |  |  |\n|  |  | Name |");
    for (format, start) in [("xlsx", corner), ("xls", corner), ("ods", padded)] {
        let text = exported(&toolbox, "sheets.fods", format, "").await;
        let parts = [
            "Hidden rows: 5. Hidden columns: D. Struck out: E6.]",
            "[Comment on Stock!C4 by Ann: Ask the potter]",
            "| Matcha | wide | spoilt |",
            "## Secrets\n\n[Sheet Secrets: It is hidden.]",
            start,
            STRUCK,
        ];
        assert_has(&text, &[&parts[..], &MARGINS].concat());
    }
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn slides_keep_their_comments_and_name_the_hidden_ones() {
    let toolbox = Toolbox::new().await;
    for format in ["pptx", "odp", "ppt"] {
        let text = exported(&toolbox, "slides.fodp", format, "").await;
        assert_has(&text, &["by Ann: Ask the potter]", " is hidden.]"]);
        assert!(format == "ppt" || text.contains("[Slide 1]\n"), "{text}");
    }
}

#[tokio::test]
#[ignore = "needs Python"]
async fn what_other_programs_write_is_not_lost() {
    let toolbox = Toolbox::new().await;
    let cases: [(_, &[_]); 7] = [
        ("form.docx", &["☒ ☐ Pot 5 μg", "[Hidden: draft]", "[see](https://example.com/a#b)"]),
        (
            "charts.docx",
            &[
                "Chart (axes: Tonnes)",
                "| 2023 / Q4 | 1 |\n| 2024 / Q1 |  |\n| 2024 / Q2 | 4.4 |",
                "| 2024-02-29 | 7% |",
                "Chart (labels: Record)",
                "| 1 | 8 |\n| 2 | 9 |",
                "| A | 2 | 3 |\n| B | 5 | 6 |",
            ],
        ),
        ("blank.pptx", &["has no text"]),
        ("rare.docx", &["10-20μ m<sup>2</sup> $y^{7}$ [Hidden: aside]", "| boxed |"]),
        ("formulas.xlsx", &["starts at cell B2.", "| 3 | `=B2*2*3` | `=B2+1` | 9 |"]),
        ("wide.xlsx", &["read only in part"]),
        (
            "layout.pdf",
            &[
                "left column, line 5\n\nThe rather wide right column, line 0",
                "right column, line 5\n\nC<sub>total mass</sub>",
                "Brewing . . .",
                "[Comment by Ann: Why?]",
            ],
        ),
    ];
    make(&toolbox.yard, &cases.map(|(path, _)| path));
    for (path, parts) in cases {
        assert_has(&toolbox.text("read_document", json!({ "path": path })).await, parts);
    }
}

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn what_cannot_be_read_is_refused_with_its_cause() {
    let toolbox = Toolbox::new().await;
    let yard = &toolbox.yard;
    yard.write("t.fodt", include_str!("../../fixtures/documents/text.fodt"));
    export(yard, "t.fodt", "docx");
    export(yard, "t.fodt", "pdf");
    toolbox.fails("read_file", json!({ "path": "t.docx" }), &["read_document"]).await;

    for format in ["docx", "pdf"] {
        let whole = fs::read(yard.path(format!("t.{format}"))).unwrap();
        yard.write(format!("cut.{format}"), &whole[..whole.len() / 3]);
    }
    let password = r#"{"EncryptFile":{"type":"boolean","value":"true"},"DocumentOpenPassword":{"type":"string","value":"x"}}"#;
    export(yard, "t.fodt", &format!("pdf:writer_pdf_Export:{password}"));
    yard.write("scan.pgm", [b"P5 64 64 255\n".as_slice(), &[128; 4096]].concat());
    export(yard, "scan.pgm", "pdf");
    for (path, cause) in [
        ("cut.docx", "damaged"),
        ("cut.pdf", "damaged"),
        ("t.pdf", "encrypted"),
        ("scan.pdf", "scanned"),
    ] {
        toolbox.fails("read_document", json!({ "path": path }), &[cause]).await;
    }
}

#[tokio::test]
async fn a_notebook_is_read_in_pages_that_add_up() {
    let toolbox = Toolbox::open(Yard::new(), |builder| builder.limits(output_limit(1024))).await;
    let long = "茶".repeat(700);
    let outputs = json!([
        { "output_type": "stream", "text": ["1\n", "2\n"] },
        { "output_type": "display_data", "data": { "image/png": "AAAA" } },
        { "output_type": "error", "traceback": ["\u{1b}[31mKeyError\u{1b}[0m: 3"] },
    ]);
    let cells = json!([
        { "cell_type": "markdown", "source": long },
        { "cell_type": "code", "source": ["f()"], "outputs": outputs },
    ]);
    let about = json!({ "language_info": { "name": "python" } });
    toolbox.yard.write("n.ipynb", json!({ "cells": cells, "metadata": about }).to_string());
    let (mut read, mut offset) = (String::new(), 1);
    loop {
        let page =
            toolbox.text("read_document", json!({ "path": "n.ipynb", "offset": offset })).await;
        let Some((text, note)) = page.split_once("\n[Lines") else { break read += &page };
        read += text;
        offset = note.split_once("offset=").unwrap().1.trim_end_matches(".]").parse().unwrap();
    }
    assert_has(
        &read,
        &[&long, "```python\nf()\n```", "1\n2\n", "image/png is not shown", "KeyError: 3"],
    );
    toolbox
        .fails("read_document", json!({ "path": "n.ipynb", "offset": 99 }), &["past its end"])
        .await;
}

#[tokio::test]
async fn a_notebook_may_hold_pythons_own_numbers() {
    let toolbox = Toolbox::new().await;
    let cell = r#"{"cell_type": "markdown", "source": "a \" NaN", "metadata": [NaN, -Infinity]}"#;
    toolbox.yard.write("n.ipynb", format!(r#"{{"cells": [{cell}]}}"#));
    let text = toolbox.text("read_document", json!({ "path": "n.ipynb" })).await;
    assert_eq!(text, "[Cell 1: markdown]\n\na \" NaN\n");
}

#[tokio::test]
async fn it_reaches_no_further_than_read_file() {
    let yard = Yard::new();
    for path in ["open/a.csv", "b.csv"] {
        yard.write(path, "x,y\n1,2\n");
    }
    let grant = Grant::Dir(yard.path("open"), Access::Read);
    let toolbox = Toolbox::open(yard, |builder| builder.grant("editing", grant)).await;
    assert_has(
        &toolbox.text("read_document", json!({ "path": "open/a.csv" })).await,
        &["| 1 | 2 |"],
    );
    toolbox.fails("read_document", json!({ "path": "b.csv" }), &["Refused"]).await;
}

/// Puts documents in the workspace that are made to order. A number is that of pages or paragraphs.
pub(super) fn make(yard: &Yard, names: &[&str]) {
    let mut python = Command::new("python3");
    python.current_dir(&yard.workspace).args(["-c", include_str!("hard_documents.py")]);
    assert!(python.args(names).status().unwrap().success());
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_partly_scanned_pdf_gives_all_its_text_and_names_the_scans() {
    let toolbox = Toolbox::new().await;
    make(&toolbox.yard, &["mixed.pdf"]);
    let text = toolbox.text("read_document", json!({ "path": "mixed.pdf" })).await;
    let parts = [
        "[Page 1 of 4]\n",
        "Line 44 of sheet 1",
        "[Page 2 of 4 has no text that can be read. It may be scanned.]",
        "[Page 3 of 4. Some of it may be scanned",
        "Received on Monday",
        "[Page 4 of 4. Some of it may be scanned",
        "The scanner recognised these words",
    ];
    assert_has(&text, &parts);
}

#[tokio::test]
#[ignore = "needs Python"]
async fn what_unpacks_past_the_limits_or_is_too_large_says_so() {
    let toolbox = Toolbox::new().await;
    make(&toolbox.yard, &["bomb.docx", "liar.docx", "bomb.pdf", "600000.docx"]);
    fs::File::create(toolbox.yard.path("huge.pdf")).unwrap().set_len(101 << 20).unwrap();
    for (path, cause) in [
        ("bomb.docx", "unpacks to 140 MiB, past the limit"),
        ("liar.docx", "unpacks past the size that it states"),
        ("bomb.pdf", "unpacks past the limits"),
        ("600000.docx", "`memory`"),
        ("huge.pdf", "larger than 100 MiB"),
    ] {
        toolbox.fails("read_document", json!({ "path": path }), &[cause]).await;
    }
}
