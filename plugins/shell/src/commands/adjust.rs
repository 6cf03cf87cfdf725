//! Changes to the arguments of commands that only the interpreter itself can run.

use bashkit::hooks::{HookAction, ToolEvent};

use super::{floats, launch, sed};
use crate::disk::same_file_query;
use crate::escape::spell_bytes;

pub fn adjust(mut event: ToolEvent) -> HookAction<ToolEvent> {
    let args = &mut event.args;
    if let Some(flag) = ignored_flag(&event.name, args) {
        refuse(args, &flag.replace('=', " "));
        return HookAction::Continue(event);
    }
    match event.name.as_str() {
        "find" => lift_output_limit(args),
        "xargs" => launch::tally_xargs(args),
        "date" => {
            for at in 0..args.len() {
                if at > 0 && matches!(&*args[at - 1], "-d" | "-ud" | "--date")
                    || args[at].starts_with("--date=")
                {
                    args[at] = spell_offset(&args[at]).unwrap_or_else(|| args[at].clone());
                }
            }
        }
        "sed" => sed::adjust(args),
        "awk" => args.iter_mut().for_each(|word| *word = spell_pattern(word, "\\")),
        "jq" => {
            let is_value = |at: usize, back: usize, flags: &[&str]| {
                at.checked_sub(back).is_some_and(|flag| flags.contains(&&*args[flag]))
            };
            let pairs = ["--arg", "--argjson", "--slurpfile", "--rawfile"];
            let filter = (0..args.len()).find(|&at| {
                !args[at].starts_with('-')
                    && !is_value(at, 1, &pairs)
                    && !is_value(at, 2, &pairs)
                    && !is_value(at, 1, &["--indent"])
            });
            if let Some(at) = filter {
                args[at] = floats::name_infinities(&args[at]);
                // bashkit's `del` reorders an object's keys, and counts places after each removal.
                if args[at].contains("del(") || args[at].contains("delpaths(") {
                    args[at].insert_str(0, &include_str!("prelude.jq").replace('\n', " "));
                }
            }
        }
        "test" | "[" => {
            let end = args.len().saturating_sub(if event.name == "[" { 2 } else { 1 });
            for at in (1..end).rev() {
                if args[at] == "-ef"
                    && at + 1 < args.len()
                    && !matches!(&*args[at - 1], "=" | "==" | "!=")
                    && !matches!(&*args[at + 1], "=" | "==" | "!=" | "-a" | "-o")
                {
                    args[at] = same_file_query(&args[at - 1], &args[at + 1]);
                    args[at - 1] = "-e".into();
                    args.remove(at + 1);
                }
            }
        }
        "printf" => {
            let at = match args.first().map(String::as_str) {
                Some("-v") => 2,
                Some("--") => 1,
                _ => 0,
            };
            if let Some([format, values @ ..]) = args.get_mut(at..) {
                *format = spell_bytes(format, "\\");
                floats::as_long_doubles(format, values);
                if format.contains("%b") && !format.replace("%b", "").contains('%') {
                    values.iter_mut().for_each(|value| *value = spell_bytes(value, "\\0"));
                }
            }
        }
        "echo" if args.first().is_some_and(|flag| matches!(&**flag, "-e" | "-ne" | "-en")) => {
            args.iter_mut().for_each(|word| *word = spell_bytes(word, "\\0"));
        }
        _ => {}
    }
    HookAction::Continue(event)
}

/// bashkit reads `DAY + 1 week`, but not `DAY +1 week` or `DAY 1 week ago`.
fn spell_offset(date: &str) -> Option<String> {
    let (date, is_past) = date.strip_suffix(" ago").map_or((date, false), |rest| (rest, true));
    let [day, count, unit] = date.split(' ').collect::<Vec<_>>()[..] else { return None };
    let count = count.parse::<i32>().ok()?;
    let is_even = ["second", "minute", "hour", "day", "week"].contains(&unit.trim_end_matches('s'));
    let sign = if (count < 0) == is_past { '+' } else { '-' };
    (is_even && day.matches('-').count() >= 2 && !day.contains(':'))
        .then(|| format!("{day} {sign} {} {unit}", count.unsigned_abs()))
}

/// The command then fails in its own way, and quotes this.
pub fn refuse(args: &mut Vec<String>, what: &str) {
    *args = vec![format!("--[{what} is not supported by this shell]")];
}

/// As [`spell_bytes`]. The range of all bytes past ASCII takes in the characters that they make up.
pub fn spell_pattern(text: &str, octal: &str) -> String {
    if !text.contains('\\') {
        return text.into();
    }
    let ranges = [r"\x80-\xff", r"\x80-\xFF", &format!("{octal}200-{octal}377")];
    let widen = |text: String, range: &&str| text.replace(range, "\u{80}-\u{10FFFF}");
    spell_bytes(&ranges.iter().fold(text.into(), widen), octal)
}

/// A flag that bashkit's command would accept, and then not act on.
fn ignored_flag(command: &str, args: &[String]) -> Option<String> {
    let ignored = match command {
        "find" => "-gid -group -inum -links -nogroup -nouser -samefile -uid -user",
        "grep" | "egrep" | "fgrep" => "--color=always --colour=always --initial-tab -T",
        "jq" => "--color-output -C",
        "sed" => "--debug --follow-symlinks",
        _ => return None,
    };
    let flags = args.iter().enumerate().take_while(|(_, word)| *word != "--" && *word != "-exec");
    let mut flags = flags.filter(|(at, _)| *at == 0 || args[at - 1] != "-e").map(|(_, word)| word);
    flags.find(|word| ignored.split(' ').any(|flag| flag == *word)).cloned()
}

/// bashkit's `find` stops once it has printed 1 MiB, but does not count what `-exec` prints.
fn lift_output_limit(args: &mut Vec<String>) {
    const ACTIONS: &str = "-delete -exec -execdir -fls -fprint -fprint0 -fprintf -ls -ok -okdir -print -print0 -printf -quit --help --version";
    let is_action = |word: &String| ACTIONS.split(' ').any(|action| action == word);
    let is_choice = |word: &String| matches!(&**word, "-o" | "-or" | ",");
    let format =
        match (args.iter().filter(|word| is_action(word)).count(), args.last().map(String::as_str))
        {
            (1, Some("-print")) => "%s\\n",
            (1, Some("-print0")) => "%s\\0",
            (0, _) => {
                if args.iter().any(is_choice) {
                    let is_test = |word: &String| {
                        word.starts_with(['-', '(', '!']) && !matches!(&**word, "-H" | "-L" | "-P")
                    };
                    args.insert(args.iter().position(is_test).unwrap_or(0), "(".into());
                    args.push(")".into());
                }
                args.push("-print".into());
                "%s\\n"
            }
            _ => return,
        };
    args.pop();
    args.extend(["-exec", "printf", format, "{}", "+"].map(String::from));
}
