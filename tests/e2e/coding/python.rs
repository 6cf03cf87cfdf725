use serde_json::{Value, json};

use super::{desk_with_secrets, hurried_desk};
use crate::editing::Desk;
use crate::support::assert_has;

fn code(code: &str) -> Value {
    json!({ "code": code })
}

#[tokio::test]
async fn returns_both_streams_and_the_exit_status() {
    let desk = Desk::new(&[]).await;
    for (program, answer) in [
        ("print('é', __name__)", "é __main__\n[exit status 0]"),
        (
            "import sys; print(1); print(2, file=sys.stderr); sys.exit(3)",
            "1\n[stderr]\n2\n[exit status 3]",
        ),
        ("raise SystemExit('no')", "[stderr]\nno\n[exit status 1]"),
        (
            "import sys; sys.stdout.buffer.write(b'raw'); print(sys.stdin.read())",
            "raw\n[exit status 0]",
        ),
        ("import atexit; atexit.register(print, 'bye')", "bye\n[exit status 0]"),
    ] {
        assert_eq!(desk.ok("run_python", code(program)).await, answer);
    }
}

#[tokio::test]
async fn an_exception_gives_a_clean_traceback_and_drops_the_changes() {
    let desk = Desk::new(&[]).await;
    let program = "open('half.txt', 'w').close()\nprint('so far')\nraise ValueError('bad')";
    let text = desk.err("run_python", code(program)).await;
    let expected = "so far\n[stderr]\nTraceback (most recent call last):\n  File \"<code>\", line 3, in \
                    <module>\n    raise ValueError('bad')\nValueError: bad\n[exit status 1]";
    assert_has(text.strip_prefix(expected).expect(&text), &["half.txt"]);
    assert!(!desk.path("half.txt").exists());

    let text = desk.err("run_python", code("import json; json.loads('{')")).await;
    assert!(text.contains("JSONDecodeError") && !text.contains("Refused"), "{text}");
    assert_has(&desk.err("run_python", code("print(")).await, &["line 1\n    print(\n"]);
}

#[tokio::test]
async fn imports_the_workspaces_modules_and_leaves_no_bytecode() {
    let files = [
        ("app.py", "from pkg.sub import X"),
        ("pkg/sub.py", "X = 7"),
        ("queue.py", "Y = 8"),
        ("html/index.html", ""),
    ];
    let desk = Desk::new(&files).await;
    let answer = desk
        .call(
            "run_python",
            code("import app, queue, html; print(app.X, queue.Y, html.escape('<'))"),
        )
        .await;
    assert_eq!(answer.text(), "7 8 &lt;\n[exit status 0]");
    assert!(answer.change().is_empty());
}

#[tokio::test]
async fn imports_a_module_that_it_has_just_written() {
    let desk = Desk::new(&[]).await;
    let program = "import argparse\nopen('new.py', 'w').write('print(1)')\nimport new";
    assert_has(&desk.ok("run_python", code(program)).await, &["1\n[exit status 0]"]);
}

#[tokio::test]
async fn has_the_standard_library() {
    let desk = Desk::new(&[]).await;
    let program = r#"
import argparse, configparser, difflib, doctest, email.message, hashlib, html.parser, ipaddress
import logging, pickle, secrets, shutil, tarfile, tempfile, tomllib, unittest.mock, urllib.parse
import uuid, xml.etree.ElementTree as xml, gzip, mimetypes, sqlite3, zoneinfo
assert mimetypes.guess_type("a.png")[0] == "image/png" and not zoneinfo.TZPATH
assert sqlite3.connect(":memory:").execute("select 1 + 1").fetchone() == (2,)
print(xml.fromstring("<a b='1'/>").get("b"), tomllib.loads("x = 2"), "あ".encode("shift_jis"))
print(hashlib.sha256(b"").hexdigest()[:8], gzip.decompress(gzip.compress(b"z")))
with tempfile.TemporaryDirectory() as folder:
    open(folder + "/a", "w").close()
    shutil.copy2(folder + "/a", folder + "/b")
logging.warning("logged")
"#;
    let expected =
        "1 {'x': 2} b'\\x82\\xa0'\ne3b0c442 b'z'\n[stderr]\nWARNING:root:logged\n[exit status 0]";
    assert_eq!(desk.ok("run_python", code(program)).await, expected);
}

#[tokio::test]
async fn files_left_open_are_written_whole() {
    let desk = Desk::new(&[]).await;
    let program = "import zipfile\nf = open('a', 'w'); f.write('kept')\nz = zipfile.ZipFile('z', 'w'); z.writestr('n', 'v')";
    desk.ok("run_python", code(program)).await;
    assert_eq!(desk.bytes("a"), b"kept");
    let read_back = code("import zipfile; print(zipfile.ZipFile('z').read('n'))");
    assert_eq!(desk.ok("run_python", read_back).await, "b'v'\n[exit status 0]");
}

#[tokio::test]
async fn no_state_carries_over() {
    let desk = Desk::new(&[]).await;
    let program =
        "import json, random; print(hasattr(json, 'mark'), random.random()); json.mark = 1";
    let first = desk.ok("run_python", code(program)).await;
    let second = desk.ok("run_python", code(program)).await;
    assert!(second.starts_with("False 0.") && first != second, "{first} {second}");
}

#[tokio::test]
async fn long_output_keeps_its_ends_and_the_traceback() {
    let desk = Desk::new(&[]).await;
    let text = desk.err("run_python", code("for n in range(50_000): print(n)\n1 / 0")).await;
    assert!(text.starts_with("0\n1\n") && text.ends_with("division by zero\n[exit status 1]"));
    assert_has(&text, &["bytes left out"]);
    assert_has(&text, &["49999\n[stderr]"]);
}

#[tokio::test]
async fn cannot_read_a_hidden_file_or_leave_the_workspace() {
    let desk = desk_with_secrets().await;
    assert_has(
        &desk.ok("run_python", code("import os; print(os.listdir(), open('open').read())")).await,
        &["['open'] public"],
    );
    for program in [
        "print(open('.env').read())",
        "print(open('../outside').read())",
        "open('../outside', 'w')",
    ] {
        let text = desk.err("run_python", code(program)).await;
        assert!(text.contains("Refused") && !text.contains("s3cret"), "{text}");
    }
    assert_eq!(desk.bytes("../outside"), b"s3cret");
}

#[tokio::test]
async fn a_loop_or_a_sleep_is_stopped_at_the_deadline() {
    let desk = hurried_desk().await;
    for rest in ["while True: pass", "import time; time.sleep(3600)"] {
        let text = desk.err("run_python", code(&format!("open('a', 'w').close()\n{rest}"))).await;
        assert_has(&text, &["timed out"]);
        assert!(!desk.path("a").exists());
    }
}
