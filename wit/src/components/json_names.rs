//! `json-name = "TEXT"`, as the first line of a field's or an enum case's comment, is its name in
//! JSON. WIT's own names cannot spell `EUR`, `1h` or `createdAt`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::shape::{Case, Field, Member, SOME, Shape, snake_case};

/// Renames what is in a tool's parameters and result. An error completes "it …".
pub(super) fn apply(parameters: &mut [Field], result: Option<&mut Shape>) -> Result<(), String> {
    parameters.iter_mut().try_for_each(rename_inside)?;
    result.map_or(Ok(()), rename)
}

impl Shape {
    /// As the guest knows it: with each name made from the WIT's.
    #[must_use]
    pub fn without_json_names(mut self) -> Self {
        forget(&mut self);
        self
    }
}

fn forget(shape: &mut Shape) {
    match shape {
        Shape::Record(fields) => fields.iter_mut().for_each(|field| {
            field.name = snake_case(&field.wit_name);
        }),
        Shape::Enum(cases) => cases.iter_mut().for_each(|it| it.name = snake_case(&it.wit_name)),
        _ => {}
    }
    parts(shape).into_iter().for_each(forget);
}

fn parts(shape: &mut Shape) -> Vec<&mut Shape> {
    match shape {
        Shape::List(inner) | Shape::Map(inner) | Shape::Option(inner) => vec![&mut **inner],
        Shape::Tuple(items) => items.iter_mut().collect(),
        Shape::Record(fields) => fields.iter_mut().map(|field| &mut field.shape).collect(),
        Shape::Variant(cases) | Shape::Result(cases) => {
            cases.iter_mut().filter_map(|case| case.shape.as_mut()).collect()
        }
        _ => Vec::new(),
    }
}

fn rename(shape: &mut Shape) -> Result<(), String> {
    match shape {
        Shape::Record(fields) => {
            rename_members(fields)?;
            fields.iter_mut().try_for_each(rename_inside)
        }
        Shape::Enum(cases) => rename_members(cases),
        _ => parts(shape).into_iter().try_for_each(rename),
    }
}

fn rename_inside(field: &mut Field) -> Result<(), String> {
    rename(&mut field.shape)?;
    field.default = field.default.take().map(|value| renamed(&field.shape, value));
    Ok(())
}

fn rename_members<T>(members: &mut [Member<T>]) -> Result<(), String> {
    let mut taken = BTreeSet::new();
    for member in members {
        let (first, rest) =
            member.description.split_once('\n').unwrap_or((&member.description, ""));
        if let Some(json) = first.strip_prefix("json-name = ") {
            member.name = serde_json::from_str(json)
                .map_err(|_| format!("has the `json-name` {json}, which is no JSON string"))?;
            member.description = rest.trim().to_owned();
        }
        if !taken.insert(member.name.clone()) {
            return Err(format!("has a type with the name `{}` twice", member.name));
        }
    }
    Ok(())
}

/// A `@default` is written with the WIT's names.
fn renamed(shape: &Shape, value: Value) -> Value {
    let is_called = |wit_name: &str, name: &str| snake_case(wit_name) == name;
    let case = |cases: &[Case], name: &str| -> Option<Case> {
        cases.iter().find(|it| is_called(&it.wit_name, name)).cloned()
    };
    let inner = |key: String| match shape {
        Shape::Map(item) => (key, Some((**item).clone())),
        Shape::Option(item) if key == SOME => (key, Some((**item).clone())),
        Shape::Record(fields) => {
            let field = fields.iter().find(|it| is_called(&it.wit_name, &key));
            field.map_or((key, None), |it| (it.name.clone(), Some(it.shape.clone())))
        }
        Shape::Variant(cases) | Shape::Result(cases) => {
            let payload = case(cases, &key).and_then(|it| it.shape);
            (key, payload)
        }
        _ => (key, None),
    };
    match (shape, value) {
        (Shape::Option(item), value) if !matches!(**item, Shape::Option(_)) => renamed(item, value),
        (Shape::Enum(cases), Value::String(name)) => {
            case(cases, &name).map_or(name, |it| it.name).into()
        }
        (Shape::List(item), Value::Array(values)) => {
            values.into_iter().map(|it| renamed(item, it)).collect()
        }
        (Shape::Tuple(items), Value::Array(values)) => {
            items.iter().zip(values).map(|(item, it)| renamed(item, it)).collect()
        }
        (_, Value::Object(object)) => {
            let entry = |(key, value)| match inner(key) {
                (key, Some(shape)) => (key, renamed(&shape, value)),
                (key, None) => (key, value),
            };
            Value::Object(object.into_iter().map(entry).collect())
        }
        (_, value) => value,
    }
}
