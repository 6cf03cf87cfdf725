//! One run of a command: its arguments, its files and its streams.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use bashkit::Metadata;

use super::flags::Arguments;
use crate::disk::View;
use crate::escape;
use crate::files::{Files, reason, twin};
use crate::windows::is_separator;

pub type Outcome<T = ()> = Result<T, Stop>;

/// Why a command does not go on.
pub enum Stop {
    Failed(String),
    /// Its input is still in a pipe. It is run again from the start once that has come.
    Needs(Demand),
    /// bashkit's command of the same name does the rest, with these arguments.
    HandsOver(Vec<String>, View),
}

#[derive(Clone, Copy)]
pub enum Demand {
    All,
    Records(usize, u8),
    Bytes(usize),
    /// One run for each piece, as it comes.
    Pieces,
}

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self::Failed(message)
    }
}

impl From<&str> for Stop {
    fn from(message: &str) -> Self {
        Self::Failed(message.into())
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(reason(&error))
    }
}

pub fn unsupported(what: &str) -> Stop {
    Stop::Failed(format!("{what} is not supported by this shell"))
}

/// Puts what was being done before an error's reason.
pub trait Doing<T> {
    fn doing(self, action: &str, name: &str) -> Outcome<T>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: &str, name: &str) -> Outcome<T> {
        self.map_err(|error| failure(action, name, &error))
    }
}

fn failure(action: &str, name: &str, error: &io::Error) -> Stop {
    Stop::Failed(match action {
        "" => format!("{name}: {}", reason(error)),
        _ => format!("{action} '{name}': {}", reason(error)),
    })
}

#[derive(Clone)]
pub enum Input {
    Absent,
    Waiting,
    Here(Vec<u8>),
}

pub struct Call<'a> {
    pub name: &'static str,
    pub list: &'static str,
    pub typed: &'a [String],
    pub args: Arguments,
    pub cwd: &'a Path,
    pub env: &'a HashMap<String, String>,
    pub files: &'a Files,
    /// The files that it has put in place, by their paths in small letters.
    pub placed: HashMap<String, PathBuf>,
    pub input: Input,
    pub out: Vec<u8>,
    /// Output that may be too long to hold, and follows `out`.
    pub more: Option<Box<dyn Iterator<Item = Vec<u8>> + Send>>,
    /// Mends the output of the command that it hands over to.
    pub finish: Option<fn(&mut Call)>,
    /// Arguments for an earlier run of that command, and what it printed.
    pub probe: Option<Vec<String>>,
    pub probed: Vec<u8>,
    pub err: Vec<u8>,
    pub status: i32,
    /// The status that a failure gives.
    pub trouble: i32,
}

