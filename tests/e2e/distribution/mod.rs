//! Publishing plugins, pulling them and pinning them.

mod lock;
mod oci;
pub mod registry;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::Yard;

/// A plugin whose tool `edition` returns `edition`, and that declares these needs.
fn plugin(edition: u32, needs: &[&str]) -> Vec<u8> {
    let needs: String = needs.iter().map(|need| format!("/// @needs {need}\n")).collect();
    let wit =
        format!("package test:notes;\n{needs}world plugin {{ export edition: func() -> u32; }}");
    let files = [json!({ "name": "notes.wit", "text": wit })];
    let declaration = json!({ "version": 1, "world": "plugin", "packages": [files] }).to_string();
    let component = format!(
        r#"(component
            (core module $code (func (export "edition") (result i32) i32.const {edition}))
            (core instance $running (instantiate $code))
            (func (export "edition") (result u32) (canon lift (core func $running "edition")))
            (@custom "toolyard-declaration" {declaration:?}))"#
    );
    wat::parse_str(component).unwrap()
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}

/// Someone with a configuration, and a cache and Docker settings that nobody shares.
struct User {
    yard: Yard,
}

impl User {
    fn of(source: &str) -> Self {
        let user = Self { yard: Yard::with_empty_cache() };
        user.configure(source);
        user
    }

    fn configure(&self, source: &str) {
        self.yard.write("toolyard.toml", format!("plugins.notes.source = '{source}'"));
    }

    /// The exit code, and all that was printed.
    fn run(&self, arguments: &[&str]) -> (i32, String) {
        let mut command = self.yard.command();
        command.args(arguments).arg("--config").arg(self.yard.path("toolyard.toml"));
        let output = command.env("DOCKER_CONFIG", self.yard.path("docker")).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), printed)
    }

    #[track_caller]
    fn succeeds(&self, arguments: &[&str]) -> String {
        let (code, printed) = self.run(arguments);
        assert_eq!(code, 0, "{printed}");
        printed
    }

    #[track_caller]
    fn fails(&self, arguments: &[&str], cause: &str) {
        let (code, printed) = self.run(arguments);
        assert!(code != 0 && printed.contains(cause), "exit code {code}: {printed}");
    }

    /// Returns all that was printed.
    #[track_caller]
    fn runs_edition(&self, edition: u32) -> String {
        let printed = self.succeeds(&CALL);
        assert!(printed.starts_with(&json!({ "result": edition }).to_string()), "{printed}");
        printed
    }
}

const CALL: [&str; 2] = ["call", "notes_edition"];
