//! An agent at work with real cargo, pytest and npm, in a repository and in a linked worktree.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::Ordering;

use serde_json::json;

use super::git::link_worktree;
use super::network::http_server;
use super::{Site, assert_lacks};
use crate::support::{assert_has, installed};

under_both!(
    cargo,
    cargo_in_a_linked_worktree,
    pytest_with_an_editable_install,
    pytest_in_a_linked_worktree,
    npm_with_a_registry,
    npm_in_a_linked_worktree,
);

fn pytest_in_a_linked_worktree(site: Site) {
    link_worktree(&site);
    pytest_with_an_editable_install(site);
}

fn npm_in_a_linked_worktree(site: Site) {
    link_worktree(&site);
    npm_with_a_registry(site);
}

fn cargo(site: Site) {
    site.outside("git init -q; git commit -q --allow-empty -m first");
    work_with_cargo(site);
}

fn cargo_in_a_linked_worktree(site: Site) {
    link_worktree(&site);
    work_with_cargo(site);
}

fn work_with_cargo(mut site: Site) {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    site.path.insert(0, PathBuf::from(String::from_utf8(sysroot).unwrap().trim()).join("bin"));
    site.write("Cargo.toml", "[package]\nname = 'sum'\nedition = '2024'\n[lib]\ndoctest = false\n");
    site.write("src/lib.rs", "#[test] fn adds(){assert_eq!(1 - 1, 2);}");
    site.write(".gitignore", "/target\n");
    let mut agent = site.serve(&[]);
    assert_has(
        &agent.fails("cargo test"),
        &["1 failed", &format!("({})", site.workspace.display())],
    );
    assert_has(
        &agent.ok("sed -i 's/1 - 1/1 + 1/' src/lib.rs && cargo fmt && cargo test"),
        &["1 passed", "src/lib.rs (modified)"],
    );
    assert_has(&site.read("src/lib.rs"), &["    assert_eq!(1 + 1, 2);\n"]);
    assert_lacks(&site.serve(&[]).ok("cargo test"), "Compiling");
    assert!(!site.has("target"));

    // What was built from a change that was dropped must not pass for the workspace's.
    agent.refused("sed -i 's/1 + 1/1 + 2/' src/lib.rs; cargo test; touch .envrc", "protect");
    assert_has(&agent.ok("cargo test && git add -A && git commit -qm second"), &["1 passed"]);
    assert_eq!(site.outside("git status -s; git log --format=%s"), "second\nfirst\n");
    site.undo();
    assert_eq!(site.outside("git log --format=%s"), "first\n");
}

fn pytest_with_an_editable_install(site: Site) {
    let backend = "[build-system]\nrequires = []\nbuild-backend = 'flit_core.buildapi'";
    site.write(
        "pyproject.toml",
        format!("{backend}\n[project]\nname = 'total'\nversion = '1'\ndescription = ''"),
    );
    site.write("src/total/__init__.py", "def add(a, b): return a - b\n");
    site.write(
        "tests/test_add.py",
        "from total import add\ndef test_add(): assert add(1, 1) == 2\n",
    );
    let wheels = installed("commands/wheels").display().to_string();
    let pip = format!(
        "{}/bin/pip -q --python .venv/bin/python install --no-index --no-compile",
        installed("commands").display()
    );
    site.outside(&format!("python3 -m venv --without-pip .venv; {pip} -f {wheels} pytest flit_core; {pip} --no-build-isolation -e ."));
    let mut agent = site.serve(&[]);
    assert_has(&agent.fails(".venv/bin/pytest -q"), &["1 failed"]);
    // The test must import what this very command has written.
    let answer = agent
        .ok("sed -i 's/a - b/(a + b)/' src/total/__init__.py; . .venv/bin/activate; pytest -q");
    assert_has(&answer, &["1 passed", ": src/total/__init__.py (modified)."]);
    assert!(!site.has(".pytest_cache") && !site.has("tests/__pycache__"));

    agent.fails(".venv/bin/python -c 'import later'");
    site.outside("touch $(echo .venv/lib/*/site-packages)/later.py");
    agent.ok(".venv/bin/python -c 'import later'");
}

fn npm_with_a_registry(mut site: Site) {
    site.path.insert(0, installed("node/bin").canonicalize().unwrap());
    site.write("../package/package.json", r#"{"name": "two", "version": "1.0.0"}"#);
    site.write("../package/index.js", "module.exports = 2");
    site.outside("tar czf ../two.tgz -C .. package");
    let tarball = std::fs::read(site.path("../two.tgz")).unwrap();
    let (port, count) = http_server(move |port, path| match path {
        "/two.tgz" => tarball.clone(),
        _ => {
            let version = json!({ "name": "two", "version": "1.0.0", "dist": { "tarball": format!("http://127.0.0.1:{port}/two.tgz") } });
            json!({ "name": "two", "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": version } }).to_string().into()
        }
    });
    site.write("package.json", r#"{"scripts": {"test": "node -p \"require('two') + 40\""}}"#);
    let install =
        format!("npm install two --no-audit --no-fund --registry http://127.0.0.1:{port}");
    let mut agent = site.serve(&["--grant", &format!("exec:net=127.0.0.1:{port}")]);
    assert_has(&agent.ok(&install), &["package-lock.json (created), package.json (modified)."]);
    assert_has(&agent.ok("npm test"), &["42"]);
    assert!(!site.has("node_modules") && !site.has("../user/.npm"));

    // What the user has downloaded serves a command that has no network.
    site.outside(&format!("npm ci --no-audit --no-update-notifier --registry http://127.0.0.1:{port}; rm -r node_modules ../home/cache/commands"));
    let requests = count.load(Ordering::SeqCst);
    assert_has(&site.serve(&[]).ok("npm ci --offline && npm test"), &["42"]);
    assert_eq!(count.load(Ordering::SeqCst), requests);
}
