//! From a call's JSON arguments to component values, read as models send them.

use std::fmt;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;
use wasmtime::component::Val;

use crate::Access;
use crate::declaration::Shape;
use crate::declaration::shape::{Case, Field, Integer, SOME, quoted_names};
use crate::spelling::did_you_mean;
use crate::tool::Object;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Makes the value for a directory argument.
pub(super) type OpenDirectory<'a> = &'a mut dyn FnMut(&str, Access) -> Val;

pub(super) fn arguments(
    parameters: &[Field],
    arguments: &Object,
    open: OpenDirectory,
) -> Result<Vec<Val>, String> {
    Decoder { open }.fields(parameters, arguments, Place::Root)
}

/// Where a value stands in the arguments: `files[2].name`.
#[derive(Clone, Copy)]
enum Place<'a> {
    Root,
    Key(&'a Place<'a>, &'a str),
    Index(&'a Place<'a>, usize),
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Key(Self::Root, key) => write!(f, "{}", shortened(key)),
            Self::Key(parent, key) => write!(f, "{parent}.{}", shortened(key)),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

struct Decoder<'a> {
    open: OpenDirectory<'a>,
}

impl Decoder<'_> {
    fn fields(
        &mut self,
        fields: &[Field],
        object: &Object,
        place: Place,
    ) -> Result<Vec<Val>, String> {
        if let Some(key) = object.keys().find(|key| !fields.iter().any(|field| field.goes_by(key)))
        {
            let nearest = did_you_mean(key, fields.iter().map(|field| field.name.as_str()));
            let known = if fields.is_empty() { "none".into() } else { quoted_names(fields) };
            return Err(format!(
                "Unknown argument `{}`: expected {known}.{nearest}",
                Place::Key(&place, key)
            ));
        }
        let decode = |field: &Field| {
            let place = Place::Key(&place, &field.name);
            let mut given =
                object.iter().filter(|(key, _)| field.goes_by(key)).map(|(_, value)| value);
            match (given.next(), given.next(), &field.shape) {
                (Some(_), Some(_), _) => {
                    Err(format!("Argument `{place}` is given in two spellings."))
                }
                (Some(value), _, shape) => self.value(shape, value, place),
                (None, _, Shape::Option(_)) => Ok(Val::Option(None)),
                (None, _, shape) => {
                    Err(format!("Missing argument `{place}`: expected {}.", shape.expected()))
                }
            }
        };
        fields.iter().map(decode).collect()
    }

    fn value(&mut self, shape: &Shape, value: &Value, place: Place) -> Result<Val, String> {
        let mut decoded = self.as_given(shape, value, place)?;
        // `"5"` for 5, or an array as JSON text. A shape that takes strings has had its turn.
        if decoded.is_none()
            && !takes_strings(shape)
            && let Some(Ok(inner)) = value.as_str().map(serde_json::from_str::<Value>)
        {
            decoded = self.as_given(shape, &inner, place)?;
        }
        decoded.ok_or_else(|| {
            let given = value.to_string();
            format!(
                "Wrong argument `{place}`: expected {}, but got {}.",
                shape.expected(),
                shortened(&given)
            )
        })
    }

    /// None if the value is not of this shape. An error is about something inside it.
    fn as_given(
        &mut self,
        shape: &Shape,
        value: &Value,
        place: Place,
    ) -> Result<Option<Val>, String> {
        Ok(match (shape, value) {
            (Shape::Json, _) => Some(Val::String(value.to_string())),
            (Shape::Bool, Value::Bool(value)) => Some(Val::Bool(*value)),
            (Shape::Integer(kind), Value::Number(number)) => integer(*kind, number),
            (Shape::F32, Value::Number(number)) => {
                number.as_f64().map(|wide| wide as f32).filter(|n| n.is_finite()).map(Val::Float32)
            }
            (Shape::F64, Value::Number(number)) => number.as_f64().map(Val::Float64),
            (Shape::Char, Value::String(text)) => text.parse().ok().map(Val::Char),
            (Shape::String, Value::String(text)) => Some(Val::String(text.clone())),
            (Shape::Bytes, Value::String(text)) => BASE64
                .decode(text)
                .ok()
                .map(|bytes| Val::List(bytes.into_iter().map(Val::U8).collect())),
            (Shape::Directory(access), Value::String(path)) => Some((self.open)(path, *access)),
            (Shape::List(item), Value::Array(values)) => {
                Some(Val::List(self.items(std::iter::repeat(&**item), values, place)?))
            }
            (Shape::Tuple(items), Value::Array(values)) if items.len() == values.len() => {
                Some(Val::Tuple(self.items(items.iter(), values, place)?))
            }
            (Shape::Option(_), Value::Null) => Some(Val::Option(None)),
            (Shape::Option(inner), _) => self.present(inner, value, place)?,
            (Shape::Record(fields), Value::Object(object)) => {
                let names = fields.iter().map(|field| field.wit_name.clone());
                Some(Val::Record(names.zip(self.fields(fields, object, place)?).collect()))
            }
            (Shape::Enum(cases), _) => {
                case_named(cases, value).map(|case| Val::Enum(case.wit_name.clone()))
            }
            (Shape::Flags(cases), Value::Array(values)) => {
                let names =
                    values.iter().map(|value| Some(case_named(cases, value)?.wit_name.clone()));
                names.collect::<Option<_>>().map(Val::Flags)
            }
            (Shape::Variant(cases), _) => self
                .case(cases, value, place)?
                .map(|(case, payload)| Val::Variant(case.wit_name.clone(), payload)),
            (Shape::Result(cases), _) => self.case(cases, value, place)?.map(|(case, payload)| {
                Val::Result(if case.name == "ok" { Ok(payload) } else { Err(payload) })
            }),
            _ => None,
        })
    }

    fn items<'s>(
        &mut self,
        shapes: impl Iterator<Item = &'s Shape>,
        values: &[Value],
        place: Place,
    ) -> Result<Vec<Val>, String> {
        let items = shapes.zip(values).enumerate();
        items
            .map(|(index, (shape, value))| self.value(shape, value, Place::Index(&place, index)))
            .collect()
    }

    /// An option that is not null.
    fn present(
        &mut self,
        inner: &Shape,
        value: &Value,
        place: Place,
    ) -> Result<Option<Val>, String> {
        let inner = match inner {
            Shape::Option(_) => match only_entry(value) {
                Some((SOME, value)) => Some(self.value(inner, value, Place::Key(&place, SOME))?),
                _ => None,
            },
            _ => self.as_given(inner, value, place)?,
        };
        Ok(inner.map(|inner| Val::Option(Some(Box::new(inner)))))
    }

    fn case<'c>(
        &mut self,
        cases: &'c [Case],
        value: &Value,
        place: Place,
    ) -> Result<Chosen<'c>, String> {
        // A case that holds nothing may be given by its name alone.
        if let Some(case) = case_named(cases, value).filter(|case| case.shape.is_none()) {
            return Ok(Some((case, None)));
        }
        let Some((name, payload)) = only_entry(value) else { return Ok(None) };
        let Some(case) = cases.iter().find(|case| case.goes_by(name)) else { return Ok(None) };
        Ok(match &case.shape {
            Some(shape) => {
                Some((case, Some(Box::new(self.value(shape, payload, Place::Key(&place, name))?))))
            }
            None => payload.is_null().then_some((case, None)),
        })
    }
}

