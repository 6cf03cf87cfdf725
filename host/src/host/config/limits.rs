//! The `limits` tables of `toolyard.toml`.

use std::time::Duration;

use bytesize::ByteSize;
use toml::de::DeValue;

use super::value::{ConfigResult, ConfigValue};
use crate::policy::Limits;

const PER_CALL: &[&str] = &["timeout", "memory", "output", "writes", "files", "handles", "request"];
const HOST_ONLY: &[&str] = &["stack", "calls", "queue", "approval"];

/// Keeps deadlines far from where the clock's arithmetic overflows.
const LONGEST: Duration = Duration::from_hours(365 * 24);

pub(super) fn of_host(value: &ConfigValue, base: &Limits) -> ConfigResult<Limits> {
    value.table(&[PER_CALL, HOST_ONLY].concat())?;
    read(value, base)
}

pub(super) fn of_plugin(value: &ConfigValue, host: &Limits) -> ConfigResult<Limits> {
    if let Some((_, limit)) = value.entries()?.iter().find(|(key, _)| HOST_ONLY.contains(key)) {
        return Err(limit.problem("all plugins share this limit: set it under [limits]"));
    }
    value.table(PER_CALL)?;
    read(value, host)
}

fn read(table: &ConfigValue, base: &Limits) -> ConfigResult<Limits> {
    let mut limits = base.clone();
    for (key, value) in table.entries()? {
        match key {
            "timeout" => limits.timeout = duration(&value)?,
            "approval" => limits.approval = duration(&value)?,
            "memory" => limits.memory = above_zero(readable_size(&value)?, &value)?,
            "output" => limits.output = above_zero(readable_size(&value)?, &value)?,
            "request" => limits.request = above_zero(readable_size(&value)?, &value)?,
            "writes" => limits.writes = readable_size(&value)?,
            "stack" => limits.stack = readable_size(&value)?,
            "files" => limits.files = value.count()?,
            "handles" => limits.handles = above_zero(value.count()?, &value)?,
            "calls" => limits.calls = value.count()?,
            "queue" => limits.queue = value.count()?,
            _ => unreachable!("the table's keys were checked"),
        }
        limits.check().map_err(|cause| value.problem(cause))?;
    }
    Ok(limits)
}

pub(super) fn duration(value: &ConfigValue) -> ConfigResult<Duration> {
    const EXAMPLE: &str = r#"a time with its unit, such as "500ms", "30s" or "5m""#;
    let text = value.toml().as_str().ok_or_else(|| value.expected(EXAMPLE))?;
    match humantime::parse_duration(text) {
        Ok(duration) if duration > LONGEST => {
            Err(value.problem(format_args!("`{text}` is longer than a year")))
        }
        Ok(duration) => above_zero(duration, value),
        Err(_) => Err(value.problem(format_args!("expected {EXAMPLE}, not `{text}`"))),
    }
}

pub(super) fn readable_size(value: &ConfigValue) -> ConfigResult<u64> {
    const EXAMPLE: &str = r#"a size, such as "64KiB", "256MiB" or a number of bytes"#;
    match value.toml() {
        DeValue::Integer(_) => value.count(),
        DeValue::String(text) => match text.trim().parse::<ByteSize>() {
            Ok(size) => Ok(size.as_u64()),
            Err(_) => Err(value.problem(format_args!("expected {EXAMPLE}, not `{text}`"))),
        },
        _ => Err(value.expected(EXAMPLE)),
    }
}

pub(super) fn above_zero<T: Default + PartialEq>(limit: T, value: &ConfigValue) -> ConfigResult<T> {
    if limit == T::default() {
        return Err(value.problem("no call could run under a limit of 0"));
    }
    Ok(limit)
}
