//! Python projects. A base takes a minute to build, so one project serves many checks.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::projects::Project;
use super::succeed;
use crate::net::server::{Reply, Server};
use crate::support::{Ran, assert_has, installed, repo};

const TOKEN: &str = "tok-41b7c9e2";

fn with_venv(project: Project) -> Project {
    symlink(installed("author-python"), project.folder.join(".venv")).unwrap();
    project
}

/// The template, with the tools of `tests/fixtures/python` beside its own.
#[test]
#[ignore = "needs componentize-py"]
fn decorated_functions_are_tools() {
    let project = with_venv(Project::new("kit", "python"));
    assert_has(&project.run(".venv/bin/pytest", &[]), &["2 passed"]);
    let fixtures = repo().join("tests/fixtures/python/.");
    project.run("cp", &["-R", fixtures.to_str().unwrap(), "."]);
    project.edit("app.py", "from toolyard_sdk", "import kit\nfrom toolyard_sdk");
    assert_has(&project.build().stderr, &["Building the interpreter"]);
    project.assert_template_tools_work();

    hints_reach_the_schema(&project);
    values_arrive_as_their_hints_say(&project);
    spellings_are_the_authors(&project);
    the_library_and_packages_are_whole(&project);
    files_need_no_ceremony(&project);
    failures_are_explained(&project);
    requests_go_through_the_host(&project);
    an_edit_keeps_the_base(&project);
}

fn json_of(ran: Ran) -> Value {
    ran.stdout.parse().unwrap_or_else(|_| panic!("{ran:?}"))
}

fn hints_reach_the_schema(project: &Project) {
    let report = succeed(project.toolyard().args(["inspect", "--json", "kit.wasm"]));
    let report: Value = report.parse().unwrap();
    let tool = |name| report["tools"].as_array().unwrap().iter().find(|it| it["name"] == name);
    let show = tool("show").unwrap();
    assert_eq!(show["description"], "Shows its arguments.\n\nReturns:\n    Python's view.");
    let traits = [&show["group"], &show["effect"], &show["stability"]];
    assert_eq!(traits, ["looking_inside", "read", "preliminary"]);
    assert_eq!(tool("library").unwrap()["stability"], "deprecated");
    assert_eq!(tool("send").unwrap()["needs"], json!(["net *", "secret token"]));

    let input = &show["inputSchema"]["properties"];
    assert_eq!(show["inputSchema"]["required"], json!(["all"]));
    assert_eq!(input["all"]["description"], "what to show, on two lines");
    assert_eq!(
        input["count"],
        json!({ "type": "integer", "minimum": 1, "description": "how often" })
    );
    assert_eq!(input["type"]["description"], "a word of WIT's own");
    let size = "how large\n`small`: Fits a pocket.";
    assert_eq!(
        input["all"]["properties"]["parcels"]["additionalProperties"]["properties"],
        json!({
            "size": { "type": "string", "enum": ["small", "extra_large"], "description": size },
            "weight": {
                "type": "integer", "minimum": 1, "maximum": 30, "default": 1, "description": "in kilograms",
            },
            "tags": { "type": "array", "items": { "type": "string" }, "default": [] },
            "serial": { "type": "string" },
            "note": { "type": "string" },
        })
    );
}

fn values_arrive_as_their_hints_say(project: &Project) {
    let mut all = json!({
        "parcels": { "é": { "size": "extra_large", "tags": ["a"] } },
        "currency": "EUR",
        "pair": [i64::MIN, "\u{1f600}"],
        "route": [{ "x": 1.0 }],
        "label": {},
        "data": "AP8=",
        "extra": [null, { "a": 1.5 }],
        "isUrgent": true,
    });
    let argument = format!("all={all}");
    assert_has(
        &project.call("show", &[&argument]).stdout,
        &["Everything(parcels={'é': Parcel(size=<Size.EXTRA_LARGE: 2>, weight=1, tags={'a'}, \
           serial='computed', note=None)}, currency='EUR', pair=(-9223372036854775808, '\u{1f600}'), \
           route=(Point(x=1.0, y=0.5),), label={}, data=b'\\x00\\xff', extra=[None, {'a': 1.5}], \
           isUrgent=True) None"],
    );
    all["parcels"]["é"]["weight"] = 1.into();
    all["parcels"]["é"]["serial"] = "computed".into();
    all["route"][0]["y"] = 0.5.into();
    assert_eq!(json_of(project.call("echo", &[&argument])), all);
    assert_eq!(json_of(project.call("wait", &[])), json!({ "result": [1, 2, 4, 9] }));
}

fn spellings_are_the_authors(project: &Project) {
    assert_has(
        &succeed(project.toolyard().args(["inspect", "kit.wasm"])),
        &[
            r#""enum":["1h","1H","","<="],"default":"1H""#,
            r#""required":["Content-Type"]"#,
            r#""when (a date, such as 2030-01-31)""#,
        ],
    );
    let header = json!({ "Content-Type": "application/json" });
    let call = |day| project.call("spelled", &[&format!("header={header}"), day]);
    let expected = json!({ "header": header, "next": "2020-03-01", "1H": "0.10" });
    assert_eq!(json_of(call("day=2020-02-29"))["result"], expected);
    assert_has(&call("day=2021-02-29").stdout, &["`day`: expected a date", "'2021-02-29'"]);
}

