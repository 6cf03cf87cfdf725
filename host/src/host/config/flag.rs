//! The `--grant PLUGIN:KIND[=VALUE]` flag.

use super::expand_home;
use super::file::ACCESS;
use super::plugin::{SWITCHES, check_known, check_setting_name, host_rule};
use crate::host::settings::Settings;
use crate::policy::Grant;
use crate::support::spelling;

const KINDS: &[&str] = &["workspace", "dir", "net", "env", "state", "skills", "system", "camera"];

pub(super) fn apply(flag: &str, settings: &mut Settings) -> Result<(), String> {
    let Some((plugin, grant)) = flag.split_once(':') else {
        return Err("write PLUGIN:KIND[=VALUE], such as `notes:workspace=read`".to_owned());
    };
    let grant = match grant.split_once('=') {
        Some((kind, value)) => parse(kind, Some(value))?,
        None => parse(grant, None)?,
    };
    // A plugin may have that name too, and then comes first.
    if plugin == "exec" && !settings.plugins.contains_key(plugin) {
        let exec = settings.exec.as_mut().ok_or("real commands are off: add `--exec`")?;
        let Grant::Net(host) = grant else {
            return Err(
                "commands take only `net=HOST` here. The rest is under [exec] in toolyard.toml"
                    .into(),
            );
        };
        exec.net.push(host);
        return Ok(());
    }
    check_known(plugin, settings.plugins.keys())
        .map_err(|advice| format!("no plugin `{plugin}` is loaded. {advice}"))?;
    settings.plugins.entry(plugin.to_owned()).or_default().grants.add(grant);
    Ok(())
}

fn parse(kind: &str, value: Option<&str>) -> Result<Grant, String> {
    if let Some((_, grant)) = SWITCHES.into_iter().find(|(switch, _)| *switch == kind) {
        return value.map_or(Ok(grant), |_| Err(format!("`{kind}` takes no value")));
    }
    match kind {
        "workspace" => {
            let access = value.ok_or("write `workspace=read` or `workspace=write`")?;
            spelling::choose(access, ACCESS).map(Grant::Workspace)
        }
        "dir" => {
            // From the right, since a Windows path has a colon of its own.
            let (path, access) = value
                .and_then(|value| value.rsplit_once(':'))
                .filter(|(path, _)| !path.is_empty())
                .ok_or("write `dir=PATH:read` or `dir=PATH:write`")?;
            Ok(Grant::Dir(expand_home(path)?, spelling::choose(access, ACCESS)?))
        }
        "net" => host_rule(value.ok_or("write `net=HOST`, or `net=*`")?).map(Grant::Net),
        "env" => {
            let setting = value.and_then(|value| value.split_once('='));
            let (name, value) = setting.ok_or("write `env=NAME=VALUE`")?;
            check_setting_name(name)?;
            Ok(Grant::Env(name.to_owned(), value.to_owned()))
        }
        "secret" | "secrets" => {
            Err("a secret is granted in toolyard.toml, in its plugin's table: \
                                     secrets.NAME = { env = \"VARIABLE\", host = \"HOST\" }"
                .to_owned())
        }
        _ => Err(format!("unknown kind `{kind}`. {}", spelling::advice(kind, KINDS))),
    }
}
