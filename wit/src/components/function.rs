//! An exported function that can be a tool.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wit_parser::{FunctionKind, Resolve};

use super::json_names;
use super::schema::record_schema;
use crate::shape::{Field, Member, Shape, ShapeReader, apply_tags, snake_case, text};
use crate::tags::DocComment;
use crate::{Effect, Need, Stability};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// In snake_case, without the plugin's prefix.
    pub name: String,
    pub wit_name: String,
    /// The exported interface that holds it, by its full name.
    pub interface: Option<String>,
    pub group: Option<String>,
    pub group_title: Option<String>,
    pub description: String,
    pub effect: Effect,
    pub stability: Stability,
    /// Its own needs, its interface's and its world's, sorted.
    pub needs: Vec<Need>,
    pub parameters: Vec<Field>,
    pub result: Option<Shape>,
    /// Whether it stands for a WASI command, whose parameters are its arguments and its stdin.
    pub is_command: bool,
}

/// What a function inherits from the interface and the world around it.
#[derive(Clone, Default)]
pub(super) struct Surroundings {
    pub interface: Option<String>,
    pub group: Option<String>,
    pub group_title: Option<String>,
    pub stability: Stability,
    pub needs: Vec<Need>,
}

impl Function {
    /// An error says why it cannot be a tool, completing "it …".
    pub(super) fn new(
        resolve: &Resolve,
        function: &wit_parser::Function,
        docs: DocComment,
        around: Surroundings,
        is_declared: bool,
    ) -> Result<Self, String> {
        match function.kind {
            FunctionKind::Freestanding => {}
            FunctionKind::AsyncFreestanding => return Err("is async".into()),
            _ => return Err("belongs to a resource".into()),
        }
        let mut types = ShapeReader::new(resolve);
        types.reads_tags = is_declared;
        let mut parameters = types.parameters(function, &docs)?;
        apply_tags(&docs, &function.name, &mut parameters)
            .map_err(|problem| format!("has a wrong tag: {problem}"))?;
        types.reads_tags = false;
        let mut result = function.result.as_ref().map(|ty| types.shape(ty)).transpose()?;
        if result.as_ref().is_some_and(|shape| shape.path_access().is_some()) {
            return Err("returns a directory or a file".into());
        }
        if is_declared {
            json_names::apply(&mut parameters, result.as_mut())?;
        }

        let paths = parameters.iter().filter_map(|field| field.shape.path_access());
        let mut needs = [around.needs, docs.needs].concat();
        needs.extend(paths.map(Need::Workspace));
        needs.sort();
        needs.dedup();
        let name = snake_case(&function.name);
        let tool = Self {
            description: if docs.text.is_empty() { format!("Calls `{name}`.") } else { docs.text },
            name,
            wit_name: function.name.clone(),
            interface: around.interface,
            group: around.group,
            group_title: around.group_title,
            effect: docs.effect.unwrap_or_default(),
            stability: stability(&function.stability, around.stability),
            needs,
            parameters,
            result,
            is_command: false,
        };
        if let (Stability::Preliminary, Some(Shape::Record(fields))) =
            (tool.stability, tool.success())
            && fields.iter().any(|field| field.name == "preliminary")
        {
            return Err("returns a field `preliminary`, where the host puts its own marker".into());
        }
        Ok(tool)
    }

    /// Whether both stand for one export. A compiler may move a command to a later WASI 0.2.
    pub(super) fn is_same_export(&self, other: &Self) -> bool {
        (self.is_command && other.is_command)
            || (self.interface == other.interface && self.name == other.name)
    }

    pub fn input_schema(&self) -> Map<String, Value> {
        record_schema(&self.parameters)
    }

    /// None if it returns text or nothing.
    pub fn output_schema(&self) -> Option<Map<String, Value>> {
        match self.success()? {
            Shape::String => None,
            Shape::Record(fields) => Some(record_schema(fields)),
            other => {
                let mut schema = record_schema(&[Member::new("result", "", other.clone())]);
                // Here an empty option is null, as there is nothing else in the answer.
                schema["properties"]["result"] = other.schema();
                schema.insert("required".into(), vec!["result"].into());
                Some(schema)
            }
        }
    }

    /// What it returns when it does not fail.
    pub fn success(&self) -> Option<&Shape> {
        match self.result.as_ref()? {
            Shape::Result(cases) => cases[0].shape.as_ref(),
            shape => Some(shape),
        }
    }
}

/// An item's level. Nothing in a preliminary interface is more stable than it.
pub(super) fn stability(gate: &wit_parser::Stability, around: Stability) -> Stability {
    use wit_parser::Stability::{Stable, Unstable};
    match (gate, around) {
        (Unstable { .. }, _) | (_, Stability::Preliminary) => Stability::Preliminary,
        (Stable { deprecated: Some(_), .. }, _) => Stability::Deprecated,
        _ => around,
    }
}

/// Reads a doc comment. Only a declaration's tags bind: other components were not written for us.
pub(super) fn read_docs(
    docs: &wit_parser::Docs,
    parameters: &[&str],
    is_declared: bool,
) -> Result<DocComment, String> {
    match DocComment::parse(text(docs), parameters) {
        Ok(docs) if is_declared || !docs.has_value_tags() => Ok(docs),
        Err(error) if is_declared => {
            Err(format!("has a wrong tag, `{}`: {}", error.line, error.problem))
        }
        _ => Ok(DocComment { text: text(docs).to_owned(), ..DocComment::default() }),
    }
}
