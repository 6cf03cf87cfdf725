//! One version of one plugin, from its bytes to its tools.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use crate::Tool;
use crate::declaration::{Declaration, Need};
use crate::grant::Grants;
use crate::host::Shared;
use crate::paths::{folder_from, real_folder};
use crate::permit::Permit;
use crate::settings::PluginSettings;
use crate::tool::{Origin, is_valid_name, tool_name};
use crate::wasm::{Binary, Code, WasmTool};

/// A component that has been read but not compiled. The bundled `coding` plugin has two.
pub(crate) struct Part {
    pub digest: String,
    pub declaration: Declaration,
    pub binary: Binary,
}

impl Part {
    pub fn from_bytes(bytes: Arc<[u8]>) -> Result<Self, String> {
        let declaration = Declaration::read(&bytes).map_err(|error| error.to_string())?;
        declaration.check_imports().map_err(|error| error.to_string())?;
        Ok(Self { digest: crate::digest::of(&bytes), declaration, binary: Binary::Plain(bytes) })
    }

    pub fn from_file(path: &Path) -> Result<Self, String> {
        let shown = path.display();
        let bytes =
            crate::declaration::read_file(path).map_err(|error| format!("{shown}: {error}"))?;
        Self::from_bytes(bytes.into()).map_err(|cause| format!("{shown}: {cause}"))
    }
}

pub(crate) struct Loaded {
    pub name: String,
    pub origin: Origin,
    /// What any of its tools needs. None if it has no declaration.
    pub needs: Option<BTreeSet<Need>>,
    pub grants: Arc<Grants>,
    pub(super) code: Vec<Arc<Code>>,
    pub(super) tools: Vec<Tool>,
}

impl Loaded {
    pub(super) fn new(
        shared: &Shared,
        origin: Origin,
        name: &str,
        settings: &PluginSettings,
        parts: Vec<Part>,
    ) -> Result<Self, String> {
        if !is_valid_name(name) {
            let rule = "a plugin's name has 1 to 64 letters, digits, `_` and `-`";
            return Err(format!("{rule}: give it one, as in `--plugin NAME=FILE`"));
        }
        let grants = Arc::new(settle(shared, settings.grants.clone())?);
        shared.keep_secret(grants.secrets.values());
        let default_prefix = name.replace('-', "_");
        let prefix = settings.prefix.as_ref().unwrap_or(&default_prefix);
        let mut loaded = Self {
            name: name.to_owned(),
            origin,
            needs: None,
            grants,
            code: Vec::new(),
            tools: Vec::new(),
        };
        for Part { digest, declaration, binary } in parts {
            for warning in &declaration.warnings {
                shared.warn(format!("plugin `{name}`: {warning}"));
            }
            if let Some(needs) = declaration.needs() {
                loaded.needs.get_or_insert_default().extend(needs);
            }
            let code = Arc::new(Code::new(shared.runtime.clone(), name, digest, binary));
            let is_declared = declaration.section.is_some();
            for function in declaration.tools {
                let permit = Permit {
                    plugin: name.into(),
                    needs: is_declared.then(|| function.needs.as_slice().into()),
                    grants: loaded.grants.clone(),
                    read_only: false,
                };
                let function = Arc::new(function);
                let runner =
                    WasmTool::new(code.clone(), function.clone(), permit, settings.limits.clone());
                let tool = Tool::new(
                    tool_name(prefix, &function.name),
                    function.description.clone(),
                    function.input_schema(),
                    loaded.origin.clone(),
                    Arc::new(runner),
                );
                loaded.tools.push(Tool {
                    group: function.group.clone().unwrap_or(tool.group),
                    group_title: function.group_title.clone(),
                    output_schema: function.output_schema(),
                    effect: function.effect,
                    stability: function.stability,
                    ..tool
                });
            }
            loaded.code.push(code);
        }
        Ok(loaded)
    }
}

/// Checks the grants, and makes their folders absolute and real.
fn settle(shared: &Shared, mut grants: Grants) -> Result<Grants, String> {
    grants.net.iter().try_for_each(|host| crate::net::check_host_rule(host))?;
    grants.secrets.values().try_for_each(crate::Secret::check)?;
    let root = shared.workspace.root();
    for (folder, _) in &mut grants.dirs {
        let wrong = |why: String| format!("cannot grant the folder {}: {why}", folder.display());
        if root.is_none() && folder.is_relative() {
            return Err(wrong("there is no workspace for it to be in".into()));
        }
        let real = root.map_or_else(|| real_folder(folder), |root| folder_from(root, folder));
        *folder = real.map_err(|error| wrong(error.to_string()))?;
    }
    // A tool that could rewrite the capture command's script would run it outside the sandbox.
    let named = grants.camera_command.iter().flatten().map(Path::new);
    named
        .filter(|path| path.is_absolute() && !path.is_dir())
        .for_each(|path| shared.workspace.guard(path));
    Ok(grants)
}
