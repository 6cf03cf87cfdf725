//! Finds Agent Skills: folders with a `SKILL.md` whose front matter says what the skill is for.

mod front_matter;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use toolyard_files::{ReadablePath, readable_size};

use crate::policy::Skill;
use crate::support::read_text;
use front_matter::FrontMatter;

/// How far below a configured folder a skill may lie. Collections sort theirs into subfolders.
const DEEPEST: usize = 4;
const LARGEST_FILE: u64 = 1 << 20;

/// The format's limits, in characters. Names and descriptions go into every prompt.
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;

/// The skills in and below `folders`, by name. A broken one is skipped with a warning, and so is
/// the later of two with one name.
pub(crate) fn discover(folders: &[PathBuf], warn: &mut dyn FnMut(String)) -> Vec<Skill> {
    let mut search = SkillSearch { skills: Vec::new(), seen: HashSet::new(), warn };
    for folder in folders {
        search.visit(folder, 0);
    }
    search.skills.sort_by(|a, b| a.name.cmp(&b.name));
    search.skills
}

struct SkillSearch<'a> {
    skills: Vec<Skill>,
    /// Skills are often linked into place, so a folder can be met twice, or in a circle.
    seen: HashSet<PathBuf>,
    warn: &'a mut dyn FnMut(String),
}

impl SkillSearch<'_> {
    fn visit(&mut self, folder: &Path, depth: usize) {
        if let Err(error) = self.try_visit(folder, depth) {
            (self.warn)(format!("cannot look for skills in {}: {error}", folder.readable()));
        }
    }

    fn try_visit(&mut self, folder: &Path, depth: usize) -> io::Result<()> {
        let folder = fs::canonicalize(folder)?;
        if !self.seen.insert(folder.clone()) {
            return Ok(());
        }
        let mut names: Vec<_> = fs::read_dir(&folder)?.flatten().map(|e| e.file_name()).collect();
        names.sort();
        if let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case("SKILL.md")) {
            let file = folder.join(name);
            if let Err(problem) =
                read(&file, folder).and_then(|skill| skill.map_or(Ok(()), |skill| self.add(skill)))
            {
                (self.warn)(format!("skipped the skill {}: {problem}", file.readable()));
            }
        } else if depth < DEEPEST {
            for name in names.iter().filter(|&name| name != ".git" && name != "node_modules") {
                let below = folder.join(name);
                if below.is_dir() {
                    self.visit(&below, depth + 1);
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, skill: Skill) -> Result<(), String> {
        if let Some(first) = self.skills.iter().find(|first| first.name == skill.name) {
            return Err(format!(
                "`{}` is already the name of {}",
                skill.name,
                first.folder.readable()
            ));
        }
        self.skills.push(skill);
        Ok(())
    }
}

/// None for a skill that only a person may start.
fn read(file: &Path, folder: PathBuf) -> Result<Option<Skill>, String> {
    let metadata = fs::metadata(file).map_err(|error| error.to_string())?;
    if !metadata.is_file() || metadata.len() > LARGEST_FILE {
        return Err(format!("it is not a text file of at most {}", readable_size(LARGEST_FILE)));
    }
    let folder_name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if folder.to_str().is_none() {
        return Err("its path is not Unicode".to_owned());
    }
    let text = read_text(file).map_err(|error| error.to_string())?;
    let front = FrontMatter::parse(&text)?;
    let is_true = |text: &str| ["true", "yes", "on"].iter().any(|it| text.eq_ignore_ascii_case(it));
    if front.get("disable-model-invocation").is_some_and(is_true) {
        return Ok(None);
    }
    let description = front.get("description").ok_or("its front matter has no `description`")?;
    Ok(Some(Skill {
        name: one_line(front.get("name").unwrap_or(&folder_name), LONGEST_NAME),
        description: one_line(description, LONGEST_DESCRIPTION),
        folder,
    }))
}

fn one_line(text: &str, longest: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty());
    words.collect::<Vec<_>>().join(" ").chars().take(longest).collect()
}
