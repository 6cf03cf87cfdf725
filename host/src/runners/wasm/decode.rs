//! From a call's JSON arguments to component values, read as models send them.

use std::fmt;
use std::path::Path;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;
use toolyard_files::{ReadablePath, guest_path, host_path};
use toolyard_wit::shape::{Case, Field, Integer, Member, PathKind, SOME, only_entry, quoted_names};
use toolyard_wit::{Access, Shape};
use wasmtime::component::Val;

use crate::support::loose_json::{as_content, is_bookkeeping, meant, reread, shortened};
use crate::support::patch_paths::convert_patch_paths;
use crate::support::spelling::did_you_mean;
use crate::tool::JsonObject;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A file or directory stands as its path, until [`each_path`] puts a handle in its place.
pub(super) fn arguments(parameters: &[Field], arguments: &JsonObject) -> Result<Vec<Val>, String> {
    fields(parameters, arguments, ArgumentPath::Root)
}

/// The bundled tools take paths as text, and a guest would read `a\b` as one name.
pub(super) fn with_forward_slashes(parameters: &[Field], values: &mut [Val]) {
    let convert = |typed: &str| {
        let path = host_path(typed);
        let plain = path.readable();
        // A share, or a root with no drive.
        let is_misread = plain.contains('\\') || path.has_root() != Path::new(&*plain).has_root();
        if is_misread { guest_path(&path) } else { plain }.into_owned()
    };
    for (field, value) in parameters.iter().zip(values) {
        let value = if let Val::Option(Some(inner)) = value { &mut **inner } else { value };
        if let Val::String(typed) = value
            && typed.contains('\\')
        {
            match &*field.wit_name {
                "path" | "source" | "destination" => *typed = convert(typed),
                "glob" if typed.starts_with(r"\\") => *typed = convert(typed),
                "glob" => *typed = typed.replace('\\', "/"),
                "patch" => *typed = convert_patch_paths(typed, convert),
                _ => {}
            }
        }
    }
}

/// What an interpreted plugin gives back.
pub(super) fn returned(shape: &Shape, value: &Value) -> Result<Val, String> {
    loosely(shape, value, ArgumentPath::Result)
}

/// Visits the files and directories in a decoded value, in their order.
pub(super) fn each_path(
    shape: &Shape,
    value: &mut Val,
    visit: &mut dyn FnMut(&mut Val, PathKind, Access),
) {
    let mut payload = |case: Option<&Case>, value: &mut Val| {
        if let Some(shape) = case.and_then(|case| case.shape.as_ref()) {
            each_path(shape, value, visit);
        }
    };
    match (shape, value) {
        _ if shape.path_access().is_none() => {}
        (Shape::Variant(cases), Val::Variant(name, Some(value))) => {
            payload(cases.iter().find(|case| case.wit_name == *name), value);
        }
        (Shape::Result(cases), Val::Result(Ok(Some(value)))) => payload(cases.first(), value),
        (Shape::Result(cases), Val::Result(Err(Some(value)))) => payload(cases.last(), value),
        (Shape::Path(kind, access), value) => visit(value, *kind, *access),
        (Shape::Map(item), Val::List(entries)) => {
            for entry in entries {
                if let Val::Tuple(pair) = entry {
                    each_path(item, &mut pair[1], visit);
                }
            }
        }
        (Shape::Option(inner), Val::Option(Some(value))) => each_path(inner, value, visit),
        (Shape::List(item), Val::List(values)) => {
            values.iter_mut().for_each(|value| each_path(item, value, visit));
        }
        (Shape::Tuple(items), Val::Tuple(values)) => {
            items.iter().zip(values).for_each(|(item, value)| each_path(item, value, visit));
        }
        (Shape::Record(fields), Val::Record(values)) => {
            for (field, (_, value)) in fields.iter().zip(values) {
                each_path(&field.shape, value, visit);
            }
        }
        _ => {}
    }
}

/// Where a value stands in the arguments: `files[2].name`.
#[derive(Clone, Copy)]
enum ArgumentPath<'a> {
    Root,
    /// In place of `Root`, for a returned value.
    Result,
    Key(&'a ArgumentPath<'a>, &'a str),
    Index(&'a ArgumentPath<'a>, usize),
}

impl ArgumentPath<'_> {
    fn noun(self) -> &'static str {
        match self {
            Self::Root => "argument",
            Self::Result => "value",
            Self::Key(parent, _) | Self::Index(parent, _) => parent.noun(),
        }
    }
}

