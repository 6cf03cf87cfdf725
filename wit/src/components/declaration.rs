//! Reflection: which tools a component has, read from its bytes. Nothing here compiles or runs it.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use wit_parser::{Resolve, SourceMap, TypeDefKind, WorldId, WorldItem, WorldKey};

use super::function::{Function, Surroundings, read_docs, stability};
use super::{binary, command, imports, interpreted};
use crate::supplied::is_supplied;
use crate::{Need, Section, shape};

/// The most bytes that a plugin may have.
pub const LARGEST_COMPONENT: u64 = 512 << 20;

/// What a plugin says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub tools: Vec<Function>,
    /// The imports that hold functions or resources.
    pub imports: Vec<String>,
    /// The exports that were skipped, and why.
    pub warnings: Vec<String>,
    /// None for a component that was built without a declaration.
    pub section: Option<Section>,
    /// Whether the component exports [`interpreted::DISPATCH`], which serves any declared tool.
    pub(super) dispatches: bool,
}

/// Why a file is no plugin that this version can load.
#[derive(Debug, thiserror::Error)]
pub enum DeclarationError {
    #[error("it is not a WebAssembly file")]
    NotWasm,
    #[error("it is a core module, not a component or a WASI command: build it for wasm32-wasip2")]
    CoreModule,
    #[error("it imports `{0}`, and a core module may import only `wasi_snapshot_preview1`")]
    ModuleImport(String),
    #[error("it has {0}. That is not part of WASI 0.2, so none of it can run: build it without")]
    NewerWasi(String),
    #[error(
        "it uses WebAssembly exceptions, which toolyard does not run: build it without, as with \
         `-fno-exceptions` or `panic = \"abort\"`"
    )]
    Exceptions,
    #[error("it is a WIT package, not a component")]
    WitPackage,
    #[error("it is truncated or damaged: {0}")]
    Damaged(String),
    #[error("its declaration is wrong: {0}")]
    Wit(String),
    #[error("its declaration has format version {0}, which needs a newer toolyard")]
    TooNew(u64),
    #[error(
        "it imports `{0}`, which toolyard does not offer: a plugin may import WASI 0.2, \
         `wasi:http`, `wasi:config/store` and `toolyard:plugin@0.1`"
    )]
    Import(String),
}

/// Runs the WIT parser, which takes `/**/` for the start of a doc comment and panics.
#[doc(hidden)]
pub fn guard_parser<T>(parse: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(parse))
        .unwrap_or_else(|_| Err("the WIT parser failed. Remove any empty `/**/` comment".into()))
}

/// No component can have one, but the WIT parser lets it pass.
fn repeated_member(kind: &TypeDefKind) -> Option<&str> {
    let names: Vec<_> = match kind {
        TypeDefKind::Record(it) => it.fields.iter().map(|it| it.name.as_str()).collect(),
        TypeDefKind::Variant(it) => it.cases.iter().map(|it| it.name.as_str()).collect(),
        TypeDefKind::Enum(it) => it.cases.iter().map(|it| it.name.as_str()).collect(),
        TypeDefKind::Flags(it) => it.flags.iter().map(|it| it.name.as_str()).collect(),
        _ => return None,
    };
    let mut seen = BTreeSet::new();
    names.into_iter().find(|name| !seen.insert(*name))
}

impl Declaration {
    pub fn read(component: &[u8]) -> Result<Self, DeclarationError> {
        if wasmparser::Parser::is_core_wasm(component) {
            return command::of_module(component);
        }
        let binary::DecodedComponent { resolve, world, section } = binary::read(component)?;
        let actual = Self::reflect(&resolve, world, false)?;
        let mut declaration = match section {
            Some(section) if actual.dispatches => Self::from_section(section)?,
            Some(section) => Self::from_section(section)?.limited_to(&actual.tools),
            None => actual,
        };
        declaration.imports = imports::of(&resolve, world);
        if declaration.tools.is_empty() {
            declaration.warnings.push("it exports no function that can be a tool".into());
        }
        Ok(declaration)
    }

    /// What the component really exports, whatever its section says.
    pub fn of_exports(component: &[u8]) -> Result<Self, DeclarationError> {
        let binary::DecodedComponent { resolve, world, .. } = binary::read(component)?;
        Self::reflect(&resolve, world, false)
    }

    /// Takes a declaration at its word, and knows no imports.
    pub fn from_section(section: Section) -> Result<Self, DeclarationError> {
        let mut resolve = Resolve { all_features: true, ..Resolve::default() };
        let mut last = None;
        for files in &section.packages {
            let mut sources = SourceMap::new();
            files.iter().for_each(|file| sources.push_str(&file.name, &file.text));
            let parse = || sources.parse().map_err(|(map, error)| error.render(&map));
            let package = guard_parser(parse).map_err(DeclarationError::Wit)?;
            last = Some(
                resolve.push_group(package).map_err(|e| DeclarationError::Wit(e.to_string()))?,
            );
        }
        if let Some(name) = resolve.types.iter().find_map(|(_, it)| repeated_member(&it.kind)) {
            return Err(DeclarationError::Wit(format!("one type has `{name}` twice")));
        }
        let world = resolve
            .select_world(last.as_slice(), Some(&section.world))
            .map_err(|error| DeclarationError::Wit(error.to_string()))?;
        Ok(Self { section: Some(section), ..Self::reflect(&resolve, world, true)? })
    }

