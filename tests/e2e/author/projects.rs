//! `toolyard new` and `toolyard build` in each language, far from the checkout.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use serde_json::{Value, json};

use super::{share_builds, succeed, wit};
use crate::mcp::client::{Client, Generation, eventually, text};
use crate::support::{Ran, Yard, assert_has, installed, repo};

pub(super) struct Project {
    pub yard: Yard,
    name: &'static str,
    pub folder: PathBuf,
}

impl Project {
    pub fn new(name: &'static str, language: &str) -> Self {
        let yard = Yard::new();
        succeed(yard.command().args(["new", name, "--lang", language]));
        Self { folder: yard.path(name), yard, name }
    }

    /// As the first release's `toolyard new` wrote it.
    pub fn released(name: &'static str, language: &str) -> Self {
        let yard = Yard::new();
        let archive = fs::File::open(repo().join("tests/fixtures/0.1.0/sdk.tar")).unwrap();
        for entry in tar::Archive::new(archive).entries().unwrap() {
            let mut entry = entry.unwrap();
            let path = entry.path().unwrap().display().to_string();
            let file = match path.strip_prefix("templates/").and_then(|it| it.split_once('/')) {
                Some((owner, file)) if ["common", language].contains(&owner) => {
                    file.replace(".in", "")
                }
                None if language == "rust" => format!("vendor/toolyard-sdk/{path}"),
                _ => continue,
            };
            let text = io::read_to_string(&mut entry).unwrap();
            yard.write(format!("{name}/{file}"), text.replace("{{name}}", name));
        }
        Self { folder: yard.path(name), yard, name }
    }

    pub fn toolyard(&self) -> Command {
        let mut command = self.yard.command();
        share_builds(&mut command).current_dir(&self.folder);
        command
    }

    pub fn build(&self) -> Ran {
        self.toolyard().arg("build").output().unwrap().into()
    }

    #[track_caller]
    pub fn builds(&self) {
        let printed = succeed(self.toolyard().arg("build"));
        assert_eq!(printed, format!("{}/{}.wasm\n", self.folder.display(), self.name));
    }

    pub fn call(&self, tool: &str, arguments: &[&str]) -> Ran {
        let mut command = self.toolyard();
        command.args(["call", "--preliminary", &format!("--plugin={}.wasm", self.name)]);
        command.arg(format!("{}_{tool}", self.name.replace('-', "_")));
        command.args(arguments).output().unwrap().into()
    }

    #[track_caller]
    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.folder.join(file)).unwrap();
        assert_has(&text, &[from]);
        fs::write(self.folder.join(file), text.replacen(from, to, 1)).unwrap();
    }

    /// Runs one of the language's own programs in the project.
    #[track_caller]
    pub fn run(&self, program: &str, args: &[&str]) -> String {
        succeed(share_builds(Command::new(program).args(args)).current_dir(&self.folder))
    }

    #[track_caller]
    pub fn assert_template_tools_work(&self) {
        let greeting = self.call("greet", &["name=world"]);
        assert_eq!(greeting.stdout, "Hello, world!\n", "{greeting:?}");
        let count = self.call("count_words", &["folder=samples"]);
        let expected = json!({ "files": 1, "words": 4 });
        assert_eq!(serde_json::from_str::<Value>(&count.stdout).ok(), Some(expected), "{count:?}");
    }

    /// Declares a preliminary tool that is to print `before the crash`, and then fail with `bang`.
    pub fn declare_crash(&self) {
        let crash = "@unstable(feature = preliminary) crash: func();\n/// What was";
        self.edit("wit/plugin.wit", "/// What was", crash);
    }

    #[track_caller]
    pub fn assert_crash_is_explained(&self, place: &str) {
        let crash = self.call("crash", &[]);
        assert_eq!(crash.code, Some(1), "{crash:?}");
        assert_has(&crash.stdout, &["bang", place, "\"preliminary\": true"]);
        assert_has(&crash.stderr, &["before the crash"]);
    }
}

