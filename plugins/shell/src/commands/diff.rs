//! `diff` and `cmp`.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::time::SystemTime;

use chrono::{DateTime, Utc};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::call::{Call, Outcome, base_name, join, matches, size, whole_lines};
use super::lines::visible;

/// Lines of the old file, and those of the new one that take their place.
type Change = [Range<usize>; 2];

pub fn diff(call: &mut Call) -> Outcome {
    let [mut a, mut b] = call.two_operands()?;
    match (call.is_dir(&a), call.is_dir(&b)) {
        (true, false) if call.exists(&b) => a = join(&a, base_name(&b)),
        (false, true) if call.exists(&a) => b = join(&b, base_name(&a)),
        _ => {}
    }
    if call.is_dir(&a) || call.is_dir(&b) {
        folders(call, &a, &b)
    } else {
        files(call, [&a, &b], false)
    }
}

fn differ(call: &mut Call, line: &str) {
    call.say(line);
    call.status = call.status.max(1);
}

fn folders(call: &mut Call, a: &str, b: &str) -> Outcome {
    let mut names = BTreeSet::new();
    for folder in [a, b].into_iter().filter(|folder| call.exists(folder) || !call.has("N")) {
        call.list(folder)?.into_iter().for_each(|name| _ = names.insert(name));
    }
    names.retain(|name| !call.values("x").iter().any(|pattern| matches(pattern, name)));
    call.each(&Vec::from_iter(names), &mut |call, name| {
        let (old, new) = (join(a, name), join(b, name));
        let both = call.exists(&old) && call.exists(&new);
        let kind = |path| if call.is_dir(path) { "directory" } else { "regular file" };
        let (old_kind, new_kind) = (kind(&old), kind(&new));
        if !both && !call.has("N") {
            differ(call, &format!("Only in {}: {name}", if call.exists(&old) { a } else { b }));
        } else if both && old_kind != new_kind {
            differ(call, &format!("File {old} is a {old_kind} while file {new} is a {new_kind}"));
        } else if !call.is_dir(&old) && !call.is_dir(&new) {
            files(call, [&old, &new], true)?;
        } else if call.has("r") {
            folders(call, &old, &new)?;
        } else {
            call.say(&format!("Common subdirectories: {old} and {new}"));
        }
        Ok(())
    })
}

fn files(call: &mut Call, names: [&str; 2], is_nested: bool) -> Outcome {
    let mut contents = [Vec::new(), Vec::new()];
    for side in 0..2 {
        if !call.has("N")
            || names[side] == "-"
            || call.exists(names[side])
            || !call.exists(names[1 - side])
        {
            contents[side] = call.read(names[side])?;
        }
    }
    let labels = call.values("L");
    let [a, b] = [0, 1].map(|side| labels.get(side).map_or(names[side], String::as_str));
    let is_binary =
        !call.has("a") && contents.iter().any(|it| it[..it.len().min(4096)].contains(&0));
    if call.has("strip-trailing-cr") && !is_binary {
        for content in &mut contents {
            *content = (0..content.len())
                .filter(|at| !content[*at..].starts_with(b"\r\n"))
                .map(|at| content[at])
                .collect();
        }
    }
    let lines = [0, 1].map(|side| whole_lines(&contents[side], b'\n'));
    let changes =
        if is_binary || contents[0] == contents[1] { Vec::new() } else { changes(call, &lines) };
    if changes.is_empty() && (!is_binary || contents[0] == contents[1]) {
        if call.has("s") {
            call.say(&format!("Files {a} and {b} are identical"));
        }
        return Ok(());
    }
    if is_binary || call.has("q") {
        differ(
            call,
            &format!("{} {a} and {b} differ", if call.has("q") { "Files" } else { "Binary files" }),
        );
        return Ok(());
    }
    call.status = call.status.max(1);
    if is_nested {
        let flags = call.typed.iter().filter(|word| !call.args.operands.contains(word));
        call.say(&format!(
            "diff {}{a} {b}",
            flags.map(|flag| format!("{flag} ")).collect::<String>()
        ));
    }
    let print = |call: &mut Call, mark: &str, side: usize, range: Range<usize>| {
        for line in &lines[side][range] {
            call.print(mark.as_bytes());
            call.print(line);
            if !line.ends_with(b"\n") {
                call.say("\n\\ No newline at end of file");
            }
        }
    };
    let context = match call.last_of("u U unified") {
        "" => {
            for [old, new] in changes {
                let place = |it: &Range<usize>| {
                    if it.len() < 2 {
                        it.end.to_string()
                    } else {
                        format!("{},{}", it.start + 1, it.end)
                    }
                };
                let action = if old.is_empty() {
                    'a'
                } else if new.is_empty() {
                    'd'
                } else {
                    'c'
                };
                call.say(&format!("{}{action}{}", place(&old), place(&new)));
                print(call, "< ", 0, old);
                call.print(if action == 'c' { b"---\n" } else { b"" });
                print(call, "> ", 1, new);
            }
            return Ok(());
        }
        key => call.value(key).filter(|it| !it.is_empty()).map_or(Ok(3), size)?.min(1 << 28),
    };
    for (side, mark) in ["---", "+++"].into_iter().enumerate() {
        let unknown = if names[side] == "-" { SystemTime::now() } else { SystemTime::UNIX_EPOCH };
        let time =
            DateTime::<Utc>::from(call.stat(names[side], true).map_or(unknown, |it| it.modified));
        let title = format!("{}\t{}", names[side], time.format("%F %T%.9f +0000"));
        call.say(&format!("{mark} {}", labels.get(side).unwrap_or(&title)));
    }
    for hunk in changes.chunk_by(|a, b| b[0].start - a[0].end <= 2 * context) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (before, after) =
            (context.min(first[0].start), context.min(lines[0].len() - last[0].end));
        let [old, new] =
            [0, 1].map(|side| match (first[side].start - before, last[side].end + after) {
                (start, end) if end == start + 1 => end.to_string(),
                (start, end) => format!("{},{}", end.min(start + 1), end - start),
            });
        call.say(&format!("@@ -{old} +{new} @@"));
        let mut at = first[0].start - before;
        for [old, new] in hunk {
            print(call, " ", 0, at..old.start);
            print(call, "-", 0, old.clone());
            print(call, "+", 1, new.clone());
            at = old.end;
        }
        print(call, " ", 0, at..at + after);
    }
    Ok(())
}

