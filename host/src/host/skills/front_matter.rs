//! The block between `---` lines at the top of a Markdown file.
//!
//! It is meant to be YAML, and often is not: `description: Use when: …` is common. So each field is
//! read by itself, as YAML if it can be, and otherwise as the text that was typed.

use saphyr_parser::{Event, Parser, ScalarStyle};

pub(super) struct FrontMatter {
    fields: Vec<(String, String)>,
}

impl FrontMatter {
    pub fn parse(document: &str) -> Result<Self, &'static str> {
        let mut lines = document.trim_start().split(['\n', '\r']).map(str::trim_end);
        if lines.next() != Some("---") {
            return Err("it must start with front matter: `---`, a `description:` line and `---`");
        }
        let mut typed: Vec<(&str, String)> = Vec::new();
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line == "---" || line == "..." {
                let fields = typed.iter().map(|(key, text)| match key.to_lowercase() {
                    key if key == "description" && is_prose(text) => (key, text.clone()),
                    key => (key, value(text)),
                });
                return Ok(Self { fields: fields.collect() });
            }
            match (field(line), typed.last_mut()) {
                (Some((key, text)), _) => typed.push((key, text.to_owned())),
                (None, Some((_, text))) => text.extend(["\n  ", line.trim_start()]),
                (None, None) => {}
            }
        }
        Err("its front matter has no closing `---`")
    }

    /// A field's text, unless it is missing or blank.
    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, text) = self.fields.iter().find(|(own, _)| own == key)?;
        Some(text.trim()).filter(|text| !text.is_empty())
    }
}

/// Splits a line that starts a top-level field.
fn field(line: &str) -> Option<(&str, &str)> {
    let (key, text) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_key = key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    (is_key && !text.starts_with("//")).then(|| (key, text.trim_start()))
}

/// Whether text is neither quoted nor a block. YAML would cut it at a `#`, as in `Posts to #releases`.
fn is_prose(typed: &str) -> bool {
    let typed = typed.trim();
    !typed.starts_with(['"', '\'', '|', '>'])
        && !typed.starts_with("# ")
        && !matches!(typed, "~" | "null")
}

fn value(typed: &str) -> String {
    let yaml = format!("key: {typed}\n");
    let events: Result<Vec<_>, _> =
        Parser::new_from_str(&yaml).map(|event| event.map(|(event, _)| event)).collect();
    match events.as_deref() {
        // The stream, the document and the mapping open and close around the key and its value.
        Ok([_, _, _, _, Event::Scalar(text, style, ..), _, _, _]) => match (style, text.as_ref()) {
            (ScalarStyle::Plain, "~" | "null") => String::new(),
            _ => text.to_string(),
        },
        _ => typed.to_owned(),
    }
}
