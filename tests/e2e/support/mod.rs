//! What the tests share: a scratch workspace, and the places of built guests and installed programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{env, fs};

use tempfile::TempDir;
use toolyard::{Host, HostBuilder};

/// A scratch folder with a workspace, `ws`, and toolyard's home, `home`, in it.
pub struct Yard {
    /// The scratch folder, which is outside the workspace.
    pub root: PathBuf,
    pub workspace: PathBuf,
    pub home: PathBuf,
    _folder: TempDir,
}

impl Yard {
    /// Shares its compiled code with every other test.
    pub fn new() -> Self {
        let yard = Self::with_empty_cache();
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
        fs::create_dir_all(&shared).unwrap();
        fs::create_dir_all(yard.home.join("cache")).unwrap();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{PermissionsExt, symlink};
            fs::set_permissions(&shared, fs::Permissions::from_mode(0o700)).unwrap();
            symlink(shared, yard.home.join("cache/compiled")).unwrap();
        }
        yard
    }

    pub fn with_empty_cache() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (workspace, home) = (root.join("ws"), root.join("home"));
        fs::create_dir(&workspace).unwrap();
        Self { root, workspace, home, _folder: folder }
    }

    /// A path from the workspace. `../x` is outside it.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match path.strip_prefix("..") {
            Ok(outside) => self.root.join(outside),
            Err(_) => self.workspace.join(path),
        }
    }

    /// Writes a file, with its parent folders, and gives its path.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// A host for the workspace, with no tools yet.
    pub fn builder(&self) -> HostBuilder {
        Host::builder().workspace(&self.workspace).home(&self.home)
    }

    /// The binary, started in the workspace.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolyard"));
        command.current_dir(&self.workspace).env("TOOLYARD_HOME", &self.home);
        command.env_remove("TOOLYARD_LOG").env_remove("TOOLYARD_TOKEN");
        command
    }

    /// Runs the binary to its end.
    pub fn run(&self, args: &[&str]) -> Ran {
        self.command().args(args).output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// The root of the checkout.
pub fn repo() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().to_owned()
}

fn target() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_toolyard")).ancestors().nth(2).unwrap().to_owned()
}

/// The component built from `tests/guests/<name>`.
#[track_caller]
pub fn guest(name: &str) -> PathBuf {
    let file = format!("wasm32-wasip2/guest/guest_{}.wasm", name.replace('-', "_"));
    expect_made(target().join(file))
}

/// A folder that a script in `tests/setup` installs.
#[track_caller]
pub fn installed(name: &str) -> PathBuf {
    let tools =
        env::var_os("TOOLYARD_TEST_TOOLS").map_or(target().join("test-tools"), PathBuf::from);
    expect_made(tools.join(name))
}

#[track_caller]
fn expect_made(path: PathBuf) -> PathBuf {
    assert!(path.exists(), "{} is missing: tests/run makes it", path.display());
    path
}

/// Waits for something that must happen, with far more patience than it should need.
pub async fn eventually(what: &str, mut has_happened: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !has_happened().await {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
