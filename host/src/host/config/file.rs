//! The top level of `toolyard.toml`, with its `dirs`, `tools` and `profiles`.

use std::path::PathBuf;

use toolyard_wit::{Access, Effect, Stability};

use super::value::{ConfigResult, ConfigValue};
use super::{exec, limits, plugin};
use crate::host::settings::{Profile, Settings, ToolOverride};
use crate::policy::Approval;

const VERSION: u64 = 1;

pub(super) const KEYS: &[&str] = &[
    "version",
    "workspace",
    "hide",
    "protect",
    "expose",
    "skills",
    "mcp_config",
    "approve",
    "log_subjects",
    "dirs",
    "limits",
    "exec",
    "plugins",
    "tools",
    "profiles",
];

pub(super) const ACCESS: &[(&str, Access)] = &[("read", Access::Read), ("write", Access::Write)];

const APPROVAL: &[(&str, Approval)] = &[
    ("never", Approval::Never),
    ("destructive", Approval::Destructive),
    ("writes", Approval::Writes),
    ("always", Approval::Always),
];

const EFFECT: &[(&str, Effect)] =
    &[("read", Effect::Read), ("write", Effect::Write), ("destructive", Effect::Destructive)];

const STABILITY: &[(&str, Stability)] = &[
    ("stable", Stability::Stable),
    ("preliminary", Stability::Preliminary),
    ("deprecated", Stability::Deprecated),
];

pub(super) fn read(root: &ConfigValue, settings: &mut Settings) -> ConfigResult<()> {
    check_version(root)?;
    let file = root.table(KEYS)?;

    if let Some(workspace) = file.get("workspace") {
        settings.workspace = Some(workspace.path()?);
    }
    settings.hide.extend(file.list("hide", ConfigValue::glob)?);
    settings.protect.extend(file.list("protect", ConfigValue::glob)?);
    settings.expose.extend(file.list("expose", ConfigValue::glob)?);
    settings.skills.extend(file.list("skills", ConfigValue::path)?);
    settings.mcp_configs.extend(file.list("mcp_config", ConfigValue::path)?);
    if let Some(approve) = file.get("approve") {
        settings.approve = approve.choice(APPROVAL)?;
    }
    if let Some(log_subjects) = file.get("log_subjects") {
        settings.omit_subjects = !log_subjects.boolean()?;
    }
    // Before the plugins, whose own limits start from these.
    if let Some(value) = file.get("limits") {
        settings.limits = limits::of_host(value, &settings.limits)?;
    }
    if let Some(value) = file.get("exec") {
        exec::read(value, settings.exec.get_or_insert_default())?;
    }
    for (_, value) in file.entries("dirs")? {
        settings.dirs.push(further_folder(&value)?);
    }
    for (name, value) in file.entries("plugins")? {
        plugin::read(name, &value, settings)?;
    }
    for (name, value) in file.entries("tools")? {
        settings.tools.insert(name.to_owned(), tool_override(&value)?);
    }
    for (name, value) in file.entries("profiles")? {
        check_name(name).map_err(|cause| value.problem(cause))?;
        settings.profiles.insert(name.to_owned(), profile(&value)?);
    }
    Ok(())
}

/// Comes first, since a later version's keys would be reported as misspelt.
fn check_version(root: &ConfigValue) -> ConfigResult<()> {
    match root.entries()?.iter().find(|(key, _)| *key == "version") {
        Some((_, version)) if version.count::<u64>()? != VERSION => {
            Err(version.problem(format_args!("this toolyard reads only version {VERSION}")))
        }
        _ => Ok(()),
    }
}

fn further_folder(value: &ConfigValue) -> ConfigResult<(PathBuf, Access)> {
    let table = value.table(&["path", "access"])?;
    let access = table.optional("access", |access| access.choice(ACCESS))?;
    Ok((table.required("path")?.path()?, access.unwrap_or(Access::Read)))
}

fn tool_override(value: &ConfigValue) -> ConfigResult<ToolOverride> {
    let table = value.table(&["stability", "effect"])?;
    Ok(ToolOverride {
        stability: table.optional("stability", |stability| stability.choice(STABILITY))?,
        effect: table.optional("effect", |effect| effect.choice(EFFECT))?,
    })
}

fn profile(value: &ConfigValue) -> ConfigResult<Profile> {
    let table = value.table(&[
        "allow",
        "deny",
        "read_only",
        "dir",
        "isolated",
        "approve",
        "token_env",
        "native_agent_tools",
    ])?;
    Ok(Profile {
        allow: table.optional("allow", |allow| allow.list(ConfigValue::glob))?,
        deny: table.list("deny", ConfigValue::glob)?,
        read_only: table.switch("read_only")?,
        dir: table.optional("dir", |dir| dir.bare_path(dir.string()?))?,
        isolated: table.switch("isolated")?,
        approve: table.optional("approve", |level| level.choice(APPROVAL))?.unwrap_or_default(),
        token_env: table.optional("token_env", |name| name.parse(variable_name))?,
        native_agent_tools: table.optional("native_agent_tools", ConfigValue::boolean)?,
    })
}

/// A plugin's name becomes part of its tools' names, and a profile's part of a URL.
pub(super) fn check_name(name: &str) -> Result<(), String> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
        return Err(format!("`{name}` is no valid name: use ASCII letters, digits, `_` and `-`"));
    }
    Ok(())
}

/// The error does not repeat the text, which may be a token pasted in place of its variable.
pub(super) fn variable_name(name: &str) -> Result<String, &'static str> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err("expected the bare name of an environment variable, such as \"MY_TOKEN\"");
    }
    Ok(name.to_owned())
}
