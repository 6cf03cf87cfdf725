//! Applies `@range` and `@default` to the fields that they name.

use serde_json::Value;

use super::{Bounds, Case, Field, SOME, Shape};
use crate::tags::DocComment;

/// `owner` is the function or record that has the fields.
pub(crate) fn apply_tags(
    docs: &DocComment,
    owner: &str,
    fields: &mut [Field],
) -> Result<(), String> {
    for (name, bounds) in &docs.ranges {
        let field = named(fields, owner, name)?;
        bound(&mut field.shape, bounds).map_err(|why| format!("`{name}` {why}"))?;
    }
    for (name, value) in &docs.defaults {
        let field = named(fields, owner, name)?;
        if !field.shape.admits(value) {
            if field.shape.path_access().is_some() {
                return Err(format!(
                    "`{name}` cannot have this default: only a caller names a file or a folder"
                ));
            }
            let expected = field.shape.expected();
            return Err(format!("{value} cannot be the default of `{name}`: expected {expected}"));
        }
        // An option is empty by default anyway.
        let is_empty = value.is_null() && !field.is_required();
        field.default = (!is_empty).then(|| value.clone());
    }
    Ok(())
}

fn named<'f>(fields: &'f mut [Field], owner: &str, name: &str) -> Result<&'f mut Field, String> {
    let known = fields.iter().map(|field| field.wit_name.as_str()).collect::<Vec<_>>().join(", ");
    let has = if known.is_empty() { "none" } else { &known };
    let found = fields.iter_mut().find(|field| field.wit_name == name);
    found.ok_or_else(|| format!("`{owner}` has no `{name}`: it has {has}"))
}

fn bound(shape: &mut Shape, bounds: &Bounds) -> Result<(), String> {
    match shape {
        Shape::Option(inner) => return bound(inner, bounds),
        Shape::Integer(_) | Shape::F32 | Shape::F64 => {}
        other => return Err(format!("is {}, and only a number has a range", other.expected())),
    }
    let mut ends = bounds.low.iter().chain(&bounds.high);
    if let Some(end) = ends.find(|end| !shape.admits(&Value::Number((*end).clone()))) {
        return Err(format!("is {}, so its range cannot end at {end}", shape.expected()));
    }
    *shape = Shape::Bounded(Box::new(shape.clone()), bounds.clone());
    Ok(())
}

impl Shape {
    /// Whether the schema admits `value`. The host forgives a caller more than this.
    ///
    /// No path is admitted. One that a person types grants itself, and a plugin must not choose it.
    fn admits(&self, value: &Value) -> bool {
        let is_case = |cases: &[Case], value: &Value| cases.iter().any(|case| *value == case.name);
        match (self, value) {
            (Self::Json, _)
            | (Self::Bool, Value::Bool(_))
            | (Self::F64, Value::Number(_))
            | (Self::String, Value::String(_))
            | (Self::Option(_), Value::Null) => true,
            (Self::Integer(integer), Value::Number(number)) => {
                number.as_i128().is_some_and(|number| integer.range().contains(&number))
            }
            (Self::F32, _) => value.as_f64().is_some_and(|wide| (wide as f32).is_finite()),
            (Self::Bounded(inner, bounds), Value::Number(number)) => {
                inner.admits(value) && bounds.contains(number)
            }
            (Self::Char, Value::String(text)) => text.chars().count() == 1,
            (Self::Bytes, Value::String(text)) => is_base64(text),
            (Self::List(item), Value::Array(values)) => values.iter().all(|it| item.admits(it)),
            (Self::Map(item), Value::Object(map)) => map.values().all(|it| item.admits(it)),
            (Self::Tuple(items), Value::Array(values)) => {
                items.len() == values.len()
                    && items.iter().zip(values).all(|(item, value)| item.admits(value))
            }
            (Self::Option(inner), _) if matches!(**inner, Self::Option(_)) => {
                only_entry(value).is_some_and(|(key, value)| key == SOME && inner.admits(value))
            }
            (Self::Option(inner), _) => inner.admits(value),
            (Self::Record(fields), Value::Object(object)) => {
                let is_right = |field: &Field| {
                    object
                        .get(&field.name)
                        .map_or(!field.is_required(), |it| field.shape.admits(it))
                };
                object.keys().all(|key| fields.iter().any(|field| field.name == *key))
                    && fields.iter().all(is_right)
            }
            (Self::Enum(cases), _) => is_case(cases, value),
            (Self::Flags(cases), Value::Array(values)) => {
                values.iter().all(|it| is_case(cases, it))
            }
            (Self::Variant(cases) | Self::Result(cases), _) => {
                only_entry(value).is_some_and(|(key, value)| {
                    let case = cases.iter().find(|case| case.name == key);
                    case.is_some_and(|case| {
                        case.shape.as_ref().map_or(value.is_null(), |shape| shape.admits(value))
                    })
                })
            }
            _ => false,
        }
    }
}

/// The key and value of an object that has just one.
pub fn only_entry(value: &Value) -> Option<(&str, &Value)> {
    let object = value.as_object().filter(|object| object.len() == 1)?;
    object.iter().next().map(|(key, value)| (key.as_str(), value))
}

fn is_base64(text: &str) -> bool {
    let digits = text.trim_end_matches('=');
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/".contains(&byte);
    // The bits of the last digit that belong to no byte must be zero.
    let ends_cleanly = match digits.len() % 4 {
        0 => text == digits,
        2 => digits.ends_with(['A', 'Q', 'g', 'w']) && text.len() <= digits.len() + 2,
        3 => {
            digits.ends_with(|it| "AEIMQUYcgkosw048".contains(it)) && text.len() <= digits.len() + 1
        }
        _ => false,
    };
    digits.bytes().all(is_digit) && ends_cleanly
}
