//! JSON Schemas: reading those that toolyard did not write, and the forms that model APIs take.

mod conform;
mod keys;
mod merge;
mod portable;
mod shrink;
mod strict;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub(crate) use conform::conform;
pub(crate) use keys::with_keys;
pub(crate) use portable::portable;
#[cfg(feature = "mcp")]
pub(crate) use shrink::cuttable;
pub(crate) use shrink::shrink;
pub(crate) use strict::strict;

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
