//! A process and all that it starts, which a wrapper such as `npx` would otherwise leave behind.

pub(super) use platform::ProcessGroup;

#[cfg(unix)]
mod platform {
    use std::io;
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process_group};
    use tokio::process::{Child, Command};

    /// Waits for its stdin to close, which happens however we end, and then ends its own group.
    const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _; kill -TERM 0; sleep 1; kill -KILL 0";

    /// A process group, led by a watchdog. No code of ours runs after `kill -9`, and the kernel's
    /// parent-death signal reaches only a direct child, and only on Linux. The watchdog also keeps
    /// the group's number from being reused.
    ///
    /// Dropping this sets the watchdog off.
    pub struct ProcessGroup {
        watchdog: Option<Child>,
        group: Option<Pid>,
    }

    impl ProcessGroup {
        pub fn new() -> Self {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", WATCHDOG, "toolyard-watchdog"]).current_dir("/").process_group(0);
            command.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            let watchdog = command.spawn().inspect_err(|error| {
                tracing::warn!("MCP servers may outlive a crash, as /bin/sh is unusable: {error}");
            });
            let watchdog = watchdog.ok();
            Self { group: watchdog.as_ref().and_then(pid), watchdog }
        }

        pub fn spawn(&mut self, mut command: Command) -> io::Result<Child> {
            command.process_group(Pid::as_raw(self.group)).kill_on_drop(self.watchdog.is_none());
            let child = command.spawn()?;
            self.group = self.group.or(pid(&child));
            Ok(child)
        }

        pub async fn terminate(&self) {
            self.signal(Signal::TERM);
        }

        pub async fn kill(self) {
            self.signal(Signal::KILL);
            if let Some(mut watchdog) = self.watchdog {
                let _ = watchdog.wait().await;
            }
        }

        fn signal(&self, signal: Signal) {
            if let Some(group) = self.group {
                let _ = kill_process_group(group, signal);
            }
        }
    }

    fn pid(child: &Child) -> Option<Pid> {
        Pid::from_raw(child.id()?.try_into().ok()?)
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io;

    use tokio::process::{Child, Command};

    /// A process tree. If we are killed, all that tells it to end is its closed stdin.
    pub struct ProcessGroup {
        root: Option<u32>,
    }

    impl ProcessGroup {
        pub fn new() -> Self {
            Self { root: None }
        }

        pub fn spawn(&mut self, mut command: Command) -> io::Result<Child> {
            let child = command.kill_on_drop(true).spawn()?;
            self.root = child.id();
            Ok(child)
        }

        pub async fn terminate(&self) {
            if let Some(root) = self.root {
                let tree = ["/F", "/T", "/PID", &root.to_string()];
                let _ = Command::new("taskkill").args(tree).output().await;
            }
        }

        /// `terminate` has left nothing.
        pub async fn kill(self) {}
    }
}
