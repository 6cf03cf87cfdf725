//! From saving a one-line edit in a plugin's source to the answer of the next call.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::measure::{Trial, interleave, print_against_limit};
use crate::run;
use crate::setup::Setup;

struct Language {
    title: &'static str,
    /// For `toolyard new --lang`.
    flag: &'static str,
    /// A shell line that installs what a new project needs.
    install: &'static str,
    /// The file with the template's greeting.
    source: &'static str,
    limit: Duration,
}

const LANGUAGES: [Language; 3] = [
    Language {
        title: "Rust",
        flag: "rust",
        install: "",
        source: "src/lib.rs",
        limit: Duration::from_secs(3),
    },
    Language {
        title: "Python",
        flag: "python",
        install: "python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt",
        source: "app.py",
        limit: Duration::from_secs(10),
    },
    Language {
        title: "TypeScript",
        flag: "ts",
        install: "npm install --silent --no-audit --no-fund",
        source: "app.ts",
        limit: Duration::from_secs(10),
    },
];

pub fn edit_to_answer(setup: &Setup) {
    for language in &LANGUAGES {
        let project = setup.scratch.join("authoring").join(language.flag).join("edited");
        let _ = fs::remove_dir_all(&project);
        fs::create_dir_all(&project).unwrap();
        let toolyard = |arguments: &[&str]| {
            let mut command = Command::new(setup.binary());
            command.env("TOOLYARD_HOME", setup.scratch.join("home")).env_remove("CARGO_TARGET_DIR");
            run(command.current_dir(&project).args(arguments)).1
        };
        toolyard(&["new", ".", "--lang", language.flag]);
        run(Command::new("sh").args(["-c", language.install]).current_dir(&project));

        let source = project.join(language.source);
        let template = fs::read_to_string(&source).unwrap();
        // No run of the benchmark repeats a build, which the cache would know.
        let mut greetings = (0..).map(|edit| format!("Edit {edit} of {}", std::process::id()));
        let trial: Trial = Box::new(|| {
            let (greeting, started) = (greetings.next().unwrap(), Instant::now());
            fs::write(&source, template.replace("Hello", &greeting)).unwrap();
            toolyard(&["build"]);
            let answer = toolyard(&["call", "--plugin=edited.wasm", "edited_greet", "name=you"]);
            assert_eq!(answer, format!("{greeting}, you!\n"));
            started.elapsed()
        });
        let [times] = interleave(5, 1, [trial]);
        let work = format!("a one-line edit to the next answer, {}", language.title);
        print_against_limit(&work, times.median(), language.limit);
    }
}
