//! The mistake of listing a real program among the commands of `run_shell`.

use crate::host::settings::Settings;

/// What people list in the hope of running it. The shell's own list is in its plugin, which is not
/// run at the start.
const PROGRAMS: &str = "bun bundle cargo cc clang cmake deno docker dotnet gcc gh git go gradle java \
    just make mvn node npm npx php pip pip3 pnpm poetry pytest ruby ruff rustc ssh tsc uv yarn";

/// A warning and no error, since the first release started with such a configuration.
pub(super) fn misplaced_programs(settings: &Settings) -> Option<String> {
    let listed = settings.plugins.get("coding")?.grants.env.get("COMMANDS")?.split_whitespace();
    let programs = listed.filter(|name| PROGRAMS.split_whitespace().any(|it| it == *name));
    let names = programs.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    let exec = crate::support::program::worded("`--exec`", "The host's `exec`");
    (!names.is_empty()).then(|| {
        format!(
            "`commands` under [plugins.coding] lists {names}, but `run_shell` starts no programs. \
             {exec}, or `allow` under [exec], offers `run_command`, which does"
        )
    })
}
