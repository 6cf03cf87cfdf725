//! `patch`, for unified diffs.

use super::call::{Call, Doing, Outcome, base_name, unsupported, whole_lines};
use super::entries::make_parents;
use crate::escape;

struct Hunk {
    /// Where it starts in the old file and in the new, from 0.
    starts: [usize; 2],
    /// Each line's mark and text.
    lines: Vec<(u8, Vec<u8>)>,
}

struct FilePatch {
    names: [String; 2],
    hunks: Vec<Hunk>,
}

fn parse(text: &[u8], keeps_cr: bool) -> Outcome<Vec<FilePatch>> {
    let (lines, mut patches, mut at) = (whole_lines(text, b'\n'), Vec::<FilePatch>::new(), 0);
    let mut strips_cr = false;
    while let Some(line) = lines.get(at) {
        at += 1;
        for header in [
            "rename from ",
            "copy from ",
            "new mode ",
            "GIT binary patch",
            "new file mode 1007",
            "new file mode 12",
            "***************",
        ] {
            if line.starts_with(header.as_bytes()) {
                return Err(unsupported(&format!("a patch with '{}'", header.trim_end())));
            }
        }
        if line.starts_with(b"--- ") && lines.get(at).is_some_and(|next| next.starts_with(b"+++ "))
        {
            let name = |line: &[u8]| {
                escape::encode(&line[4..])
                    .split(['\t', '\r', '\n'])
                    .next()
                    .unwrap_or_default()
                    .into()
            };
            patches.push(FilePatch { names: [name(line), name(lines[at])], hunks: Vec::new() });
            // A header with CRLF means that the patch was converted on its way, and not the file.
            strips_cr = !keeps_cr && lines[at].ends_with(b"\r\n");
        } else if line.starts_with(b"@@ -")
            && let Some(patch) = patches.last_mut()
        {
            let malformed = |at: usize| format!("malformed patch at line {at}");
            let header = escape::encode(line);
            let range = |index| {
                let text = header.split(' ').nth(index)?.get(1..)?;
                let (start, count) = text.split_once(',').unwrap_or((text, "1"));
                let (start, count) = (start.parse::<usize>().ok()?, count.parse::<usize>().ok()?);
                Some((start.saturating_sub(count.min(1)), count))
            };
            let (old, new) = range(1).zip(range(2)).ok_or_else(|| malformed(at))?;
            let (mut hunk, mut left) =
                (Hunk { starts: [old.0, new.0], lines: Vec::new() }, [old.1, new.1]);
            while left != [0, 0] {
                let (mark, mut text) = match lines.get(at).copied() {
                    Some([mark @ (b' ' | b'-' | b'+'), text @ ..]) => (*mark, text.to_vec()),
                    Some(blank @ (b"\n" | b"\r\n")) => (b' ', blank.to_vec()),
                    _ => return Err(malformed(at + 1).into()),
                };
                at += 1;
                for side in (0..2).filter(|side| mark != b"+-"[*side]) {
                    left[side] = left[side].checked_sub(1).ok_or_else(|| malformed(at))?;
                }
                text.pop_if(|byte| *byte == b'\n');
                text.pop_if(|byte| strips_cr && *byte == b'\r');
                match lines.get(at) {
                    Some([b'\\', ..]) => at += 1,
                    _ => text.push(b'\n'),
                }
                hunk.lines.push((mark, text));
            }
            patch.hunks.push(hunk);
        }
    }
    if patches.is_empty() && !text.is_empty() {
        return Err(unsupported("input that is no unified diff"));
    }
    Ok(patches)
}

impl Hunk {
    fn reverse(&mut self) {
        self.starts.reverse();
        for (mark, _) in self.lines.iter_mut().filter(|line| line.0 != b' ') {
            *mark = if *mark == b'+' { b'-' } else { b'+' };
        }
    }

    /// The place nearest to `guess`, from `least` on, where it fits if `fuzz` outer lines are ignored.
    fn locate(&self, file: &[&[u8]], guess: usize, least: usize, fuzz: usize) -> Option<usize> {
        let old: Vec<_> =
            self.lines.iter().filter(|line| line.0 != b'+').map(|line| &line.1[..]).collect();
        let before = self.lines.iter().take_while(|line| line.0 == b' ').count();
        let after = self.lines.iter().rev().take_while(|line| line.0 == b' ').count();
        // Less context on one side means that the file ends there.
        let [skip, spare] =
            [before, after].map(|count| (fuzz + count).checked_sub(before.max(after)));
        let last = file.len().checked_sub(old.len()).filter(|_| fuzz <= before.max(after))?;
        let fits = |at: &usize| {
            (skip.is_some() || self.starts[0] > 0 || *at == 0)
                && (spare.is_some() || *at == last)
                && (skip.unwrap_or(0)..old.len() - spare.unwrap_or(0))
                    .all(|line| file[at + line] == old[line])
        };
        (least..=last).filter(fits).min_by_key(|at| (at.abs_diff(guess), *at < guess))
    }
}

