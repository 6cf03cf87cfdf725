//! Reads arguments as the model meant them, and says exactly what is wrong with the rest.

use serde_json::{Map, Value};

use super::merge::admits_any_name;
use super::{Schema, alternatives, list, properties, types};
use crate::support::loose_json::{
    as_content, is_bookkeeping, meant, reread, sets_no_limit, shortened, spells,
};
use crate::support::spelling::did_you_mean;

/// Checks arguments against a [portable](super::portable) schema, and returns them with loose JSON
/// put right: `"5"` for 5, a JSON string for an array or object, `null` for "left out".
///
/// Patterns, lengths and formats are left to the tool.
pub(crate) fn conform(
    schema: &Map<String, Value>,
    arguments: Map<String, Value>,
) -> Result<Map<String, Value>, String> {
    conform_object(schema, arguments, "")
}

fn conform_value(schema: &Schema, value: Value, path: &str) -> Result<Value, String> {
    let value = conform_union(schema, value, path)?;
    let value = as_type(schema, value).map_err(|value| mistyped(schema, &value, path))?;
    if !is_choice(schema, &value) || !is_within_bounds(schema, &value) {
        return Err(mistyped(schema, &value, path));
    }
    match (value, schema.get("items")) {
        (Value::Object(fields), _) => conform_object(schema, fields, path).map(Value::Object),
        (Value::Array(items), Some(Value::Object(form))) => (items.into_iter().enumerate())
            .map(|(index, item)| conform_value(form, item, &format!("{path}[{index}]")))
            .collect(),
        (value, _) => Ok(value),
    }
}

fn conform_object(schema: &Schema, given: Schema, path: &str) -> Result<Schema, String> {
    let path_of = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    let form_of = |name: &str| schema.get("properties")?.get(name)?.as_object();
    let required = list(schema, "required");

    let known: Vec<&str> = properties(schema).map(|(name, _)| name.as_str()).collect();
    let (is_root, is_closed) = (path.is_empty(), is_closed(schema, path.is_empty()));

    let mut fields = Map::new();
    for (name, value) in given {
        // Where any name is admitted, a similar one may well be meant as it stands.
        let is_wanted = |known: &&str| is_closed || spells(&name, known);
        let meant = meant(&name, known.iter().copied()).filter(is_wanted);
        let name = meant.map_or(name, str::to_owned);
        let path = path_of(&name);
        let left_out = (value.is_null() || sets_no_limit(&name, &value))
            && !required.iter().any(|required| *required == name);
        let value = match form_of(&name).or_else(|| form_of_the_rest(schema)) {
            Some(form) => {
                let text = (types(form) == ["string"]).then(|| as_content(&name, &value));
                match conform_value(form, text.flatten().unwrap_or(value), &path) {
                    Err(_) if left_out => continue,
                    outcome => outcome?,
                }
            }
            None if is_closed && is_root && is_bookkeeping(&name) => continue,
            None if is_closed => return Err(unknown(schema, &name, &path)),
            None => value,
        };
        if fields.insert(name, value).is_some() {
            return Err(format!("Argument `{path}` is given twice."));
        }
    }

    match required.iter().filter_map(Value::as_str).find(|name| !fields.contains_key(*name)) {
        Some(name) => {
            let expected = form_of(name).map_or("a value".into(), expectation);
            Err(format!("Missing argument `{}`: expected {expected}.", path_of(name)))
        }
        None => Ok(fields),
    }
}

fn form_of_the_rest(schema: &Schema) -> Option<&Schema> {
    let rest = schema.get("additionalProperties")?.as_object()?;
    (!schema.contains_key("patternProperties")).then_some(rest)
}

/// JSON Schema admits unlisted names unless told otherwise. Among a tool's own arguments such a
/// name is nearly always a slip that the tool would ignore, so there the default is the reverse.
fn is_closed(schema: &Schema, is_root: bool) -> bool {
    let lists_its_arguments = is_root && properties(schema).next().is_some();
    !admits_any_name(schema) && (lists_its_arguments || schema.contains_key("additionalProperties"))
}

