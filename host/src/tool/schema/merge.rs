//! Folds several schemas into one.

use serde_json::{Map, Value, json};

use super::{Schema, alternatives, list, properties, types};

/// Adds what `other` says to `schema`, as `allOf` and `$ref` do. Where they disagree, `schema` wins.
pub(super) fn absorb(schema: &mut Schema, mut other: Schema) {
    // A part that forbids further properties does not know those of the other parts.
    if properties(schema).next().is_some() {
        other.shift_remove("additionalProperties");
    }
    for (keyword, theirs) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), theirs) {
            ("required", Some(Value::Array(ours)), Value::Array(theirs)) => {
                theirs.into_iter().for_each(|name| push_new(ours, name));
            }
            ("properties", Some(Value::Object(ours)), Value::Object(theirs)) => {
                for (name, property) in theirs {
                    let ours = ours.entry(name).or_insert_with(|| json!({}));
                    if let (Value::Object(ours), Value::Object(property)) = (ours, property) {
                        absorb(ours, property);
                    }
                }
            }
            (_, None, theirs) => drop(schema.insert(keyword, theirs)),
            _ => {}
        }
    }
}

/// Replaces a union by one object that admits each of its alternatives.
pub(super) fn flatten_union(mut schema: Schema) -> Schema {
    let branches: Vec<Schema> = alternatives(&schema)
        .into_iter()
        .filter(|branch| types(branch).is_empty() || types(branch).contains(&"object"))
        .map(|branch| flatten_union(branch.clone()))
        .collect();
    schema.shift_remove("anyOf");
    let Some(first) = branches.first() else { return schema };

    let mut forms = Map::new();
    for (name, property) in branches.iter().flat_map(properties) {
        if let Value::Array(forms) = forms.entry(name).or_insert_with(|| json!([])) {
            push_new(forms, property.clone());
        }
    }
    let merged: Schema =
        forms.keys().map(|name| (name.clone(), any_of(list(&forms, name)))).collect();
    let required: Vec<Value> = list(first, "required")
        .iter()
        .filter(|name| branches.iter().all(|branch| list(branch, "required").contains(name)))
        .cloned()
        .collect();

    let mut union = Schema::from_iter([("properties".to_owned(), merged.into())]);
    if !required.is_empty() {
        union.insert("required".into(), required.into());
    }
    absorb(&mut schema, union);
    if branches.iter().any(admits_any_name) {
        schema.insert("additionalProperties".into(), true.into());
    }
    schema
}

/// A schema that admits each of `forms`.
pub(super) fn any_of(forms: &[Value]) -> Value {
    let mut distinct = Vec::new();
    forms.iter().for_each(|form| push_new(&mut distinct, form.clone()));
    match distinct.as_slice() {
        [] => json!({}),
        [only] => only.clone(),
        _ => json!({ "anyOf": distinct }),
    }
}

/// Whether an object's schema says outright that it takes names beyond its `properties`.
pub(super) fn admits_any_name(schema: &Schema) -> bool {
    schema.contains_key("patternProperties")
        || schema.get("additionalProperties").is_some_and(|rest| rest != false)
}

pub(super) fn push_new(values: &mut Vec<Value>, value: Value) {
    if !values.contains(&value) {
        values.push(value);
    }
}
