//! The tags in a plugin's doc comments: `@effect`, `@needs`, `@default`, `@range` and
//! ``- `name`: text``.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::shape::Bounds;

/// The most that a tool does to the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// Changes nothing. A sandboxed tool with this effect gets read-only handles.
    Read,
    /// Adds or changes things.
    #[default]
    Write,
    /// May remove things.
    Destructive,
}

/// What may be done in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// List and read.
    Read,
    /// Also create, change, move and delete.
    Write,
}

/// A capability that a plugin asks for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Need {
    Workspace(Access),
    Net(String),
    Secret(String),
    State,
    Skills,
    System,
    Camera,
}

impl Need {
    /// The widest access to the workspace that any of `needs` asks for.
    pub fn widest_workspace<'a>(needs: impl IntoIterator<Item = &'a Need>) -> Option<Access> {
        let access = |need: &Need| match need {
            Need::Workspace(access) => Some(*access),
            _ => None,
        };
        needs.into_iter().filter_map(access).max()
    }
}

/// A doc comment, taken apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct DocComment {
    /// The comment without its tags and parameter lines.
    pub text: String,
    pub parameters: Vec<(String, String)>,
    pub effect: Option<Effect>,
    pub needs: Vec<Need>,
    /// Each under the kebab-case name of a parameter or field.
    pub defaults: Vec<(String, Value)>,
    pub ranges: Vec<(String, Bounds)>,
}

/// A line of a doc comment that starts like a tag but is none.
#[derive(Debug, PartialEq)]
pub(crate) struct TagError {
    pub line: String,
    pub problem: String,
}

impl DocComment {
    /// Reads a comment. A list item is a parameter line only if it names one of `parameters`.
    pub fn parse(comment: &str, parameters: &[&str]) -> Result<Self, TagError> {
        let mut docs = Self::default();
        let mut text = Vec::new();
        let mut in_code = false;
        let mut in_parameter = false;
        for raw in comment.lines() {
            let line = raw.trim();
            let continues = std::mem::take(&mut in_parameter);
            in_code ^= line.starts_with("```");
            if in_code {
                text.push(raw);
            } else if let Some(tag) = line.strip_prefix('@') {
                docs.add_tag(tag).map_err(|problem| TagError { line: line.to_owned(), problem })?;
            } else if let Some((name, description)) = parameter_line(line)
                && parameters.contains(&name.as_str())
            {
                docs.parameters.push((name, description.to_owned()));
                in_parameter = true;
            } else if let Some((_, description)) = docs.parameters.last_mut()
                && continues
                && !line.is_empty()
                && !line.starts_with("- ")
            {
                description.push(' ');
                description.push_str(line);
                in_parameter = true;
            } else {
                text.push(raw);
            }
        }
        docs.text = text.join("\n").trim().to_owned();
        Ok(docs)
    }

    fn add_tag(&mut self, tag: &str) -> Result<(), String> {
        let (name, value) = tag.split_once(char::is_whitespace).unwrap_or((tag, ""));
        match name {
            "effect" if self.effect.is_some() => return Err("`@effect` is given twice".into()),
            "effect" => self.effect = Some(value.trim().parse()?),
            "needs" => self.needs.push(value.parse()?),
            "default" => {
                let (name, json) = value
                    .trim()
                    .split_once(char::is_whitespace)
                    .ok_or("write `@default NAME JSON`")?;
                let json = json.trim();
                let value = serde_json::from_str(json)
                    .map_err(|_| format!("`{json}` is not JSON: text goes in double quotes"))?;
                add_once(&mut self.defaults, "default", name, value)?;
            }
            "range" => {
                let [name, low, high] = value.split_whitespace().collect::<Vec<_>>()[..] else {
                    return Err("write `@range NAME LOW HIGH`, with `*` for an open end".into());
                };
                add_once(&mut self.ranges, "range", name, Bounds::parse(low, high)?)?;
            }
            "unstable" | "since" | "deprecated" => {
                return Err(format!("`@{name}` is a WIT gate: put it below the doc comment"));
            }
            _ => {
                let known = "`@effect`, `@needs`, `@default` and `@range`";
                return Err(format!("unknown tag `@{name}`: the tags are {known}"));
            }
        }
        Ok(())
    }

    /// Whether it gives a parameter or field a default or a range.
    pub fn has_value_tags(&self) -> bool {
        !self.defaults.is_empty() || !self.ranges.is_empty()
    }
}

fn add_once<T>(tags: &mut Vec<(String, T)>, tag: &str, name: &str, value: T) -> Result<(), String> {
    let wit_name = name.replace('_', "-");
    if tags.iter().any(|(other, _)| *other == wit_name) {
        return Err(format!("`@{tag} {name}` is given twice"));
    }
    tags.push((wit_name, value));
    Ok(())
}

/// Splits ``- `name`: text`` into the name, in kebab-case, and the text.
pub fn parameter_line(line: &str) -> Option<(String, &str)> {
    let (name, description) = line.strip_prefix("- `")?.split_once("`:")?;
    Some((name.replace('_', "-"), description.trim()))
}

impl FromStr for Effect {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word {
            "read" => Ok(Self::Read),
            "write" => Ok(Self::Write),
            "destructive" => Ok(Self::Destructive),
            _ => Err(format!("`{word}` is no effect: use `read`, `write` or `destructive`")),
        }
    }
}

impl FromStr for Access {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word {
            "read" => Ok(Self::Read),
            "write" => Ok(Self::Write),
            _ => Err(format!("`{word}` is no access: use `read` or `write`")),
        }
    }
}

impl FromStr for Need {
    type Err = String;

    fn from_str(words: &str) -> Result<Self, String> {
        match words.split_whitespace().collect::<Vec<_>>()[..] {
            ["workspace", access] => access.parse().map(Self::Workspace),
            ["net", host] if host.contains(['/', '@', ',']) => {
                Err(format!("`{host}` is no host: write `NAME`, `NAME:PORT`, `*.NAME` or `*`"))
            }
            ["net", host] => Ok(Self::Net(host.to_ascii_lowercase())),
            ["secret", name] => Ok(Self::Secret(name.to_owned())),
            ["state"] => Ok(Self::State),
            ["skills"] => Ok(Self::Skills),
            ["system"] => Ok(Self::System),
            ["camera"] => Ok(Self::Camera),
            _ => Err(format!(
                "`{}` is no need: use `workspace read`, `workspace write`, `net HOST`, \
                 `secret NAME`, `state`, `skills`, `system` or `camera`, one to a line",
                words.trim()
            )),
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Destructive => "destructive",
        })
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
        })
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Workspace(access) => write!(f, "workspace {access}"),
            Self::Net(host) => write!(f, "net {host}"),
            Self::Secret(name) => write!(f, "secret {name}"),
            Self::State => f.write_str("state"),
            Self::Skills => f.write_str("skills"),
            Self::System => f.write_str("system"),
            Self::Camera => f.write_str("camera"),
        }
    }
}
