//! The shell does what the machine's bash and tools do, or says what it lacks.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::editing::Desk;
use crate::support::installed;

const INPUTS: [&str; 7] = ["lf", "crlf", "unended", "latin1", "binary", "empty", "large"];

/// What a script printed, how it ended, and what it left.
#[derive(PartialEq)]
struct Trace {
    output: Vec<u8>,
    status: Vec<u8>,
    has_complained: bool,
    files: BTreeMap<PathBuf, (u32, Vec<u8>)>,
}

fn cases() -> Vec<(&'static str, Option<&'static str>)> {
    let lines = |text: &'static str| text.lines().filter(|line| !line.starts_with('#'));
    let scripts = lines(include_str!("shell_cases/scripts.txt")).map(|line| (line, None));
    let filters = lines(include_str!("shell_cases/filters.txt"));
    scripts.chain(filters.flat_map(|line| INPUTS.map(|input| (line, Some(input))))).collect()
}

fn bash(folder: &Path, locale: &str, script: &str) {
    let path = format!("{}:/usr/bin:/bin", installed("ripgrep").join("bin").display());
    let mut bash = Command::new("bash");
    bash.env_clear().envs([("PATH", &*path), ("TZ", "UTC"), ("LC_ALL", locale)]);
    let output =
        bash.current_dir(folder).args(["-c", script]).stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Each entry below a folder, with its kind and mode, and its content or target.
fn files(top: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let content = match fs::read_link(&path) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_dir() => Vec::new(),
                Err(_) => fs::read(&path).unwrap(),
            };
            found.insert(
                path.strip_prefix(top).unwrap().into(),
                (metadata.permissions().mode(), content),
            );
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    found
}

fn trace(root: &Path) -> Trace {
    let read = |name| fs::read(root.join(name)).unwrap_or_default();
    Trace {
        output: read("out"),
        status: read("status"),
        has_complained: !read("err").is_empty(),
        files: files(&root.join("case")),
    }
}

fn difference(real: &Trace, ours: &Trace) -> String {
    let shared = real.output.iter().zip(&ours.output).take_while(|(a, b)| a == b).count();
    let show = |it: &Trace| {
        let output: Vec<_> =
            it.output.iter().skip(shared.saturating_sub(20)).take(100).copied().collect();
        format!("status {}, output …{}", it.status.escape_ascii(), output.escape_ascii())
    };
    let mut paths: Vec<_> = real.files.keys().chain(ours.files.keys()).collect();
    paths.retain(|path| real.files.get(*path) != ours.files.get(*path));
    format!("  real: {}\n  ours: {}\n  files: {paths:?}", show(real), show(ours))
}

#[tokio::test]
#[ignore = "needs GNU's tools and ripgrep"]
async fn every_case_agrees_with_the_real_tools_or_is_refused() {
    let desk = Desk::new(&[]).await;
    let (real, ours) = (desk.yard.root.join("real"), desk.yard.workspace.clone());
    fs::create_dir(&real).unwrap();
    bash(&real, "C.UTF-8", include_str!("shell_cases/setup.sh"));
    bash(&real, "C", &format!("cp -a inputs tree '{}'", ours.display()));

    let (mut agreed, mut refused, mut differences) = (0, 0, Vec::new());
    for (line, input) in cases() {
        let (must_refuse, line) =
            line.strip_prefix("! ").map_or((false, line), |rest| (true, rest));
        let copy = input.map_or(String::new(), |input| format!("; cp -p inputs/{input} case/f"));
        let reset = format!("rm -rf case out err status; cp -a tree case{copy}");
        let script = format!("cd case; {{ {line}\n}} >../out 2>../err; echo $? >../status");
        bash(&ours, "C", &reset);
        let before = files(&ours.join("case"));
        let answer = desk.call("run_shell", json!({ "command": script })).await.text();
        let (found, errors) = (trace(&ours), fs::read(ours.join("err")).unwrap_or_default());
        let said = String::from_utf8_lossy(&[&found.output[..], &errors].concat()).into_owned();
        let problem = if must_refuse {
            let is_named = [&said, &answer].iter().any(|it| it.contains("not supported"));
            let is_clean = is_named && found.status != b"0\n" && found.files == before;
            (!is_clean).then(|| format!("  is not refused: {said}"))
        } else {
            // GNU's tools take each byte for a character only in the C locale.
            let locale = if matches!(input, Some("latin1" | "binary")) { "C" } else { "C.UTF-8" };
            bash(&real, locale, &format!("{reset}; {script}"));
            Some(trace(&real)).filter(|real| *real != found).map(|real| difference(&real, &found))
        };
        match problem {
            Some(problem) => {
                let errors = errors.escape_ascii();
                differences.push(format!(
                    "{line} ({input:?})\n{problem}\n  errors: {errors}\n  answer: {answer:.200}"
                ));
            }
            None if must_refuse => refused += 1,
            None => agreed += 1,
        }
    }
    println!("{agreed} cases agree, {refused} are refused, {} differ", differences.len());
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
