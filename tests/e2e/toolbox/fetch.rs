//! `fetch_url`.

use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use serde_json::json;
use toolyard::Grant;

use super::{Toolbox, documents, output_limit};
use crate::net::server::{Reply, Server};
use crate::support::{Yard, assert_has};

async fn fetch(server: &Server, path: &str) -> String {
    Toolbox::research(server, []).await.text("fetch_url", json!({ "url": server.url(path) })).await
}

#[tokio::test]
async fn out_of_the_box_there_is_no_network() {
    let server = Server::always(Reply::new("hello"));
    let remedy = format!("`net={}` for `research`", server.host());
    Toolbox::new().await.fails("fetch_url", json!({ "url": server.url("/") }), &[&remedy]).await;
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn a_page_becomes_markdown_with_links_from_where_it_was_found() {
    let page = "<!doctype html><title>Tea &amp; more</title><style>p { color: red }</style>
        <nav><a href=/>Home</a></nav><script>track()</script>
        <h2>Brewing</h2><p>See<a href='green (1).html'> the <b>guide</b></a>, <a href=#top>up</a><img src=pixel.gif>.
        <img src=/pot.png alt='A pot'></p>
        <ul><li>Boil<li>Wait</ul><pre><code>if a &lt; b {\n  pour()\n}</code></pre>
        <table><tr><th>Tea<th>°C<tr><td>Green<td>80</table>";
    let server = Server::in_turn([Reply::redirect(301, "/tea/"), Reply::html(page).gzipped()]);
    let root = server.url("");
    let expected = format!(
        "[Redirected to {root}/tea/]\n\n# Tea & more\n\n## Brewing\n\n\
         See [the **guide**]({root}/tea/green%20%281%29.html), up. ![A pot]({root}/pot.png)\n\n\
         - Boil\n- Wait\n\n```\nif a < b {{\n  pour()\n}}\n```\n\n\
         | Tea | °C |\n| --- | --- |\n| Green | 80 |"
    );
    assert_eq!(fetch(&server, "/old").await, expected);
}

#[tokio::test]
async fn the_main_part_of_a_page_stands_for_it() {
    let page = "<base href=/docs/><header>Sign in</header><main><a href=a>A</a></main><p>Imprint";
    let server = Server::always(Reply::html(page));
    assert_eq!(fetch(&server, "/").await, format!("[A]({})", server.url("/docs/a")));
}

#[tokio::test]
async fn a_page_nested_without_end_is_still_read() {
    let server =
        Server::always(Reply::html(format!("{}deep<script>x</script>", "<b>".repeat(20_000))));
    assert_eq!(fetch(&server, "/").await, "deep");
}

#[tokio::test]
async fn the_charset_comes_from_the_mark_the_header_the_page_or_a_guess() {
    let utf16 = "\u{feff}<p>é".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let equiv = "<meta http-equiv=Content-Type content='text/html; charset=windows-1251'>чай";
    let prolog = "<?xml version='1.0' encoding='windows-1251'?><a>чай</a>";
    for (content_type, body, expected) in [
        ("text/html; charset=latin1", utf16, "é"),
        (
            "Text/HTML; Charset=\"Shift_JIS\"",
            SHIFT_JIS.encode("<meta charset=utf-8>お茶").0.into(),
            "お茶",
        ),
        ("text/html", SHIFT_JIS.encode("<META CHARSET='sjis'>お茶").0.into(), "お茶"),
        ("text/html", WINDOWS_1251.encode(equiv).0.into(), "чай"),
        ("application/rss+xml", WINDOWS_1251.encode(prolog).0.into(), prolog),
        ("text/html", "<meta charset=utf-16>thé".into(), "thé"),
        ("text/html", GBK.encode("<p>数据库使用的是这个端口").0.into(), "数据库使用的是这个端口"),
        ("text/plain", WINDOWS_1252.encode("thé – 5 €").0.into(), "thé – 5 €"),
        ("text/plain", b"th\xc3\xa9 \xff".into(), "thé \u{fffd}"),
        ("application/json", r#"{"a_b": "<i>"}"#.into(), r#"{"a_b": "<i>"}"#),
    ] {
        let server = Server::always(Reply::new(body).header("content-type", content_type));
        assert_eq!(fetch(&server, "/").await, expected, "{content_type}");
    }
}

#[tokio::test]
async fn the_parts_of_a_long_page_add_up_to_it() {
    let whole = format!("{}{}", "a line of thé\n".repeat(150), "茶".repeat(1000));
    let server = Server::always(Reply::new(whole.clone()));
    let toolbox = Toolbox::open(Yard::new(), |builder| {
        builder.grant("research", Grant::Net(server.host())).limits(output_limit(1024))
    });
    let (toolbox, url) = (toolbox.await, server.url("/"));
    let mut read = String::new();
    loop {
        let offset = read.chars().count();
        let part = toolbox.text("fetch_url", json!({ "url": url, "offset": offset })).await;
        let Some((text, note)) = part.split_once("\n[Showing") else { break read += &part };
        read += text;
        assert_has(note, &[&format!("offset={}.", read.chars().count())]);
    }
    assert_eq!(read, whole);
    assert!(server.requests().len() > 5);
    toolbox.fails("fetch_url", json!({ "url": url, "offset": 9999 }), &["3100 characters"]).await;
}

#[tokio::test]
async fn what_cannot_be_read_says_why() {
    for (reply, cause) in [
        (Reply::html("<h1>Gone fishing</h1>").status(404), "404: # Gone fishing"),
        (Reply::new("").status(429).header("retry-after", "30"), "in 30 s"),
        (Reply::new("%PDF-1.7").header("content-type", "application/pdf"), "damaged"),
        (Reply::new(*b"\x89PNG\0"), "not text"),
        (Reply::new(vec![b' '; 11 << 20]), "larger than"),
        (Reply::redirect(302, "file:///notes.txt"), "not an http or https URL"),
    ] {
        let server = Server::always(reply);
        let toolbox = Toolbox::research(&server, []).await;
        toolbox.fails("fetch_url", json!({ "url": server.url("/") }), &[cause]).await;
    }
    let toolbox = Toolbox::new().await;
    toolbox
        .fails("fetch_url", json!({ "url": "file:///notes.txt" }), &["only http and https"])
        .await;
    toolbox.fails("fetch_url", json!({ "url": "127.0.0.1:99999" }), &["no URL", "port"]).await;
}

#[tokio::test]
async fn a_refresh_is_followed_and_a_redirect_keeps_its_cookies() {
    let server = Server::in_turn([
        Reply::html("<meta http-equiv=Refresh content=\"0; URL='gate'\">Redirecting..."),
        Reply::redirect(302, "/gate")
            .header("set-cookie", "seen=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT")
            .header("set-cookie", "also=2; Path=/; HttpOnly"),
        Reply::html("<meta http-equiv=refresh content='300; url=/later'>Here"),
    ]);
    let expected = format!("[Redirected to {}]\n\nHere", server.url("/gate"));
    assert_eq!(fetch(&server, "/").await, expected);
    assert_eq!(server.requests()[2].header("cookie"), Some("seen=1; also=2"));
}

#[tokio::test]
async fn a_body_in_any_common_coding_is_unpacked() {
    // Each is "tea", in one block that is stored as it is.
    let codings: [(&str, &[u8]); 4] = [
        ("deflate", b"\x78\x01\x01\x03\x00\xfc\xfftea\x02\x8a\x01\x3b"),
        ("deflate", b"\x01\x03\x00\xfc\xfftea"),
        ("br", b"\x0b\x01\x80tea\x03"),
        ("zstd", b"\x28\xb5\x2f\xfd\x20\x03\x19\x00\x00tea"),
    ];
    for (coding, body) in codings {
        let server = Server::always(Reply::new(body).header("content-encoding", coding));
        assert_eq!(fetch(&server, "/").await, "tea", "{coding}");
    }
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_pdf_is_read_in_parts_as_a_page_is() {
    let yard = Yard::new();
    documents::make(&yard, &["3.pdf", "scan.pdf"]);
    let folder = yard.workspace.clone();
    let whole = Toolbox::open(Yard::new(), |builder| builder.workspace(&folder)).await;
    let whole = whole.text("read_document", json!({ "path": "3.pdf" })).await;
    assert_has(&whole, &["[Page 3 of 3]", "Line 44 of sheet 3"]);

    let [pdf, scan] = ["3.pdf", "scan.pdf"].map(|name| std::fs::read(yard.path(name)).unwrap());
    let server = Server::new(move |request| match &*request.target {
        "/old" => Reply::redirect(302, "/paper"),
        "/paper" => Reply::new(pdf.clone()).header("content-type", "application/octet-stream"),
        _ => Reply::new(scan.clone()).header("content-type", "application/pdf"),
    });
    let mut limits = output_limit(2048);
    limits.calls = 1;
    let toolbox = Toolbox::open(yard, |builder| {
        builder.grant("research", Grant::Net(server.host())).limits(limits)
    });
    let (toolbox, mut read) = (toolbox.await, String::new());
    let heading = format!("[Redirected to {}]\n\n", server.url("/paper"));
    loop {
        let arguments = json!({ "url": server.url("/old"), "offset": read.chars().count() });
        let answer = toolbox.ok("fetch_url", arguments).await;
        assert_eq!(answer.content().len(), 1);
        let part = answer.text().strip_prefix(&heading).unwrap().to_owned();
        let Some((text, note)) = part.split_once("\n[Showing") else { break read += &part };
        read += text;
        assert_has(note, &[&format!("offset={}.", read.chars().count())]);
    }
    assert_eq!(read, whole);
    let url = server.url("/scan");
    toolbox.fails("fetch_url", json!({ "url": url }), &[&url, "scanned"]).await;
}
