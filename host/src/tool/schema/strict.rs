//! The subset of JSON Schema that OpenAI's strict mode takes.
//!
//! There every object is closed and all of its properties are required, so an optional one admits
//! `null` instead. Arguments are read with `null` as "left out".

use serde_json::{Value, json};

use super::merge::admits_any_name;
use super::{Schema, alternatives, list, properties, types};

const MOST_LEVELS: usize = 10;
const MOST_PROPERTIES: usize = 5_000;
const MOST_CHOICES: usize = 1_000;
/// Of names and choices together. The API allows more, but no more than this in one long `enum`.
const MOST_CHARACTERS: usize = 15_000;

const KEPT: [&str; 11] = [
    "description",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxItems",
    "maximum",
    "minItems",
    "minimum",
    "multipleOf",
    "type",
];

/// None if the schema is too large, or admits what strict mode cannot say: any value, or any key.
pub(crate) fn strict(schema: &Schema) -> Option<Schema> {
    let mut tally = StrictTally::default();
    let schema = tally.rewrite(schema, 1)?;
    let fits = tally.properties <= MOST_PROPERTIES
        && tally.choices <= MOST_CHOICES
        && tally.characters <= MOST_CHARACTERS;
    fits.then_some(schema)
}

/// What has been used of the API's limits.
#[derive(Default)]
struct StrictTally {
    properties: usize,
    choices: usize,
    characters: usize,
}

impl StrictTally {
    fn rewrite(&mut self, source: &Schema, level: usize) -> Option<Schema> {
        let mut schema = source.clone();
        schema.retain(|keyword, _| KEPT.contains(&keyword.as_str()));
        if let Some(default) = source.get("default") {
            let said = source.get("description").and_then(Value::as_str).unwrap_or_default();
            schema
                .insert("description".into(), format!("{said} Default: {default}.").trim().into());
        }
        let choices = list(source, "enum");
        self.choices += choices.len();
        self.characters += choices.iter().filter_map(Value::as_str).map(str::len).sum::<usize>();

        let (kinds, branches) = (types(source), alternatives(source));
        if !branches.is_empty() {
            // Each alternative is closed, so it could not take properties that stand beside it.
            if properties(source).next().is_some() {
                return None;
            }
            let branches = branches.into_iter().map(|it| self.rewrite(it, level).map(Value::from));
            return Some(union(schema, branches.collect::<Option<_>>()?));
        }
        if kinds.is_empty() {
            let is_text = !choices.is_empty() && choices.iter().all(Value::is_string);
            schema.insert("type".into(), is_text.then_some("string")?.into());
        }
        if level > MOST_LEVELS && (kinds.contains(&"array") || kinds.contains(&"object")) {
            return None;
        }
        if kinds.contains(&"array") {
            let items = self.rewrite(source.get("items")?.as_object()?, level + 1)?;
            schema.insert("items".into(), items.into());
        }
        if kinds.contains(&"object") {
            return self.rewrite_object(source, schema, level);
        }
        Some(schema)
    }

    fn rewrite_object(&mut self, source: &Schema, schema: Schema, level: usize) -> Option<Schema> {
        let is_free_form =
            properties(source).next().is_none() && !source.contains_key("additionalProperties");
        if is_free_form || admits_any_name(source) {
            return None;
        }
        let is_variant = source.get("maxProperties").is_some_and(|most| most == 1);
        let mut named = Vec::new();
        for (name, form) in properties(source) {
            self.properties += 1;
            self.characters += name.len();
            let form = self.rewrite(form.as_object()?, level + 1)?;
            let is_needed = is_variant || list(source, "required").iter().any(|it| it == name);
            named.push((name.clone(), if is_needed { form } else { or_null(form) }.into()));
        }
        if !is_variant {
            return Some(closed(schema, named));
        }
        let object = || Schema::from_iter([("type".to_owned(), "object".into())]);
        let cases = named.into_iter().map(|case| closed(object(), vec![case]).into());
        Some(union(schema, cases.collect()))
    }
}

fn closed(mut schema: Schema, named: Vec<(String, Value)>) -> Schema {
    let required = named.iter().map(|(name, _)| name.as_str()).collect();
    schema.insert("properties".into(), named.into_iter().collect());
    schema.insert("required".into(), required);
    schema.insert("additionalProperties".into(), false.into());
    schema
}

fn union(mut schema: Schema, branches: Vec<Value>) -> Schema {
    schema.retain(|keyword, _| keyword == "description");
    schema.insert("anyOf".into(), branches.into());
    schema
}

fn or_null(mut form: Schema) -> Schema {
    let is_nullable = |form: &Schema| types(form).contains(&"null");
    if is_nullable(&form) || alternatives(&form).into_iter().any(is_nullable) {
        return form;
    }
    let outer = Schema::from_iter(form.remove_entry("description"));
    let mut branches = match form.remove("anyOf") {
        Some(Value::Array(branches)) => branches,
        _ => vec![form.into()],
    };
    branches.push(json!({ "type": "null" }));
    union(outer, branches)
}