impl fmt::Display for ArgumentPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Result => f.write_str("result"),
            Self::Key(Self::Root, key) => write!(f, "{}", shortened(key)),
            Self::Key(parent, key) => write!(f, "{parent}.{}", shortened(key)),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

fn fields(known: &[Field], object: &JsonObject, place: ArgumentPath) -> Result<Vec<Val>, String> {
    let noun = place.noun();
    let read = object.iter().map(|(key, value)| (key, member_named(known, key), value));
    let read: Vec<_> = read.collect();
    let is_ignored = |key: &str| matches!(place, ArgumentPath::Root) && is_bookkeeping(key);
    if let Some((key, ..)) = read.iter().find(|(key, field, _)| field.is_none() && !is_ignored(key))
    {
        let nearest = did_you_mean(key, known.iter().map(|field| field.name.as_str()));
        let expected = if known.is_empty() { "none".into() } else { quoted_names(known) };
        return Err(format!(
            "Unknown {noun} `{}`: expected {expected}.{nearest}",
            ArgumentPath::Key(&place, key)
        ));
    }
    let decode = |field: &Field| {
        let place = ArgumentPath::Key(&place, &field.name);
        let given = read.iter().filter(|(_, it, _)| it.is_some_and(|it| it.name == field.name));
        let mut given = given.map(|(.., value)| *value);
        // Strict model APIs send null for what the model leaves out.
        let first = given.next().filter(|value| {
            !value.is_null() || field.default.is_none() || field.shape == Shape::Json
        });
        match (first.or(field.default.as_ref()), given.next(), &field.shape) {
            (Some(_), Some(_), _) => Err(format!("Argument `{place}` is given in two spellings.")),
            (Some(value), _, shape) => {
                let text = takes_text(shape).then(|| as_content(&field.name, value)).flatten();
                loosely(shape, text.as_ref().unwrap_or(value), place)
            }
            (None, _, Shape::Option(_)) => Ok(Val::Option(None)),
            (None, _, shape) => {
                Err(format!("Missing {noun} `{place}`: expected {}.", shape.expected()))
            }
        }
    };
    known.iter().map(decode).collect()
}

fn loosely(shape: &Shape, value: &Value, place: ArgumentPath) -> Result<Val, String> {
    let mut decoded = as_given(shape, value, place)?;
    // `"5"` for 5, or an array as JSON text. A shape that takes strings has had its turn.
    if decoded.is_none()
        && !takes_strings(shape)
        && let Some(inner) = reread(value)
    {
        decoded = as_given(shape, &inner, place)?;
    }
    decoded.ok_or_else(|| {
        let given = value.to_string();
        format!(
            "Wrong {} `{place}`: expected {}, but got {}.",
            place.noun(),
            shape.expected(),
            shortened(&given)
        )
    })
}

/// None if the value is not of this shape. An error is about something inside it.
fn as_given(shape: &Shape, value: &Value, place: ArgumentPath) -> Result<Option<Val>, String> {
    Ok(match (shape, value) {
        (Shape::Json, _) => Some(Val::String(value.to_string())),
        (Shape::Bool, Value::Bool(value)) => Some(Val::Bool(*value)),
        (Shape::Integer(kind), Value::Number(number)) => integer(*kind, number),
        (Shape::F32, Value::Number(number)) => {
            number.as_f64().map(|wide| wide as f32).filter(|n| n.is_finite()).map(Val::Float32)
        }
        (Shape::F64, Value::Number(number)) => number.as_f64().map(Val::Float64),
        (Shape::Bounded(inner, bounds), Value::Number(number)) if bounds.contains(number) => {
            as_given(inner, value, place)?
        }
        (Shape::Map(item), Value::Object(object)) => {
            let entry = |(key, value): (&String, &Value)| {
                let value = loosely(item, value, ArgumentPath::Key(&place, key))?;
                Ok(Val::Tuple(vec![Val::String(key.clone()), value]))
            };
            Some(Val::List(object.iter().map(entry).collect::<Result<_, String>>()?))
        }
        (Shape::Char, Value::String(text)) => text.parse().ok().map(Val::Char),
        (Shape::String | Shape::Path(..), Value::String(text)) => Some(Val::String(text.clone())),
        (Shape::Bytes, Value::String(text)) => BASE64
            .decode(text)
            .ok()
            .map(|bytes| Val::List(bytes.into_iter().map(Val::U8).collect())),
        (Shape::List(item), Value::Array(values)) => {
            Some(Val::List(items(std::iter::repeat(&**item), values, place)?))
        }
        (Shape::Tuple(shapes), Value::Array(values)) if shapes.len() == values.len() => {
            Some(Val::Tuple(items(shapes.iter(), values, place)?))
        }
        (Shape::Option(_), Value::Null) => Some(Val::Option(None)),
        (Shape::Option(inner), _) => present(inner, value, place)?,
        (Shape::Record(known), Value::Object(object)) => {
            let wit_names = known.iter().map(|field| field.wit_name.clone());
            Some(Val::Record(wit_names.zip(fields(known, object, place)?).collect()))
        }
        (Shape::Enum(cases), _) => {
            case_named(cases, value).map(|case| Val::Enum(case.wit_name.clone()))
        }
        (Shape::Flags(cases), Value::Array(values)) => {
            let wit_names =
                values.iter().map(|value| Some(case_named(cases, value)?.wit_name.clone()));
            wit_names.collect::<Option<_>>().map(Val::Flags)
        }
        (Shape::Variant(cases), _) => case(cases, value, place)?
            .map(|(case, payload)| Val::Variant(case.wit_name.clone(), payload)),
        (Shape::Result(cases), _) => case(cases, value, place)?.map(|(case, payload)| {
            Val::Result(if case.name == "ok" { Ok(payload) } else { Err(payload) })
        }),
        _ => None,
    })
}

