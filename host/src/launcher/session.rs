//! One run from start to end: the bridge, the private home, the CLI, and what outlasts it.

use std::path::Path;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::process::Child;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use toolyard_files::{ReadablePath, create_private_dir};

use super::home::PrivateHome;
use super::launch::Launch;
use super::login::LentLogin;
use super::{RunAddresses, say};
use crate::host::Scope;
use crate::mcp::http::{Auth, HttpServer, Token};
use crate::support::signals::{self, Catch, Signals};

/// A refresh revokes the old login, so other sessions need the new one before this run ends.
const LOGIN_CHECK: Duration = Duration::from_secs(2);

pub(super) async fn run(
    scope: &Scope,
    homes: &Path,
    plan: impl FnOnce(RunAddresses) -> Result<Launch>,
) -> Result<ExitCode> {
    let token = Token::generate()?;
    // Over HTTP, since a server that the CLI started would inherit its confinement.
    let address = ([127, 0, 0, 1], 0).into();
    let bridge = HttpServer::bind(address, scope.clone(), Auth::Bearer(token.clone())).await?;
    let no_home = || format!("cannot make a private home in {}", homes.readable());
    let home = PrivateHome::create(homes).with_context(no_home)?;
    let launch = plan(RunAddresses {
        home: home.path().into(),
        url: bridge.url(),
        token: token.reveal().into(),
    })?;
    let (dialect, max_silence) = (launch.run.cli.dialect(), launch.run.max_silence);

    let mut signals = Signals::catch(Catch::ForChild)?;
    create_private_dir(&launch.run.conversations).with_context(no_home)?;
    home.furnish(&launch.setup).with_context(no_home)?;
    let mut login = LentLogin::lend(&dialect.login, &home)?;
    let stop = CancellationToken::new();
    let _stop_on_return = stop.clone().drop_guard();
    tokio::spawn(bridge.run(stop.cancelled_owned()));

    launch.notices().into_iter().for_each(say);
    let status = attend(launch.spawn()?, &mut signals, &mut login).await?;
    if let Some(Err(error)) = login.as_mut().map(LentLogin::bring_back) {
        say(format!("{error:#}"));
    }

    let silence = humantime::format_duration(max_silence);
    if (dialect.gave_up)(home.path()) {
        say(format!(
            "gave up on a subagent after {silence} of silence: its work may be unfinished."
        ));
    }
    if !let_calls_finish(scope, &mut signals, max_silence).await {
        say(format!("gave up on a call after {silence} more: its changes were dropped."));
    }
    Ok(signals::exit_code(status))
}

async fn attend(
    mut cli: Child,
    signals: &mut Signals,
    login: &mut Option<LentLogin>,
) -> Result<ExitStatus> {
    let mut login_check = tokio::time::interval(LOGIN_CHECK);
    loop {
        tokio::select! {
            status = cli.wait() => return Ok(status?),
            signal = signals.next() => Signals::forward(signal, &cli),
            // A failure is reported after the run, when the terminal is ours again.
            _ = login_check.tick() => drop(login.as_mut().map(LentLogin::bring_back)),
        }
    }
}

/// False if one had to be given up on. A signal ends the wait.
async fn let_calls_finish(scope: &Scope, signals: &mut Signals, max_silence: Duration) -> bool {
    if timeout(Duration::from_millis(500), scope.idle()).await.is_ok() {
        return true;
    }
    say("waiting for the calls that are still running. Ctrl-C cancels them.");
    tokio::select! {
        finished = timeout(max_silence, scope.idle()) => finished.is_ok(),
        _ = signals.next() => true,
    }
}