#[test]
#[ignore = "needs the wasm32-wasip2 target"]
fn a_rust_project_builds_and_a_running_server_picks_up_the_next_build() {
    let project = Project::new("in-rust", "rust");
    assert_has(&project.run("cargo", &["test"]), &["ok. 2 passed"]);
    project.builds();
    project.assert_template_tools_work();

    let mut client =
        Client::serve(&project.yard, Generation::Old, &["--plugin=in-rust/in-rust.wasm"]);
    let mut greeting = || text(&client.call("in_rust_greet", json!({ "name": "you" })));
    assert_eq!(greeting(), "Hello, you!");
    project.edit("src/lib.rs", "format!(\"Hello", "println!(\"about to greet\");\nformat!(\"Ahoy");
    project.builds();
    eventually("the new build's answer", || (greeting() == "Ahoy, you!").then_some(()));
    // The client fails on any line of stdout that is not the protocol's.
    assert_has(&client.close(), &["about to greet"]);
}

#[test]
#[ignore = "needs the wasm32-wasip2 target"]
fn a_released_rust_project_builds_and_one_flag_renews_its_sdk() {
    let project = Project::released("old-rust", "rust");
    let built = project.build();
    assert_eq!(built.code, Some(0), "{built:?}");
    assert_has(&built.stderr, &["older than this toolyard's", "--update-sdk"]);
    project.assert_template_tools_work();
    fs::copy(project.folder.join("old-rust.wasm"), project.folder.join("before.wasm")).unwrap();

    project.yard.write("old-rust/vendor/toolyard-sdk/mine.txt", "an edit");
    succeed(project.toolyard().args(["build", "--update-sdk"]));
    assert_eq!(project.yard.read("old-rust/target/replaced-toolyard-sdk/mine.txt"), "an edit");
    assert!(!project.build().stderr.contains("--update-sdk"));
    project.assert_template_tools_work();
    succeed(project.toolyard().args(["check", "before.wasm", "old-rust.wasm"]));

    project.edit("vendor/toolyard-sdk/Cargo.toml", "\nversion = \"0", "\nversion = \"10");
    let refused = Ran::from(project.toolyard().args(["build", "--update-sdk"]).output().unwrap());
    assert_has(&refused.stderr, &["newer than this toolyard"]);
}

#[test]
#[ignore = "needs componentize-js"]
fn a_released_javascript_project_builds() {
    let project = Project::released("old-js", "js");
    symlink(installed("author-js/node_modules"), project.folder.join("node_modules")).unwrap();
    project.builds();
    project.assert_template_tools_work();

    project.edit("app.js", "// The tools", "let = = // The tools");
    let ran = project.build();
    assert_eq!(ran.code, Some(1));
    assert_has(&ran.stderr, &["app.js:1\n", "SyntaxError"]);
}

#[test]
#[ignore = "needs the wasm32-wasip2 target"]
fn each_mistake_in_a_module_is_reported_at_its_line() {
    let project = Project::new("mistakes", "rust");
    let source = fs::read_to_string(repo().join("tests/fixtures/mistakes.rs")).unwrap();
    fs::write(project.folder.join("src/lib.rs"), &source).unwrap();
    let ran = project.build();
    assert_eq!(ran.code, Some(1));

    // An error's first line has its message, and the second its place.
    let lines: Vec<_> = ran.stderr.lines().collect();
    let mut errors: Vec<_> = lines
        .windows(2)
        .filter(|pair| pair[0].starts_with("error"))
        .filter_map(|pair| Some((pair[1].split(':').nth(1)?.parse::<usize>().ok()?, pair[0])))
        .collect();
    for (number, line) in (1..).zip(source.lines()) {
        let Some((_, words)) = line.split_once("//~ ") else { continue };
        let found = errors.iter().position(|(at, error)| *at == number && error.contains(words));
        errors.remove(found.unwrap_or_else(|| panic!("line {number}: {words}\n{}", ran.stderr)));
    }
    assert_eq!(errors, [], "errors that no line expects");
}