fn items<'s>(
    shapes: impl Iterator<Item = &'s Shape>,
    values: &[Value],
    place: ArgumentPath,
) -> Result<Vec<Val>, String> {
    let items = shapes.zip(values).enumerate();
    items
        .map(|(index, (shape, value))| loosely(shape, value, ArgumentPath::Index(&place, index)))
        .collect()
}

/// An option that is not null.
fn present(inner: &Shape, value: &Value, place: ArgumentPath) -> Result<Option<Val>, String> {
    let inner = match inner {
        Shape::Option(_) => match only_entry(value) {
            Some((SOME, value)) => Some(loosely(inner, value, ArgumentPath::Key(&place, SOME))?),
            _ => None,
        },
        _ => as_given(inner, value, place)?,
    };
    Ok(inner.map(|inner| Val::Option(Some(Box::new(inner)))))
}

fn case<'c>(
    cases: &'c [Case],
    value: &Value,
    place: ArgumentPath,
) -> Result<ChosenCase<'c>, String> {
    // A case that holds nothing may be given by its name alone.
    if let Some(case) = case_named(cases, value).filter(|case| case.shape.is_none()) {
        return Ok(Some((case, None)));
    }
    let Some((name, payload)) = only_entry(value) else { return Ok(None) };
    let Some(case) = member_named(cases, name) else { return Ok(None) };
    Ok(match &case.shape {
        Some(shape) => {
            Some((case, Some(Box::new(loosely(shape, payload, ArgumentPath::Key(&place, name))?))))
        }
        None => payload.is_null().then_some((case, None)),
    })
}

type ChosenCase<'c> = Option<(&'c Case, Option<Box<Val>>)>;

fn takes_text(shape: &Shape) -> bool {
    match shape {
        Shape::Option(inner) => **inner == Shape::String,
        other => *other == Shape::String,
    }
}

fn takes_strings(shape: &Shape) -> bool {
    match shape {
        Shape::Option(inner) => !matches!(**inner, Shape::Option(_)) && takes_strings(inner),
        other => matches!(other, Shape::Char | Shape::String | Shape::Bytes | Shape::Enum(_)),
    }
}

fn integer(kind: Integer, number: &serde_json::Number) -> Option<Val> {
    let value = number.as_i128()?;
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
    let text = if value.is_number() { &value.to_string() } else { value.as_str()? };
    // Other spellings are forgiven only in words: `-1` is not `1`, nor `1M` `1m`.
    let is_word = |name: &str| name.starts_with(|it: char| it.is_ascii_alphabetic());
    member_named(cases, text).filter(|it| it.name == text || is_word(&it.name) && is_word(text))
}

fn member_named<'m, T>(members: &'m [Member<T>], given: &str) -> Option<&'m Member<T>> {
    let name = meant(given, members.iter().map(|member| member.name.as_str()))?;
    members.iter().find(|member| member.name == name)
}
