//! The command's own log, on stderr.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::support::status;

/// How much of the log may wait for a reader of stderr.
const LARGEST_BACKLOG: usize = 256 << 10;
/// How long the last lines get to be read.
const FAREWELL: Duration = Duration::from_millis(500);

static BACKLOG: Mutex<LogBacklog> =
    Mutex::new(LogBacklog { lines: VecDeque::new(), bytes: 0, dropped: 0, has_writer: false });
static BACKLOG_CHANGED: Condvar = Condvar::new();

/// Sends the log to stderr, at the level that `TOOLYARD_LOG` names. Refusals can be left out where they
/// are printed with the answer, or would be drawn over another program's screen. A server drops
/// lines rather than wait for a client that does not read them.
pub(super) fn start_log(without_refusals: bool, is_server: bool) {
    let level = std::env::var("TOOLYARD_LOG").ok().and_then(|level| level.parse().ok());
    let mut filter = Targets::new().with_target("toolyard", level.unwrap_or(LevelFilter::INFO));
    if without_refusals && level.is_none() {
        filter = filter.with_target("toolyard::call", LevelFilter::WARN);
    }
    let writer = move || -> Box<dyn Write> {
        if is_server { Box::new(ToBacklog) } else { Box::new(ToStderr) }
    };
    let lines =
        tracing_subscriber::fmt::layer().event_format(PlainLogLine).log_internal_errors(false);
    let subscriber = tracing_subscriber::registry().with(lines.with_writer(writer)).with(filter);
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// Waits a moment for the lines that are still on their way. False if nobody reads them.
pub(super) fn finish_log() -> bool {
    let is_waiting = |backlog: &mut LogBacklog| backlog.bytes > 0;
    let mut backlog = BACKLOG.lock();
    BACKLOG_CHANGED.wait_while_for(&mut backlog, is_waiting, FAREWELL);
    backlog.bytes == 0
}

struct ToStderr;

impl Write for ToStderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _pause = status::pause();
        io::stderr().write_all(line).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct LogBacklog {
    lines: VecDeque<Vec<u8>>,
    /// Of those, and of the one that is being written.
    bytes: usize,
    dropped: u64,
    has_writer: bool,
}

/// Each write is one whole entry of the log.
struct ToBacklog;

impl Write for ToBacklog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut backlog = BACKLOG.lock();
        if backlog.bytes >= LARGEST_BACKLOG {
            backlog.dropped += 1;
            return Ok(line.len());
        }
        if !backlog.has_writer {
            std::thread::Builder::new().name("toolyard-log".into()).spawn(write_backlog)?;
            backlog.has_writer = true;
        }
        let notice = match std::mem::take(&mut backlog.dropped) {
            0 => String::new(),
            count => {
                format!("warning: {count} lines of the log were dropped, as nobody read them\n")
            }
        };
        backlog.bytes += notice.len() + line.len();
        backlog.lines.push_back([notice.as_bytes(), line].concat());
        BACKLOG_CHANGED.notify_all();
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_backlog() {
    let mut backlog = BACKLOG.lock();
    loop {
        match backlog.lines.pop_front() {
            Some(line) => {
                MutexGuard::unlocked(&mut backlog, || _ = ToStderr.write_all(&line));
                backlog.bytes -= line.len();
                BACKLOG_CHANGED.notify_all();
            }
            None => BACKLOG_CHANGED.wait(&mut backlog),
        }
    }
}

struct PlainLogLine;

impl<S, N> FormatEvent<S, N> for PlainLogLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<S, N>,
        mut line: Writer,
        event: &Event,
    ) -> fmt::Result {
        line.write_str(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        })?;
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        // Indented, so that what a tool or a server said cannot pass for a line of its own.
        writeln!(line, "{}", crate::support::defused(&text).replace('\n', "\n  "))
    }
}
