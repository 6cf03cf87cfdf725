//! Bundled JavaScript and TypeScript projects. All of them share one base, which is slow to build.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Once;

use serde_json::{Value, json};

use super::projects::Project;
use super::succeed;
use crate::net::server::{Reply, Server};
use crate::support::{Ran, assert_has, installed, repo};

const SLOW_BUILD: &str = "Building the interpreter";

/// Stands for `npm install` and a first build.
pub fn install(folder: &Path) {
    static BUILT: Once = Once::new();
    let link = |folder: &Path| {
        let bases = Path::new(env!("CARGO_TARGET_TMPDIR")).join("javascript-base");
        fs::create_dir_all(&bases)
            .and_then(|()| fs::create_dir_all(folder.join("target")))
            .unwrap();
        symlink(bases, folder.join("target/toolyard-base")).unwrap();
        symlink(installed("author-js/node_modules"), folder.join("node_modules")).unwrap();
    };
    BUILT.call_once(|| {
        let first = Project::new("first", "js");
        link(&first.folder);
        first.builds();
        first.assert_template_tools_work();
    });
    link(folder);
}

fn project(name: &'static str, language: &str) -> Project {
    let project = Project::new(name, language);
    install(&project.folder);
    project
}

/// `tests/fixtures/typescript`, built.
fn probe() -> Project {
    let project = project("probe", "ts");
    fs::remove_file(project.folder.join("app.test.ts")).unwrap();
    for file in ["app.ts", "files.ts", "wit/plugin.wit"] {
        fs::copy(repo().join("tests/fixtures/typescript").join(file), project.folder.join(file))
            .unwrap();
    }
    project.builds();
    project
}

#[track_caller]
fn answer(project: &Project, tool: &str, arguments: Value) -> Value {
    let ran = project.call(tool, &["--args", &arguments.to_string()]);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    // The host's notes follow the answer.
    serde_json::from_str(ran.stdout.lines().next().unwrap()).unwrap()
}

fn tsc(project: &Project) -> Ran {
    let mut command = std::process::Command::new(project.folder.join("node_modules/.bin/tsc"));
    command.current_dir(&project.folder).output().unwrap().into()
}

#[test]
fn the_example_installs_what_new_projects_ask_for() {
    let manifest = |folder: &str| -> Value {
        serde_json::from_slice(&fs::read(repo().join(folder).join("package.json")).unwrap())
            .unwrap()
    };
    let example = manifest("examples/typescript");
    for template in ["sdk/templates/js", "sdk/templates/ts"] {
        for (package, version) in manifest(template)["devDependencies"].as_object().unwrap() {
            assert_eq!(example["devDependencies"][package], *version, "{package}");
        }
    }
}

#[test]
#[ignore = "needs componentize-js"]
fn no_edit_of_a_javascript_project_needs_a_new_base() {
    let project = project("in-js", "js");
    assert_has(&project.run("npm", &["test"]), &["pass 2"]);
    project.builds();
    project.declare_crash();
    project.edit("wit/plugin.wit", "Greets someone", "Hails someone");
    let crash = "crash() { console.log('before the crash'); throw new Error('bang'); },";
    project.edit("app.js", "greet(name)", &format!("{crash}\ngreet(name)"));
    let built = project.build();
    assert!(built.code == Some(0) && !built.stderr.contains(SLOW_BUILD), "{built:?}");

    project.assert_template_tools_work();
    project.assert_crash_is_explained("at crash (app.js:7)");
    assert_has(&succeed(project.toolyard().args(["inspect", "in-js.wasm"])), &["Hails someone"]);
}

#[test]
#[ignore = "needs componentize-js"]
fn mistakes_in_javascript_are_reported_at_their_lines() {
    let project = project("mistaken", "js");
    let app = project.yard.read("mistaken/app.js");
    for (line, parts) in [
        ("let = = 1;", &["app.js:2:"][..]),
        ("import fs from 'node:fs';", &["app.js:2:", "a module of Node", "from \"#toolyard\""]),
        ("import 'child_process';", &["app.js:2:", "a module of Node"]),
        ("import 'not-installed';", &["app.js:2:", "npm install"]),
        ("import { readTxt } from '#toolyard'; readTxt();", &["app.js:2:", "readTxt"]),
    ] {
        project.yard.write("mistaken/app.js", app.replacen('\n', &format!("\n{line}"), 1));
        let ran = project.build();
        assert_eq!(ran.code, Some(1), "{ran:?}");
        assert_has(&ran.stderr, parts);
    }
    project.yard.write("mistaken/app.js", "export const other = {};");
    assert_has(&project.build().stderr, &["app.js does not export `words`"]);

    let misspelled = "class Words { greet() {} count_words() {} }
        new URL('http://a'), Promise.reject();
        export const words = await new Words();";
    project.yard.write("mistaken/app.js", misspelled);
    let ran = project.build();
    assert!(ran.code == Some(1) && !ran.stderr.contains("words.greet"), "{ran:?}");
    assert_has(&ran.stderr, &["app.js does not export `words.countWords`"]);
    // Where the top level needs the host, only a call can tell.
    let waiting = "export const words = await new Promise((done) => setTimeout(done, 1, {}));";
    project.yard.write("mistaken/app.js", waiting);
    project.builds();
    assert_has(&project.call("greet", &["name=x"]).stdout, &["declares `words.greet`"]);
    project.yard.write("mistaken/app.js", "export const words = {};\nwords.a.b = 1;");
    project.builds();
    assert_has(&project.call("greet", &["name=x"]).stdout, &["TypeError", "at app.js:2"]);

    let greet = "export const words = {
        greet: (name) => Buffer.from(name).toString('hex'), countWords() {} };";
    project.yard.write("mistaken/app.js", greet);
    project.builds();
    assert_has(&project.call("greet", &["name=x"]).stdout, &["Buffer is not defined"]);
    project.edit("package.json", "\"esbuild\"", "\"buffer\": \"6\", \"esbuild\"");
    project.builds();
    assert_eq!(project.call("greet", &["name=x"]).stdout, "78\n");
}

