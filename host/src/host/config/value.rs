//! A TOML value that knows its key and its place, so that every error can name both.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use toml::de::DeValue;

use super::expand_home;
use crate::support::spelling;

pub(super) const BACKSLASH_HINT: &str =
    r". Between double quotes a backslash starts an escape: write a Windows path as 'C:\folder'";

/// What is wrong, at which byte of the file.
#[derive(Debug)]
pub(super) struct ConfigProblem {
    pub offset: usize,
    pub message: String,
}

pub(super) type ConfigResult<T> = Result<T, ConfigProblem>;

#[derive(Clone)]
pub(super) struct ConfigValue<'a> {
    /// Dotted, from the root.
    key: String,
    offset: usize,
    toml: &'a DeValue<'a>,
    /// Where relative paths start.
    folder: &'a Path,
}

/// A table whose keys are all known.
pub(super) struct ConfigTable<'a> {
    value: ConfigValue<'a>,
    entries: Vec<(&'a str, ConfigValue<'a>)>,
}

impl<'a> ConfigValue<'a> {
    pub fn root(toml: &'a DeValue<'a>, folder: &'a Path) -> Self {
        Self { key: String::new(), offset: 0, toml, folder }
    }

    pub fn problem(&self, cause: impl Display) -> ConfigProblem {
        ConfigProblem { offset: self.offset, message: format!("`{}`: {cause}", self.key) }
    }

    pub fn expected(&self, what: &str) -> ConfigProblem {
        let found = self.toml.type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.problem(format_args!("expected {what}, not {article} {found}"))
    }

    pub fn toml(&self) -> &'a DeValue<'a> {
        self.toml
    }

    pub fn string(&self) -> ConfigResult<&'a str> {
        self.toml.as_str().ok_or_else(|| self.expected("a string in quotes"))
    }

    /// A string, read by a function that knows nothing of files and lines.
    pub fn parse<T, E: Display>(
        &self,
        read: impl FnOnce(&'a str) -> Result<T, E>,
    ) -> ConfigResult<T> {
        read(self.string()?).map_err(|cause| self.problem(cause))
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> ConfigResult<T> {
        match self.toml.as_str() {
            Some(_) => self.parse(|word| spelling::choose(word, choices)),
            None => {
                let words: Vec<_> = choices.iter().map(|(word, _)| format!("{word:?}")).collect();
                Err(self.expected(&format!("one of {}", words.join(", "))))
            }
        }
    }

    pub fn boolean(&self) -> ConfigResult<bool> {
        self.toml.as_bool().ok_or_else(|| self.expected("`true` or `false` without quotes"))
    }

    pub fn count<T: TryFrom<u64>>(&self) -> ConfigResult<T> {
        let number = self.toml.as_integer().ok_or_else(|| self.expected("a whole number"))?;
        let count = u64::from_str_radix(number.as_str(), number.radix()).ok();
        count
            .and_then(|count| count.try_into().ok())
            .ok_or_else(|| self.problem(format_args!("{number} is negative or too large")))
    }

    /// A path that starts at the file's folder, if it is relative.
    pub fn path(&self) -> ConfigResult<PathBuf> {
        Ok(self.folder.join(self.bare_path(self.string()?)?))
    }

    /// A path from this value or its key, left relative if it is.
    pub fn bare_path(&self, path: &str) -> ConfigResult<PathBuf> {
        if path.is_empty() {
            return Err(self.problem("the path is empty"));
        }
        // "C:\temp\new" is valid TOML, with a tab and a line break in it.
        if path.contains(char::is_control) {
            return Err(self.problem(format_args!("it holds a control character{BACKSLASH_HINT}")));
        }
        expand_home(path).map_err(|cause| self.problem(cause))
    }

    pub fn glob(&self) -> ConfigResult<String> {
        self.parse(|glob| match glob {
            "" => Err("the pattern is empty".to_owned()),
            // As an escape, the one in `secrets\*` would quietly keep the rule from matching.
            _ if glob.contains(|c: char| c == '\\' || c.is_control()) => {
                Err("separate folders with `/`, and write a literal `*` as `[*]`".to_owned())
            }
            _ if glob.starts_with('!') || glob.split('/').any(|name| name == "..") => {
                Err(format!("`{glob}` would match nothing: a pattern has no `!` or `..`"))
            }
            _ => globset::Glob::new(glob).map(|_| glob.to_owned()).map_err(|it| it.to_string()),
        })
    }

    pub fn list<T>(&self, read: impl Fn(&Self) -> ConfigResult<T>) -> ConfigResult<Vec<T>> {
        let items = self.toml.as_array().ok_or_else(|| self.expected("a list in [brackets]"))?;
        let at = |item: &'a toml::Spanned<_>| Self {
            offset: item.span().start,
            toml: item.get_ref(),
            ..self.clone()
        };
        items.iter().map(|item| read(&at(item))).collect()
    }

    /// The entries of a table whose keys are the user's own names, in the file's order.
    pub fn entries(&self) -> ConfigResult<Vec<(&'a str, Self)>> {
        let table = self.toml.as_table().ok_or_else(|| self.expected("a table"))?;
        let dot = if self.key.is_empty() { "" } else { "." };
        let mut entries = Vec::new();
        for (name, value) in table {
            let key = format!("{}{dot}{}", self.key, name.get_ref());
            let value = Self { key, offset: name.span().start, toml: value.get_ref(), ..*self };
            entries.push((name.get_ref().as_ref(), value));
        }
        entries.sort_by_key(|(_, value)| value.offset);
        Ok(entries)
    }

    /// A table that holds none but these keys.
    pub fn table(&self, keys: &[&str]) -> ConfigResult<ConfigTable<'a>> {
        let entries = self.entries()?;
        match entries.iter().find(|(name, _)| !keys.contains(name)) {
            None => Ok(ConfigTable { value: self.clone(), entries }),
            Some((name, value)) => {
                let advice = if super::file::KEYS.contains(name) {
                    "It belongs at the top of the file, above the first [table].".to_owned()
                } else {
                    spelling::advice(name, keys)
                };
                let message = format!("unknown key `{}`. {advice}", value.key);
                Err(ConfigProblem { offset: value.offset, message })
            }
        }
    }
}

impl<'a> ConfigTable<'a> {
    pub fn get(&self, key: &str) -> Option<&ConfigValue<'a>> {
        self.entries.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn required(&self, key: &str) -> ConfigResult<&ConfigValue<'a>> {
        self.get(key).ok_or_else(|| self.value.problem(format_args!("the key `{key}` is missing")))
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&ConfigValue<'a>) -> ConfigResult<T>,
    ) -> ConfigResult<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// False if the key is left out.
    pub fn switch(&self, key: &str) -> ConfigResult<bool> {
        Ok(self.optional(key, ConfigValue::boolean)?.unwrap_or(false))
    }

    /// Empty if the key is left out.
    pub fn list<T>(
        &self,
        key: &str,
        read: impl Fn(&ConfigValue<'a>) -> ConfigResult<T>,
    ) -> ConfigResult<Vec<T>> {
        Ok(self.optional(key, |value| value.list(read))?.unwrap_or_default())
    }

    /// Empty if the key is left out.
    pub fn entries(&self, key: &str) -> ConfigResult<Vec<(&'a str, ConfigValue<'a>)>> {
        Ok(self.optional(key, ConfigValue::entries)?.unwrap_or_default())
    }
}
