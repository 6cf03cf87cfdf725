//! Finds the doc tags that are mistaken, or that stand where the host would never read them.
//!
//! It reads comments from the source text, because the WIT parser keeps no line numbers for them
//! and drops those on `use`, `import` and `export` lines.

use wit_parser::{Function, Record, Resolve, Span, TypeDefKind, WorldId, WorldItem};

use crate::shape::{ShapeReader, apply_tags};
use crate::source::WitFile;
use crate::tags::{DocComment, parameter_line};

/// What a comment describes.
#[derive(Clone, Copy)]
enum Described<'a> {
    Tool(&'a Function),
    /// The plugin's world, or an interface that it exports.
    Tools,
    Record(&'a str, &'a Record),
    Other,
}

/// A run of comments with no code between them.
#[derive(Default)]
struct CommentRun<'a> {
    /// Each line's offset in the file, and its text without the slashes.
    lines: Vec<(usize, &'a str)>,
    /// Where the code after it starts.
    end: usize,
}

/// Checks every comment in `files`. The error starts with the file and line of the first mistake.
pub(crate) fn check(resolve: &Resolve, world: WorldId, files: &[WitFile]) -> Result<(), String> {
    let subjects = subjects(resolve, world);
    for WitFile { path, text } in files {
        let path = path.display().to_string();
        for comment in comments(text) {
            let described = |(span, subject): &(Span, _)| {
                let name = resolve.source_map.resolve_span(*span).filter(|at| at.path == path)?;
                let between = text.get(comment.end..name.range.start)?;
                (!between.contains([';', '{', '}'])).then_some(*subject)
            };
            let subject = subjects.iter().find_map(described).unwrap_or(Described::Other);
            if let Some((offset, problem)) = first_mistake(resolve, &comment, subject) {
                let line = text[..offset].matches('\n').count() + 1;
                return Err(format!("{path}:{line}: {problem}"));
            }
        }
    }
    Ok(())
}

fn subjects(resolve: &Resolve, world: WorldId) -> Vec<(Span, Described<'_>)> {
    let world = &resolve.worlds[world];
    let mut subjects = vec![(world.span, Described::Tools)];
    for export in world.exports.values() {
        match export {
            WorldItem::Function(tool) => subjects.push((tool.span, Described::Tool(tool))),
            WorldItem::Interface { id, .. } => {
                let interface = &resolve.interfaces[*id];
                subjects.push((interface.span, Described::Tools));
                subjects.extend(interface.functions.values().map(|f| (f.span, Described::Tool(f))));
            }
            WorldItem::Type { .. } => {}
        }
    }
    for (_, ty) in &resolve.types {
        if let (Some(name), TypeDefKind::Record(record)) = (&ty.name, &ty.kind) {
            subjects.push((ty.span, Described::Record(name, record)));
        }
    }
    subjects
}

fn comments(source: &str) -> Vec<CommentRun<'_>> {
    let mut comments = Vec::new();
    let mut open = CommentRun::default();
    let mut at = 0;
    while let Some(next) = source[at..].chars().next() {
        let rest = &source[at..];
        if rest.starts_with("//") {
            let line = rest.lines().next().unwrap_or(rest);
            open.lines.push((at, line.trim_start_matches('/')));
            at += line.len();
        } else if let Some(block) = rest.strip_prefix("/*") {
            let inside = block.split("*/").next().unwrap_or(block);
            at += "/*".len();
            for (index, line) in inside.split_inclusive('\n').enumerate() {
                let text = if index == 0 { line.trim_start_matches('*') } else { line };
                open.lines.push((at, text.trim_end()));
                at += line.len();
            }
            at = source.len().min(at + "*/".len());
        } else {
            if !next.is_whitespace() && !open.lines.is_empty() {
                comments.push(CommentRun { end: at, ..std::mem::take(&mut open) });
            }
            at += next.len_utf8();
        }
    }
    comments.push(CommentRun { end: at, ..open });
    comments
}

/// Reads ever more of the comment, so that the line which spoils it is known.
fn first_mistake(
    resolve: &Resolve,
    comment: &CommentRun<'_>,
    subject: Described<'_>,
) -> Option<(usize, String)> {
    let mut so_far = String::new();
    comment.lines.iter().find_map(|&(offset, line)| {
        so_far.push_str(line);
        so_far.push('\n');
        mistake(resolve, &so_far, line.trim(), subject).map(|problem| (offset, problem))
    })
}

fn mistake(
    resolve: &Resolve,
    comment: &str,
    last_line: &str,
    subject: Described<'_>,
) -> Option<String> {
    let starts = ["* @effect", "* @needs", "* @default", "* @range"];
    if starts.iter().any(|start| last_line.starts_with(start)) {
        return Some("a tag starts its line: write this comment with `///`".into());
    }
    let named = parameter_line(last_line).map(|(name, _)| name);
    let docs = match DocComment::parse(comment, named.as_deref().as_slice()) {
        Ok(docs) => docs,
        Err(error) => return Some(error.problem),
    };
    if docs.has_value_tags()
        && let Err(problem) = check_value_tags(resolve, &docs, subject)
    {
        return Some(problem);
    }
    match subject {
        Described::Tool(tool) => {
            let (name, _) = docs.parameters.first()?;
            let known: Vec<_> = tool.params.iter().map(|param| param.name.as_str()).collect();
            if !known.contains(&name.as_str()) {
                let has = if known.is_empty() { "none".into() } else { known.join(", ") };
                return Some(format!("`{}` has no parameter `{name}`: it has {has}", tool.name));
            }
            (docs.parameters.len() > 1).then(|| format!("`{name}` is described twice"))
        }
        _ if docs.effect.is_some() => {
            Some("`@effect` means nothing here: put it on an exported function".into())
        }
        Described::Record(..) | Described::Other if !docs.needs.is_empty() => Some(
            "`@needs` means nothing here: put it on the world, or on the definition of an \
             exported interface or function"
                .into(),
        ),
        _ => None,
    }
}

fn check_value_tags(
    resolve: &Resolve,
    docs: &DocComment,
    subject: Described<'_>,
) -> Result<(), String> {
    let mut types = ShapeReader::new(resolve);
    types.reads_tags = true;
    let (owner, fields) = match subject {
        Described::Tool(tool) => (tool.name.as_str(), types.parameters(tool, docs)),
        Described::Record(name, record) => (name, types.fields(record)),
        Described::Tools | Described::Other => {
            return Err("a `@default` or `@range` means nothing here: put it on the exported \
                function or the record that has the name"
                .into());
        }
    };
    // A type that cannot be read is reported where it stands, or when the plugin is read.
    fields.map_or(Ok(()), |mut fields| apply_tags(docs, owner, &mut fields))
}
