//! Renames the properties whose names a model API rejects. Arguments are read under either name.

use serde_json::Value;

use super::Schema;
use crate::support::loose_json::plain_name;

/// Whether [`with_keys`] would change nothing.
pub(crate) fn has_only_keys(schema: &Schema, accepted: fn(&str) -> bool) -> bool {
    let inner = |form: &Value| form.as_object().is_none_or(|it| has_only_keys(it, accepted));
    schema.iter().all(|(keyword, value)| match (keyword.as_str(), value) {
        ("properties", Value::Object(named)) => {
            named.iter().all(|(name, form)| accepted(name) && inner(form))
        }
        ("required", Value::Array(names)) => {
            names.iter().all(|it| it.as_str().is_some_and(accepted))
        }
        ("anyOf", Value::Array(forms)) => forms.iter().all(inner),
        ("items" | "additionalProperties", form) => inner(form),
        _ => true,
    })
}

/// The schema with a [`plain_name`] for each property that is not `accepted`.
pub(crate) fn with_keys(schema: &Schema, accepted: fn(&str) -> bool) -> Schema {
    let key = |name: &str| if accepted(name) { name.to_owned() } else { plain_name(name) };
    let inner = |value: &Value| match value {
        Value::Object(schema) => with_keys(schema, accepted).into(),
        other => other.clone(),
    };
    let property = |(name, form): (&String, &Value)| {
        let mut form = inner(form);
        if !accepted(name) && form.is_object() {
            let rest = form["description"].as_str().unwrap_or_default();
            form["description"] = format!("Stands for `{name}`. {rest}").trim_end().into();
        }
        (key(name), form)
    };
    let rewritten = schema.iter().map(|(keyword, value)| {
        let value = match (keyword.as_str(), value) {
            ("properties", Value::Object(named)) => named.iter().map(property).collect(),
            ("required", Value::Array(names)) => {
                names.iter().filter_map(Value::as_str).map(key).collect()
            }
            ("anyOf", Value::Array(forms)) => forms.iter().map(inner).collect(),
            ("items" | "additionalProperties", form) => inner(form),
            _ => value.clone(),
        };
        (keyword.clone(), value)
    });
    rewritten.collect()
}