#[test]
#[ignore = "needs the wasm32-wasip2 target"]
fn a_change_to_the_wit_alone_is_built_and_its_mistakes_fail_the_build() {
    let project = Project::new("wit-first", "rust");
    let source = r#"toolyard_sdk::plugin!("wit", It);
        struct It;
        impl exports::a::b::tools::Guest for It { fn one() -> u8 { 1 } }"#;
    project.yard.write("wit-first/src/lib.rs", source);
    project.yard.write("wit-first/wit/deps/d.wit", "package c:d; interface i { type t = u8; }");
    project
        .yard
        .write("wit-first/wit/it.wit", wit("use c:d/i.{t};\n/// @effect read\none: func() -> t;"));
    project.builds();
    assert_has(&project.call("one", &[]).stdout, &["{\"result\":1}"]);

    let second = "#[toolyard_sdk::tools] mod second { #[tool] fn two() {} }";
    project.yard.write("wit-first/src/lib.rs", format!("{source}{second}"));
    assert_has(&project.build().stderr, &["either one `plugin!`, or `#[tools]` modules"]);
    project.yard.write("wit-first/src/lib.rs", source);
    project.builds();

    // WASI comes without a copy, in a version that is not the standard library's.
    project.edit("wit/it.wit", "export tools;", "export tools; import wasi:http/types@0.2.0;");
    project.edit(
        "src/lib.rs",
        "{ 1 }",
        "{ wasi::http::types::Fields::new().entries().len() as u8 }",
    );
    project.builds();
    assert_has(&project.call("one", &[]).stdout, &["{\"result\":0}"]);

    project.edit("wit/it.wit", "@effect read", "@effect reed");
    let ran = project.build();
    assert_eq!(ran.code, Some(1));
    assert_has(&ran.stderr, &["wit/it.wit:4: `reed` is no effect"]);
}

#[test]
fn a_missing_compiler_is_answered_with_the_command_that_installs_it() {
    for (language, command) in [
        ("rust", "sh.rustup.rs"),
        ("python", "pip install -r requirements.txt"),
        ("js", "npm install"),
        ("ts", "npm install"),
    ] {
        let project = Project::new("bare", language);
        let mut build = project.toolyard();
        let ran = Ran::from(build.arg("build").env("PATH", &project.yard.root).output().unwrap());
        assert_eq!(ran.code, Some(2));
        assert_has(&ran.stderr, &["is not installed", command]);
    }
}

#[test]
fn a_missing_target_is_answered_likewise() {
    // A rustc that names a target folder which is not there, as a real one without the target does.
    let project = Project::new("bare", "rust");
    symlink("/bin/echo", project.yard.path("../rustc")).unwrap();
    let ran = project.toolyard().arg("build").env("PATH", &project.yard.root).output().unwrap();
    assert_has(&Ran::from(ran).stderr, &["rustup target add wasm32-wasip2"]);
}

#[test]
fn new_overwrites_nothing_and_build_wants_a_project() {
    let yard = Yard::new();
    yard.write("taken/README.md", "mine");
    for (args, problem) in [
        (["new", "taken"], "already exists"),
        (["new", "taken/README.md"], "cannot name a plugin"),
        (["new", "my \"notes\""], "cannot name a plugin"),
        (["build", "taken"], "holds no Cargo.toml, app.py, app.js or app.ts"),
        (["build", "absent"], "cannot open absent"),
    ] {
        let ran = yard.run(&args);
        assert_eq!(ran.code, Some(2));
        assert_has(&ran.stderr, &[problem]);
    }
    assert_eq!(yard.read("taken/README.md"), "mine");

    fs::create_dir_all(yard.path("cloned/.git")).unwrap();
    succeed(yard.command().current_dir(yard.path("cloned")).args(["new", "."]));
    assert_has(&yard.read("cloned/README.md"), &["--plugin cloned.wasm cloned_greet"]);
    assert_has(&yard.read("cloned/.gitignore"), &["/target"]);
}