impl Call<'_> {
    pub fn has(&self, key: &str) -> bool {
        self.value(key).is_some()
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.args.flags.iter().rev().find(|flag| flag.0 == key).map(|flag| flag.1.as_str())
    }

    pub fn values(&self, key: &str) -> Vec<String> {
        self.args.flags.iter().filter(|flag| flag.0 == key).map(|flag| flag.1.clone()).collect()
    }

    /// Which of some flags that exclude each other came last, or "" if none did.
    pub fn last_of(&self, keys: &str) -> &'static str {
        let mut given = self.args.flags.iter().rev().map(|flag| flag.0);
        given.find(|key| keys.split(' ').any(|it| it == *key)).unwrap_or_default()
    }

    pub fn number(&self, key: &str) -> Outcome<Option<usize>> {
        self.value(key).map(size).transpose()
    }

    pub fn bytes(&self, key: &str) -> Option<Vec<u8>> {
        self.value(key).map(|value| escape::decode(value.as_bytes()))
    }

    /// What ends a line: NUL with `-z`.
    pub fn line_end(&self) -> u8 {
        if self.has("z") { 0 } else { b'\n' }
    }

    /// The operands, of which there must be some.
    pub fn operands(&self) -> Outcome<Vec<String>> {
        match self.args.operands.is_empty() {
            true => Err("missing operand".into()),
            false => Ok(self.args.operands.clone()),
        }
    }

    pub fn operands_or(&self, default: &str) -> Vec<String> {
        self.operands().unwrap_or_else(|_| vec![default.into()])
    }

    pub fn at_most(&self, count: usize) -> Outcome {
        self.args
            .operands
            .get(count)
            .map_or(Ok(()), |it| Err(format!("extra operand '{it}'").into()))
    }

    pub fn two_operands(&self) -> Outcome<[String; 2]> {
        self.at_most(2)?;
        self.args.operands.clone().try_into().map_err(|_| "missing operand".into())
    }

    pub fn print(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    pub fn say(&mut self, line: &str) {
        self.record(&escape::decode(line.as_bytes()), b'\n');
    }

    pub fn record(&mut self, bytes: &[u8], end: u8) {
        self.print(bytes);
        self.out.push(end);
    }

    pub fn warn(&mut self, message: &str) {
        self.err.extend(escape::decode(format!("{}: {message}\n", self.name).as_bytes()));
    }

    /// Reports a failure that does not end the command.
    pub fn fail(&mut self, message: &str) {
        self.warn(message);
        self.status = self.trouble;
    }

    /// Lets the command go on after a step that failed.
    pub fn survive(&mut self, step: Outcome) -> Outcome {
        match step {
            Err(Stop::Failed(message)) => self.fail(&message),
            other => other?,
        }
        Ok(())
    }

    /// Does `step` for each name, going on after one that fails.
    pub fn each(
        &mut self,
        names: &[String],
        step: &mut dyn FnMut(&mut Self, &str) -> Outcome,
    ) -> Outcome {
        for name in names {
            let outcome = step(self, name);
            self.survive(outcome)?;
        }
        Ok(())
    }

    /// Does `step` with the name and content of each file named, or else of standard input.
    pub fn each_input(
        &mut self,
        step: &mut dyn FnMut(&mut Self, &str, &[u8]) -> Outcome,
    ) -> Outcome {
        self.each(&self.operands_or("-"), &mut |call, name| {
            let content = call.read(name)?;
            step(call, name, &content)
        })
    }

    /// The content of the one file named, or else of standard input.
    pub fn sole_input(&mut self) -> Outcome<Vec<u8>> {
        self.at_most(1)?;
        self.read(&self.operands_or("-")[0])
    }

    pub fn stdin(&mut self, demand: Demand) -> Outcome<Vec<u8>> {
        match &mut self.input {
            Input::Absent => Ok(Vec::new()),
            Input::Waiting => Err(Stop::Needs(demand)),
            Input::Here(bytes) => Ok(std::mem::take(bytes)),
        }
    }

    /// Where a name leads. A link at its end is followed if asked, or if a slash ends the name.
    pub fn path(&self, name: &str, follow: bool) -> PathBuf {
        let follow = follow || name.strip_suffix('.').unwrap_or(name).ends_with(is_separator);
        self.files.resolve(&self.cwd.join(name), follow)
    }

    /// As [`Self::path`], for telling whether two names are one file.
    pub fn identity(&self, name: &str, follow: bool) -> PathBuf {
        self.files.spelled(&self.path(name, follow))
    }

    /// Notes that it is about to put a file at `name`, and says whether it has done so before. It
    /// fails if it did so by another spelling, as two files would then become one.
    pub fn place(&mut self, name: &str) -> Outcome<bool> {
        let path = self.path(name, false);
        let folded = path.to_string_lossy().to_lowercase();
        match self.placed.get(&folded) {
            Some(earlier) if *earlier == path => Ok(true),
            Some(earlier) if self.files.spelled(earlier) == self.files.spelled(&path) => {
                Err(twin(name).into())
            }
            _ => {
                self.placed.insert(folded, path);
                Ok(false)
            }
        }
    }

    pub fn stat(&self, name: &str, follow: bool) -> io::Result<Metadata> {
        if name.is_empty() {
            return Err(io::ErrorKind::NotFound.into());
        }
        match self.files.stat(&self.path(name, follow))? {
            found if name.ends_with('/') && !found.file_type.is_dir() => {
                Err(io::ErrorKind::NotADirectory.into())
            }
            found if follow && found.file_type.is_symlink() => {
                Err(io::Error::other("Too many levels of symbolic links"))
            }
            found => Ok(found),
        }
    }

    /// Fails for `link/`, which leads to a folder but cannot remove or rename it.
    pub fn require_no_link(&self, name: &str) -> io::Result<()> {
        let bare = name.trim_end_matches(is_separator);
        match bare != name && self.link_target(bare).is_ok() {
            true => Err(io::ErrorKind::NotADirectory.into()),
            false => Ok(()),
        }
    }

    pub fn exists(&self, name: &str) -> bool {
        self.stat(name, false).is_ok()
    }

    pub fn is_dir(&self, name: &str) -> bool {
        self.stat(name, true).is_ok_and(|found| found.file_type.is_dir())
    }

    pub fn list(&self, name: &str) -> Outcome<Vec<String>> {
        self.files.list(&self.path(name, true)).doing("cannot open directory", name)
    }

    pub fn link_target(&self, name: &str) -> Outcome<String> {
        Ok(self.files.read_link(&self.path(name, false)).doing("", name)?.to_string_lossy().into())
    }

    pub fn read(&mut self, name: &str) -> Outcome<Vec<u8>> {
        match name {
            "-" | "/dev/stdin" | "/dev/fd/0" => self.stdin(Demand::All),
            "" => Err(failure("", "''", &io::ErrorKind::NotFound.into())),
            _ => self.files.read(&self.path(name, true)).doing("", name),
        }
    }

    pub fn write(&mut self, name: &str, content: &[u8]) -> Outcome {
        match name {
            "/dev/stdout" | "/dev/fd/1" => self.print(content),
            "/dev/stderr" | "/dev/fd/2" => self.err.extend(content),
            _ => self.files.write(&self.path(name, true), content).doing("", name)?,
        }
        Ok(())
    }

    /// Leaves the rest to bashkit's command.
    pub fn hand_over(&self, view: View) -> Outcome {
        Err(Stop::HandsOver(self.words(), view))
    }

    /// The arguments in their plainest spelling.
    pub fn words(&self) -> Vec<String> {
        let mut words = self.args.spelled(self.list);
        if self.args.operands.iter().any(|it| it.starts_with('-') && it != "-") {
            words.push("--".into());
        }
        words.extend(self.args.operands.iter().cloned());
        words
    }
}

