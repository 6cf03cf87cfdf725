//! The `[exec]` table.

use super::file::variable_name;
use super::limits::{above_zero, duration, readable_size};
use super::plugin::host_rule;
use super::value::{ConfigResult, ConfigValue};
use crate::policy::Exec;

const KEYS: &[&str] = &["allow", "net", "read", "env", "caches", "timeout", "processes", "disk"];

pub(super) fn read(value: &ConfigValue, exec: &mut Exec) -> ConfigResult<()> {
    let table = value.table(KEYS)?;
    let checked = |value: &ConfigValue, check: fn(&str) -> Result<(), String>| {
        value.parse(|text| check(text).map(|()| text.to_owned()))
    };
    if let Some(allow) = table.get("allow") {
        let entries = allow.list(|entry| checked(entry, Exec::check_allowed))?;
        exec.allow.get_or_insert_default().extend(entries);
    }
    exec.net.extend(table.list("net", |rule| rule.parse(host_rule))?);
    exec.read.extend(table.list("read", ConfigValue::path)?);
    exec.env.extend(table.list("env", |name| name.parse(variable_name))?);
    exec.caches.extend(table.list("caches", |folder| checked(folder, Exec::check_cache))?);
    exec.timeout = table.optional("timeout", duration)?.unwrap_or(exec.timeout);
    let processes = table.optional("processes", |it| above_zero(it.count()?, it))?;
    exec.processes = processes.unwrap_or(exec.processes);
    let disk = table.optional("disk", |it| above_zero(readable_size(it)?, it))?;
    exec.disk = disk.unwrap_or(exec.disk);
    Ok(())
}
