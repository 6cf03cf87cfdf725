//! The status line, which tells a person at a terminal what the command is doing and for how long.
//!
//! Only the command [begins](begin) one. Whatever else writes to the terminal holds a [`pause`]
//! meanwhile, which is why this lies below `cli/`: compilers and downloads write there too.

use std::io::{self, IsTerminal};
use std::sync::Once;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::one_line;

/// How long a person may see nothing new before the line appears.
const PATIENCE: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);

static STATUS: Mutex<Status> = Mutex::new(Status { work: None, line: None, pauses: 0 });

struct Status {
    work: Option<Work>,
    /// There is one for as long as it is on the screen.
    line: Option<ProgressBar>,
    pauses: usize,
}

struct Work {
    title: String,
    detail: String,
    started: Instant,
    quiet_since: Instant,
}

/// Names the work from now on, such as `Rewinding`. Does nothing unless stderr is a terminal.
pub(crate) fn begin(title: &str) {
    static DRAWING: Once = Once::new();
    if !io::stderr().is_terminal() {
        return;
    }
    let (title, now) = (one_line(title), Instant::now());
    let mut status = STATUS.lock();
    status.erase();
    status.work = Some(Work { title, detail: String::new(), started: now, quiet_since: now });
    // The command's own thread may be what is blocked.
    DRAWING.call_once(|| {
        _ = std::thread::Builder::new().name("toolyard-status".into()).spawn(keep_drawing);
    });
}

/// Says how far the work has come, in place of what was said before.
pub(crate) fn detail(text: &str) {
    if let Some(work) = &mut STATUS.lock().work {
        work.detail = one_line(text);
    }
}

/// Names one step of the work for as long as that takes.
pub(crate) async fn during<T>(text: &str, step: impl Future<Output = T>) -> T {
    detail(text);
    let result = step.await;
    detail("");
    result
}

pub(crate) fn end() {
    let mut status = STATUS.lock();
    status.erase();
    status.work = None;
}

/// Takes the line off the screen until a second after the result is dropped.
pub(crate) fn pause() -> Pause {
    let mut status = STATUS.lock();
    status.erase();
    status.pauses += 1;
    Pause(())
}

#[must_use]
pub(crate) struct Pause(());

impl Drop for Pause {
    fn drop(&mut self) {
        let mut status = STATUS.lock();
        status.pauses -= 1;
        if let Some(work) = &mut status.work {
            work.quiet_since = Instant::now();
        }
    }
}

/// `eprintln!`, with the status line out of the way.
#[cfg_attr(not(feature = "cli"), allow(unused_macros))]
macro_rules! say {
    ($($arguments:tt)*) => {{
        let _pause = $crate::support::status::pause();
        eprintln!($($arguments)*);
    }};
}
pub(crate) use say;

fn keep_drawing() {
    loop {
        std::thread::sleep(REDRAW);
        STATUS.lock().draw();
    }
}

impl Status {
    fn draw(&mut self) {
        let Some(Work { title, detail, started, quiet_since }) = &self.work else { return };
        if self.pauses > 0 || quiet_since.elapsed() < PATIENCE || is_in_background() {
            return;
        }
        let time = humantime::format_duration(Duration::from_secs(started.elapsed().as_secs()));
        let joint = if detail.is_empty() { "" } else { ": " };
        let text = format!("{title} ({time}){joint}{detail}");
        let line = self.line.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
            ProgressBar::no_length().with_style(style)
        });
        if line.message() != text {
            line.set_message(text);
        }
    }

    fn erase(&mut self) {
        if let Some(line) = self.line.take() {
            line.finish_and_clear();
        }
    }
}

/// The line of a shell's background job would be drawn over the prompt.
#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library does not know who has the terminal")]
fn is_in_background() -> bool {
    // SAFETY: neither takes a pointer.
    let (foreground, own) = unsafe { (libc::tcgetpgrp(libc::STDERR_FILENO), libc::getpgrp()) };
    foreground > 0 && foreground != own
}

#[cfg(not(unix))]
fn is_in_background() -> bool {
    false
}