/// A count, perhaps with one of GNU's suffixes. One past this machine's words is the largest.
pub fn size(text: &str) -> Outcome<usize> {
    let invalid = || Stop::from(format!("invalid number: '{text}'"));
    let (digits, suffix) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match suffix.as_bytes() {
        [] => 1,
        [b'b'] => 512,
        [letter, rest @ ..] if matches!(rest, b"" | b"B" | b"iB") => {
            let power = b"KMGTPE".iter().position(|it| *it == letter.to_ascii_uppercase());
            (if rest == b"B" { 1000u64 } else { 1024 }).pow(power.ok_or_else(invalid)? as u32 + 1)
        }
        _ => return Err(invalid()),
    };
    let count = digits.parse::<u64>().map_err(|_| invalid())?.saturating_mul(unit);
    Ok(count.try_into().unwrap_or(usize::MAX))
}

/// Lines with their ends. The last may lack one.
pub fn whole_lines(text: &[u8], end: u8) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == end).collect()
}

/// Lines without their ends.
pub fn lines(text: &[u8], end: u8) -> Vec<&[u8]> {
    let mut lines = whole_lines(text, end);
    lines.iter_mut().for_each(|line| *line = line.strip_suffix(&[end]).unwrap_or(line));
    lines
}

pub fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

pub fn join(folder: &str, name: &str) -> String {
    format!("{folder}{}{name}", if folder.is_empty() || folder.ends_with('/') { "" } else { "/" })
}

pub fn base_name(path: &str) -> &str {
    match path.trim_end_matches(is_separator) {
        "" => &path[..path.len().min(1)],
        trimmed => trimmed.rsplit(is_separator).next().unwrap_or(trimmed),
    }
}

/// Matches as `fnmatch` does without flags: `*` takes slashes too.
pub fn matches(pattern: &str, text: &str) -> bool {
    if !pattern.contains(['*', '?', '[', '\\']) {
        return pattern == text;
    }
    let plain = pattern.replace('{', "\\{").replace('}', "\\}").replace("**", "*");
    let glob = globset::GlobBuilder::new(&plain).backslash_escape(true).build();
    glob.map_or(pattern == text, |glob| glob.compile_matcher().is_match(text))
}
