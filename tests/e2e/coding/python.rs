use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use toolyard::Limits;

use super::{desk_with_secrets, hurried_desk};
use crate::editing::Desk;
use crate::support::{Ran, Yard, assert_has, installed};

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
        assert_has(&text, &["timed out", "were dropped: a (created)"]);
        assert!(!desk.path("a").exists());
    }
}

/// What the machine's Python prints, run in `folder`.
fn real_python(folder: &Path, program: &str) -> String {
    let ran = Ran::from(
        Command::new("python3").current_dir(folder).args(["-c", program]).output().unwrap(),
    );
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.stdout
}

#[tokio::test]
#[ignore = "needs Python"]
async fn everyday_code_prints_what_real_python_does() {
    let (desk, program) = (Desk::new(&[]).await, include_str!("everyday.py"));
    let expected = real_python(&Yard::new().workspace, program) + "[exit status 0]\n";
    let answer = desk.call("run_python", code(program)).await;
    assert!(answer.text().starts_with(&expected), "{}\n{expected}", answer.text());
    assert!(!answer.text().contains("Refused"), "{}", answer.text());
    assert_eq!(answer.change().files().len(), 2);
}

#[tokio::test]
async fn tmp_is_private_and_lasts_for_one_call() {
    let (desk, other) = (Desk::new(&[("moved", "m")]).await, Yard::new());
    let theirs = other.write("theirs", "");
    let program = format!(
        "import os, tempfile\nos.makedirs('/tmp/a/b'); open('/tmp/a/b/x', 'w').write('x')\n\
         os.utime('/tmp'); os.utime('/tmp/a')\n\
         print(tempfile.gettempdir(), os.listdir('/tmp'), os.path.exists({theirs:?}))"
    );
    for _ in 0..2 {
        let text = desk.ok("run_python", code(&program)).await;
        assert_eq!(text, "/tmp ['a'] False\n[exit status 0]");
    }
    let text = desk.err("run_python", code("open('/tmp/x', 'w').close(); 1 / 0")).await;
    assert!(text.ends_with("[exit status 1]"), "{text}");

    let moves = "import os\nos.mkdir('/tmp/d')\nfor path in '/tmp/f', '/tmp/d/g':\n  \
                 with open(path, 'w') as file: file.write('kept')\n\
                 os.replace('/tmp/f', 'f'); os.rename('/tmp/d', 'd'); os.rename('moved', '/tmp/m')";
    desk.ok("run_python", code(moves)).await;
    assert_eq!([desk.bytes("f"), desk.bytes("d/g")], [b"kept", b"kept"]);
    assert!(!desk.path("moved").exists());
}

#[tokio::test]
async fn tmp_is_bounded_by_the_limit_on_writes() {
    let mut limits = Limits::default();
    limits.writes = 1 << 20;
    let desk = Desk::configured(&[], |builder| builder.limits(limits)).await;
    let text = desk.err("run_python", code("open('/tmp/x', 'wb').write(bytes(2 << 20))")).await;
    assert_has(&text, &["`writes`"]);
}

#[tokio::test]
async fn what_cannot_work_says_so_and_blames_no_refusal() {
    let desk = Desk::new(&[]).await;
    for (program, cause) in [
        ("import subprocess; subprocess.run(['ls'])", "cannot start processes"),
        ("import os; os.system('ls')", "cannot start processes"),
        ("from multiprocessing import Pool", "cannot start processes"),
        ("import socket; socket.socket()", "no network"),
        ("import urllib.request as it; it.urlopen('https://127.0.0.1:0')", "no network"),
        ("import numpy", "`python_path`"),
        ("import queue; queue.Queue().get()", "wait for ever"),
        ("import asyncio; asyncio.run(asyncio.Event().wait())", "wait for ever"),
        ("import zoneinfo; zoneinfo.ZoneInfo('Nowhere')", "No time zone"),
        ("import os; os.link('a', 'b')", "Copy the file"),
        (
            "import importlib.metadata as m, mimetypes, platform, uuid\nlist(m.distributions())\n\
             mimetypes.init(); platform.platform(); uuid.uuid1(); raise PermissionError('mine')",
            "mine",
        ),
    ] {
        let text = desk.err("run_python", code(program)).await;
        assert!(text.contains(cause) && !text.contains("Refused"), "{program}: {text}");
    }
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_database_in_wal_mode_is_read_with_its_log_and_stays_in_that_mode() {
    let desk = Desk::new(&[]).await;
    let real = |program: &str| real_python(&desk.yard.workspace, program);
    let open = "import os, sqlite3; db = sqlite3.connect('w.db', isolation_level=None)\n";
    let sum = format!("{open}print(db.execute('select sum(a) from t').fetchone())");
    real(&format!(
        "{open}db.executescript('pragma journal_mode=wal; create table t(a); insert into t values (1)')"
    ));
    assert_eq!(desk.ok("run_python", code(&sum)).await, "(1,)\n[exit status 0]");

    let insert = format!("{open}db.execute('insert into t values (2)')");
    desk.ok("run_python", code(&insert)).await;
    let checks =
        "[db.execute('pragma ' + it).fetchone()[0] for it in ['journal_mode', 'integrity_check']]";
    assert_eq!(real(&format!("{sum}\nprint({checks})")), "(3,)\n['wal', 'ok']\n");

    // This leaves a commit in the log, and after it the pages of an open transaction.
    real(&format!(
        "{insert}\ndb.execute('pragma cache_size=1'); db.execute('begin')\n\
         db.execute('insert into t values (100), (zeroblob(500000))'); os._exit(0)"
    ));
    assert_eq!(desk.ok("run_python", code(&sum)).await, "(5,)\n[exit status 0]");
    assert_has(&desk.err("run_python", code(&insert)).await, &["`-wal` file is only read"]);
}

#[test]
#[ignore = "needs openpyxl"]
fn python_path_adds_packages_that_are_only_read() {
    let (yard, packages) = (Yard::new(), installed("python-packages"));
    let config =
        yard.write("../toolyard.toml", format!("[plugins.coding]\npython_path = [{packages:?}]"));
    let call = |tool, argument: &str| {
        let ran = yard.run(&["--config", config.to_str().unwrap(), "call", tool, argument]);
        ran.stdout + &ran.stderr
    };
    let write = "code=import openpyxl\nbook = openpyxl.Workbook()\nbook.active.append(['thé', 3])\n\
                 book.save('tea.xlsx')";
    assert_has(&call("run_python", write), &["[exit status 0]", "tea.xlsx"]);
    assert_eq!(std::fs::read_dir(&yard.workspace).unwrap().count(), 1);
    let read = "code=import openpyxl; print(*openpyxl.load_workbook('tea.xlsx').active.values)";
    assert_has(&call("run_python", read), &["('thé', 3)"]);
    let plant = format!("code=open({:?}, 'w')", packages.join("planted.py"));
    assert_has(&call("run_python", &plant), &["Refused"]);
    let file = packages.join("openpyxl/__init__.py");
    assert_has(&call("read_file", &format!("path={}", file.display())), &["Refused"]);
}
