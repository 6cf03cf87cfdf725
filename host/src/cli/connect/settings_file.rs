//! Adds an entry to a client's settings file, whose other text stays as its owner wrote it.

use std::fs;
use std::io;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

const LARGEST: u64 = 4 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy)]
pub(super) enum Syntax {
    /// With comments and trailing commas, as VS Code allows.
    Json,
    Toml,
}

impl Syntax {
    pub fn text_of(self, settings: &Value) -> anyhow::Result<String> {
        Ok(match self {
            Self::Json => format!("{settings:#}\n"),
            Self::Toml => toml::to_string(settings)?,
        })
    }

    fn value_of(self, text: &str) -> Option<Value> {
        match self {
            Self::Json => jsonc_parser::parse_to_serde_value(text, &lenience()).ok(),
            Self::Toml => toml::from_str(text).ok(),
        }
    }

    /// The text with each value of `settings` in its place. Other keys stay, even within the entry.
    fn merged(self, text: &str, settings: &Value) -> anyhow::Result<String> {
        match self {
            _ if text.trim().is_empty() => self.text_of(settings),
            Self::Json => {
                let root = CstRootNode::parse(text, &lenience()).map_err(|it| anyhow!("{it}"))?;
                merge_json(
                    &root.object_value_or_create().context("it is not a JSON object")?,
                    settings,
                )?;
                Ok(root.to_string())
            }
            Self::Toml => {
                let mut document: DocumentMut = text.parse()?;
                if document.is_empty() {
                    // Its comments would end up below the entry.
                    document = DocumentMut::new();
                    document.decor_mut().set_prefix(format!("{}\n\n", text.trim_end()));
                }
                merge_toml(document.as_table_mut(), settings)?;
                // toml_edit ends every line with LF.
                let merged = document.to_string().replace("\r\n", "\n");
                Ok(if text.contains("\r\n") { merged.replace('\n', "\r\n") } else { merged })
            }
        }
    }
}

fn lenience() -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

/// Gives the arguments that the entry had and no longer has. None if the file has these settings
/// already.
pub(super) fn add(
    path: &Path,
    syntax: Syntax,
    settings: &Value,
) -> anyhow::Result<Option<Vec<String>>> {
    // A link stays one, as for people who keep their settings in a repository.
    let (path, old, permissions) = match fs::metadata(path) {
        Ok(meta) => {
            ensure!(meta.is_file() && meta.len() <= LARGEST, "it is not a file of at most 4 MiB");
            ensure!(!meta.permissions().readonly(), "it is read-only");
            (path.canonicalize()?, fs::read(path)?, Some(meta.permissions()))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            ensure!(!path.is_symlink(), "it is a link that leads nowhere");
            (path.to_owned(), Vec::new(), None)
        }
        Err(error) => return Err(error.into()),
    };
    let old = String::from_utf8(old).ok().filter(|text| !text.contains('\0'));
    let old = old.context("it is not UTF-8")?;
    let mark = if old.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let new = format!("{mark}{}", syntax.merged(&old[mark.len()..], settings)?);
    if new == old {
        return Ok(None);
    }
    let folder = path.parent().context("it is in no folder")?;
    fs::create_dir_all(folder)?;
    crate::support::replace_file(&path, new.as_bytes(), permissions)?;
    let before = syntax.value_of(&old[mark.len()..]).unwrap_or_default();
    Ok(Some(dropped_arguments(&before, settings)))
}

fn dropped_arguments(before: &Value, settings: &Value) -> Vec<String> {
    let Some(kept) = settings["args"].as_array() else {
        let tables = settings.as_object().into_iter().flatten();
        return tables.flat_map(|(key, inner)| dropped_arguments(&before[key], inner)).collect();
    };
    let dropped = before["args"].as_array().into_iter().flatten().filter(|it| !kept.contains(it));
    dropped.filter_map(Value::as_str).map(str::to_owned).collect()
}

fn merge_json(object: &CstObject, settings: &Value) -> anyhow::Result<()> {
    for (key, value) in settings.as_object().into_iter().flatten() {
        // Clients differ in which of the two they heed.
        let named =
            object.properties().into_iter().filter(|it| it.decoded_name().as_ref() == Some(key));
        ensure!(named.count() < 2, "it has the key `{key}` twice");
        let Some(present) = object.get(key) else {
            object.append(key, json_value(value));
            continue;
        };
        // The user has given it a value.
        if value.as_str().is_some_and(|text| text.starts_with("${")) {
            continue;
        }
        if value.is_object() {
            let inner =
                present.object_value().with_context(|| format!("`{key}` is not an object"))?;
            require_local(key, value, inner.get("url").is_some())?;
            merge_json(&inner, value)?;
            continue;
        }
        let text = present.value().map(|it| it.to_string()).unwrap_or_default();
        if serde_json::from_str::<Value>(&text).ok().as_ref() != Some(value) {
            present.set_value(json_value(value));
        }
    }
    Ok(())
}

fn require_local(key: &str, settings: &Value, has_url: bool) -> anyhow::Result<()> {
    ensure!(
        !(has_url && settings.get("command").is_some()),
        "its entry `{key}` is a server at a URL: remove or rename that first"
    );
    Ok(())
}

/// Settings hold only objects, arrays and strings.
fn json_value(value: &Value) -> CstInputValue {
    match value {
        Value::Object(object) => CstInputValue::Object(
            object.iter().map(|(key, value)| (key.clone(), json_value(value))).collect(),
        ),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_value).collect()),
        text => CstInputValue::String(text.as_str().unwrap_or_default().to_owned()),
    }
}

fn merge_toml(table: &mut dyn TableLike, settings: &Value) -> anyhow::Result<()> {
    for (key, value) in settings.as_object().into_iter().flatten() {
        let mut new: toml_edit::Value = match value {
            Value::Object(_) => {
                if !table.contains_key(key) {
                    let mut empty = Table::new();
                    empty.set_implicit(true);
                    table.insert(key, Item::Table(empty));
                }
                let inner = table.get_mut(key).and_then(Item::as_table_like_mut);
                let inner = inner.with_context(|| format!("`{key}` is not a table"))?;
                require_local(key, value, inner.contains_key("url"))?;
                merge_toml(inner, value)?;
                continue;
            }
            Value::Array(names) if key == "env_vars" => {
                let mut all = table.get(key).and_then(Item::as_array).cloned().unwrap_or_default();
                for name in names.iter().filter_map(Value::as_str) {
                    if all.iter().all(|it| it.as_str() != Some(name)) {
                        all.push(name);
                    }
                }
                all.into()
            }
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
            text => text.as_str().unwrap_or_default().into(),
        };
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(present) => {
                // The comment beside it stays.
                *new.decor_mut() = present.decor().clone();
                *present = new;
            }
            None => _ = table.insert(key, Item::Value(new)),
        }
    }
    Ok(())
}
