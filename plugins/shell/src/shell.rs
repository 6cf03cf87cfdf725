//! Runs one script.

use std::env;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use bashkit::hooks::HookAction;
use bashkit::{Bash, BashBuilder, ExecutionLimits, MemoryLimits, SessionLimits};

use crate::allowlist::Allowlist;
use crate::disk::{Disk, View};
use crate::files::Files;
use crate::script::{EXPORT_FUNCTIONS, FILL, Fill, LAUNCHER, Launcher, Nested, Script};
use crate::transcript::Transcript;
use crate::{commands, escape};

/// An `Ok` keeps the script's file changes, whatever its exit status. An `Err` drops them.
pub fn run(source: &str, output_limit: usize) -> Result<String, String> {
    let allowlist = Allowlist::new(env::var("COMMANDS").ok().as_deref());
    let workspace = env::var_os("PWD").map_or_else(|| "/".into(), PathBuf::from);
    let files = Arc::new(Files::new(workspace, allowlist.clone()));
    let script = Script::new(escape::encode(source.as_bytes()), &files)?;
    let mut bash = shell(&files, &allowlist, &script);
    let transcript = Arc::new(Mutex::new(Transcript::new(output_limit)));
    let sink = Arc::clone(&transcript);
    let running = bash.exec_streaming(
        &script.text,
        Box::new(move |out, err| {
            let [out, err] = [out, err].map(|stream| escape::decode(stream.as_bytes()));
            sink.lock().unwrap().add(&out, &err);
        }),
    );
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let result =
        runtime.map_err(|error| format!("The shell cannot start: {error}"))?.block_on(running);

    let output = transcript.lock().unwrap().to_string();
    match (allowlist.refusal(&bash), result) {
        (Some(problem), _) => Err(output + &problem),
        (None, Ok(result)) => Ok(format!("{output}[exit status {}]", result.exit_code)),
        (None, Err(error)) => Err(format!("{output}The script stopped: {error}")),
    }
}

fn shell(files: &Arc<Files>, allowlist: &Allowlist, script: &Script) -> Bash {
    let (filter, watcher) = (allowlist.clone(), allowlist.clone());
    let disk = Disk::new(files, View::Text);
    let expected = disk.expected.clone();
    let nested = Nested::new(script.is_concurrent, allowlist, &expected);
    let builder = env::vars()
        // bashkit is built without time zones, and `date` would fail on the user's.
        .filter(|(name, _)| name != "TZ")
        .fold(interpreter(disk.clone()), |builder, (name, value)| builder.env(name, value))
        // There are no programs to look for, and each look outside the workspace is a refusal.
        .env("PATH", "/dev/null")
        .env("HOME", "/tmp")
        .cwd(&files.workspace)
        .concurrent_jobs(script.is_concurrent)
        .builtin(FILL, Box::new(Fill(disk.feeds.clone())))
        .builtin(EXPORT_FUNCTIONS, Box::new(nested.clone()))
        .builtin(LAUNCHER, Box::new(Launcher))
        .builtin_filter(move |name| filter.allows(name))
        .command_resolver(Arc::new(allowlist.clone()))
        .before_tool(Box::new(move |mut event| {
            expected.clear();
            watcher.watch(&mut event);
            nested.watch(&mut event);
            commands::adjust(&mut event, &expected, &watcher);
            HookAction::Continue(event)
        }));
    commands::register(builder, files, allowlist).build()
}

/// The host limits time and memory, so bashkit's own counters would only stop honest work.
pub fn interpreter(disk: Arc<Disk>) -> BashBuilder {
    let limits = ExecutionLimits {
        max_work_units: u64::MAX,
        max_aggregate_input_bytes: u64::MAX,
        max_live_intermediate_bytes: u64::MAX,
        max_stdout_bytes: usize::MAX,
        max_stderr_bytes: usize::MAX,
        max_word_split_fields: usize::MAX,
        max_word_split_bytes: usize::MAX,
        ..ExecutionLimits::cli()
    };
    Bash::builder()
        .fs(disk)
        .rootfs(false)
        .limits(limits)
        .session_limits(SessionLimits::unlimited())
        .memory_limits(MemoryLimits::unlimited())
}
