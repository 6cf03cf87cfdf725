//! What a component's bytes say about it, without compiling it.

use std::panic::catch_unwind;

use serde_json::{Value, json};
use wasmparser::{CanonicalFunction, CanonicalOption, Parser, Payload};
use wit_parser::decoding::DecodedWasm;
use wit_parser::{PackageId, PackageMetadata, Resolve, TypeDefKind, WorldId, WorldItem};

use super::{DeclarationError, joined};
use crate::{Section, section};

pub(super) struct DecodedComponent {
    /// Its real imports and exports, with the docs of its `package-docs` section.
    pub resolve: Resolve,
    pub world: WorldId,
    pub section: Option<Section>,
}

pub(super) fn read(bytes: &[u8]) -> Result<DecodedComponent, DeclarationError> {
    if !Parser::is_component(bytes) {
        return Err(match bytes {
            _ if Parser::is_core_wasm(bytes) => DeclarationError::CoreModule,
            [] => DeclarationError::Damaged("it is empty".into()),
            [0, ..] if bytes.len() < 8 => DeclarationError::Damaged("it ends in its header".into()),
            _ => DeclarationError::NotWasm,
        });
    }
    let mut declaration = None;
    let mut docs = Vec::new();
    let mut is_async = false;
    let mut without_docs = std::borrow::Cow::Borrowed(bytes);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(|error| DeclarationError::Damaged(error.to_string()))? {
            // The last one counts, so that packing a component again replaces its declaration.
            Payload::CustomSection(custom) if custom.name() == section::NAME => {
                declaration = Some(custom.data());
            }
            Payload::CustomSection(custom) if custom.name() == PackageMetadata::SECTION_NAME => {
                docs.push(custom.data());
                // The decoder fails on docs that name a real interface, so it must not find them.
                without_docs.to_mut()[custom.data_offset() as usize - 1] = b'_';
            }
            Payload::TagSection(_) => return Err(DeclarationError::Exceptions),
            Payload::ComponentCanonicalSection(functions) => {
                is_async |= functions.into_iter().flatten().any(|it| is_lifted_async(&it));
            }
            _ => {}
        }
    }

    let decoded = catch_unwind(|| wit_parser::decoding::decode(&without_docs))
        .map_err(|_| DeclarationError::Damaged("its types have no WIT form".into()))?
        .map_err(|error| DeclarationError::Damaged(format!("{error:#}")))?;
    let DecodedWasm::Component(mut resolve, world) = decoded else {
        return Err(DeclarationError::WitPackage);
    };
    let unsupported = unsupported_part(&resolve, world);
    if let Some(part) = unsupported.or_else(|| is_async.then(|| "an async export".into())) {
        return Err(DeclarationError::NewerWasi(part));
    }
    docs.iter().for_each(|docs| apply_docs(&mut resolve, world, docs));
    Ok(DecodedComponent { resolve, world, section: declaration.map(parse_section).transpose()? })
}

fn is_lifted_async(function: &CanonicalFunction) -> bool {
    matches!(function, CanonicalFunction::Lift { options, .. } if options.contains(&CanonicalOption::Async))
}

/// What WASI 0.2 does not have. The engine compiles nothing of a component that holds any of it.
fn unsupported_part(resolve: &Resolve, world: WorldId) -> Option<String> {
    let world = &resolve.worlds[world];
    let mut functions =
        world.exports.values().chain(world.imports.values()).flat_map(|item| match item {
            WorldItem::Function(function) => vec![function],
            WorldItem::Interface { id, .. } => resolve.interfaces[*id].functions.values().collect(),
            WorldItem::Type { .. } => Vec::new(),
        });
    if let Some(function) = functions.find(|function| function.kind.is_async()) {
        return Some(format!("the async function `{}`", function.name));
    }
    resolve.types.iter().find_map(|(_, ty)| match ty.kind {
        TypeDefKind::Map(..) => Some("a `map`, where a `list<tuple<map-key, T>>` would do".into()),
        TypeDefKind::Stream(_) | TypeDefKind::Future(_) | TypeDefKind::FixedLengthList(..) => {
            Some(format!("a {}", ty.kind.as_str()))
        }
        _ => None,
    })
}

fn parse_section(data: &[u8]) -> Result<Section, DeclarationError> {
    let wrong = |error: serde_json::Error| DeclarationError::Wit(error.to_string());
    let mut parts = Vec::new();
    for json in serde_json::Deserializer::from_slice(data).into_iter::<Value>() {
        let json = json.map_err(wrong)?;
        if let Some(version) = json["version"].as_u64().filter(|it| *it > section::VERSION.into()) {
            return Err(DeclarationError::TooNew(version));
        }
        parts.push(serde_json::from_value(json).map_err(wrong)?);
    }
    match <[Section; 1]>::try_from(parts) {
        Ok([only]) => Ok(only),
        Err(none) if none.is_empty() => Err(DeclarationError::Wit("it is empty".into())),
        Err(several) => joined::join(several).map_err(DeclarationError::Wit),
    }
}

/// Applies a `package-docs` section, which names neither its package nor the component's world, and
/// may describe more than the component kept. What does not fit is passed over.
fn apply_docs(resolve: &mut Resolve, world: WorldId, section: &[u8]) {
    let Some((version, json)) = section.split_first() else { return };
    let Ok(docs) = serde_json::from_slice::<Value>(json) else { return };
    let world_name = resolve.worlds[world].name.clone();
    let mut pieces = Vec::new();
    for (name, interface) in members(&docs["interfaces"]) {
        pieces.push(json!({ "interfaces": { name: interface } }));
    }
    for (_, world) in members(&docs["worlds"]) {
        for (kind, items) in members(world) {
            for (name, item) in members(items) {
                pieces.push(json!({ "worlds": { &world_name: { kind: { name: item } } } }));
            }
        }
    }
    let packages: Vec<PackageId> = resolve.packages.iter().map(|(id, _)| id).collect();
    for piece in pieces {
        let data = [&[*version], piece.to_string().as_bytes()].concat();
        let Ok(piece) = PackageMetadata::decode(&data) else { continue };
        packages.iter().for_each(|package| _ = piece.inject(resolve, *package));
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}
