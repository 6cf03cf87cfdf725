//! Prepares a script for weaknesses of bashkit, most of them in its pipes.
//!
//! When a pipeline's stages run side by side, a `cat` or `grep` in a `while read` loop takes the
//! loop's pipe away, even if it reads a file. So stages run one after the other, unless the script
//! needs more. And each command gets a copy of all unread input, which makes a loop over many lines
//! quadratic. So a loop in which nothing else can read that input gets it from [`Feeds`].

mod arithmetic;
mod feeds;
mod nested;
mod opening;
mod outline;
mod redirects;
mod sharing;
mod spelling;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use bashkit::parser::{
    Command, CompoundCommand, FunctionDef, ListOperator, Parser, Redirect, RedirectKind,
    SimpleCommand, WhileCommand, Word, WordPart,
};

pub use self::feeds::{FILL, Feeds, Fill};
pub use self::nested::{EXPORT_FUNCTIONS, LAUNCHER, Launcher, Nested, PREPARED};
use self::outline::Outline;
use self::sharing::Group;
use crate::allowlist::is_offered;
use crate::files::Files;
use crate::windows::is_separator;

const NEVER_READ_INPUT: &str = ": [ basename break cd chmod continue cp date declare dirname echo \
    exit export expr false let ln local ls mkdir mv printf readlink realpath return rm rmdir seq set \
    shift sleep stat test touch true unset";

/// What a pipeline may start with that goes on until its reader leaves.
const ENDLESS: [&str; 2] = ["yes", "seq"];

const LAUNCHERS: [&str; 5] = [".", "bash", "eval", "sh", "source"];

/// Whether any code so far may set `PATH`. Until then, no script is found through it.
static MAY_SET_PATH: AtomicBool = AtomicBool::new(false);

/// Whether a command's name may stand for a file, which is prepared if run through `command`.
pub fn may_be_file(name: &str) -> bool {
    name.contains(is_separator) || MAY_SET_PATH.load(Ordering::Relaxed) && !is_offered(name)
}

pub struct Script {
    pub text: String,
    /// Whether it has background jobs, or a pipeline that only its reader can end.
    pub is_concurrent: bool,
}

/// Whether the commands at the top of some code may inherit an input.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    Shared,
    Unshared,
}

#[derive(Default)]
struct Survey<'a> {
    is_concurrent: bool,
    functions: Vec<&'a FunctionDef>,
    /// The loops that have an input of their own, and whether that is a pipe.
    loops: Vec<(&'a WhileCommand, bool)>,
    groups: Vec<Group<'a>>,
    /// The commands that run code which is not parsed here, such as a script file's.
    launches: Vec<&'a SimpleCommand>,
    /// The commands whose name may stand for a file, and each `type` that may ask about one.
    programs: Vec<&'a SimpleCommand>,
}

impl Script {
    pub fn new(source: String, files: &Files) -> Result<Self, String> {
        let (parsed, _) = Parser::new(&source).parse_recovering();
        let survey = Survey::of(&parsed.commands);
        let is_concurrent = survey.is_concurrent
            || survey.launches.iter().any(|it| may_launch_endless(it, &source, files));
        Ok(Self { text: prepare(source, is_concurrent, Input::Unshared)?, is_concurrent })
    }
}

fn prepare(source: String, is_concurrent: bool, input: Input) -> Result<String, String> {
    arrange(spelling::respell(source)?, is_concurrent, input)
}

/// Makes the changes that depend on how commands are put together.
fn arrange(source: String, is_concurrent: bool, input: Input) -> Result<String, String> {
    let source = mend_inputs(&redirects::mend(source)?, is_concurrent, input)?;
    let mut source = opening::open_first(source, is_concurrent);
    for inside in Outline::new(&source).substitutions.into_iter().rev() {
        let code = &source[inside.clone()];
        // The `)` of a `case` pattern looks like the end.
        if Parser::new(code).parse().is_ok() {
            let code = arrange(code.into(), is_concurrent, Input::Unshared)?;
            source.replace_range(inside, &code);
        }
    }
    Ok(source)
}

