//! Mends the redirects that bashkit would send elsewhere: after a `cd`, or by a copied descriptor.

use bashkit::parser::{
    Command, CompoundCommand, Parser, Redirect, RedirectKind, SimpleCommand, WordPart,
};

use super::outline::Outline;
use super::{insert_all, literal, name, parts};

struct Mender<'a> {
    source: &'a str,
    outline: Outline,
    /// The functions that change the working folder.
    moving: Vec<&'a str>,
    insertions: Vec<(usize, String)>,
}

pub fn mend(source: String) -> Result<String, String> {
    if !source.contains('>') && !source.contains("<&") {
        return Ok(source);
    }
    let (parsed, _) = Parser::new(&source).parse_recovering();
    let outline = Outline::new(&source);
    let mut mender =
        Mender { source: &source, outline, moving: Vec::new(), insertions: Vec::new() };
    parsed.commands.iter().try_for_each(|command| mender.visit(command))?;
    for (start, closer) in mender.outline.compounds(&source) {
        if mender.outline.is_substituted(start) {
            continue;
        }
        let is_moving =
            |word: &str| matches!(word, "cd" | "pushd" | "popd") || mender.moving.contains(&word);
        if source[start..closer]
            .split(|c: char| c.is_whitespace() || ";&|(".contains(c))
            .any(is_moving)
        {
            mender.anchor(start, closer);
        }
        mender.copy_output(start, closer)?;
    }
    Ok(insert_all(&source, mender.insertions))
}

impl<'a> Mender<'a> {
    fn visit(&mut self, command: &'a Command) -> Result<(), String> {
        match command {
            Command::Simple(it) => return self.mend(it),
            Command::Compound(CompoundCommand::Subshell(_), redirects) if matches!(&redirects[..], [only] if only.fd > Some(2) && only.kind == RedirectKind::DupOutput && literal(&only.target) == Some("1")) =>
            {
                return Err(
                    "`( … ) 3>&1` is not supported by this shell. Use `{ …; } 3>&1`.".into()
                );
            }
            Command::Function(it) if self.moves(&it.body) => self.moving.push(&it.name),
            _ => {}
        }
        // A stage cannot be wrapped alone, and its `cd` does not last.
        let is_stage =
            |part: &&Command| matches!((command, part), (Command::Pipeline(_), Command::Simple(_)));
        parts(command).into_iter().filter(|part| !is_stage(part)).try_for_each(|it| self.visit(it))
    }

    fn moves(&self, command: &Command) -> bool {
        name(command)
            .is_some_and(|it| matches!(it, "cd" | "pushd" | "popd") || self.moving.contains(&it))
            || parts(command).into_iter().any(|part| self.moves(part))
    }

    fn mend(&mut self, command: &SimpleCommand) -> Result<(), String> {
        let (start, name) = (command.span.start.offset, literal(&command.name).unwrap_or_default());
        if self.moving.contains(&name) || matches!(name, "cd" | "pushd" | "popd") {
            self.anchor(start, start);
        }
        if name != "exec" && name != ":" {
            self.copy_output(start, start)?;
        }
        let is_process = |redirect: &Redirect| {
            matches!(
                redirect.target.parts[..],
                [WordPart::ProcessSubstitution { is_input: false, .. }]
            )
        };
        if name == "exec" && command.redirects.iter().any(is_process) {
            return Err(
                "`exec > >(…)` is not supported by this shell. Use `{ …; } 2>&1 | tee FILE`."
                    .into(),
            );
        }
        Ok(())
    }

    /// Ties the output files named from `from` on to the folder in which the command starts.
    fn anchor(&mut self, start: usize, from: usize) {
        let Some(end) = self.outline.end_of_pipeline(self.source, from) else { return };
        for place in self.outline.targets(self.source, from..end, b'>') {
            let (word, folder) = (&self.source[place.clone()], format!("__folder{}", place.start));
            let first = word.trim_start_matches(['"', '\'']);
            let value = match first.chars().next() {
                Some('$') if !word.contains("$(") => {
                    format!("; [[ {word} = /* ]] || {folder}=$PWD/")
                }
                Some('/' | '~' | '$' | '`') => continue,
                _ => "$PWD/".into(),
            };
            self.insertions.push((start, format!("{{ {folder}={value}; ")));
            self.insertions.extend([(place.start, format!("\"${folder}\"")), (end, "; }".into())]);
        }
    }

    /// A `3>&1` that stands alone from `from` on is made with `exec`, as bashkit's has no effect.
    fn copy_output(&mut self, start: usize, from: usize) -> Result<(), String> {
        let Some(end) = self.outline.end_of_pipeline(self.source, from) else { return Ok(()) };
        let stage = self.source[from..end].split('|').next().unwrap_or_default().trim_end();
        if let [before @ .., b' ', number @ b'3'..=b'9', b'>', b'&', b'1'] = stage.as_bytes()
            && !before.contains(&b'>')
        {
            let (number, end) = (char::from(*number), from + stage.len());
            let is_piped = |rest: &str| {
                rest.split([';', '\n']).next().is_some_and(|it| it.replace("||", "").contains('|'))
            };
            if self.source[start..from].split(&format!(">&{number}")).skip(1).any(is_piped) {
                return Err(format!(
                    "`>&{number}` out of a pipeline is not supported by this shell."
                ));
            }
            self.insertions.push((start, format!("{{ exec {number}>&1; ")));
            // The redirect itself is left on a command that does nothing.
            let after = format!("; __status=$?; exec {number}>&-; : ");
            self.insertions.extend([(end - 4, after), (end, "; (exit $__status); }".into())]);
        }
        Ok(())
    }
}
