//! A `[plugins.NAME]` table of `toolyard.toml`.

use toml::de::DeValue;

use super::file::{ACCESS, check_name, variable_name};
use super::limits;
use super::value::{ConfigResult, ConfigTable, ConfigValue};
use crate::host::settings::{PluginSource, Settings};
use crate::policy::{Grant, Grants, Secret, net};
use crate::support::spelling;

const KEYS: &[&str] = &[
    "source",
    "prefix",
    "description",
    "workspace",
    "dirs",
    "net",
    "env",
    "secrets",
    "state",
    "skills",
    "system",
    "camera",
    "camera_command",
    "commands",
    "python_path",
    "limits",
];

/// The grants that have no value: a plugin has them or not.
pub(super) const SWITCHES: [(&str, Grant); 4] = [
    ("state", Grant::State),
    ("skills", Grant::Skills),
    ("system", Grant::System),
    ("camera", Grant::Camera),
];

pub(super) fn read(name: &str, value: &ConfigValue, settings: &mut Settings) -> ConfigResult<()> {
    check_name(name).map_err(|cause| value.problem(cause))?;
    let table = value.table(KEYS)?;
    let plugin = settings.plugins.entry(name.to_owned()).or_default();

    // A source that is already there came from `--plugin`, which wins.
    plugin.source = plugin.source.take().or(table.optional("source", source)?);
    if let Some(prefix) = table.get("prefix") {
        plugin.prefix = Some(prefix.parse(|text| match text {
            "" => Ok(String::new()),
            _ => check_name(text).map(|()| text.to_owned()),
        })?);
    }
    if let Some(description) = table.get("description") {
        plugin.description = Some(description.string()?.to_owned());
    }
    if let Some(limits) = table.get("limits") {
        plugin.limits = Some(limits::of_plugin(limits, &settings.limits)?);
    }
    read_grants(&table, &mut plugin.grants)?;

    if plugin.source.is_none() {
        check_known(name, []).map_err(|advice| {
            value.problem(format_args!("it has no `source`, and is not bundled. {advice}"))
        })?;
        check_nothing_withheld(&table)?;
    }
    Ok(())
}

/// The error is advice on which plugin was meant: a bundled one, or one of the `others`.
pub(super) fn check_known<'a>(
    name: &str,
    others: impl IntoIterator<Item = &'a String>,
) -> Result<(), String> {
    let mut known: Vec<String> = others.into_iter().cloned().collect();
    #[cfg(feature = "bundled")]
    known.extend(crate::host::plugin::bundled::all().into_keys());
    known.sort();
    known.dedup();
    match &known.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        known if known.contains(&name) => Ok(()),
        [] => Err("This build has no bundled plugins.".to_owned()),
        known => Err(spelling::advice(name, known)),
    }
}

/// `system = false` would look like a restriction, and be none.
fn check_nothing_withheld(table: &ConfigTable) -> ConfigResult<()> {
    let mut switches = ["state", "skills", "system"].into_iter().filter_map(|key| table.get(key));
    match switches.find(|switch| switch.toml().as_bool() == Some(false)) {
        Some(off) => {
            Err(off.problem("a bundled plugin always has this: `deny` its tools in a profile"))
        }
        None => Ok(()),
    }
}

fn source(value: &ConfigValue) -> ConfigResult<PluginSource> {
    match value.string()?.split_once("://") {
        None => value.path().map(PluginSource::File),
        Some(("oci", reference)) if !reference.is_empty() => {
            Ok(PluginSource::Oci(reference.to_owned()))
        }
        Some(_) => Err(value.problem("expected a file's path, or `oci://REGISTRY/NAME:TAG`")),
    }
}

fn read_grants(table: &ConfigTable, grants: &mut Grants) -> ConfigResult<()> {
    if let Some(access) = table.get("workspace") {
        grants.add(Grant::Workspace(access.choice(ACCESS)?));
    }
    for (path, access) in table.entries("dirs")? {
        grants.add(Grant::Dir(access.bare_path(path)?, access.choice(ACCESS)?));
    }
    grants.net.extend(table.list("net", |host| host.parse(host_rule))?);
    for (name, value) in table.entries("env")? {
        check_setting_name(name).map_err(|cause| value.problem(cause))?;
        grants.add(Grant::Env(name.to_owned(), setting(&value)?));
    }
    for (name, value) in table.entries("secrets")? {
        grants.add(Grant::Secret(name.to_owned(), secret(&value)?));
    }
    for (key, grant) in SWITCHES {
        if table.switch(key)? {
            grants.add(grant);
        }
    }
    if let Some(command) = table.get("camera_command") {
        grants.camera_command = Some(command_line(command)?);
    }
    grants.python_path.extend(table.list("python_path", |folder| folder.path())?);
    if let Some(commands) = table.get("commands") {
        let names = commands.list(|name| name.parse(command_name))?;
        grants.add(Grant::Env("COMMANDS".to_owned(), names.join(" ")));
    }
    Ok(())
}

pub(super) fn host_rule(rule: &str) -> Result<String, String> {
    net::check_host_rule(rule).map(|()| rule.to_owned())
}

pub(super) fn check_setting_name(name: &str) -> Result<(), &'static str> {
    if name.is_empty() || name.contains(['=', '\0']) {
        return Err("a setting needs a name, with no `=` in it");
    }
    Ok(())
}

fn setting(value: &ConfigValue) -> ConfigResult<String> {
    match value.toml() {
        DeValue::Integer(number) => Ok(number.to_string()),
        DeValue::Float(number) => Ok(number.to_string()),
        DeValue::Boolean(switch) => Ok(switch.to_string()),
        _ => value.string().map(str::to_owned),
    }
}

fn secret(value: &ConfigValue) -> ConfigResult<Secret> {
    if !value.toml().is_table() {
        return Err(value.expected(r#"{ env = "VARIABLE", host = "HOST" }"#));
    }
    let table = value.table(&["env", "host", "header", "query", "format"])?;
    let host = table.required("host")?.parse(host_rule)?;
    let env = table.required("env")?;
    let variable = env.parse(variable_name)?;
    let Ok(content) = std::env::var(&variable) else {
        return Err(env.problem(format_args!("the environment variable {variable} is not set")));
    };

    let mut secret = Secret::new(content, host);
    secret = match (table.get("header"), table.get("query")) {
        (Some(_), Some(query)) => return Err(query.problem("give `header` or `query`, not both")),
        (Some(header), None) => secret.header(header.string()?),
        (None, Some(query)) => secret.query(query.string()?),
        (None, None) => secret,
    };
    if let Some(format) = table.get("format") {
        secret = secret.format(format.string()?);
    }
    secret.check().map_err(|cause| value.problem(cause))?;
    Ok(secret)
}

/// A list of words, or one string that is split as a shell would. No shell runs it.
fn command_line(value: &ConfigValue) -> ConfigResult<Vec<String>> {
    let words = match value.toml().as_str() {
        Some(line) => shlex::split(line).ok_or_else(|| value.problem("a quote is not closed"))?,
        None => value.list(|word| word.string().map(str::to_owned))?,
    };
    if words.is_empty() {
        return Err(value.problem("the command is empty"));
    }
    Ok(words)
}

fn command_name(name: &str) -> Result<&str, String> {
    if name.is_empty() || name.contains(char::is_whitespace) {
        return Err(format!("`{name}` is not one command's name: list names, without arguments"));
    }
    Ok(name)
}