fn mend_inputs(source: &str, is_concurrent: bool, input: Input) -> Result<String, String> {
    static LOOPS: AtomicUsize = AtomicUsize::new(0);
    let ((parsed, _), outline) = (Parser::new(source).parse_recovering(), Outline::new(source));
    let mut survey = Survey::of(&parsed.commands);
    if input == Input::Shared {
        survey.groups.push(Group::new(parsed.commands.iter().collect(), false, false));
    }
    let sources = |it: &&SimpleCommand| matches!(literal(&it.name), Some("." | "source"));
    if source.contains("PATH=") || source.contains("PATH+=") || survey.launches.iter().any(sources)
    {
        MAY_SET_PATH.store(true, Ordering::Relaxed);
    }
    let is_unknown = |name: &str| (may_be_file(name) || name == "type") && !survey.defines(name);
    let programs = survey.programs.iter().filter(|it| literal(&it.name).is_none_or(is_unknown));
    let mut insertions = Vec::new();
    for group in &survey.groups {
        group.mend(source, &outline, is_concurrent, &survey.functions, &mut insertions)?;
    }
    for &(found, is_piped) in &survey.loops {
        let start = found.span.start.offset;
        let text = source.get(start..found.span.end.offset).filter(|it| it.starts_with("while"));
        let Some(end) = text.and_then(|text| text.rfind("done")) else { continue };
        let (condition, end) = (start + "while".len(), start + end + "done".len());
        match (survey.sole_read(found), is_concurrent) {
            (Some(records), false) => {
                let id = LOOPS.fetch_add(1, Ordering::Relaxed);
                insertions.extend([
                    (start, format!("{{ {FILL} {id} {records}; ")),
                    (condition, format!(" <{}", Feeds::path(id))),
                    (end, " </dev/null; }".into()),
                ]);
            }
            // Any command that may read makes bashkit empty the pipe into a buffer first.
            (None, true) if is_piped => {
                insertions.extend([(start, format!("{{ {FILL}; ")), (end, "; }".into())]);
            }
            _ => {}
        }
    }
    insertions.extend(programs.filter_map(|it| announce(it, source, &outline)));
    Ok(insert_all(source, insertions))
}

/// bashkit tells of a file that it is about to run only if that is done through `command`.
fn announce(command: &SimpleCommand, source: &str, outline: &Outline) -> Option<(usize, String)> {
    let place = outline.word(source, command.span.start.offset, command.assignments.len())?;
    if is_path(&command.name)
        || literal(&command.name) == Some("type")
        || command.assignments.iter().any(|it| it.name == "PATH")
            && literal(&command.name).is_some()
    {
        return Some((place.start, "command ".into()));
    }
    let word = &source[place.clone()];
    let kind = match MAY_SET_PATH.load(Ordering::Relaxed) {
        true => format!("$(type -t -- {word} </dev/null)"),
        false => String::new(),
    };
    // The word is expanded again, which must give the same.
    (!word.contains(['(', '`']))
        .then(|| (place.start, format!("$({LAUNCHER} $? \"{kind}\" {word} </dev/null) ")))
}

fn is_path(word: &Word) -> bool {
    word.parts
        .iter()
        .any(|part| matches!(part, WordPart::Literal(text) if text.contains(is_separator)))
}

fn insert_all(source: &str, mut insertions: Vec<(usize, String)>) -> String {
    insertions.sort_by_key(|insertion| insertion.0);
    let mut text = source.to_owned();
    insertions.iter().rev().for_each(|(at, insertion)| text.insert_str(*at, insertion));
    text
}

/// Whether the code that a command runs may need its stages to run side by side. If that code cannot
/// be found beforehand, it may.
fn may_launch_endless(command: &SimpleCommand, source: &str, files: &Files) -> bool {
    let has = |text: &str, words: &[&str]| {
        text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| words.contains(&word))
    };
    let is_endless = |text: &str| {
        text.contains('|')
            && (has(text, &["yes"])
                || has(text, &["head"]) && has(text, &["seq", "until", "while", "for"])
                || ["while :", "while true", "until false"].iter().any(|it| text.contains(it)))
    };
    let mut words = [&command.name].into_iter().chain(&command.args).map(literal);
    let file =
        words.find(|word| word.is_none_or(|it| !LAUNCHERS.contains(&it) && !it.starts_with('-')));
    let is_inline = literal(&command.name) == Some("eval")
        || command.args.iter().any(|word| literal(word) == Some("-c"));
    is_endless(source)
        || !is_inline
            && file.flatten().is_none_or(|name| {
                let path = files.resolve(&files.workspace.join(name), false);
                let text = path.starts_with(&files.workspace).then(|| files.read(&path));
                match text {
                    Some(Ok(text)) => {
                        let text = String::from_utf8_lossy(&text);
                        let code = text.lines().filter(|line| !line.starts_with('#'));
                        is_endless(&text)
                            || code.into_iter().any(|it| has(it, &LAUNCHERS) || it.contains("./"))
                    }
                    // A file that is named twice is likely written by this script.
                    _ => source.matches(name.trim_start_matches("./")).count() < 2,
                }
            })
}

