//! One version of one plugin, from its bytes to its tools.

use std::path::Path;
use std::sync::Arc;

use toolyard_files::ReadablePath;
use toolyard_wit::Declaration;

use super::declaration_cache::{Reading, kept_or_read};
use super::is_bundled;
use super::outline::PluginOutline;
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
    pub outline: PluginOutline,
    pub source: Source,
    pub binary: Binary,
}

impl PluginComponent {
    pub fn from_bytes(bytes: Arc<[u8]>, cache: &Path) -> Result<Self, String> {
        let digest = crate::support::digest::of(&bytes);
        let Reading { outline, code_digest } = kept_or_read(cache, &digest, || {
            Binary::check(&bytes)?;
            let declaration = Declaration::read(&bytes).map_err(|error| error.to_string())?;
            let code_digest = Source::digest_of_code(&bytes).unwrap_or_else(|| digest.clone());
            Ok(Reading { outline: declaration.into(), code_digest })
        })?;
        if let Some(error) = outline.import_error.clone().filter(|_| !is_bundled(&bytes)) {
            return Err(error);
        }
        let source = Source::of(&bytes, code_digest);
        Ok(Self { source, digest, outline, binary: Binary::Plain(bytes) })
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
        let declared = parts.iter().filter_map(|part| part.outline.needs.clone());
        let needs = declared.reduce(|all, more| &all | &more).map(Arc::from_iter);
        let entitlement = Entitlement { plugin: name.into(), needs, grants, is_python: false };
        let (code, tools, warnings) = Default::default();
        let mut loaded = Self { origin, entitlement, code, tools, warnings };
        for PluginComponent { digest, outline, source, binary } in parts {
            loaded.warnings.extend(outline.warnings);
            let code =
                Arc::new(PluginCode::new(state.runtime.clone(), name, digest, source, binary));
            let is_declared = outline.needs.is_some();
            if settings.description.is_some() && !outline.tools.iter().any(|it| it.is_command) {
                loaded.warnings.push("only a WASI command takes a `description`".into());
            }
            for declared in outline.tools {
                let is_bundled = matches!(loaded.origin, Origin::Bundled(_));
                let entitlement = Entitlement {
                    needs: is_declared.then(|| declared.needs.as_slice().into()),
                    is_python: is_bundled && declared.name == "run_python",
                    ..loaded.entitlement.clone()
                };
                let (function, schemas) = (declared.function.clone(), declared.schemas());
                let runner =
                    WasmTool::new(code.clone(), function, entitlement, settings.limits.clone());
                let own_description = settings.description.clone().filter(|_| declared.is_command);
                let tool = Tool::new(
                    tool_name(prefix, &declared.name),
                    own_description.unwrap_or(declared.description),
                    schemas,
                    loaded.origin.clone(),
                    Arc::new(runner),
                );
                loaded.tools.push(Tool {
                    group: declared.group.unwrap_or(tool.group),
                    group_title: declared.group_title,
                    writes_blind: is_bundled && declared.name == "save_to_file",
                    effect: declared.effect,
                    stability: declared.stability,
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