fn changes(call: &Call, lines: &[Vec<&[u8]>; 2]) -> Vec<Change> {
    let [folds, no_spaces, one_space, no_trailing] = ["i", "w", "b", "Z"].map(|key| call.has(key));
    let mut known = HashMap::new();
    let mut identify = |line: &&[u8]| {
        let mut key =
            if no_spaces || one_space || no_trailing { line.trim_ascii_end() } else { line }
                .to_vec();
        for byte in &mut key {
            if folds {
                byte.make_ascii_lowercase();
            }
            if (one_space || no_spaces) && byte.is_ascii_whitespace() {
                *byte = b' ';
            }
        }
        key.dedup_by(|a, b| one_space && *a == b' ' && a == b);
        key.retain(|byte| !no_spaces || *byte != b' ');
        let next = known.len();
        *known.entry(key).or_insert(next)
    };
    let [old, new]: [Vec<usize>; 2] =
        [0, 1].map(|side| lines[side].iter().map(&mut identify).collect());
    let mut changes: Vec<Change> = Vec::new();
    let mut at = [0, 0];
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let end = [at[0] + step.old_range().len(), at[1] + step.new_range().len()];
        match changes.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some([old, new]) if old.end == at[0] => [old.end, new.end] = end,
            _ => changes.push([at[0]..end[0], at[1]..end[1]]),
        }
        at = end;
    }
    changes
}

pub fn cmp(call: &mut Call) -> Outcome {
    call.at_most(2)?;
    let mut names = call.operands()?;
    names.resize(2, "-".into());
    let skips = call.value("i").unwrap_or("0");
    let skips = skips.split_once(':').unwrap_or((skips, skips));
    let (skips, limit) =
        ([size(skips.0)?, size(skips.1)?], call.number("n")?.unwrap_or(usize::MAX));
    let mut read = |side: usize| -> Outcome<Vec<u8>> {
        Ok(call.read(&names[side])?.into_iter().skip(skips[side]).take(limit).collect())
    };
    let (a, b) = (read(0)?, read(1)?);
    call.status = (a != b).into();
    if call.has("s") {
        return Ok(());
    }
    let shared = a.len().min(b.len());
    for at in (0..shared).filter(|at| a[*at] != b[*at]) {
        let [left, right] = [a[at], b[at]];
        if !call.has("l") {
            let line = a[..at].iter().filter(|byte| **byte == b'\n').count() + 1;
            let bytes = if call.has("b") {
                format!(" is {left:3o} {} {right:3o} {}", visible(left), visible(right))
            } else {
                String::new()
            };
            call.say(&format!(
                "{} {} differ: byte {}, line {line}{bytes}",
                names[0],
                names[1],
                at + 1
            ));
            return Ok(());
        }
        let place = format!("{:1$}", at + 1, shared.to_string().len());
        call.say(&match call.has("b") {
            true => format!("{place} {left:3o} {:4} {right:3o} {}", visible(left), visible(right)),
            false => format!("{place} {left:3o} {right:3o}"),
        });
    }
    if a.len() != b.len() {
        call.warn(&format!("EOF on {} after byte {shared}", names[usize::from(b.len() < a.len())]));
    }
    Ok(())
}