fn the_library_and_packages_are_whole(project: &Project) {
    let ran = project.call("library", &[]);
    assert!(!format!("{ran:?}").contains("Refused"), "{ran:?}");
    let expected = json!({ "result": [
        "2020-05-03T00:00:00+02:00", "80", "(42,)", "{'a': [1]}", "&lt;", "6.0.5", "True",
        "from the data folder\n", "from a package\n",
    ]});
    assert_has(&ran.stdout, &[&expected.to_string()]);
}

fn files_need_no_ceremony(project: &Project) {
    let config = "[plugins.kit]\nsource = 'kit.wasm'\nworkspace = 'write'\nenv = { SUFFIX = '!' }";
    project.yard.write("kit/kit.toml", config);
    let draw = || {
        let call = ["call", "--json", "--config=kit.toml", "kit_surroundings"];
        let answer: Value = succeed(project.toolyard().args(call)).parse().unwrap();
        answer["structuredContent"]["result"].as_f64().unwrap()
    };
    assert_ne!(draw(), draw());
    let note = project.yard.read("kit/samples/note.txt");
    assert_eq!(project.yard.read("kit/copy.txt"), format!("{note}!"));

    let ran = project.call("file", &["source=copy.txt", r#"folders=["samples"]"#, "into=out"]);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert_eq!(project.yard.read("kit/out/copy.txt"), format!("{note}!['note.txt']"));
}

fn failures_are_explained(project: &Project) {
    let raised = "ZeroDivisionError: division by zero\n  \
        at helpers/__init__.py:2, in divide: return number // 0\n  at kit.py:";
    for (how, start) in [
        ("raise", raised),
        ("refuse", "No.\n"),
        ("exit", "SystemExit: 3\n"),
        ("mistype", "The tool returned another type than it declares: the result[1] is 'two'"),
    ] {
        let ran = project.call("fail", &[&format!("how={how}")]);
        assert!(ran.code == Some(1) && ran.stdout.starts_with(start), "{ran:?}");
        assert_has(&ran.stderr, &["before the failure"]);
    }
}

fn requests_go_through_the_host(project: &Project) {
    let certificates = crate::net::tls::Setup::new();
    let send = |client: &str, url: &str, size: usize, roots: &str| {
        let config = "[plugins.kit]\nsource = 'kit.wasm'\nnet = ['localhost', '127.0.0.1']\n\
            secrets.token = { env = 'TOKEN', host = 'localhost', header = 'X-Token' }";
        project.yard.write("kit/kit.toml", config);
        let mut command = project.toolyard();
        command.env("TOKEN", TOKEN).env("SSL_CERT_FILE", certificates.yard.path(roots));
        command.env_remove("SSL_CERT_DIR").args(["call", "--config=kit.toml", "kit_send"]);
        let arguments = json!({ "client": client, "url": url, "size": size }).to_string();
        Ran::from(command.args(["--args", &arguments]).output().unwrap()).stdout
    };
    for (client, received) in [("urllib", 1), ("requests", 1), ("chunks", 2), ("httpx", 1)] {
        let server = Server::https(certificates.tls.clone(), Reply::new("thanks").status(201));
        let url = format!("https://localhost:{}/a?b=c", server.port());
        assert_eq!(send(client, &url, 100_000, "trusted.pem"), "201 thanks\n", "{client}");
        let request = server.only_request();
        assert_eq!((&*request.method, &*request.target), ("POST", "/a?b=c"));
        assert_eq!(request.body.len(), received * 100_000);
        assert_eq!(request.header("x-token"), Some(TOKEN));
    }

    let long = "long ".repeat(5_000);
    let server = Server::in_turn([Reply::redirect(302, "/next"), Reply::new(&*long).gzipped()]);
    assert_has(&send("requests", &server.url("/"), 0, "trusted.pem"), &[&format!("200 {long}")]);
    let server = Server::https(certificates.tls.clone(), Reply::new(""));
    let url = format!("https://localhost:{}/", server.port());
    assert_has(&send("requests", &url, 0, "other.pem"), &["SSLError", "is not trusted"]);
    let plain = Server::always(Reply::new("never read"));
    let grant = format!("--grant=kit:net={}", plain.host());
    assert_eq!(
        project.call("abandon", &[&format!("url={}", plain.url("/")), &grant]).stdout,
        "Done.\n"
    );
    let ungranted = project.call("send", &["client=urllib", &format!("url={url}")]);
    assert_has(&ungranted.stdout, &["URLError", "toolyard refused the request", "at kit.py:"]);
}

fn an_edit_keeps_the_base(project: &Project) {
    project.edit("app.py", "name: str)", "name: str, times: int = 2)");
    project.edit(
        "app.py",
        "    return f\"Hello",
        "    import calendar\n    return times * f\"Ahoy",
    );
    // The interpreter has an export of this name too.
    project.edit("app.py", "@dataclass", "@tool\ndef exports() -> bool: return True\n@dataclass");
    let built = project.build();
    assert_eq!((built.code, &*built.stderr), (Some(0), ""));
    assert_eq!(project.call("greet", &["name=you"]).stdout, "Ahoy, you!Ahoy, you!\n");
    assert_eq!(json_of(project.call("exports", &[])), json!({ "result": true }));
}

#[test]
#[ignore = "needs componentize-py"]
fn a_mistake_fails_the_build_at_its_line() {
    let project = with_venv(Project::new("wrong", "python"));
    let head =
        "from typing import *; from dataclasses import dataclass; from toolyard_sdk import *";
    for (source, problem) in [
        ("@tool\ndef f(\n a: int | str,\n) -> str: ...", "app.py:4: `int | str` has no schema"),
        ("@tool\ndef f(a) -> str: ...", "app.py:3: `a` needs a type hint"),
        ("@tool\ndef f(): ...", "app.py:3: a tool needs a return type"),
        ("@tool\ndef f(*a: int) -> str: ...", "app.py:3: a tool takes each argument by name"),
        ("@tool\ndef f() -> File: ...", "app.py:3: only a caller names a File"),
        ("@tool\ndef f(größe: int) -> str: ...", "app.py:3: 'größe' cannot be a name"),
        ("@tool\ndef f(a: int = None) -> str: ...", "app.py:3: the default of `a` is None"),
        ("@tool\ndef f(\n a: Annotated[int, Range(1, 2)] = 3) -> str: ...", "app.py:4: 3 cannot"),
        ("@tool(effect='reed')\ndef f() -> str: ...", "app.py:3: `reed` is no effect"),
        ("@dataclass\nclass A:\n a: complex\n@tool\ndef f() -> A: ...", "app.py:4: `complex` has"),
        ("@dataclass\nclass A:\n a: 'list[A]'\n@tool\ndef f() -> A: ...", "app.py:4: `A` holds"),
        ("def f():\n import markupsafe._speedups", "app.py:3: `markupsafe` needs compiled code"),
        ("import absent", "app.py:2: `absent` is not installed"),
        ("import ctypes", "app.py:2: a plugin's Python has no `ctypes`"),
        ("\n1 / 0", "app.py:3: ZeroDivisionError"),
        ("def f(:", "app.py:2: SyntaxError"),
        ("", "there is no tool"),
    ] {
        project.yard.write("wrong/app.py", format!("{head}\n{source}\n"));
        let ran = project.build();
        assert_eq!(ran.code, Some(1), "{source}: {ran:?}");
        assert_has(&ran.stderr, &[problem]);
    }
}

#[test]
#[ignore = "needs componentize-py"]
fn the_projects_copy_of_the_sdk_is_renewed() {
    let project = with_venv(Project::new("stale", "python"));
    let fresh = project.yard.read("stale/toolyard_sdk/__init__.py");
    // The copy is looked at first, so no build needs to succeed.
    project.yard.write("stale/app.py", "");
    project.edit("toolyard_sdk/__init__.py", "import os", "import os  # an edit");
    assert_has(&project.build().stderr, &["older than this toolyard's", "--update-sdk"]);
    project.toolyard().args(["build", "--update-sdk"]).output().unwrap();
    assert_eq!(project.yard.read("stale/toolyard_sdk/__init__.py"), fresh);
    assert_has(&project.yard.read("stale/target/replaced-toolyard-sdk/__init__.py"), &["an edit"]);
}

#[test]
#[ignore = "needs componentize-py"]
fn a_released_project_builds_and_has_http_and_late_imports() {
    let project = with_venv(Project::released("old-python", "python"));
    project.declare_crash();
    // The name of this import is also that of one which the build adds.
    let types = "interface types { record mine { a: u8 } }\nworld plugin { import types;";
    project.edit("wit/plugin.wit", "world plugin {", types);
    let get = "/// @needs net *\nget: func(url: string) -> string;\n/// What was";
    project.edit("wit/plugin.wit", "/// What was", get);
    project.edit("app.py", "import text", "import text\nfrom wit_world.imports import types");
    let methods = "def crash(self):
        print('before the crash')
        raise KeyError('bang')

    def get(self, url):
        import datetime, late, requests
        assert types.Mine(1).a == 1
        year = datetime.datetime.strptime(requests.get(url).text, '%Y').year
        return f'{year} {late.EURO.encode(\"cp1252\")}'

    def greet";
    project.edit("app.py", "def greet", methods);
    project.yard.write("old-python/late.py", "EURO = '€'");
    fs::write(project.folder.join("requirements.txt"), "componentize-py\nrequests").unwrap();

    project.builds();
    project.assert_template_tools_work();
    project.assert_crash_is_explained("app.py\", line");
    let server = Server::always(Reply::new("1999"));
    let grant = format!("--grant=old-python:net={}", server.host());
    let ran = project.call("get", &[&format!("url={}", server.url("/")), &grant]);
    assert_eq!(ran.stdout, "1999 b'\\x80'\n", "{ran:?}");
}
