//! `read_document`.

use std::fs;
use std::process::Command;

use serde_json::json;
use toolyard::{Access, Grant};

use super::{Toolbox, output_limit};
use crate::support::{Yard, assert_has};

/// Has LibreOffice convert a file of the workspace.
fn export(yard: &Yard, source: &str, format: &str) {
    let mut office = Command::new("soffice");
    office.arg(format!("-env:UserInstallation=file://{}/office", yard.root.display()));
    office.current_dir(&yard.workspace).args(["--headless", "--convert-to", format, source]);
    assert!(office.output().unwrap().status.success());
}

fn flat_document(kind: &str, body: &str) -> String {
    let spaces = ["office", "text", "table", "drawing"].map(|name| {
        let prefix = name.trim_end_matches("ing");
        format!("xmlns:{prefix}='urn:oasis:names:tc:opendocument:xmlns:{name}:1.0'")
    });
    format!(
        "<?xml version=\"1.0\"?><office:document {} office:version=\"1.2\" \
         office:mimetype=\"application/vnd.oasis.opendocument.{kind}\"><office:body><office:{kind}>\
         {body}</office:{kind}></office:body></office:document>",
        spaces.join(" ")
    )
}

const TABLE: &str = "<table:table table:name='Teas'><table:table-column table:number-columns-repeated='2'/>\
    <table:table-row><table:table-cell><text:p>Sencha</text:p></table:table-cell>\
    <table:table-cell><text:p>warm</text:p></table:table-cell></table:table-row></table:table>";

#[tokio::test]
#[ignore = "needs LibreOffice"]
async fn what_libreoffice_writes_is_read_or_refused_with_its_cause() {
    let toolbox = Toolbox::new().await;
    let (yard, words) = (&toolbox.yard, "Le thé est prêt à cinq heures.");
    let paragraph = format!("<text:p>{words}</text:p>");
    let slide = format!(
        "<draw:page><draw:frame><draw:text-box>{paragraph}</draw:text-box></draw:frame></draw:page>"
    );
    yard.write("t.fodt", flat_document("text", &format!("{paragraph}{TABLE}")));
    yard.write("s.fods", flat_document("spreadsheet", TABLE));
    yard.write("p.fodp", flat_document("presentation", &slide));
    let row = "| Sencha | warm |";
    for (source, formats, expected) in [
        ("t.fodt", &["docx", "odt", "doc"][..], &[words, row][..]),
        ("t.fodt", &["pdf", "epub"], &[words, "Sencha", "warm"]),
        ("s.fods", &["xlsx", "ods"], &[row]),
        ("p.fodp", &["pptx", "odp"], &[words]),
    ] {
        for format in formats {
            export(yard, source, format);
            let path = format!("{}.{format}", &source[..1]);
            let text = toolbox.text("read_document", json!({ "path": path })).await;
            assert_has(&text, expected);
            assert!(!text.contains("damaged"), "{path}: {text}");
        }
    }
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