#[test]
#[ignore = "needs componentize-js"]
fn tsc_holds_a_typescript_project_to_its_wit() {
    let project = project("in-ts", "ts");
    project.builds();
    project.assert_template_tools_work();
    assert_has(&project.run("npm", &["test"]), &["pass 2"]);

    project.edit("app.ts", "greet(name)", "greet(name: 'world')");
    project.edit("wit/plugin.wit", "words: u32", "words: u64");
    project.builds();
    let checked = tsc(&project);
    assert_ne!(checked.code, Some(0));
    let problems = ["'string' is not assignable to type '\"world\"'", "to type 'bigint'"];
    assert_has(&checked.stdout, &problems);
}

#[test]
#[ignore = "needs componentize-js"]
fn every_type_reaches_typescript_and_comes_back() {
    let project = probe();
    let checked = tsc(&project);
    assert_eq!(checked.code, Some(0), "{checked:?}");

    let sent = json!({
        "big_number": u64::MAX,
        "raw": "AP8=",
        "counts": { "__proto__": [i64::MIN, 2], "a-b": [] },
        "pair": ["😀", true],
        "speed": "very_fast",
        "rights": ["write_all"],
        "figures": [{ "dot": null }, { "round_one": 1.5 }],
        "outcome": { "err": null },
        "twice": { "some": null },
        "anything": { "snake_case": [null, "1234567890123456789"] },
    });
    let mut expected = sent.clone();
    expected["big_number"] = json!(u64::MAX - 1);
    expected["anything"] = json!([sent["anything"], ["bigint", "Uint8Array", "Map", "round_one"]]);
    assert_eq!(answer(&project, "echo", json!({ "value": sent })), expected);
    let tally = answer(&project, "tally", json!({ "default": ["tea"] }));
    assert_eq!(tally["result"], json!({ "tea": 3 }));

    let letters = answer(&project, "letters", json!({ "text": "Émile2, 𐐀𐐨 и Жук😀" }));
    let expected = ["Émile2", "𐐀𐐨", "Жук", "Émile_𐐀𐐨_и_Жук_", "Émile2, 𐐀𐐨 и Жук\u{fffd}"];
    assert_eq!(letters["result"], json!(expected));

    let give = |tool: &str, name: &str| project.call(tool, &[&format!("name={name}")]).stdout;
    let kept = r#"{"map":{"b":1,"10":2,"2":3},"set":[1],"day":"1970-01-01T00:00:00.000Z"}"#;
    assert_has(&give("give_json", "collections"), &[kept]);
    for (tool, name, problem) in [
        ("give_json", "promise", "a Promise at `result.list[0]`, which it did not await"),
        ("give_json", "nan", "NaN at `result.mean`"),
        ("give_json", "error", "an Error, where plain data belongs"),
        ("give_record", "inexact", "at `result.bigNumber`, which is too large to be exact"),
        ("give_record", "text", "a String at `result.raw`, where a Uint8Array belongs"),
        ("give_record", "snake", "`big_number`, but in JavaScript that field is `bigNumber`"),
        ("give_record", "set", "a Set at `result.counts`"),
    ] {
        assert_has(&give(tool, name), &[problem]);
    }

    // Each call starts from one snapshot of the engine.
    let [one, other] = [(); 2].map(|()| answer(&project, "dice", json!({}))["result"].take());
    assert!(one[0] != other[0] && one[1] != other[1], "{one} {other}");
}

