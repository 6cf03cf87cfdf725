//! The CLI's environment. It is built up from nothing, so that the secrets of plugins and of other
//! programs stay out of it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;

use anyhow::{Context, Result, bail};

use super::dialect::AgentRun;

/// What any program needs for its terminal, language, proxy and certificates.
const COMMON: &str = "PATH USER LOGNAME SHELL TZ LANG LANGUAGE LC_* TERM TERM_PROGRAM* TERMINFO* \
                      COLORTERM NO_COLOR FORCE_COLOR CI HTTP_PROXY HTTPS_PROXY ALL_PROXY \
                      SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
                      SYSTEMROOT WINDIR COMSPEC PATHEXT";

pub(super) type Environment = BTreeMap<String, OsString>;

/// The user's variables that the CLI gets: the usual ones, and those `named` with `--env`.
pub(super) fn inherited(
    run: &AgentRun,
    named: &[String],
    ours: &Environment,
) -> Result<Environment> {
    let patterns = COMMON.split_whitespace().chain(run.cli.dialect().variables.split_whitespace());
    let is_usual = |name: &str| patterns.clone().any(|it| matches(it, &name.to_ascii_uppercase()));
    let all = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let mut variables: Environment = all.filter(|(name, _)| is_usual(name)).collect();

    for name in named {
        if name.contains('=') {
            bail!(
                "--env takes a variable's name alone, so that its value stays off the command line"
            );
        }
        if ours.contains_key(name) {
            bail!(
                "--env {name}: toolyard sets this variable itself, to keep {} to its rules",
                run.cli
            );
        }
        let value = env::var_os(name).with_context(|| format!("--env {name}: it is not set"))?;
        variables.insert(name.clone(), value);
    }
    variables.retain(|name, _| !ours.contains_key(name));
    Ok(variables)
}

/// The variables that lead the CLI to its private home, and to the bridge past any proxy.
pub(super) fn ours(run: &AgentRun) -> Environment {
    let login = &run.cli.dialect().login;
    let mut unproxied = env::var_os("NO_PROXY").or(env::var_os("no_proxy")).unwrap_or_default();
    if unproxied != "*" {
        unproxied.push(if unproxied.is_empty() { "127.0.0.1" } else { ",127.0.0.1" });
    }
    let mut variables = vec![
        ("HOME", run.home.clone().into()),
        ("TMPDIR", run.home.join("tmp").into()),
        (login.variable, run.home.join(login.folder).into()),
        ("NO_PROXY", unproxied.clone()),
        ("no_proxy", unproxied),
    ];
    if cfg!(windows) {
        let folders =
            ["USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, run.home.clone()));
        let temporary = ["TEMP", "TMP"].map(|name| (name, run.home.join("tmp")));
        variables.extend(folders.into_iter().chain(temporary).map(|(name, it)| (name, it.into())));
    }
    variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    }
}
