//! Reads a command's arguments as GNU's `getopt_long` does, and refuses any flag that is not listed.
//!
//! A list has one entry for each flag, with spaces between: its names with `|` between, then `=` if
//! it takes a value, or `?` if one may be attached. The first name is the flag's key.

/// The list that takes every word for an operand.
pub const ANY: &str = "*";

#[derive(Default)]
pub struct Arguments {
    /// Each flag's key and value, in the order given.
    pub flags: Vec<(&'static str, String)>,
    pub operands: Vec<String>,
}

#[derive(Clone, Copy)]
struct Entry(&'static str);

impl Entry {
    fn names(self) -> impl Iterator<Item = &'static str> {
        self.0.trim_end_matches(['=', '?']).split('|')
    }

    fn key(self) -> &'static str {
        self.names().next().unwrap_or_default()
    }
}

fn entries(list: &'static str) -> impl Iterator<Item = Entry> {
    list.split_whitespace().map(Entry)
}

pub fn dashed(name: &str) -> String {
    format!("{}{name}", if name.len() == 1 { "-" } else { "--" })
}

/// The flags of a list, as one would type them.
pub fn shown(list: &'static str) -> String {
    let names: Vec<_> = entries(list).map(|entry| dashed(entry.key())).collect();
    if names.is_empty() { "no options".into() } else { names.join(" ") }
}

pub fn help(command: &str, list: &'static str) -> String {
    format!("{command}, built into toolyard's shell. It has: {}", shown(list))
}

impl Arguments {
    pub fn parse(list: &'static str, words: &[String]) -> Result<Self, String> {
        if list == ANY {
            return Ok(Self { flags: Vec::new(), operands: words.to_vec() });
        }
        let lacks = |flag: &str| {
            format!("option '{flag}' is not supported by this shell, which has: {}", shown(list))
        };
        let needs_value = |flag: &str| format!("option '{flag}' requires an argument");
        let named = |name: &str| entries(list).find(|entry| entry.names().any(|it| it == name));
        let (mut parsed, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.operands.extend(words.by_ref().cloned());
            } else if let Some(long) = word.strip_prefix("--") {
                let (name, value) =
                    long.split_once('=').map_or((long, None), |it| (it.0, Some(it.1)));
                let flag = format!("--{name}");
                let entry = named(name).filter(|_| name.len() > 1).ok_or_else(|| lacks(&flag))?;
                let value = match value {
                    Some(_) if !entry.0.ends_with(['=', '?']) => return Err(lacks(word)),
                    None if entry.0.ends_with('=') => {
                        words.next().ok_or_else(|| needs_value(&flag))?
                    }
                    value => value.unwrap_or_default(),
                };
                parsed.flags.push((entry.key(), value.into()));
            } else if let Some(letters) = word.strip_prefix('-').filter(|it| !it.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let (name, rest) = letters[at..].split_at(letter.len_utf8());
                    let flag = format!("-{name}");
                    let entry = named(name).ok_or_else(|| lacks(&flag))?;
                    if !entry.0.ends_with(['=', '?']) {
                        parsed.flags.push((entry.key(), String::new()));
                        continue;
                    }
                    let value = match rest {
                        "" if entry.0.ends_with('=') => {
                            words.next().ok_or_else(|| needs_value(&flag))?
                        }
                        rest => rest,
                    };
                    parsed.flags.push((entry.key(), value.into()));
                    break;
                }
            } else {
                parsed.operands.push(word.clone());
            }
        }
        Ok(parsed)
    }

    /// The flags in their plainest spelling: each apart, under its key.
    pub fn spelled(&self, list: &'static str) -> Vec<String> {
        let mut words = Vec::new();
        for (key, value) in &self.flags {
            let needs_value = entries(list).any(|it| it.key() == *key && it.0.ends_with('='));
            match (key.len(), needs_value) {
                (1, true) => words.extend([dashed(key), value.clone()]),
                (2.., _) if needs_value || !value.is_empty() => {
                    words.push(format!("--{key}={value}"))
                }
                _ => words.push(dashed(key) + value),
            }
        }
        words
    }
}
