//! JSON Schemas that toolyard did not write: those of native and upstream tools.

mod conform;
mod merge;
mod portable;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub(crate) use conform::conform;
pub(crate) use portable::portable;

type Schema = Map<String, Value>;

/// The entries of a keyword that holds a list. A lone value counts as a list of one.
fn list<'a>(schema: &'a Schema, keyword: &str) -> &'a [Value] {
    match schema.get(keyword) {
        Some(Value::Array(entries)) => entries,
        Some(entry) => std::slice::from_ref(entry),
        None => &[],
    }
}

/// The types that a schema names. None at all means any.
fn types(schema: &Schema) -> Vec<&str> {
    list(schema, "type").iter().filter_map(Value::as_str).collect()
}

/// The alternatives of a portable schema, which spells every union `anyOf`.
fn alternatives(schema: &Schema) -> Vec<&Schema> {
    list(schema, "anyOf").iter().filter_map(Value::as_object).collect()
}

fn properties(schema: &Schema) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}
