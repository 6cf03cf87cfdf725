//! A server's process: started with a minimal environment, and ended along with its descendants.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use toolyard_files::ReadablePath;

use super::mcp_json::ServerCommand;
use super::process_group::ProcessGroup;

/// All that a server inherits. The rest of our environment may hold secrets meant for others.
#[cfg(not(windows))]
const INHERITED: &[&str] =
    &["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
#[cfg(windows)]
const INHERITED: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
];

/// How long a server may take to act on each request to stop.
const GRACE: Duration = Duration::from_millis(500);
const KEPT_LINES: usize = 8;
const LONGEST_LINE: u64 = 500;

pub(super) struct Process {
    child: Child,
    group: ProcessGroup,
    last_lines: Arc<Mutex<VecDeque<String>>>,
    stderr_reader: JoinHandle<()>,
}

impl Process {
    /// Starts it, and returns the pipes that carry the protocol.
    pub fn spawn(launch: &ServerCommand) -> Result<(Self, (ChildStdout, ChildStdin)), String> {
        let mut group = ProcessGroup::new();
        let mut child = match group.spawn(command(launch, &launch.program)) {
            // `npx` and its like are batch files there.
            Err(error) if cfg!(windows) && error.kind() == io::ErrorKind::NotFound => {
                group.spawn(command(launch, &launch.program.with_added_extension("cmd")))
            }
            outcome => outcome,
        }
        .map_err(|error| why_not_started(launch, &error))?;

        let pipes = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
        let stderr = child.stderr.take().expect("it is piped");
        let last_lines = Arc::default();
        let stderr_reader = tokio::spawn(keep_last_lines(stderr, Arc::clone(&last_lines)));
        Ok((Self { child, group, last_lines, stderr_reader }, pipes))
    }

    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Ends it, firmly if a closed stdin is not enough. Returns what it left to explain a failure:
    /// its exit status and the end of its stderr, each on an indented line.
    pub async fn stop(mut self) -> String {
        let status: Option<ExitStatus> =
            timeout(GRACE, self.child.wait()).await.ok().and_then(Result::ok);
        self.group.terminate().await;
        // stderr closes once the last descendant has gone.
        let _ = timeout(GRACE, &mut self.stderr_reader).await;
        self.stderr_reader.abort();
        self.group.kill().await;
        let _ = self.child.kill().await;

        let lines = std::mem::take(&mut *self.last_lines.lock());
        let status = status.map(|status| format!("({status})"));
        lines.into_iter().chain(status).map(|line| format!("\n    {line}")).collect()
    }
}

fn command(launch: &ServerCommand, program: &Path) -> Command {
    let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut command = Command::new(program);
    command.args(&launch.arguments).current_dir(&launch.folder);
    command.env_clear().envs(inherited).envs(&launch.environment);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn why_not_started(launch: &ServerCommand, error: &io::Error) -> String {
    let program = launch.program.readable().into_owned();
    if !launch.folder.is_dir() {
        format!("its folder {} does not exist", launch.folder.readable())
    } else if error.kind() != io::ErrorKind::NotFound {
        format!("cannot start `{program}`: {error}")
    } else if program.contains(' ') && launch.arguments.is_empty() {
        format!("the command `{program}` was not found: arguments belong in `args`")
    } else {
        format!("the command `{program}` was not found: install it, or give its full path")
    }
}

async fn keep_last_lines(stderr: ChildStderr, lines: Arc<Mutex<VecDeque<String>>>) {
    let mut stderr = BufReader::new(stderr);
    let mut bytes = Vec::new();
    while let Ok(1..) = (&mut stderr).take(LONGEST_LINE).read_until(b'\n', &mut bytes).await {
        let line = String::from_utf8_lossy(&bytes).trim_end().replace(char::is_control, " ");
        bytes.clear();
        let mut lines = lines.lock();
        if !line.is_empty() {
            lines.push_back(line);
        }
        if lines.len() > KEPT_LINES {
            lines.pop_front();
        }
    }
}
