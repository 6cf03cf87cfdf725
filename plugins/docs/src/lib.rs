//! The `docs` tool: reads the Agent Skills that the host found.

mod folder;

use std::fmt::Write as _;
use std::path::PathBuf;

use exports::toolyard::docs::docs::Guest;
use folder::Folder;
use serde::Deserialize;

toolyard_sdk::plugin!("docs.wit", Docs);

/// In bytes, besides the file's name.
const ROOM_FOR_THE_NOTE: usize = 100;

#[derive(Deserialize)]
struct Skill {
    name: String,
    description: String,
    folder: PathBuf,
}

struct Docs;

impl Guest for Docs {
    fn read_skill(name: Option<String>, file: Option<String>) -> Result<String, String> {
        let listed = std::env::var("TOOLYARD_SKILLS").unwrap_or_else(|_| "[]".to_owned());
        let skills: Vec<Skill> =
            serde_json::from_str(&listed).map_err(|error| error.to_string())?;
        let (name, file) = (name.unwrap_or_default(), file.unwrap_or_default());
        // The list and a skill's own page have no file name, so theirs is just `#OFFSET`.
        let (file, offset) = match file.rsplit_once('#').map(|(file, at)| (file, at.parse())) {
            Some((file, Ok(offset))) => (file, offset),
            _ => (file.as_str(), 0),
        };
        let text = match (name.trim(), file) {
            ("", "") => list(&skills),
            ("", _) => return Err("`file` needs the `name` of its skill.".to_owned()),
            (name, "") => Folder(&find(&skills, name)?.folder).instructions()?,
            (name, file) => Folder(&find(&skills, name)?.folder).read(file)?,
        };
        part(&text, file, offset)
    }
}

fn list(skills: &[Skill]) -> String {
    if skills.is_empty() {
        return "There are no skills. `skills` in toolyard.toml names their folders.".to_owned();
    }
    skills.iter().fold(String::new(), |mut text, Skill { name, description, .. }| {
        let _ = writeln!(text, "- {name}: {description}");
        text
    })
}

fn find<'a>(skills: &'a [Skill], name: &str) -> Result<&'a Skill, String> {
    let loosely = |name: &str| name.to_lowercase().replace(['_', ' '], "-");
    let exact = skills.iter().find(|skill| skill.name == name);
    exact.or_else(|| skills.iter().find(|skill| loosely(&skill.name) == loosely(name))).ok_or_else(
        || {
            let names: Vec<_> = skills.iter().map(|skill| skill.name.as_str()).collect();
            match names.is_empty() {
                true => list(skills),
                false => {
                    format!("There is no skill `{name}`. The skills are: {}.", names.join(", "))
                }
            }
        },
    )
}

/// As much of `text` from the byte `offset` on as fits an answer, and how to ask for the rest.
fn part(text: &str, file: &str, offset: usize) -> Result<String, String> {
    let total = text.len();
    if offset > total {
        return Err(format!("#{offset} is past the end: the text has {total} bytes."));
    }
    let start = text.floor_char_boundary(offset);
    let limit = toolyard_sdk::output_limit().unwrap_or(usize::MAX);
    if total - start <= limit {
        return Ok(text[start..].to_owned());
    }
    let room = limit.saturating_sub(ROOM_FOR_THE_NOTE + file.len()).max(4);
    let end = text.floor_char_boundary(start + room);
    let shown = &text[start..end];
    Ok(format!("{shown}\n[Cut at byte {end} of {total}. Continue with file=\"{file}#{end}\".]"))
}