    /// What any of its tools needs. None if it does not say.
    pub fn needs(&self) -> Option<BTreeSet<Need>> {
        self.section.as_ref()?;
        Some(self.tools.iter().flat_map(|tool| tool.needs.iter().cloned()).collect())
    }

    /// The plugin's own WIT files, then those of the packages that it brings along.
    pub fn own_wit(&self) -> Option<String> {
        let packages = self.section.as_ref()?.packages.iter().rev();
        let files: Vec<_> = packages
            .filter(|files| !files.iter().any(|file| is_supplied(&file.text)))
            .flatten()
            .collect();
        Some(match files[..] {
            [only] => only.text.clone(),
            _ => {
                files.iter().map(|file| format!("// ---- {}\n{}\n", file.name, file.text)).collect()
            }
        })
    }

    pub fn check_imports(&self) -> Result<(), DeclarationError> {
        let foreign = self.imports.iter().find(|import| !imports::is_offered(import));
        foreign.map_or(Ok(()), |import| Err(DeclarationError::Import(import.clone())))
    }

    fn reflect(
        resolve: &Resolve,
        world: WorldId,
        is_declared: bool,
    ) -> Result<Self, DeclarationError> {
        let docs_of = |docs, name: &str| {
            read_docs(docs, &[], is_declared)
                .map_err(|why| DeclarationError::Wit(format!("`{name}` {why}")))
        };
        let world = &resolve.worlds[world];
        let world_docs = docs_of(&world.docs, &world.name)?;
        let in_world = Surroundings { needs: world_docs.needs, ..Default::default() };
        let mut declaration = Self::default();
        for (key, item) in &world.exports {
            let export = resolve.name_world_key(key);
            match item {
                WorldItem::Type { .. } => {}
                WorldItem::Function(function) => {
                    declaration.add(resolve, function, in_world.clone(), is_declared);
                }
                WorldItem::Interface { .. } if export == interpreted::DISPATCH => {
                    declaration.dispatches = true;
                }
                // Toolchains add these of their own accord.
                WorldItem::Interface { .. } if export.starts_with("wasi:") => {}
                WorldItem::Interface { id, stability: gate, .. } => {
                    let interface = &resolve.interfaces[*id];
                    let docs = docs_of(&interface.docs, &export)?;
                    let name = match key {
                        WorldKey::Name(name) => Some(name),
                        WorldKey::Interface(_) => interface.name.as_ref(),
                    };
                    let around = Surroundings {
                        group: name.map(|name| shape::snake_case(name)),
                        group_title: docs.text.lines().next().map(|line| line.trim().to_owned()),
                        stability: stability(
                            &interface.stability,
                            stability(gate, in_world.stability),
                        ),
                        needs: [in_world.needs.clone(), docs.needs].concat(),
                        interface: Some(export),
                    };
                    for function in interface.functions.values() {
                        declaration.add(resolve, function, around.clone(), is_declared);
                    }
                }
            }
        }
        // A component that has tools may export `run` only because its toolchain always does.
        let mut exports = world.exports.keys().map(|key| resolve.name_world_key(key));
        if declaration.tools.is_empty()
            && let Some(run) = exports.find(|export| export.starts_with(command::RUN))
        {
            declaration.tools.push(command::tool(run, &world_docs.text, in_world.needs));
        }
        Ok(declaration)
    }

    fn add(
        &mut self,
        resolve: &Resolve,
        wit: &wit_parser::Function,
        around: Surroundings,
        is_declared: bool,
    ) {
        let parameters: Vec<_> =
            wit.params.iter().map(|parameter| parameter.name.as_str()).collect();
        // componentize-py calls this once, while it builds the component.
        if wit.name == "init" && parameters.contains(&"stub-wasi") {
            return;
        }
        let tool = read_docs(&wit.docs, &parameters, is_declared)
            .and_then(|docs| Function::new(resolve, wit, docs, around, is_declared))
            .and_then(|tool| match self.tools.iter().find(|other| other.name == tool.name) {
                Some(other) => {
                    let place = other.interface.as_deref().unwrap_or("the world");
                    Err(format!("has the name of a function in {place}"))
                }
                None => Ok(tool),
            });
        match tool {
            Ok(tool) => self.tools.push(tool),
            Err(why) => self.warnings.push(format!("skipped `{}`: it {why}", wit.name)),
        }
    }

    /// Leaves out the tools that the component does not in fact export.
    fn limited_to(mut self, actual: &[Function]) -> Self {
        self.tools.retain(|tool| {
            let same = |other: &Function| other.is_same_export(tool);
            let is_exported = actual.iter().any(same);
            if !is_exported {
                self.warnings
                    .push(format!("skipped `{}`: it is declared but not exported", tool.wit_name));
            }
            is_exported
        });
        self
    }
}

/// Reads a component, refusing at once what cannot be one: a FIFO, a device or a huge file.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = std::fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    if metadata.len() > LARGEST_COMPONENT {
        let limit = LARGEST_COMPONENT >> 20;
        return Err(io::Error::other(format!(
            "it is larger than the {limit} MiB that a plugin may be"
        )));
    }
    std::fs::read(path)
}
