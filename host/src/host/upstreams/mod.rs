//! A host's upstream servers: started from its `mcp.json` files, with their tools in the registry.

mod set;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_all;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::set::ServerSet;
use crate::host::Scope;
use crate::host::state::HostState;
use crate::runners::upstream::{ServerReport, SupervisorContext};
use crate::support::{Error, WatchedFile};
use crate::tool::tool_name;

/// How long after the start a list of tools may be held up for servers that are still connecting.
const PATIENCE: Duration = Duration::from_secs(5);

/// A host's upstream servers. Dropping this stops them.
pub(super) struct Upstreams {
    connecting: watch::Receiver<Vec<String>>,
    patient_until: Instant,
    context: SupervisorContext,
}

impl Upstreams {
    /// Reads the files, and connects to their servers in the background.
    pub fn start(host: &Arc<HostState>, files: Vec<PathBuf>) -> Result<Self, Error> {
        let (sender, reports) = mpsc::unbounded_channel();
        let warnings = host.warnings.clone();
        let context = SupervisorContext {
            warn: Arc::new(move |message| warnings.add(message)),
            reports: sender,
            tasks: TaskTracker::new(),
            stop: CancellationToken::new(),
            state: host.home.state.clone(),
            secrets: host.calls.secrets.clone(),
        };
        let to_watch = files.iter().filter(|_| host.settings.reload);
        let watched = to_watch.cloned().map(WatchedFile::new).collect();

        let mut servers = ServerSet::new(Arc::downgrade(host), context.clone(), files.clone());
        for (index, path) in files.iter().enumerate() {
            let came_with_a_skill =
                host.calls.folders.skills.iter().any(|it| path.parent() == Some(&it.folder));
            if !path.try_exists().unwrap_or(true) {
                host.warn(format!("{} does not exist, so it adds no MCP servers", path.display()));
                continue;
            }
            match servers.read(index) {
                Err(problem) if came_with_a_skill => host.warn(problem),
                outcome => outcome.map_err(Error::Config)?,
            }
        }
        servers.apply();

        let (announcer, connecting) = watch::channel(servers.connecting());
        let managing = manage(servers, reports, watched, announcer);
        context.tasks.spawn(context.stop.clone().run_until_cancelled_owned(managing));
        Ok(Self { connecting, patient_until: Instant::now() + PATIENCE, context })
    }

    /// Waits until every server has listed its tools or failed, but for a few seconds at most.
    pub async fn settled(&self) {
        if Instant::now() > self.patient_until {
            return;
        }
        let mut connecting = self.connecting.clone();
        if timeout_at(self.patient_until, connecting.wait_for(Vec::is_empty)).await.is_err() {
            for name in connecting.borrow().iter() {
                (self.context.warn)(format!(
                    "MCP server `{name}` is slow to start: its tools will come later"
                ));
            }
        }
    }

    /// Waits for as long as a server that could have a tool of this name is still connecting.
    pub async fn settled_for(&self, tool: &str) {
        let could_have = |server: &String| tool.starts_with(&tool_name(server, ""));
        let _ = self.connecting.clone().wait_for(|servers| !servers.iter().any(could_have)).await;
    }

    /// Stops the servers, and waits until their processes have gone.
    pub async fn shutdown(&self) {
        self.context.stop.cancel();
        self.context.tasks.close();
        self.context.tasks.wait().await;
    }
}

impl Scope {
    /// Waits for as long as an upstream server that could have this tool is still connecting.
    pub(crate) async fn settled_for(&self, tool: &str) {
        if let Some(upstreams) = self.state().upstreams.get() {
            upstreams.settled_for(tool).await;
        }
    }
}

impl Drop for Upstreams {
    fn drop(&mut self) {
        self.context.stop.cancel();
    }
}

async fn manage(
    mut servers: ServerSet,
    mut reports: mpsc::UnboundedReceiver<ServerReport>,
    mut files: Vec<WatchedFile>,
    connecting: watch::Sender<Vec<String>>,
) {
    loop {
        // One wait spans all reports: starting it afresh at each could starve it.
        let mut changed = std::pin::pin!(any_changed(&mut files));
        let file = loop {
            connecting.send_replace(servers.connecting());
            tokio::select! {
                Some(report) = reports.recv() => servers.receive(&report),
                file = &mut changed => break file,
            }
        };
        servers.reload(file);
    }
}

/// The index of the next file to change.
async fn any_changed(files: &mut [WatchedFile]) -> usize {
    if files.is_empty() {
        return std::future::pending().await;
    }
    select_all(files.iter_mut().map(|file| file.changed().boxed())).await.1
}