#[test]
#[ignore = "needs componentize-js"]
fn a_thrown_error_shows_its_message_and_its_place() {
    let project = probe();
    let app = project.yard.read("probe/app.ts");
    let place = |text: &str| {
        format!("app.ts:{}", app.lines().position(|line| line.contains(text)).unwrap() + 1)
    };
    let fail = |how: &str| {
        let ran = project.call("fail", &[&format!("how={how}")]);
        assert_eq!(ran.code, Some(1), "{ran:?}");
        ran.stdout
    };
    assert_eq!(fail("text"), "why\n");
    assert_has(&fail("wrongType"), &["another type", "from 0 to 255"]);
    assert_has(&fail("silent"), &["did not say why"]);
    assert_has(&fail("timeout"), &["TimeoutError: The operation timed out after 1 ms."]);
    for how in ["stuck", "stuckLater"] {
        assert!(fail(how).starts_with("The tool awaits a promise that can never settle"), "{how}");
    }
    assert_eq!(project.call("decline", &[]).stdout, "{\"why_not\":\"no\",\"retry_after\":1}\n");
    for (how, message) in [
        ("byTheHost", "Error: The sandbox refused access to the system"),
        ("notJson", "SyntaxError"),
        ("plain", "RangeError: bang\n  at plain (app.ts:"),
        ("late", "Error: bang"),
        ("timer", "Error: bang"),
        ("caused", "Caused by Error: bang"),
        ("inPackage", "at node_modules/papaparse/"),
        ("missingFile", "cannot read absent.txt"),
    ] {
        assert_has(&fail(how), &[message, &place(&format!("{how}:"))]);
    }
    let server = Server::new(|_| Reply::new("reached"));
    let refused = project.call("download", &[&format!("url={}", server.url("/"))]);
    assert_has(&refused.stdout, &["a failed request to http://127.0.0.1:", &place("download:")]);
}

#[test]
#[ignore = "needs componentize-js"]
fn a_plugin_uses_files_as_its_tests_do_under_node() {
    let project = probe();
    for folder in ["by-node", "by-plugin"] {
        project.yard.write(format!("probe/{folder}/linked/safe"), "");
        symlink("linked", project.folder.join(folder).join("link")).unwrap();
    }
    let script = "import { useFiles } from './files.ts';
        console.log(JSON.stringify(useFiles(process.cwd() + '/by-node')))";
    let by_node = project.run("node", &["--input-type=module", "--eval", script]);
    let by_plugin = answer(&project, "use_files", json!({ "folder": "by-plugin" }));
    assert_eq!(by_plugin["result"], serde_json::from_str::<Value>(&by_node).unwrap());
    assert_has(&by_node, &["2499999", "ENOTEMPTY FileError: cannot remove /a: the folder is not"]);
    assert_eq!(project.yard.read("probe/by-plugin/kept.txt"), "\u{feff}één 😀");
    assert!(project.folder.join("by-plugin/linked/safe").exists());
    assert!(!project.folder.join("by-plugin/a").exists());

    project.yard.write("probe/samples/private.txt", "not for the tool");
    let read = |name: &str| project.call("read_beside", &["file=samples/note.txt", name]);
    assert_eq!(read("name=note.txt").stdout, project.yard.read("probe/samples/note.txt"));
    let refused = read("name=private.txt");
    assert!(refused.code == Some(1) && !refused.stdout.contains("not for"), "{refused:?}");
    let seen = project.call("look_around", &["folder=samples", "--json"]).stdout;
    assert_has(&seen, &["samples/private.txt 16", "attached"]);
}

#[test]
#[ignore = "needs componentize-js"]
fn fetch_follows_redirects_and_keeps_credentials_to_their_origin() {
    let serve = |elsewhere: String| {
        Server::new(move |request| match request.target.as_str() {
            "/same" => Reply::redirect(307, "/end"),
            "/seen" => Reply::redirect(303, "end"),
            "/away" => Reply::redirect(308, &elsewhere),
            "/loop" => Reply::redirect(302, "/loop"),
            _ => {
                let (method, body) = (&request.method, String::from_utf8_lossy(&request.body));
                Reply::new(format!("{method} {body} {:?}", request.header("authorization")))
            }
        })
    };
    let other = serve(String::new());
    let server = serve(other.url("/end"));
    let urls = ["/same", "/seen", "/away", "/loop"].map(|path| server.url(path));
    let [one, two] = [&server, &other].map(|it| format!("--grant=probe:net={}", it.host()));
    let project = probe();
    let ran = project.call("post", &[&one, &two, &format!("urls={}", json!(urls))]);
    let endless = format!("TypeError: {} redirects more than 20 times", urls[3]);
    let expected = ["POST sent Some(\"mine\")", "GET  Some(\"mine\")", "POST sent None", &endless];
    assert_eq!(ran.stdout.trim(), json!({ "result": expected }).to_string(), "{ran:?}");

    let ran = project.call("read_thrice", &[&one, &format!("url={}", server.url("/end"))]);
    let length = "GET  None".len();
    assert_eq!(ran.stdout.trim(), json!({ "result": ([length; 3]) }).to_string(), "{ran:?}");
}

#[test]
#[ignore = "needs componentize-js"]
fn the_manual_is_right_about_the_engine() {
    let manual = fs::read_to_string(repo().join("docs/javascript.md")).unwrap();
    let names = |row: &str| -> Vec<&str> {
        let line = manual.lines().find(|line| line.starts_with(row)).unwrap();
        line.split('`').skip(1).step_by(2).collect()
    };
    let (has, lacks) = (names("| It has |"), names("| It lacks |"));
    let defined = answer(&probe(), "defined", json!({ "names": ([&has[..], &lacks].concat()) }));
    assert_eq!(defined["result"], json!(has));
}
