//! Changes to the arguments of commands that only the interpreter itself can run.

use bashkit::hooks::{HookAction, ToolEvent};

use crate::escape;

pub fn adjust(mut event: ToolEvent) -> HookAction<ToolEvent> {
    let args = &mut event.args;
    if let Some(flag) = ignored_flag(&event.name, args) {
        // The command then fails in its own way, and quotes this.
        *args = vec![format!("--[{} is not supported by this shell]", flag.replace('=', " "))];
        return HookAction::Continue(event);
    }
    match event.name.as_str() {
        "find" => lift_output_limit(args),
        "printf" => {
            let at = match args.first().map(String::as_str) {
                Some("-v") => 2,
                Some("--") => 1,
                _ => 0,
            };
            if let Some([format, values @ ..]) = args.get_mut(at..) {
                *format = spell_bytes(format, "\\");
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

/// Turns escapes such as `\xe9` and `\351` into the text that stands for those bytes.
fn spell_bytes(format: &str, octal: &str) -> String {
    if !format.contains('\\') {
        return format.into();
    }
    let (mut bytes, mut rest) = (Vec::new(), format);
    while let Some(next) = rest.chars().next() {
        let high_byte = |prefix: &str, digits: usize, radix| {
            let byte = u8::from_str_radix(rest.strip_prefix(prefix)?.get(..digits)?, radix).ok()?;
            (byte >= 0x80).then_some((vec![byte], prefix.len() + digits))
        };
        let (piece, used) =
            high_byte("\\x", 2, 16).or_else(|| high_byte(octal, 3, 8)).unwrap_or_else(|| {
                let used = if rest.starts_with("\\\\") { 2 } else { next.len_utf8() };
                (escape::decode(&rest.as_bytes()[..used]), used)
            });
        bytes.extend(piece);
        rest = &rest[used..];
    }
    escape::encode(&bytes)
}
