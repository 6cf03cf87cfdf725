//! The JSON Schema of a [`Shape`].

use serde_json::{Map, Value, json};

use crate::shape::{Bounds, Case, Field, Integer, PathKind, SOME, Shape};

/// Model APIs reject a whole request for a bound that a float cannot hold exactly.
const LARGEST_BOUND: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

impl Shape {
    /// A JSON Schema with no references and no formats, which every model API accepts.
    pub fn schema(&self) -> Value {
        match self {
            Self::Bool => json!({ "type": "boolean" }),
            // Model APIs reject a whole request for a 64-bit bound. The decoder still enforces it.
            Self::Integer(Integer { signed: true, bits: 64 }) => json!({ "type": "integer" }),
            Self::Integer(Integer { bits: 64, .. }) => json!({ "type": "integer", "minimum": 0 }),
            Self::Integer(integer) => {
                let range = integer.range();
                json!({ "type": "integer", "minimum": *range.start() as i64, "maximum": *range.end() as i64 })
            }
            Self::F32 | Self::F64 => json!({ "type": "number" }),
            Self::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
            Self::String => json!({ "type": "string" }),
            Self::Bytes => json!({ "type": "string", "description": "Bytes, in base64." }),
            Self::Json => json!({ "description": "Any JSON value." }),
            Self::Bounded(number, bounds) => bounded(number.schema(), bounds),
            Self::Path(PathKind::Directory, _) => {
                json!({ "type": "string", "description": "A folder's path." })
            }
            Self::Path(PathKind::File, _) => {
                json!({ "type": "string", "description": "A file's path." })
            }
            Self::Map(value) => json!({ "type": "object", "additionalProperties": value.schema() }),
            Self::List(item) => json!({ "type": "array", "items": item.schema() }),
            Self::Tuple(items) => tuple_schema(items),
            Self::Option(inner) => json!({ "anyOf": [inner.present_schema(), { "type": "null" }] }),
            Self::Record(fields) => record_schema(fields).into(),
            Self::Enum(cases) => names_schema(cases),
            Self::Flags(cases) => json!({ "type": "array", "items": names_schema(cases) }),
            Self::Variant(cases) | Self::Result(cases) => {
                let properties = cases.iter().map(|case| {
                    let schema =
                        case.shape.as_ref().map_or(json!({ "type": "null" }), Self::schema);
                    (case.name.clone(), described(schema, &case.description))
                });
                json!({
                    "type": "object",
                    "description": "Give exactly one of these keys.",
                    "properties": Map::from_iter(properties),
                    "minProperties": 1,
                    "maxProperties": 1,
                    "additionalProperties": false,
                })
            }
        }
    }

    /// The schema of this shape inside an option that has a value.
    fn present_schema(&self) -> Value {
        match self {
            Self::Option(_) => json!({
                "type": "object",
                "properties": { SOME: self.schema() },
                "required": [SOME],
                "additionalProperties": false,
            }),
            _ => self.schema(),
        }
    }
}

/// An optional field is left out rather than null, which keeps unions out of most schemas.
pub(super) fn record_schema(fields: &[Field]) -> Map<String, Value> {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for field in fields {
        let mut schema = match &field.shape {
            Shape::Option(inner) => inner.present_schema(),
            shape => shape.schema(),
        };
        if let Some(default) = &field.default {
            schema["default"] = default.clone();
        }
        if field.is_required() {
            required.push(field.name.clone());
        }
        properties.insert(field.name.clone(), described(schema, &field.description));
    }
    let mut schema = Map::new();
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    schema.insert("additionalProperties".into(), false.into());
    schema
}

fn bounded(mut schema: Value, bounds: &Bounds) -> Value {
    for (keyword, bound) in [("minimum", &bounds.low), ("maximum", &bounds.high)] {
        if let Some(bound) = bound
            && bound.as_f64().is_some_and(|bound| bound.abs() < LARGEST_BOUND)
        {
            schema[keyword] = bound.clone().into();
        }
    }
    schema
}

/// `items` admits every member, since drafts and model APIs disagree on how to list them in order.
fn tuple_schema(items: &[Shape]) -> Value {
    let mut kinds = Vec::new();
    for schema in items.iter().map(Shape::schema) {
        if !kinds.contains(&schema) {
            kinds.push(schema);
        }
    }
    let mut schema = json!({ "type": "array", "minItems": items.len(), "maxItems": items.len() });
    schema["items"] = match <[Value; 1]>::try_from(kinds) {
        Ok([only]) => only,
        Err(kinds) => {
            let order: Vec<_> = items.iter().map(Shape::expected).collect();
            schema["description"] = format!("In order: {}.", order.join("; ")).into();
            json!({ "anyOf": kinds })
        }
    };
    schema
}

fn names_schema(cases: &[Case]) -> Value {
    let names: Vec<_> = cases.iter().map(|case| &case.name).collect();
    let documented = cases.iter().filter(|case| !case.description.is_empty());
    let lines: Vec<_> =
        documented.map(|case| format!("`{}`: {}", case.name, case.description)).collect();
    described(json!({ "type": "string", "enum": names }), &lines.join("\n"))
}

/// Puts `description` before whatever the schema says of its own form.
fn described(mut schema: Value, description: &str) -> Value {
    if !description.is_empty() {
        schema["description"] = match schema.get("description").and_then(Value::as_str) {
            Some(form) => format!("{description}\n{form}").into(),
            None => description.into(),
        };
    }
    schema
}
