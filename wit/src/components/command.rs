//! A WASI command, which is one tool: `run`.

use wasmparser::{Parser, Payload};

use super::function::Function;
use crate::shape::{Member, Shape};
use crate::{Declaration, DeclarationError, Effect, Need, Stability};

/// What a WASI 0.2 command exports, less the last number of its version.
pub(super) const RUN: &str = "wasi:cli/run@0.2.";
/// The one module that a WASI 0.1 command imports.
pub const PREVIEW_1: &str = "wasi_snapshot_preview1";

/// `export` is the full name of its `wasi:cli/run`.
pub(super) fn tool(export: String, description: &str, mut needs: Vec<Need>) -> Function {
    let optional = |name, docs, shape| Member::new(name, docs, Shape::Option(Box::new(shape)));
    needs.sort();
    needs.dedup();
    Function {
        name: "run".into(),
        wit_name: "run".into(),
        interface: Some(export),
        group: None,
        group_title: None,
        description: match description {
            "" => "Runs this command-line program, and gives what it prints.".into(),
            own => own.into(),
        },
        effect: Effect::Write,
        stability: Stability::Stable,
        needs,
        parameters: vec![
            optional(
                "args",
                "Its arguments, one to an item. No shell reads them.",
                Shape::List(Box::new(Shape::String)),
            ),
            optional("stdin", "Its standard input.", Shape::String),
        ],
        result: Some(Shape::String),
        is_command: true,
    }
}

/// Reads a core module, which is a plugin only if it is a WASI 0.1 command.
pub(super) fn of_module(bytes: &[u8]) -> Result<Declaration, DeclarationError> {
    let damaged =
        |error: wasmparser::BinaryReaderError| DeclarationError::Damaged(error.to_string());
    let (mut has_start, mut foreign) = (false, None);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(damaged)? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import.map_err(damaged)?;
                    if import.module != PREVIEW_1 {
                        foreign
                            .get_or_insert_with(|| format!("{}::{}", import.module, import.name));
                    }
                }
            }
            Payload::ExportSection(exports) => {
                has_start = exports.into_iter().flatten().any(|export| export.name == "_start");
            }
            Payload::TagSection(_) => return Err(DeclarationError::Exceptions),
            _ => {}
        }
    }
    match (has_start, foreign) {
        (false, _) => Err(DeclarationError::CoreModule),
        (true, Some(import)) => Err(DeclarationError::ModuleImport(import)),
        (true, None) => {
            let tools = vec![tool(format!("{RUN}0"), "", Vec::new())];
            Ok(Declaration { tools, imports: vec![PREVIEW_1.into()], ..Declaration::default() })
        }
    }
}
