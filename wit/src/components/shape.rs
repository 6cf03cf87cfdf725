//! The one description of a WIT type, from which its schema, its decoding and its encoding all follow.

use serde_json::{Map, Value, json};

use crate::Access;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Bool,
    Integer(Integer),
    F32,
    F64,
    Char,
    String,
    /// `list<u8>`, as base64.
    Bytes,
    /// The host package's `json`.
    Json,
    /// A path in JSON, and a handle in the guest.
    Directory(Access),
    List(Box<Shape>),
    Tuple(Vec<Shape>),
    Option(Box<Shape>),
    Record(Vec<Field>),
    Enum(Vec<Case>),
    Flags(Vec<Case>),
    Variant(Vec<Case>),
    /// The cases `ok` and `err`.
    Result(Vec<Case>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Integer {
    pub signed: bool,
    pub bits: u32,
}

/// A member of a type: its names, its description and what it holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Member<T> {
    /// In snake_case, as JSON has it.
    pub name: String,
    pub wit_name: String,
    pub description: String,
    pub shape: T,
}

pub type Field = Member<Shape>;
pub type Case = Member<Option<Shape>>;

/// An `option` directly in another stands under this key, or `some(none)` would read as `none`.
pub const SOME: &str = "some";

impl<T> Member<T> {
    pub fn new(wit_name: &str, description: impl Into<String>, shape: T) -> Self {
        let (name, description) = (snake_case(wit_name), description.into());
        Self { name, wit_name: wit_name.to_owned(), description, shape }
    }

    pub fn goes_by(&self, name: &str) -> bool {
        self.name == name || self.wit_name == name
    }
}

pub fn snake_case(wit_name: &str) -> String {
    wit_name.replace('-', "_").to_ascii_lowercase()
}

impl Integer {
    pub fn range(self) -> std::ops::RangeInclusive<i128> {
        match self.signed {
            true => -(1 << (self.bits - 1))..=(1 << (self.bits - 1)) - 1,
            false => 0..=(1 << self.bits) - 1,
        }
    }
}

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
            Self::Directory(_) => json!({ "type": "string", "description": "A folder's path." }),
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

    /// The widest access of the directory handles in it.
    pub fn directory_access(&self) -> Option<Access> {
        match self {
            Self::Directory(access) => Some(*access),
            Self::List(inner) | Self::Option(inner) => inner.directory_access(),
            Self::Tuple(items) => items.iter().filter_map(Self::directory_access).max(),
            Self::Record(fields) => fields.iter().filter_map(|f| f.shape.directory_access()).max(),
            Self::Variant(cases) | Self::Result(cases) => {
                cases.iter().filter_map(|case| case.shape.as_ref()?.directory_access()).max()
            }
            _ => None,
        }
    }
}

/// An optional field is left out rather than null, which keeps unions out of most schemas.
pub(super) fn record_schema(fields: &[Field]) -> Map<String, Value> {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for field in fields {
        let schema = match &field.shape {
            Shape::Option(inner) => inner.present_schema(),
            shape => {
                required.push(field.name.clone());
                shape.schema()
            }
        };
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

impl Shape {
    /// What a caller should send, to complete "expected …".
    pub fn expected(&self) -> String {
        match self {
            Self::Bool => "true or false".into(),
            Self::Integer(integer) => {
                format!("an integer from {} to {}", integer.range().start(), integer.range().end())
            }
            Self::F32 => "a number that fits in 32 bits".into(),
            Self::F64 => "a number".into(),
            Self::Char => "a string of one character".into(),
            Self::String => "a string".into(),
            Self::Bytes => "a base64 string".into(),
            Self::Json => "any JSON value".into(),
            Self::Directory(Access::Read) => "a folder's path".into(),
            Self::Directory(Access::Write) => "the path of a folder to change".into(),
            Self::List(_) => "an array".into(),
            Self::Tuple(items) => format!("an array of {} values", items.len()),
            Self::Option(inner) if matches!(**inner, Self::Option(_)) => {
                format!("null, or an object with the key `{SOME}`")
            }
            Self::Option(inner) => format!("{}, or null", inner.expected()),
            Self::Record(fields) => format!("an object with {}", quoted_names(fields)),
            Self::Enum(cases) => format!("one of {}", quoted_names(cases)),
            Self::Flags(cases) => format!("an array of any of {}", quoted_names(cases)),
            Self::Variant(cases) | Self::Result(cases) => {
                format!("an object with one of the keys {}", quoted_names(cases))
            }
        }
    }
}

pub fn quoted_names<T>(members: &[Member<T>]) -> String {
    members.iter().map(|member| format!("`{}`", member.name)).collect::<Vec<_>>().join(", ")
}
