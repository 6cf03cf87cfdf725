//! The signals that ask this process to stop, and handing them on to a child.

use std::io;
use std::process::{ExitCode, ExitStatus};

pub(crate) use platform::Signals;

/// Which signals no longer end the process. Windows has only Ctrl-C.
#[derive(Clone, Copy)]
pub(crate) enum Catch {
    /// Ctrl-C.
    Interrupt,
    /// That, and SIGTERM.
    Stop,
    /// All that a child which this process must outlive should get in its place.
    ForChild,
}

/// A death by signal becomes 128 plus its number, as a shell reports it.
pub(crate) fn exit_code(status: ExitStatus) -> ExitCode {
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

    use super::{Catch, io};

    pub struct Signals(Vec<(Signal, unix::Signal)>);

    impl Signals {
        pub fn catch(which: Catch) -> io::Result<Self> {
            let signals: &[Signal] = match which {
                Catch::Interrupt => &[Signal::INT],
                Catch::Stop => &[Signal::INT, Signal::TERM],
                Catch::ForChild => &[
                    Signal::INT,
                    Signal::QUIT,
                    Signal::TERM,
                    Signal::HUP,
                    Signal::USR1,
                    Signal::USR2,
                ],
            };
            let listen = |signal: Signal| Ok((signal, unix::signal(signal.as_raw().into())?));
            signals.iter().copied().map(listen).collect::<io::Result<_>>().map(Self)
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
            // The terminal sends these to the child itself, and a second Ctrl-C would quit it.
            if [Signal::INT, Signal::QUIT].contains(&signal) && is_in_foreground() {
                return;
            }
            if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
                // It can only fail if the child has just ended.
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
    use super::{Catch, io};

    pub struct Signals(tokio::signal::windows::CtrlC);

    impl Signals {
        pub fn catch(_: Catch) -> io::Result<Self> {
            tokio::signal::windows::ctrl_c().map(Self)
        }

        pub async fn next(&mut self) {
            self.0.recv().await;
        }

        /// The console sends Ctrl-C to the child itself.
        pub fn forward((): (), _: &tokio::process::Child) {}
    }
}
