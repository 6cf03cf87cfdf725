//! Hands signals on to the CLI, and its exit status back.

use std::io;
use std::process::{ExitCode, ExitStatus};

pub(super) use platform::Signals;

/// A death by signal becomes 128 plus its number, as a shell reports it.
pub(super) fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    let code =
        status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|it| 128 + it));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

#[cfg(unix)]
mod platform {
    use std::os::fd::AsRawFd;
    use std::task::Poll;

    use rustix::process::{Pid, Signal, getpgrp, kill_process};
    use tokio::process::Child;
    use tokio::signal::unix;

    use super::io;

    pub struct Signals(Vec<(Signal, unix::Signal)>);

    impl Signals {
        /// From now on these no longer end toolyard, which has to outlive the CLI.
        pub fn catch() -> io::Result<Self> {
            let all =
                [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP, Signal::USR1, Signal::USR2];
            let listen = |signal: Signal| Ok((signal, unix::signal(signal.as_raw().into())?));
            all.into_iter().map(listen).collect::<io::Result<_>>().map(Self)
        }

        pub async fn next(&mut self) -> Signal {
            std::future::poll_fn(|context| {
                let mut streams = self.0.iter_mut();
                let arrived =
                    streams.find_map(|(it, s)| s.poll_recv(context).is_ready().then_some(*it));
                arrived.map_or(Poll::Pending, Poll::Ready)
            })
            .await
        }

        pub fn forward(signal: Signal, child: &Child) {
            // The terminal sends these to the CLI itself, and a second Ctrl-C would quit it.
            if [Signal::INT, Signal::QUIT].contains(&signal) && is_in_foreground() {
                return;
            }
            if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
                // It can only fail if the CLI has just ended.
                let _ = kill_process(pid, signal);
            }
        }
    }

    fn is_in_foreground() -> bool {
        std::fs::File::open("/dev/tty").is_ok_and(|terminal| {
            #[allow(unsafe_code)]
            // SAFETY: the call only reads the state of a descriptor that is open until it returns.
            let foreground = unsafe { libc::tcgetpgrp(terminal.as_raw_fd()) };
            foreground == getpgrp().as_raw_pid()
        })
    }
}

#[cfg(not(unix))]
mod platform {
    use super::io;

    pub struct Signals(tokio::signal::windows::CtrlC);

    impl Signals {
        pub fn catch() -> io::Result<Self> {
            tokio::signal::windows::ctrl_c().map(Self)
        }

        pub async fn next(&mut self) {
            self.0.recv().await;
        }

        /// The console sends Ctrl-C to the CLI itself.
        pub fn forward((): (), _: &tokio::process::Child) {}
    }
}
