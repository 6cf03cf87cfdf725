//! The part of a declaration that loading a plugin and listing its tools take. The rest of each
//! function is read when it is first needed.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toolyard_wit::{Declaration, Effect, Function, Need, Stability};

use crate::support::LazyJson;
use crate::tool::{LazySchemas, McpSchemasText, Schemas};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PluginOutline {
    pub tools: Vec<ToolOutline>,
    /// What any of its tools needs. None if it does not say.
    pub needs: Option<BTreeSet<Need>>,
    pub warnings: Vec<String>,
    /// Why only a bundled plugin may have its imports.
    pub import_error: Option<String>,
}

/// The fields are those of [`Function`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ToolOutline {
    pub name: String,
    pub description: String,
    pub group: Option<String>,
    pub group_title: Option<String>,
    pub effect: Effect,
    pub stability: Stability,
    pub needs: Vec<Need>,
    pub is_command: bool,
    pub function: Arc<LazyJson<Function>>,
    schemas: Option<Arc<McpSchemasText>>,
}

impl From<Declaration> for PluginOutline {
    fn from(declaration: Declaration) -> Self {
        Self {
            needs: declaration.needs(),
            import_error: declaration.check_imports().err().map(|error| error.to_string()),
            tools: declaration.tools.into_iter().map(ToolOutline::from).collect(),
            warnings: declaration.warnings,
        }
    }
}

impl From<Function> for ToolOutline {
    fn from(function: Function) -> Self {
        Self {
            name: function.name.clone(),
            description: function.description.clone(),
            group: function.group.clone(),
            group_title: function.group_title.clone(),
            effect: function.effect,
            stability: function.stability,
            needs: function.needs.clone(),
            is_command: function.is_command,
            function: Arc::new(function.into()),
            schemas: None,
        }
    }
}

impl ToolOutline {
    pub fn schemas(&self) -> LazySchemas {
        let function = self.function.clone();
        LazySchemas::new(move || schemas_of(&function), self.schemas.clone())
    }

    /// Writes out its schemas, so that they are kept with it.
    pub(super) fn write_schemas(&mut self) {
        self.schemas = Some(Arc::new(schemas_of(&self.function).text_for_mcp()));
    }
}

fn schemas_of(function: &Function) -> Schemas {
    Schemas { input: function.input_schema(), output: function.output_schema() }
}
