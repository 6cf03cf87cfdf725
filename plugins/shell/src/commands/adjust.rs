//! Changes to the arguments of commands that only the interpreter itself can run.

use bashkit::hooks::ToolEvent;

use super::{dates, floats, jq, launch, sed};
use crate::allowlist::Allowlist;
use crate::disk::{no_link_query, same_file_query};
use crate::escape::spell_bytes;
use crate::expected::Expected;
use crate::script::may_be_file;
use crate::windows::{is_separator, own_form};

pub fn adjust(event: &mut ToolEvent, expected: &Expected, allowlist: &Allowlist) {
    let args = &mut event.args;
    if let Some(flag) = ignored_flag(&event.name, args) {
        return refuse(args, &flag.replace('=', " "));
    }
    match event.name.as_str() {
        "find" => {
            for root in args.iter_mut().take_while(|word| !word.starts_with(['-', '(', '!'])) {
                // A share keeps the two that it starts with.
                let start = if root.starts_with(r"\\") { 2 } else { 0 };
                *root = format!("{}{}", &root[..start], root[start..].replace(is_separator, "/"));
            }
            for at in (1..args.len()).rev() {
                // A file that is run through `command` gets its code prepared.
                if matches!(&*args[at - 1], "-exec" | "-execdir")
                    && (may_be_file(&args[at]) || args[at] == "{}")
                {
                    args.insert(at, "command".into());
                }
            }
            let checks = enter_linked_folders(args);
            lift_output_limit(args);
            args.extend(checks);
            dates::adjust("find", args);
        }
        // Or else `PWD` would hold the path after the folder that it was typed in.
        "cd" | "pushd" => {
            args.iter_mut().for_each(|word| *word = own_form(word.as_ref()).display().to_string())
        }
        "xargs" => launch::tally_xargs(args),
        "date" | "touch" => dates::adjust(&event.name, args),
        "sed" => sed::adjust(args, expected, allowlist),
        "awk" => {
            for pair in args.windows(2).filter(|pair| pair[0] == "-f") {
                expected.text(&pair[1], |program| spell_pattern(&program, "\\"));
            }
            args.iter_mut().for_each(|word| *word = spell_pattern(word, "\\"));
        }
        "jq" => jq::adjust(args, expected),
        "test" | "[" => {
            let end = args.len().saturating_sub(if event.name == "[" { 2 } else { 1 });
            // bashkit takes an empty name for the working folder. `-n` is false for it, as it should be.
            for at in 1..args.len() {
                if args[at].is_empty()
                    && matches!(&*args[at - 1], "-d" | "-e" | "-r" | "-s" | "-w" | "-x")
                    && (at < 2 || matches!(&*args[at - 2], "!" | "(" | "-a" | "-o"))
                {
                    args[at - 1] = "-n".into();
                }
            }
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

/// `link/`, and `.` in a linked folder, name the folder. bashkit's `find` takes them for the link.
/// `-H` would enter a link among the other starting points too, so this returns tests that are
/// always true, but keep `find` from starting if there is one.
fn enter_linked_folders(args: &mut Vec<String>) -> Vec<String> {
    let roots = args.iter().take_while(|word| !word.starts_with(['-', '(', '!']));
    let (folders, others): (Vec<_>, Vec<_>) =
        roots.partition(|root| matches!(root.rsplit('/').next(), Some("" | "." | "..")));
    let has_option =
        args.first().is_some_and(|it| it.starts_with("--") || matches!(&**it, "-H" | "-L" | "-P"));
    if has_option || folders.is_empty() && !others.is_empty() {
        return Vec::new();
    }
    let check =
        |root: &String| ["(", "-true", "-o", "-newer", &no_link_query(root), ")"].map(String::from);
    let checks = others.into_iter().flat_map(check).collect();
    args.insert(0, "-H".into());
    checks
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
