//! Debian's docker-registry, on loopback, for as long as a test needs it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub const USER: &str = "tester";
pub const PASSWORD: &str = "open-sesame";
/// From `htpasswd -nbBC4 tester open-sesame`.
const HTPASSWD: &str = "tester:$2y$04$BQvNTLeDwpostKxsLctIq.6fAC1XsYvFsP.H5CXlv2TW3JdnfolmK\n";

pub struct Registry {
    /// `127.0.0.1:PORT`
    pub address: String,
    /// Its settings, and its storage under `docker/`.
    pub folder: TempDir,
    process: Child,
}

impl Registry {
    /// One that anyone may use.
    pub fn open() -> Self {
        Self::start("")
    }

    /// One that wants [`USER`] and [`PASSWORD`].
    pub fn with_password() -> Self {
        Self::start("auth: { htpasswd: { realm: test, path: htpasswd } }")
    }

    fn start(auth: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let settings = format!(
            "version: 0.1\n\
             log: {{ accesslog: {{ disabled: true }} }}\n\
             storage: {{ filesystem: {{ rootdirectory: {:?} }} }}\n\
             http: {{ addr: '127.0.0.1:0' }}\n\
             {auth}",
            folder.path()
        );
        std::fs::write(folder.path().join("settings.yml"), settings).unwrap();
        std::fs::write(folder.path().join("htpasswd"), HTPASSWD).unwrap();

        let mut command = Command::new("docker-registry");
        command.args(["serve", "settings.yml"]).current_dir(&folder).stderr(Stdio::piped());
        let process = command.spawn().expect("docker-registry is installed");
        let mut registry = Self { address: String::new(), folder, process };

        let log = BufReader::new(registry.process.stderr.take().unwrap());
        let mut log = log.lines().map_while(Result::ok);
        let address =
            |line: String| Some(line.split_once("listening on ")?.1.split_once('"')?.0.into());
        registry.address = log.find_map(address).expect("the registry starts");
        // It would block on a full pipe.
        std::thread::spawn(move || log.for_each(drop));
        registry
    }

    /// `127.0.0.1:PORT/name`, where `name` may end in a tag.
    pub fn reference(&self, name: &str) -> String {
        format!("{}/{name}", self.address)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
