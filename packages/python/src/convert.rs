//! Errors, words and numbers on their way between the two languages.

use std::io;
use std::time::Duration;

use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use toolyard::Error;

/// One of the exceptions in `toolyard/_errors.py`, or an `OSError`.
pub fn exception(error: Error) -> PyErr {
    let class = match &error {
        Error::Io { source, .. } => return io::Error::new(source.kind(), error.to_string()).into(),
        Error::UnknownTool(_) => "UnknownToolError",
        Error::Config(_) | Error::NameClash { .. } => "ConfigError",
        Error::Plugin { .. } => "PluginError",
        Error::Files(_) => "WorkspaceError",
        _ => "Error",
    };
    Python::attach(|py| {
        let made = py.import("toolyard._errors")?.getattr(class)?.call1((error.to_string(),))?;
        Ok(PyErr::from_value(made))
    })
    .unwrap_or_else(|failure: PyErr| failure)
}

pub fn mistake(problem: String) -> PyErr {
    exception(Error::Config(problem))
}

/// A word such as `read`, as the value of the argument `name`.
pub fn choice<T: DeserializeOwned>(name: &str, word: &str) -> PyResult<T> {
    serde_json::from_value(word.into()).map_err(|error| mistake(format!("`{name}`: {error}")))
}

pub fn seconds(name: &str, seconds: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| mistake(format!("`{name}` is {seconds}, which is no number of seconds")))
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the library's values serialise")
}