impl<'a> Survey<'a> {
    fn of(commands: &'a [Command]) -> Self {
        let mut survey = Self::default();
        commands.iter().for_each(|command| survey.visit(command, false));
        survey
    }

    fn visit(&mut self, command: &'a Command, is_piped: bool) {
        match command {
            Command::Compound(_, redirects) if is_piped || has_input(redirects) => {
                self.groups.push(Group::of(command, !has_input(redirects)));
            }
            Command::Function(_) => self.groups.push(Group::of(command, false)),
            Command::Simple(it) => {
                if name(command)
                    .is_none_or(|it| !it.is_empty() && !it.starts_with("__") && !is_offered(it))
                    || name(command) == Some("type")
                        && it.args.iter().any(|word| literal(word).is_none() || is_path(word))
                {
                    self.programs.push(it);
                }
                let is_launcher =
                    |word| literal(word).is_some_and(|it| it != "." && LAUNCHERS.contains(&it));
                if name(command)
                    .is_none_or(|it| LAUNCHERS.contains(&it) || it.contains(is_separator))
                    && !it.name.parts.is_empty()
                    || matches!(name(command), Some("env" | "exec" | "find" | "timeout" | "xargs"))
                        && it.args.iter().any(is_launcher)
                {
                    self.launches.push(it);
                }
            }
            _ => {}
        }
        match command {
            Command::Pipeline(pipeline) => {
                self.is_concurrent |= self.only_its_reader_ends(&pipeline.commands);
                for (index, stage) in pipeline.commands.iter().enumerate() {
                    self.visit(stage, index > 0);
                }
                return;
            }
            Command::List(list) => {
                self.is_concurrent |= list.rest.iter().any(|it| it.0 == ListOperator::Background);
            }
            Command::Function(function) => self.functions.push(function),
            Command::Compound(CompoundCommand::Coproc(_), _) => self.is_concurrent = true,
            Command::Compound(CompoundCommand::While(found), redirects)
                if is_piped || has_input(redirects) =>
            {
                self.loops.push((found, !has_input(redirects)));
            }
            _ => {}
        }
        parts(command).into_iter().for_each(|part| self.visit(part, false));
        // A substitution is parsed apart, so the places of its loops are not places in the script.
        let known = (self.loops.len(), self.groups.len(), self.programs.len());
        substitutions(command).for_each(|inner| self.visit(inner, false));
        self.loops.truncate(known.0);
        self.groups.truncate(known.1);
        self.programs.truncate(known.2);
    }

    fn defines(&self, name: &str) -> bool {
        self.functions.iter().any(|function| function.name == name)
    }

    fn only_its_reader_ends(&self, stages: &[Command]) -> bool {
        let [first, rest @ ..] = stages else { return false };
        let may_be_endless = match name(first) {
            Some("yes") => return !rest.is_empty(),
            Some(name) => ENDLESS.contains(&name) || self.defines(name),
            None => true,
        };
        may_be_endless && rest.iter().any(|stage| matches!(name(stage), Some("head" | "grep")))
    }

