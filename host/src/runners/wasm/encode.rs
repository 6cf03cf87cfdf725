//! From what a guest returns to an answer.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Number, Value, json};
use toolyard_wit::Shape;
use toolyard_wit::shape::{Case, SOME, snake_case};
use wasmtime::component::Val;

use crate::tool::{Answer, JsonObject};

/// None if the function returned nothing.
pub(super) fn answer(shape: Option<&Shape>, value: Option<Val>) -> Option<Answer> {
    let answer = match (shape?, value?) {
        (Shape::Result(cases), Val::Result(Ok(ok))) => success(cases[0].shape.as_ref()?, *ok?),
        (Shape::Result(cases), Val::Result(Err(err))) => failure(&cases[1], err),
        (shape, value) => success(shape, value),
    };
    Some(answer.unwrap_or_else(|why| Answer::failure(format!("The tool returned {why}."))))
}

fn success(shape: &Shape, value: Val) -> Result<Answer, String> {
    Ok(match (shape, encode(shape, value)?) {
        (Shape::String, Value::String(text)) => Answer::from_text(text),
        (Shape::Record(_), Value::Object(object)) => Answer::from_object(object),
        (_, value) => Answer::from_result(value),
    })
}

fn failure(case: &Case, payload: Option<Box<Val>>) -> Result<Answer, String> {
    Ok(Answer::failure(match payload_of(case, payload)? {
        Value::Null => "The tool failed, and did not say why.".to_owned(),
        Value::String(text) => text,
        other => other.to_string(),
    }))
}

/// An error completes "The tool returned …".
pub(super) fn encode(shape: &Shape, value: Val) -> Result<Value, String> {
    Ok(match (shape, value) {
        (Shape::Bounded(number, _), value) => encode(number, value)?,
        (Shape::Bool, Val::Bool(value)) => value.into(),
        (Shape::Integer(_), value) => integer(value)?,
        // By way of its shortest decimal form, or 0.1 would come out as 0.10000000149011612.
        (Shape::F32, Val::Float32(value)) => float(value.to_string().parse().unwrap_or(f64::NAN))?,
        (Shape::F64, Val::Float64(value)) => float(value)?,
        (Shape::Char, Val::Char(value)) => value.to_string().into(),
        (Shape::String | Shape::Path(..), Val::String(text)) => text.into(),
        (Shape::Json, Val::String(text)) => serde_json::from_str(&text)
            .map_err(|error| format!("a `json` that is not JSON: {error}"))?,
        (Shape::Bytes, Val::List(values)) => {
            let bytes = values.into_iter().map(|value| match value {
                Val::U8(byte) => Ok(byte),
                _ => Err(mismatch()),
            });
            BASE64_STANDARD.encode(bytes.collect::<Result<Vec<_>, _>>()?).into()
        }
        (Shape::List(item), Val::List(values)) => {
            values.into_iter().map(|value| encode(item, value)).collect::<Result<_, _>>()?
        }
        (Shape::Map(item), Val::List(entries)) => {
            let entry = |entry| {
                let Val::Tuple(pair) = entry else { return Err(mismatch()) };
                let Ok([Val::String(key), value]) = <[Val; 2]>::try_from(pair) else {
                    return Err(mismatch());
                };
                Ok((key, encode(item, value)?))
            };
            entries.into_iter().map(entry).collect::<Result<JsonObject, _>>()?.into()
        }
        (Shape::Tuple(items), Val::Tuple(values)) if items.len() == values.len() => items
            .iter()
            .zip(values)
            .map(|(item, value)| encode(item, value))
            .collect::<Result<_, _>>()?,
        (Shape::Option(_), Val::Option(None)) => Value::Null,
        (Shape::Option(inner), Val::Option(Some(value))) => match **inner {
            Shape::Option(_) => json!({ SOME: encode(inner, *value)? }),
            _ => encode(inner, *value)?,
        },
        (Shape::Record(fields), Val::Record(values)) if fields.len() == values.len() => {
            let mut object = JsonObject::new();
            for (field, (_, value)) in fields.iter().zip(values) {
                if !matches!(value, Val::Option(None)) {
                    object.insert(field.name.clone(), encode(&field.shape, value)?);
                }
            }
            object.into()
        }
        (Shape::Enum(cases), Val::Enum(name)) => {
            cases.iter().find(|it| it.wit_name == name).ok_or_else(mismatch)?.name.as_str().into()
        }
        (Shape::Flags(_), Val::Flags(names)) => names.iter().map(|name| snake_case(name)).collect(),
        (Shape::Variant(cases), Val::Variant(name, payload)) => case(cases, &name, payload)?,
        (Shape::Result(cases), Val::Result(Ok(payload))) => case(cases, "ok", payload)?,
        (Shape::Result(cases), Val::Result(Err(payload))) => case(cases, "err", payload)?,
        _ => return Err(mismatch()),
    })
}

fn case(cases: &[Case], name: &str, payload: Option<Box<Val>>) -> Result<Value, String> {
    let case = cases.iter().find(|case| case.wit_name == name).ok_or_else(mismatch)?;
    Ok(json!({ &case.name: payload_of(case, payload)? }))
}

fn payload_of(case: &Case, payload: Option<Box<Val>>) -> Result<Value, String> {
    match (&case.shape, payload) {
        (Some(shape), Some(payload)) => encode(shape, *payload),
        (None, None) => Ok(Value::Null),
        _ => Err(mismatch()),
    }
}

fn integer(value: Val) -> Result<Value, String> {
    Ok(match value {
        Val::U8(n) => n.into(),
        Val::U16(n) => n.into(),
        Val::U32(n) => n.into(),
        Val::U64(n) => n.into(),
        Val::S8(n) => n.into(),
        Val::S16(n) => n.into(),
        Val::S32(n) => n.into(),
        Val::S64(n) => n.into(),
        _ => return Err(mismatch()),
    })
}

fn float(value: f64) -> Result<Value, String> {
    Number::from_f64(value)
        .map(Value::Number)
        .ok_or_else(|| format!("{value}, which JSON cannot hold"))
}

fn mismatch() -> String {
    "a value of another type than it declares".into()
}
