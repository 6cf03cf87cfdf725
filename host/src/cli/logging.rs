//! The command's own log, on stderr.

use std::{fmt, io};

use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

/// Sends the log to stderr, at the level that `TOOLYARD_LOG` names. Refusals can be left out where they
/// are printed with the answer, or would be drawn over another program's screen.
pub(super) fn start_log(without_refusals: bool) {
    let level = std::env::var("TOOLYARD_LOG").ok().and_then(|level| level.parse().ok());
    let mut filter = Targets::new().with_target("toolyard", level.unwrap_or(LevelFilter::INFO));
    if without_refusals && level.is_none() {
        filter = filter.with_target("toolyard::call", LevelFilter::WARN);
    }
    let lines =
        tracing_subscriber::fmt::layer().event_format(PlainLogLine).log_internal_errors(false);
    let subscriber =
        tracing_subscriber::registry().with(lines.with_writer(io::stderr)).with(filter);
    let _ = tracing::subscriber::set_global_default(subscriber);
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
