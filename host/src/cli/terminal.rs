//! Writing for a person: results on stdout, everything else on stderr.

use std::fmt;
use std::io::{self, IsTerminal, Write};

use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

/// Writes whole lines to stdout. A reader that has left, such as `head`, is no error.
pub(super) fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let shown = if stdout.is_terminal() { &defused(text) } else { text };
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    match write!(stdout, "{shown}{end}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Shows control characters as pictures, so that a file or a tool cannot steer the terminal.
pub(super) fn defused(text: &str) -> String {
    let picture = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).unwrap_or(c),
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.replace("\r\n", "\n").chars().map(picture).collect()
}

/// Prints an error and those of its causes that it does not already name.
pub(super) fn report(error: &anyhow::Error) {
    let mut text = String::from("error");
    for cause in error.chain().map(ToString::to_string) {
        if !text.ends_with(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    eprintln!("{}", defused(&text));
}

/// Sends the log to stderr, at the level that `TOOLYARD_LOG` names. Refusals can be left out where they
/// are printed with the answer, or would be drawn over another program's screen.
pub(super) fn start_log(without_refusals: bool) {
    let level = std::env::var("TOOLYARD_LOG").ok().and_then(|level| level.parse().ok());
    let mut filter = Targets::new().with_target("toolyard", level.unwrap_or(LevelFilter::INFO));
    if without_refusals && level.is_none() {
        filter = filter.with_target("toolyard::call", LevelFilter::WARN);
    }
    let lines = tracing_subscriber::fmt::layer().event_format(Plain).log_internal_errors(false);
    let subscriber =
        tracing_subscriber::registry().with(lines.with_writer(io::stderr)).with(filter);
    let _ = tracing::subscriber::set_global_default(subscriber);
}

struct Plain;

impl<S, N> FormatEvent<S, N> for Plain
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
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}