type Chosen<'c> = Option<(&'c Case, Option<Box<Val>>)>;

fn takes_strings(shape: &Shape) -> bool {
    match shape {
        Shape::Option(inner) => !matches!(**inner, Shape::Option(_)) && takes_strings(inner),
        other => matches!(other, Shape::Char | Shape::String | Shape::Bytes | Shape::Enum(_)),
    }
}

fn integer(kind: Integer, number: &serde_json::Number) -> Option<Val> {
    // Past 2^53 a float has already lost digits.
    let whole_float = || number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 2f64.powi(53));
    let value = number.as_i128().or_else(|| whole_float().map(|n| n as i128))?;
    kind.range().contains(&value).then_some(match (kind.signed, kind.bits) {
        (false, 8) => Val::U8(value as u8),
        (false, 16) => Val::U16(value as u16),
        (false, 32) => Val::U32(value as u32),
        (false, _) => Val::U64(value as u64),
        (true, 8) => Val::S8(value as i8),
        (true, 16) => Val::S16(value as i16),
        (true, 32) => Val::S32(value as i32),
        (true, _) => Val::S64(value as i64),
    })
}

fn case_named<'c>(cases: &'c [Case], value: &Value) -> Option<&'c Case> {
    let name = value.as_str()?;
    cases.iter().find(|case| case.goes_by(name))
}

fn only_entry(value: &Value) -> Option<(&str, &Value)> {
    let object = value.as_object().filter(|object| object.len() == 1)?;
    object.iter().next().map(|(key, value)| (key.as_str(), value))
}

fn shortened(text: &str) -> String {
    const LONGEST: usize = 80;
    match text.floor_char_boundary(LONGEST) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    }
}