    /// If only the `read` that a loop starts with can read its input: what that takes for a record.
    fn sole_read(&self, found: &WhileCommand) -> Option<&'static str> {
        let (first, others) = match found.condition.as_slice() {
            [Command::List(list)] => (&*list.first, list.rest.iter().map(|it| &it.1).collect()),
            [only] => (only, Vec::new()),
            _ => return None,
        };
        let Command::Simple(read) = first else { return None };
        if name(first) != Some("read")
            || self.defines("read")
            || !read.redirects.is_empty()
            || others.into_iter().chain(&found.body).any(|command| self.may_read(command))
        {
            return None;
        }
        let words: Option<Vec<_>> = read.args.iter().map(literal).collect();
        let flags: Vec<_> =
            words?.into_iter().filter(|it| it.is_empty() || it.starts_with('-')).collect();
        match flags.as_slice() {
            [] | ["-a"] => Some("continued"),
            ["-r" | "-ra"] | ["-r", "-a"] => Some("lines"),
            ["-r", "-d", ""] | ["-d", "", "-r"] | ["-rd", ""] => Some("names"),
            _ => None,
        }
    }

    /// Whether a command might read the input that it inherits.
    fn may_read(&self, command: &Command) -> bool {
        let never_reads = |name: &str| {
            (name.is_empty() || NEVER_READ_INPUT.split(' ').any(|it| it == name))
                && !self.defines(name)
        };
        substitutions(command).any(|inner| self.may_read(inner))
            || match command {
                Command::Simple(it) => {
                    !has_input(&it.redirects) && !name(command).is_some_and(never_reads)
                }
                Command::Pipeline(it) => {
                    it.commands.first().is_some_and(|first| self.may_read(first))
                }
                Command::Compound(_, redirects) if has_input(redirects) => false,
                Command::Compound(CompoundCommand::Select(_), _) => true,
                _ => parts(command).into_iter().any(|part| self.may_read(part)),
            }
    }
}

fn has_input(redirects: &[Redirect]) -> bool {
    use RedirectKind::{HereDoc, HereDocStrip, HereString, Input};
    redirects.iter().any(|it| {
        it.fd.unwrap_or(0) == 0
            && matches!(it.kind, Input | HereDoc | HereDocStrip | HereString)
            && literal(&it.target) != Some("/dev/stdin")
    })
}

fn literal(word: &Word) -> Option<&str> {
    match word.parts.as_slice() {
        [] => Some(""),
        [WordPart::Literal(text)] => Some(text),
        _ => None,
    }
}

fn name(command: &Command) -> Option<&str> {
    if let Command::Simple(SimpleCommand { name, .. }) = command { literal(name) } else { None }
}

/// The commands in the `$(…)` and `<(…)` of a command's own words.
fn substitutions(command: &Command) -> impl Iterator<Item = &Command> {
    use bashkit::parser::AssignmentValue::{Array, Scalar};
    let mut words: Vec<&Word> = Vec::new();
    match command {
        Command::Simple(it) => {
            words.extend(it.args.iter().chain(it.redirects.iter().map(|it| &it.target)));
            for assignment in &it.assignments {
                match &assignment.value {
                    Scalar(word) => words.push(word),
                    Array(all) => words.extend(all),
                }
            }
        }
        Command::Compound(compound, redirects) => {
            words.extend(redirects.iter().map(|it| &it.target));
            match compound {
                CompoundCommand::For(it) => words.extend(it.words.iter().flatten()),
                CompoundCommand::Case(it) => words.push(&it.word),
                CompoundCommand::Conditional(all) => words.extend(all),
                _ => {}
            }
        }
        _ => {}
    }
    words.into_iter().flat_map(|word| &word.parts).flat_map(|part| match part {
        WordPart::CommandSubstitution(commands)
        | WordPart::ProcessSubstitution { commands, .. } => commands.as_slice(),
        _ => &[],
    })
}

/// The commands that a command is made of.
fn parts(command: &Command) -> Vec<&Command> {
    use CompoundCommand::*;
    match command {
        Command::Simple(_) => Vec::new(),
        Command::Pipeline(it) => it.commands.iter().collect(),
        Command::List(it) => {
            [&*it.first].into_iter().chain(it.rest.iter().map(|it| &it.1)).collect()
        }
        Command::Function(it) => vec![&it.body],
        Command::Compound(compound, _) => match compound {
            If(it) => {
                let mut all: Vec<_> = it.condition.iter().chain(&it.then_branch).collect();
                it.elif_branches
                    .iter()
                    .for_each(|(test, body)| all.extend(test.iter().chain(body)));
                all.extend(it.else_branch.iter().flatten());
                all
            }
            For(it) => it.body.iter().collect(),
            ArithmeticFor(it) => it.body.iter().collect(),
            Select(it) => it.body.iter().collect(),
            While(it) => it.condition.iter().chain(&it.body).collect(),
            Until(it) => it.condition.iter().chain(&it.body).collect(),
            Case(it) => it.cases.iter().flat_map(|case| &case.commands).collect(),
            Subshell(all) | BraceGroup(all) => all.iter().collect(),
            Time(it) => it.command.as_deref().into_iter().collect(),
            Coproc(it) => vec![&it.body],
            Arithmetic(_) | Conditional(_) => Vec::new(),
        },
    }
}
