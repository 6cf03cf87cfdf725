//! The one description of a WIT type, from which its schema, its decoding and its encoding all follow.

mod bounds;
mod read;
mod values;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::bounds::Bounds;
pub(crate) use self::read::ShapeReader;
#[cfg(feature = "components")]
pub(crate) use self::read::text;
pub(crate) use self::values::apply_tags;
pub use self::values::only_entry;
use crate::Access;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Bool,
    Integer(Integer),
    F32,
    F64,
    /// A number with a `@range`.
    Bounded(Box<Shape>, Bounds),
    Char,
    String,
    /// `list<u8>`, as base64.
    Bytes,
    /// The host package's `json`.
    Json,
    /// A path in JSON, and a handle in the guest.
    Path(PathKind, Access),
    List(Box<Shape>),
    /// An object in JSON, and a `list<tuple<map-key, T>>` in the guest.
    Map(Box<Shape>),
    Tuple(Vec<Shape>),
    Option(Box<Shape>),
    Record(Vec<Field>),
    Enum(Vec<Case>),
    Flags(Vec<Case>),
    Variant(Vec<Case>),
    /// The cases `ok` and `err`.
    Result(Vec<Case>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PathKind {
    File,
    Directory,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Integer {
    pub signed: bool,
    pub bits: u32,
}

/// A member of a type: its names, its description and what it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member<T> {
    /// In snake_case, as JSON has it.
    pub name: String,
    pub wit_name: String,
    pub description: String,
    pub shape: T,
    /// What a field stands for when a caller leaves it out.
    pub default: Option<Value>,
}

pub type Field = Member<Shape>;
pub type Case = Member<Option<Shape>>;

/// An `option` directly in another stands under this key, or `some(none)` would read as `none`.
pub const SOME: &str = "some";

impl<T> Member<T> {
    pub fn new(wit_name: &str, description: impl Into<String>, shape: T) -> Self {
        let (name, description) = (snake_case(wit_name), description.into());
        Self { name, wit_name: wit_name.to_owned(), description, shape, default: None }
    }

    pub fn goes_by(&self, name: &str) -> bool {
        self.name == name || self.wit_name == name
    }
}

impl Field {
    pub fn is_required(&self) -> bool {
        self.default.is_none() && !matches!(self.shape, Shape::Option(_))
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
    /// The widest access of the files and folders in it.
    pub fn path_access(&self) -> Option<Access> {
        match self {
            Self::Path(_, access) => Some(*access),
            Self::List(inner) | Self::Map(inner) | Self::Option(inner) => inner.path_access(),
            Self::Tuple(items) => items.iter().filter_map(Self::path_access).max(),
            Self::Record(fields) => fields.iter().filter_map(|f| f.shape.path_access()).max(),
            Self::Variant(cases) | Self::Result(cases) => {
                cases.iter().filter_map(|case| case.shape.as_ref()?.path_access()).max()
            }
            _ => None,
        }
    }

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
            Self::Bounded(number, bounds) => match **number {
                Self::Integer(integer) => {
                    let range = bounds.of_integer(integer);
                    format!("an integer from {} to {}", range.start(), range.end())
                }
                _ => format!("a number {bounds}"),
            },
            Self::Path(PathKind::Directory, Access::Read) => "a folder's path".into(),
            Self::Path(PathKind::Directory, Access::Write) => {
                "the path of a folder to change".into()
            }
            Self::Path(PathKind::File, Access::Read) => "a file's path".into(),
            Self::Path(PathKind::File, Access::Write) => "the path of a file to write".into(),
            Self::Map(_) => "an object".into(),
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