pub fn patch(call: &mut Call) -> Outcome {
    call.at_most(2)?;
    let source =
        call.value("i").or(call.args.operands.get(1).map(String::as_str)).unwrap_or("-").to_owned();
    for mut patch in parse(&call.read(&source)?, call.has("binary"))? {
        if call.has("R") {
            patch.names.reverse();
            patch.hunks.iter_mut().for_each(Hunk::reverse);
        }
        let outcome = apply(call, &patch);
        call.survive(outcome)?;
    }
    Ok(())
}

fn apply(call: &mut Call, patch: &FilePatch) -> Outcome {
    let strip = call.number("p")?;
    let names =
        patch.names.iter().filter(|name| *name != "/dev/null").filter_map(|name| match strip {
            Some(count) => name.splitn(count.saturating_add(1), '/').nth(count),
            None => Some(base_name(name)),
        });
    let names: Vec<_> = names
        .filter(|name| !name.starts_with('/') && !name.split('/').any(|it| it == ".."))
        .collect();
    let creates = patch
        .hunks
        .iter()
        .all(|hunk| hunk.starts[0] == 0 && hunk.lines.iter().all(|line| line.0 == b'+'));
    let known = names
        .iter()
        .filter(|name| call.exists(name))
        .min_by_key(|name| (name.matches('/').count(), name.len()));
    let found = call
        .args
        .operands
        .first()
        .cloned()
        .or(known.or(names.last().filter(|_| creates)).map(|it| it.to_string()));
    let give_up = |call: &mut Call, message: &str| {
        call.say(message);
        call.status = call.status.max(1);
        Ok(())
    };
    let Some(name) = found else {
        return give_up(
            call,
            &format!(
                "can't find file to patch: {}. Perhaps you used the wrong -p option?",
                patch.names[1]
            ),
        );
    };
    let before = if creates && !call.exists(&name) { Vec::new() } else { call.read(&name)? };
    if patch.names[0] == "/dev/null" && !before.is_empty() {
        return give_up(
            call,
            &format!("The patch would create the file {name}, which already exists!"),
        );
    }
    let target = call.value("o").map_or(name.clone(), String::from);
    let origin = if target == name { String::new() } else { format!(" (read from {name})") };
    let mut notes = vec![format!(
        "{} file {target}{origin}",
        if call.has("dry-run") { "checking" } else { "patching" }
    )];
    let (file, most_fuzz) = (whole_lines(&before, b'\n'), call.number("F")?.unwrap_or(2).min(100));
    let (mut after, mut copied, mut offset, mut growth) = (Vec::new(), 0, 0, 0);
    for (number, hunk) in (1..).zip(&patch.hunks) {
        let guess = hunk.starts[0].saturating_add_signed(offset);
        let mut undone = Hunk { starts: hunk.starts, lines: hunk.lines.clone() };
        undone.reverse();
        let mut place = None;
        for fuzz in 0..=most_fuzz {
            place = hunk.locate(&file, guess, copied, fuzz).map(|at| (at, fuzz));
            if place.is_some() {
                break;
            }
            if number == 1
                && undone.lines.iter().any(|line| line.0 != b'+')
                && undone.locate(&file, guess, 0, fuzz).is_some()
            {
                return give_up(
                    call,
                    &format!(
                        "Reversed (or previously applied) patch detected! {name} is left as it was."
                    ),
                );
            }
        }
        let Some((at, fuzz)) = place else {
            let failure = format!(
                "Hunk #{number} FAILED at {}, and {name} is left as it was.",
                hunk.starts[0] + 1
            );
            return give_up(
                call,
                &format!(
                    "{failure} Applying a part, with a .rej file, is not supported by this shell."
                ),
            );
        };
        offset = at as isize - hunk.starts[0] as isize;
        if fuzz > 0 || offset != 0 {
            let fuzzed = if fuzz > 0 { format!(" with fuzz {fuzz}") } else { String::new() };
            let moved = if offset == 0 {
                String::new()
            } else {
                format!(" (offset {offset} line{})", if offset == 1 { "" } else { "s" })
            };
            notes.push(format!(
                "Hunk #{number} succeeded at {}{fuzzed}{moved}.",
                at as isize + 1 + growth
            ));
        }
        let mut line = at;
        for (mark, text) in &hunk.lines {
            if *mark != b' ' {
                after.extend(file[copied..line].concat());
                after.extend(if *mark == b'+' { &text[..] } else { &[] });
                copied = line + usize::from(*mark == b'-');
                growth += if *mark == b'+' { 1 } else { -1 };
            }
            line += usize::from(*mark != b'+');
        }
    }
    after.extend(file[copied..].concat());
    if !call.has("s") && target != "-" {
        call.say(&notes.join("\n"));
    }
    if call.has("dry-run") {
        return Ok(());
    }
    make_parents(call, &target)?;
    if target == name && (call.has("b") || notes.len() > 1 && !call.has("no-backup-if-mismatch")) {
        call.write(&format!("{name}.orig"), &before)?;
    }
    match patch.names[1] == "/dev/null" && after.is_empty() && target == name {
        true => call.files.remove(&call.path(&name, false), false).doing("cannot remove", &name),
        false => call.write(if target == "-" { "/dev/stdout" } else { &target }, &after),
    }
}
