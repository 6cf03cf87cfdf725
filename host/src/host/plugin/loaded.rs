//! One version of one plugin, from its bytes to its tools.

use std::path::Path;
use std::sync::Arc;

use toolyard_files::ReadablePath;
use toolyard_wit::Declaration;

use super::declaration_cache::{Reading, kept_or_read};
use super::is_bundled;
use crate::host::settings::PluginSettings;
use crate::host::state::HostState;
use crate::policy::{Entitlement, Grants};
use crate::runners::wasm::{Binary, PluginCode, Source, WasmTool};
use crate::support::{folder_from, program, real_folder};
use crate::tool::{Origin, Tool, is_valid_name, tool_name};

/// A component that has been read but not compiled. The bundled `coding` plugin has two.
#[derive(Clone)]
pub(crate) struct PluginComponent {
    pub digest: String,
    pub declaration: Declaration,
    pub source: Source,
    pub binary: Binary,
}

impl PluginComponent {
    pub fn from_bytes(bytes: Arc<[u8]>, cache: &Path) -> Result<Self, String> {
        let digest = crate::support::digest::of(&bytes);
        let Reading { declaration, code_digest } = kept_or_read(cache, &digest, || {
            Binary::check(&bytes)?;
            let declaration = Declaration::read(&bytes).map_err(|error| error.to_string())?;
            let code_digest = Source::digest_of_code(&bytes).unwrap_or_else(|| digest.clone());
            Ok(Reading { declaration, code_digest })
        })?;
        if let Some(error) = declaration.check_imports().err().filter(|_| !is_bundled(&bytes)) {
            return Err(error.to_string());
        }
        let source = Source::of(&bytes, code_digest);
        Ok(Self { source, digest, declaration, binary: Binary::Plain(bytes) })
    }

    pub fn from_file(path: &Path, cache: &Path) -> Result<Self, String> {
        let shown = path.readable();
        let bytes = toolyard_wit::read_file(path).map_err(|error| format!("{shown}: {error}"))?;
        Self::from_bytes(bytes.into(), cache).map_err(|cause| format!("{shown}: {cause}"))
    }
}

pub(in crate::host) struct LoadedPlugin {
    pub origin: Origin,
    /// With what any of its tools needs.
    pub entitlement: Entitlement,
    pub(super) code: Vec<Arc<PluginCode>>,
    pub(super) tools: Vec<Tool>,
    /// Given as it is installed, so that they come in the plugins' order.
    pub(super) warnings: Vec<String>,
}

impl LoadedPlugin {
    pub(super) fn new(
        state: &HostState,
        origin: Origin,
        name: &str,
        settings: &PluginSettings,
        parts: Vec<PluginComponent>,
    ) -> Result<Self, String> {
        if !is_valid_name(name) {
            let rule = "a plugin's name has 1 to 64 letters, digits, `_` and `-`";
            let how = program::worded(", as in `--plugin NAME=FILE`", "");
            return Err(format!("{rule}: give it one{how}"));
        }
        let grants = Arc::new(settle(state, settings.grants.clone())?);
        state.calls.secrets.keep(grants.secrets.values());
        let default_prefix = name.replace('-', "_");
        let prefix = settings.prefix.as_ref().unwrap_or(&default_prefix);
        let declared = parts.iter().filter_map(|part| part.declaration.needs());
        let needs = declared.reduce(|all, more| &all | &more).map(Arc::from_iter);
        let entitlement = Entitlement { plugin: name.into(), needs, grants, is_python: false };
        let (code, tools, warnings) = Default::default();
        let mut loaded = Self { origin, entitlement, code, tools, warnings };
        for PluginComponent { digest, declaration, source, binary } in parts {
            loaded.warnings.extend(declaration.warnings);
            let code =
                Arc::new(PluginCode::new(state.runtime.clone(), name, digest, source, binary));
            let is_declared = declaration.section.is_some();
            if settings.description.is_some() && !declaration.tools.iter().any(|it| it.is_command) {
                loaded.warnings.push("only a WASI command takes a `description`".into());
            }
            for mut function in declaration.tools {
                if let Some(own) = settings.description.as_ref().filter(|_| function.is_command) {
                    function.description = own.clone();
                }
                let needs = is_declared.then(|| function.needs.as_slice().into());
                let is_python =
                    function.name == "run_python" && matches!(loaded.origin, Origin::Bundled(_));
                let entitlement = Entitlement { needs, is_python, ..loaded.entitlement.clone() };
                let function = Arc::new(function);
                let runner = WasmTool::new(
                    code.clone(),
                    function.clone(),
                    entitlement,
                    settings.limits.clone(),
                );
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
                    writes_blind: function.name == "save_to_file"
                        && matches!(tool.origin, Origin::Bundled(_)),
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
fn settle(state: &HostState, mut grants: Grants) -> Result<Grants, String> {
    grants.net.iter().try_for_each(|host| crate::policy::net::check_host_rule(host))?;
    grants.secrets.values().try_for_each(crate::policy::Secret::check)?;
    let root = state.calls.workspace.root();
    for folder in grants.dirs.iter_mut().map(|(folder, _)| folder).chain(&mut grants.python_path) {
        let wrong = |why: String| format!("cannot grant the folder {}: {why}", folder.readable());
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
        .for_each(|path| state.calls.workspace.guard(path));
    Ok(grants)
}
