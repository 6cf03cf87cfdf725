//! Renames the properties whose names a model API rejects. Arguments are read under either name.

use std::borrow::Cow;

use serde_json::Value;

use super::Schema;
use crate::support::loose_json::plain_name;

type IsAccepted = fn(&str) -> bool;

/// The schema with a [`plain_name`] for each property that is not `accepted`.
pub(crate) fn with_keys(schema: &Schema, accepted: IsAccepted) -> Cow<'_, Schema> {
    let mut rewritten = Cow::Borrowed(schema);
    for (keyword, value) in schema {
        let changed = match (keyword.as_str(), value) {
            ("properties", Value::Object(named)) => properties(named, accepted),
            ("required", Value::Array(names)) => each(names, |name| {
                name.as_str().filter(|it| !accepted(it)).map(|it| plain_name(it).into())
            }),
            ("anyOf", Value::Array(forms)) => each(forms, |form| inner(form, accepted)),
            ("items" | "additionalProperties", form) => inner(form, accepted),
            _ => None,
        };
        if let Some(changed) = changed {
            rewritten.to_mut()[keyword] = changed;
        }
    }
    rewritten
}

/// This and the two below give None if nothing changes.
fn inner(form: &Value, accepted: IsAccepted) -> Option<Value> {
    match with_keys(form.as_object()?, accepted) {
        Cow::Owned(changed) => Some(changed.into()),
        Cow::Borrowed(_) => None,
    }
}

fn each(values: &[Value], change: impl Fn(&Value) -> Option<Value>) -> Option<Value> {
    let changed = Vec::from_iter(values.iter().map(change));
    changed.iter().any(Option::is_some).then(|| {
        changed
            .into_iter()
            .zip(values)
            .map(|(new, old)| new.unwrap_or_else(|| old.clone()))
            .collect()
    })
}

fn properties(named: &Schema, accepted: IsAccepted) -> Option<Value> {
    let changed = Vec::from_iter(named.values().map(|form| inner(form, accepted)));
    if changed.iter().all(Option::is_none) && named.keys().all(|name| accepted(name)) {
        return None;
    }
    let property = |((name, old), new): ((&String, &Value), Option<Value>)| {
        let mut form = new.unwrap_or_else(|| old.clone());
        if accepted(name) {
            return (name.clone(), form);
        }
        if form.is_object() {
            let rest = form["description"].as_str().unwrap_or_default();
            form["description"] = format!("Stands for `{name}`. {rest}").trim_end().into();
        }
        (plain_name(name), form)
    };
    Some(named.iter().zip(changed).map(property).collect())
}
