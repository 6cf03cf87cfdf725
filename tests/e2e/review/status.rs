//! The line that tells a person at a terminal what they are waiting for.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Stdio};

use super::{ERASE, in_a_terminal, save};
use crate::support::{Yard, assert_has};

/// A command that runs at a terminal.
struct Watched {
    script: Child,
    sent: Vec<u8>,
}

impl Watched {
    fn start(yard: &Yard, args: &str) -> Self {
        let mut script = in_a_terminal(yard, args);
        let script = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { script, sent: Vec::new() }
    }

    #[track_caller]
    fn until(&mut self, text: &str) {
        while !self.sent.ends_with(text.as_bytes()) {
            let mut byte = [0];
            let count = self.script.stdout.as_mut().unwrap().read(&mut byte).unwrap();
            assert_eq!(count, 1, "no `{text}` in {:?}", String::from_utf8_lossy(&self.sent));
            self.sent.extend(byte);
        }
    }

    /// What stays on the screen once it has ended.
    fn screen(mut self) -> String {
        self.script.stdout.take().unwrap().read_to_end(&mut self.sent).unwrap();
        self.script.wait().unwrap();
        let sent = String::from_utf8(self.sent).unwrap();
        Vec::from_iter(sent.split("\r\n").map(|line| line.rsplit(ERASE).next().unwrap())).join("\n")
    }
}

#[test]
#[ignore = "needs script(1), for a terminal"]
fn a_wait_for_a_lock_is_shown_and_leaves_no_trace() {
    let yard = Yard::new();
    save(&yard, "a.txt", "new\n");
    let locks = yard.home.join("state/locks/folders").read_dir().unwrap();
    let held = Vec::from_iter(locks.map(|it| File::open(it.unwrap().path()).unwrap()));
    held.iter().for_each(|file| file.lock().unwrap());

    let mut undo = Watched::start(&yard, "undo");
    undo.until("Undoing (");
    // A child that another test has just forked may share the descriptors.
    held.iter().for_each(|file| file.unlock().unwrap());
    let screen = undo.screen();
    assert_has(&screen, &["Undone, as change"]);
    assert!(!screen.contains("Undoing"), "{screen}");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs script(1), and real programs"]
fn a_tools_progress_is_shown_and_gives_way_to_a_question() {
    let yard = Yard::new();
    yard.write("../gate/closed", "");
    let gate = yard.path("../gate").canonicalize().unwrap().display().to_string();
    yard.write("../home/config/toolyard.toml", format!("exec.read = ['{gate}']"));
    let wait = format!("for n in $(seq 600); do [ -e {gate}/open ] || sleep 0.1; done");
    yard.write("work", format!("printf 'first\\nhalf\\033way\\n'; {wait}; touch made"));

    let mut call = Watched::start(&yard, "call --approve writes run_command 'command=sh work'");
    call.until("Calling `run_command` (");
    call.until("s): half␛way");
    yard.write("../gate/open", "");
    call.until("[y/N] ");
    // Long enough for the line to come back over the question, if it would.
    std::thread::sleep(std::time::Duration::from_millis(1300));
    call.script.stdin.as_mut().unwrap().write_all(b"y\n").unwrap();
    let screen = call.screen();
    assert!(screen.starts_with("Allow `run_command`") && !screen.contains("Calling"), "{screen}");
    assert_has(&screen, &["\n[y/N] y\nfirst\n", "made (created)"]);

    let piped = yard.run(&["call", "run_command", "command=echo working; sleep 1.3"]);
    assert_eq!((&*piped.stdout, &*piped.stderr), ("working\n[exit status 0]\n", ""));
}
