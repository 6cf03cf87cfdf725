//! Makes the commands of a group use up the input that they share. In bashkit, only `read` does.

use bashkit::parser::{Command, CompoundCommand, SimpleCommand};

use super::outline::Outline;
use super::{FILL, has_input, literal, name, parts, substitutions};
use crate::commands::{Appetite, appetite};

/// When stages run side by side, these take their group's pipe away even if they do not read it.
const TAKE_THE_PIPE: [&str; 5] = ["cat", "grep", "head", "seq", "tr"];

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
        let last = self.heirs.iter().rposition(|heir| heir.appetite != Appetite::Nothing);
        for (index, heir) in self.heirs.iter().enumerate() {
            let (start, name) = (heir.first.span.start.offset, literal(&heir.first.name));
            let Some(end) = outline.end_of_pipeline(source, start) else { continue };
            let skip = |flags: &str| format!("read -r {flags} __skipped || :");
            let skip = match heir.appetite {
                Appetite::Nothing => {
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
                Appetite::Record => continue,
                Appetite::All => skip(&format!("-N {}", i32::MAX)),
                Appetite::Lines(_) if self.is_piped => skip(&format!("-N {BUFFER}")),
                Appetite::Lines(count) => format!(
                    "for ((__left = {count}; __left > 0; __left--)); do read -r __skipped || break; done"
                ),
                Appetite::Unknown => {
                    return Err(format!(
                        "Sharing one input between `{}` and a later command is not supported by \
                         this shell. Give each its own `< FILE`.",
                        source[start..end].trim()
                    ));
                }
            };
            let after = format!("; __status=$?; {skip}; (exit $__status); }}");
            insertions.extend([(start, "{ ".into()), (end, after)]);
        }
        Ok(())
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
