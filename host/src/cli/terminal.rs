//! Writing for a person: results on stdout, everything else on stderr.
//!
//! All that reaches a terminal is defused first, and coloured only after that.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};

use crate::support::signals::{Catch, Signals};
use crate::support::status::{self, say};
pub(super) use crate::support::{defused, one_line};

/// The parameter of the escape sequence that selects it.
#[derive(Clone, Copy)]
pub(super) enum Colour {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

pub(super) fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

fn is_capable_terminal() -> bool {
    // The console of Windows sets no `TERM`, and its successor sets this.
    let is_capable =
        env::var_os("TERM").map_or(env::var_os("WT_SESSION").is_some(), |it| it != "dumb");
    is_terminal() && is_capable
}

/// `text` must be defused.
pub(super) fn paint(colour: Colour, text: &str) -> String {
    static HAS_COLOUR: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        is_capable_terminal() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
    });
    if *HAS_COLOUR { format!("\x1b[{}m{text}\x1b[m", colour as u8) } else { text.to_owned() }
}

/// Defuses a diff and colours it. The encoded bytes of a binary file are left out.
pub(super) fn coloured_diff(diff: &str) -> String {
    let (mut lines, mut is_encoded) = (Vec::new(), false);
    for line in defused(diff).split('\n') {
        is_encoded &= !line.starts_with("diff --git ");
        let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        lines.push(match line {
            _ if is_encoded => continue,
            _ if starts(&["diff --git ", "--- a/", "+++ b/", "--- /dev/", "+++ /dev/"]) => {
                paint(Colour::Bold, line)
            }
            _ if starts(&["@@"]) => paint(Colour::Cyan, line),
            _ if starts(&["+"]) => paint(Colour::Green, line),
            _ if starts(&["-"]) => paint(Colour::Red, line),
            _ => line.to_owned(),
        });
        is_encoded = line == "GIT binary patch";
    }
    lines.join("\n")
}

/// Writes whole lines to stdout.
pub(super) fn print(text: &str) -> io::Result<()> {
    if is_terminal() { print_styled(&defused(text)) } else { print_styled(text) }
}

pub(super) fn print_diff(diff: &str) -> io::Result<()> {
    if is_terminal() { print_styled(&coloured_diff(diff)) } else { print_styled(diff) }
}

/// A pipe gets the diff byte for byte.
pub(super) fn page_diff(diff: &str) -> io::Result<()> {
    if is_terminal() { page_styled(&coloured_diff(diff)) } else { print_styled(diff) }
}

/// For text whose parts have been defused.
pub(super) fn print_styled(text: &str) -> io::Result<()> {
    let _pause = status::pause();
    write_lines(io::stdout().lock(), text)
}

/// Like [`print_styled`], through `PAGER` or `less` at a terminal.
pub(super) fn page_styled(text: &str) -> io::Result<()> {
    let _pause = status::pause();
    let words = shlex::split(&env::var("PAGER").unwrap_or("less".into())).unwrap_or_default();
    let pager = words.split_first().filter(|_| is_capable_terminal() && !text.is_empty());
    let started = pager.and_then(|(program, arguments)| {
        // Quit if it fits on one screen, pass colours on, and leave the text on the screen.
        let options = env::var_os("LESS").unwrap_or("FRX".into());
        Command::new(program)
            .args(arguments)
            .env("LESS", options)
            .stdin(Stdio::piped())
            .spawn()
            .ok()
    });
    let Some(mut pager) = started else { return print_styled(text) };
    // Ctrl-C is the pager's. Leaving before it would have it share the terminal with the shell.
    let _signals = Signals::catch(Catch::Interrupt);
    let written = pager.stdin.take().map_or(Ok(()), |input| write_lines(input, text));
    pager.wait().and(written)
}

/// A reader that has left, such as `head`, is no error.
fn write_lines(mut out: impl Write, text: &str) -> io::Result<()> {
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    match write!(out, "{text}{end}").and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

pub(super) fn is_yes(reply: &str) -> bool {
    matches!(&*reply.trim().to_lowercase(), "y" | "yes")
}

/// `1 file`, `2 files`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Prints an error and those of its causes that it does not already name.
pub(super) fn report(error: &anyhow::Error) {
    let mut text = String::from("error");
    for cause in error.chain().map(ToString::to_string) {
        if !text.ends_with(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    say!("{}", defused(&text));
}

/// Reports what could not be done although it was rightly asked for.
pub(super) fn failure(error: impl Into<anyhow::Error>) -> std::process::ExitCode {
    report(&error.into());
    std::process::ExitCode::FAILURE
}
