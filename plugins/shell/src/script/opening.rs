//! bashkit opens an output file after its command has run, and bash before. So a command that may
//! change or list files runs only once its output files are there.

use std::ops::Range;

use bashkit::parser::{Command, Parser};

use super::outline::Outline;
use super::{insert_all, name, parts};
use crate::allowlist::is_offered;

/// Functions and script files may do so too.
const TOUCH_FILES: &str = ". bash bunzip2 bzip2 chmod command cp env eval find gunzip gzip ln ls \
    mkdir mv patch rm rmdir sed sh source split tar tee timeout touch tree truncate unzip xargs zip";

pub fn open_first(source: String, is_concurrent: bool) -> String {
    // With `noclobber`, the file must not be there.
    if !source.contains('>') || source.contains("noclobber") || source.contains("set -C") {
        return source;
    }
    let (parsed, _) = Parser::new(&source).parse_recovering();
    let outline = Outline::new(&source);
    let mut places = outline.compounds(&source);
    places.extend(outline.subshells(&source));
    places.retain(|(start, _)| {
        let before = source[..*start].trim_end();
        let is_function =
            before.ends_with("()") || before.split_whitespace().nth_back(1) == Some("function");
        // Among stages that run side by side, the check would wait for the end of its input.
        let is_stage = before.ends_with('|') && !before.ends_with("||");
        !(is_function || is_stage && is_concurrent || outline.is_substituted(*start))
    });
    parsed.commands.iter().for_each(|command| find_simple(command, is_concurrent, &mut places));
    let mut insertions = Vec::new();
    for (start, from) in places {
        let Some(end) = outline.end_of_pipeline(&source, from) else { continue };
        let end = outline.find(&source, from..end, b"|").unwrap_or(end);
        if let Some(check) = check(&source, &outline, from..end)
            && !source[start..end].contains("PIPESTATUS")
            && !source[..end].ends_with('>')
        {
            insertions
                .push((start, format!("if __status=$?; {check}; then (exit $__status) && :; ")));
            insertions.push((end, "; else false; fi".into()));
        }
    }
    insert_all(&source, insertions)
}

fn find_simple(command: &Command, is_concurrent: bool, places: &mut Vec<(usize, usize)>) {
    let touches = |name: &str| TOUCH_FILES.split(' ').any(|it| it == name) || !is_offered(name);
    match command {
        Command::Simple(it) if !it.redirects.is_empty() && name(command) != Some("") => {
            let start = it.span.start.offset;
            places.extend(name(command).is_none_or(touches).then_some((start, start)));
        }
        _ => parts(command)
            .into_iter()
            .filter(|part| {
                !is_concurrent
                    || !matches!((command, part), (Command::Pipeline(_), Command::Simple(_)))
            })
            .for_each(|part| find_simple(part, is_concurrent, places)),
    }
}

/// The command that opens the output files named in a stretch of the script.
fn check(source: &str, outline: &Outline, stretch: Range<usize>) -> Option<String> {
    let targets = |sign| {
        let mut found = outline.targets(source, stretch.clone(), sign);
        // A word is expanded once more, which must give the same.
        found.retain(|it| {
            let word = &source[it.clone()];
            !word.starts_with("/dev/") && !["$(", "`", "RANDOM"].iter().any(|it| word.contains(it))
        });
        found
    };
    let outputs = targets(b'>');
    let first = outputs.first()?.start;
    // bash stops at an input that is missing, before it has made the file.
    let inputs = targets(b'<').into_iter().filter(|it| it.start < first);
    let inputs = inputs.map(|it| format!("[[ ! -e {} ]] || ", &source[it]));
    let outputs = outputs.iter().map(|it| format!(": >>{}", &source[it.clone()]));
    Some(inputs.collect::<String>() + &outputs.collect::<Vec<_>>().join(" && "))
}
