//! Makes the commands of a group use up the input that they share. In bashkit, only `read` does.

use bashkit::parser::{Command, CompoundCommand, FunctionDef, SimpleCommand};

use super::outline::Outline;
use super::{FILL, has_input, literal, name, parts, substitutions};
use crate::commands::{Appetite, appetite};

/// When stages run side by side, these take their group's pipe away even if they do not read it.
const TAKE_THE_PIPE: [&str; 5] = ["cat", "grep", "head", "seq", "tr"];

/// After one of these, a command may be run any number of times.
const BRANCHES: [&str; 6] = ["case", "for", "if", "return", "until", "while"];

/// What `head` takes from a pipe at once.
const BUFFER: usize = 8192;

/// A pipeline of simple commands, or one alone, that inherits its group's input.
struct Heir<'a> {
    first: &'a SimpleCommand,
    appetite: Appetite,
    is_repeated: bool,
}

pub struct Group<'a> {
    heirs: Vec<Heir<'a>>,
    is_piped: bool,
}

impl<'a> Group<'a> {
    pub fn new(commands: Vec<&'a Command>, is_repeated: bool, is_piped: bool) -> Self {
        let mut group = Self { heirs: Vec::new(), is_piped };
        group.add(commands, is_repeated);
        group
    }

    pub fn of(command: &'a Command, is_piped: bool) -> Self {
        Self::new(parts(command), is_loop(command), is_piped)
    }

    fn add(&mut self, commands: Vec<&'a Command>, is_repeated: bool) {
        for part in commands {
            let stages = match part {
                Command::Simple(_) => std::slice::from_ref(part),
                Command::Pipeline(it) => &it.commands,
                Command::Compound(_, redirects) if has_input(redirects) => continue,
                Command::Function(_) => continue,
                _ => {
                    self.add(parts(part), is_repeated || is_loop(part));
                    continue;
                }
            };
            if let [head @ Command::Simple(first), ..] = stages
                && stages.iter().all(|stage| matches!(stage, Command::Simple(_)))
                && !has_input(&first.redirects)
            {
                self.heirs.push(Heir { first, appetite: appetite_of(head), is_repeated });
            }
        }
    }

    /// Adds what must be put into the script, and where.
    pub fn mend(
        &self,
        source: &str,
        outline: &Outline,
        is_concurrent: bool,
        functions: &[&FunctionDef],
        insertions: &mut Vec<(usize, String)>,
    ) -> Result<(), String> {
        // What `declare -f` prints has been mended before.
        if self
            .heirs
            .iter()
            .flat_map(|it| &it.first.args)
            .any(|it| literal(it) == Some("__skipped"))
        {
            return Ok(());
        }
        let by_function =
            |heir: &Heir| self.skip_for_call(heir, source, functions).filter(|_| !is_concurrent);
        let last = self
            .heirs
            .iter()
            .rposition(|it| it.appetite != Appetite::Nothing || by_function(it).is_some());
        for (index, heir) in self.heirs.iter().enumerate() {
            let (start, name) = (heir.first.span.start.offset, literal(&heir.first.name));
            let Some(end) = outline.end_of_pipeline(source, start) else { continue };
            let skip = match (heir.appetite, by_function(heir)) {
                (Appetite::Nothing, None) => {
                    if is_concurrent && name.is_some_and(|it| TAKE_THE_PIPE.contains(&it)) {
                        match heir.first.args.iter().all(|word| literal(word).is_some()) {
                            true => insertions.push((start, "</dev/null ".into())),
                            false => insertions
                                .extend([(start, format!("{{ {FILL}; ")), (end, "; }".into())]),
                        }
                    }
                    continue;
                }
                _ if Some(index) == last && !heir.is_repeated => continue,
                (_, Some(skip)) => skip,
                (Appetite::Record, _) => continue,
                (appetite, _) => self.skip(appetite).ok_or_else(|| {
                    format!(
                        "Sharing one input between `{}` and a later command is not supported by \
                         this shell. Give each its own `< FILE`.",
                        source[start..end].trim()
                    )
                })?,
            };
            let after = format!("; __status=$?; {skip}; (exit $__status); }}");
            insertions.extend([(start, "{ ".into()), (end, after)]);
        }
        Ok(())
    }

    /// The code that uses up as much input as a command has been given a copy of.
    fn skip(&self, appetite: Appetite) -> Option<String> {
        let bytes = |count: usize| format!("read -r -N {count} __skipped || :");
        match appetite {
            Appetite::All => Some(bytes(i32::MAX as usize)),
            Appetite::Lines(_) if self.is_piped => Some(bytes(BUFFER)),
            Appetite::Lines(count) => Some(format!(
                "for ((__left = {count}; __left > 0; __left--)); do read -r __skipped || break; done"
            )),
            Appetite::Nothing | Appetite::Record | Appetite::Unknown => None,
        }
    }

    /// The same for a function, which is given a copy too. None unless it always reads as much.
    fn skip_for_call(
        &self,
        call: &Heir,
        source: &str,
        functions: &[&FunctionDef],
    ) -> Option<String> {
        let mut named = functions.iter().filter(|it| literal(&call.first.name) == Some(&it.name));
        let (Some(function), None) = (named.next(), named.next()) else { return None };
        if matches!(&*function.body, Command::Compound(_, redirects) if has_input(redirects)) {
            return None;
        }
        let body = Group::of(&function.body, false);
        let readers =
            Vec::from_iter(body.heirs.iter().filter(|it| it.appetite != Appetite::Nothing));
        let before =
            source.get(function.span.start.offset..readers.last()?.first.span.start.offset)?;
        let mut words = before.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        if before.contains("&&") || before.contains("||") || words.any(|it| BRANCHES.contains(&it))
        {
            return None;
        }
        let skip = |reader: &&Heir| {
            let words: Vec<_> = reader.first.args.iter().map(literal).collect::<Option<_>>()?;
            let flags = String::from_iter(words.into_iter().filter_map(|it| it.strip_prefix('-')));
            match reader.appetite {
                Appetite::Record if literal(&reader.first.name) != Some("read") => None,
                Appetite::Record if !flags.chars().all(|it| "aprs".contains(it)) => None,
                Appetite::Record if flags.contains('r') => Some("read -r __skipped || :".into()),
                Appetite::Record => Some("read __skipped || :".into()),
                appetite => self.skip(appetite),
            }
        };
        Some(readers.iter().map(skip).collect::<Option<Vec<_>>>()?.join("; "))
    }
}

fn is_loop(command: &Command) -> bool {
    use CompoundCommand::{ArithmeticFor, For, Until, While};
    matches!(command, Command::Compound(For(_) | ArithmeticFor(_) | While(_) | Until(_), _))
}

fn appetite_of(command: &Command) -> Appetite {
    let own = match command {
        Command::Simple(it) if has_input(&it.redirects) => Appetite::Nothing,
        Command::Simple(it) => {
            let words: Vec<_> =
                it.args.iter().map(|it| literal(it).unwrap_or("?").into()).collect();
            appetite(name(command).unwrap_or_default(), &words)
        }
        Command::Pipeline(it) => it.commands.first().map_or(Appetite::Nothing, appetite_of),
        _ => Appetite::Nothing,
    };
    let mut all = substitutions(command).map(appetite_of).chain([own]);
    all.find(|it| *it != Appetite::Nothing).unwrap_or(Appetite::Nothing)
}