/// Prefers an alternative that takes the value as it is to one that has to reread it.
fn conform_union(schema: &Schema, value: Value, path: &str) -> Result<Value, String> {
    let branches = alternatives(schema);
    if branches.is_empty() {
        return Ok(value);
    }
    let mut loosely = None;
    let mut near_misses = Vec::new();
    for branch in branches {
        let Ok(typed) = as_type(branch, value.clone()) else { continue };
        match conform_value(branch, typed, path) {
            Ok(read) if read == value => return Ok(read),
            Ok(read) => loosely = loosely.or(Some(read)),
            Err(problem) => near_misses.push(problem),
        }
    }
    loosely.ok_or_else(|| match near_misses.as_slice() {
        [only] => only.clone(),
        [_, ..] if value.is_object() || value.is_array() => {
            format!("Argument `{path}` fits none of its forms. {}", near_misses.join(" Or: "))
        }
        _ => mistyped(schema, &value, path),
    })
}

/// The value as one of the schema's types, or else the value back.
fn as_type(schema: &Schema, value: Value) -> Result<Value, Value> {
    let types = types(schema);
    let fits = |value: &Value| {
        types.iter().any(|kind| match *kind {
            "array" => value.is_array(),
            "boolean" => value.is_boolean(),
            "integer" => value.is_i64() || value.is_u64(),
            "null" => value.is_null(),
            "number" => value.is_number(),
            "object" => value.is_object(),
            _ => value.is_string(),
        })
    };
    if types.is_empty() || fits(&value) {
        return Ok(value);
    }
    reread(&value).filter(fits).ok_or(value)
}

fn is_choice(schema: &Schema, value: &Value) -> bool {
    let same = |choice: &Value| {
        choice == value || (choice.is_number() && choice.as_f64() == value.as_f64())
    };
    let choices = list(schema, "enum");
    choices.is_empty() || choices.iter().any(same)
}

fn is_within_bounds(schema: &Schema, value: &Value) -> bool {
    let Some(number) = value.as_f64() else { return true };
    let bound = |keyword| schema.get(keyword).and_then(Value::as_f64);
    bound("minimum").is_none_or(|least| number >= least)
        && bound("maximum").is_none_or(|most| number <= most)
}

fn unknown(schema: &Schema, name: &str, path: &str) -> String {
    let known: Vec<&str> = properties(schema).map(|(name, _)| name.as_str()).collect();
    let path = shortened(path);
    let expected =
        if known.is_empty() { "none".into() } else { format!("`{}`", known.join("`, `")) };
    format!("Unknown argument `{path}`: expected {expected}.{}", did_you_mean(name, known))
}

fn mistyped(schema: &Schema, value: &Value, path: &str) -> String {
    let given = shortened(&value.to_string());
    format!("Argument `{path}`: expected {}, got {given}.", expectation(schema))
}

fn expectation(schema: &Schema) -> String {
    let bounds = match (schema.get("minimum"), schema.get("maximum")) {
        (Some(least), Some(most)) => format!(" from {least} to {most}"),
        (Some(least), None) => format!(" of at least {least}"),
        (None, Some(most)) => format!(" of at most {most}"),
        (None, None) => String::new(),
    };
    let mut forms: Vec<String> = list(schema, "enum").iter().map(Value::to_string).collect();
    if forms.is_empty() {
        forms.extend(alternatives(schema).into_iter().map(expectation));
    }
    if forms.is_empty() {
        forms.extend(types(schema).into_iter().map(|kind| match kind {
            "null" => "null".into(),
            "integer" => format!("an integer{bounds}"),
            "number" => format!("a number{bounds}"),
            "array" | "object" => format!("an {kind}"),
            _ => format!("a {kind}"),
        }));
    }
    forms.dedup();
    if forms.is_empty() { "a value".into() } else { forms.join(" or ") }
}
