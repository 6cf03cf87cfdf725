//! Random scripts, run by a guest and on a real folder, must agree in every result and error.

#[path = "../../guests/files/src/script.rs"]
mod script;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::script::{Machine, report, summary};
use super::*;

/// Few names, so that steps meet each other's work.
fn plain_path() -> impl Strategy<Value = String> + Clone {
    let names = prop_oneof![3 => Just(1), 3 => Just(2), 1 => Just(3)];
    let names = names.prop_flat_map(|depth| vec![select(vec!["a", "b", "c", "d"]); depth]);
    names.prop_map(|names| names.join("/"))
}

fn path() -> impl Strategy<Value = String> + Clone {
    let odd = (plain_path(), select(vec!["/", "/.", "/../b", "//a"]));
    prop_oneof![12 => plain_path(), 1 => odd.prop_map(|(path, end)| path + end)]
}

fn step() -> impl Strategy<Value = String> {
    // Links point downward only, so that no move makes one lead out, which a real disk would allow.
    let forms = select(vec![
        "write P T",
        "write P T",
        "create P T",
        "append P T",
        "patch P N T",
        "resize P N",
        "fill P N",
        "hold P",
        "put T",
        "get",
        "read P",
        "stat P",
        "lstat P",
        "readlink P",
        "ls P",
        "mkdir P",
        "mkdir P",
        "mkdirs Q",
        "rm P",
        "rmdir P",
        "rmtree Q",
        "mv P Q",
        "mv P R",
        "mv P R",
        "ln Q P",
        "walk .",
        "grep . 5000",
    ]);
    let sizes = prop_oneof![8 => 0..12_u32, 3 => 1000..8000_u32, 1 => Just(1_100_000)];
    (forms, path(), plain_path(), path(), sizes, 0..1000_u32).prop_map(
        |(form, p, q, r, size, text)| {
            let words =
                [("P", p), ("Q", q), ("R", r), ("N", size.to_string()), ("T", text.to_string())];
            words.iter().fold(form.to_owned(), |step, (name, word)| step.replace(name, word))
        },
    )
}

fn populate(root: &Path) {
    _ = fs::remove_dir_all(root);
    for folder in ["a/a", "a/c", "b"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    for (file, mode) in [("a/a/a", 0o644), ("a/b", 0o755), ("b/a", 0o600), ("c", 0o640)] {
        fs::write(root.join(file), file).unwrap();
        fs::set_permissions(root.join(file), fs::Permissions::from_mode(mode)).unwrap();
    }
    symlink("a", root.join("a/d")).unwrap();
}

/// What the host's walk must yield.
fn real_walk(root: &Path, contents_up_to: Option<u64>) -> String {
    let describe = |path: PathBuf| {
        let (metadata, name) = (root.join(&path).symlink_metadata().unwrap(), path.display());
        match contents_up_to {
            None => (!metadata.is_dir()).then(|| name.to_string()),
            Some(_) if !metadata.is_file() => None,
            Some(most) if metadata.len() > most => Some(name.to_string()),
            Some(_) => Some(format!("{name}{}", summary(&fs::read(root.join(&path)).unwrap()))),
        }
    };
    format!("[{}]", snapshot(root).into_keys().filter_map(describe).collect::<Vec<_>>().join(" "))
}

fn run_natively(root: &Path, steps: &[String]) -> Vec<String> {
    let mut machine = Machine::new(root);
    let mut take = |step: &String| match step.split(' ').collect::<Vec<_>>()[..] {
        ["walk", _] => real_walk(root, None),
        ["grep", _, most] => real_walk(root, most.parse().ok()),
        ref words => report(machine.step(words)),
    };
    steps.iter().map(&mut take).collect()
}

/// Modes differ by design: a file that takes another's place keeps that one's mode.
fn without_modes(root: &Path) -> Vec<(PathBuf, String, u32)> {
    snapshot(root)
        .into_iter()
        .map(|(path, entry)| (path, entry.contents, entry.mode >> 12))
        .collect()
}

async fn check(yard: &Yard, scope: &Scope, calls: Vec<Vec<String>>) -> Result<(), TestCaseError> {
    let twin = yard.path("../twin");
    populate(&yard.workspace);
    populate(&twin);
    let mut past = Vec::new();
    for steps in calls {
        let before = snapshot(&yard.workspace);
        let answer = run(scope, &steps.join(";")).await;
        let text = answer.text();
        prop_assert!(!answer.is_error(), "{text}");
        let mut lines = text.lines();
        for (step, real) in steps.iter().zip(run_natively(&twin, &steps)) {
            let line = lines.next().unwrap_or_default();
            // Where a file is moved onto its own folder with a slash, kernels differ in the error.
            let is_either = step.starts_with("mv")
                && (line, &*real) == ("NotADirectory", "DirectoryNotEmpty")
                && step.split(' ').any(|word| word.ends_with('/'));
            prop_assert!(
                line == real || is_either,
                "`{step}` gave {line}, and on a real disk {real}"
            );
        }
        prop_assert!(without_modes(&yard.workspace) == without_modes(&twin), "the folders differ");
        past.extend(answer.change().id().map(|id| (id.to_owned(), before)));
    }
    let last = snapshot(&yard.workspace);
    let undo = async |id: &str| {
        let change =
            scope.undo(Some(id)).await.map_err(|error| TestCaseError::fail(error.to_string()))?;
        Ok::<_, TestCaseError>(change.id().unwrap().to_owned())
    };
    let mut undos = Vec::new();
    for (id, before) in past.iter().rev() {
        undos.push(undo(id).await?);
        prop_assert!(snapshot(&yard.workspace) == *before, "an undo left something else");
    }
    for id in undos.iter().rev() {
        undo(id).await?;
    }
    prop_assert!(snapshot(&yard.workspace) == last, "undoing the undos left something else");
    Ok(())
}

fn agree(cases: u32, seed: u64) {
    let yard = Yard::new();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (_host, scope) = runtime.block_on(start(writer(&yard)));
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..Config::default()
    };
    let calls = prop::collection::vec(prop::collection::vec(step(), 1..30), 1..4);
    let result =
        TestRunner::new(config).run(&calls, |calls| runtime.block_on(check(&yard, &scope, calls)));
    result.unwrap_or_else(|error| panic!("{error}"));
}

// The errors are Linux's. Other systems choose differently where POSIX allows two.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs the test guests"]
fn a_guest_and_a_real_folder_agree() {
    agree(100, 1);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "opt-in: takes minutes"]
fn opt_in_a_guest_and_a_real_folder_agree_at_length() {
    agree(3000, 2);
}
