//! A host's upstream servers: from its `mcp.json` files or from code, with their tools in the registry.

mod set;
mod spec;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_all;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolyard_files::ReadablePath;

use self::set::ServerSet;
pub use self::spec::McpServer;
use crate::host::state::HostState;
use crate::host::{Host, Scope};
use crate::runners::upstream::{ServerReport, SupervisorContext, mcp_json};
use crate::support::{Error, WatchedFile, Workers};
use crate::tool::{is_valid_name, tool_name};

/// How long after the start a list of tools may be held up for servers that are still connecting.
const PATIENCE: Duration = Duration::from_secs(5);

type Order = Box<dyn FnOnce(&mut ServerSet) + Send>;

/// A host's upstream servers. Dropping this stops them.
pub(super) struct Upstreams {
    connecting: watch::Receiver<Vec<String>>,
    patient_until: Instant,
    context: SupervisorContext,
    orders: mpsc::UnboundedSender<Order>,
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
                host.warn(format!("{} does not exist, so it adds no MCP servers", path.readable()));
                continue;
            }
            match servers.read(index) {
                Err(problem) if came_with_a_skill => host.warn(problem),
                outcome => outcome.map_err(Error::Config)?,
            }
        }
        servers.apply();

        let (announcer, connecting) = watch::channel(servers.connecting());
        let (orders, ordered) = mpsc::unbounded_channel();
        let managing = manage(servers, reports, ordered, watched, announcer);
        context.tasks.spawn(context.stop.clone().run_until_cancelled_owned(managing));
        Ok(Self { connecting, patient_until: Instant::now() + PATIENCE, context, orders })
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
        crate::runners::upstream::oauth::finish_renewals().await;
    }
}

impl Host {
    /// Connects to an upstream server, and returns once its tools are there, as `NAME_TOOL`.
    /// Fails, changing nothing, if it does not start or the name is taken. If it stops later, it is
    /// started again.
    pub async fn add_mcp_server(&self, name: &str, server: McpServer) -> Result<(), Error> {
        let failed =
            |why: &str| Error::Config(format!("cannot add the MCP server `{name}`: {why}"));
        if !is_valid_name(name) {
            return Err(failed("a name has 1 to 64 letters, digits, `_` and `-`"));
        }
        let state = self.state();
        let read = Workers.drive(async { mcp_json::from_code(server.entry) }).await?;
        let definition = read.map_err(|why| failed(&why))?;
        // A tool that could rewrite a server's script would run it outside the sandbox.
        definition.files.iter().for_each(|file| state.calls.workspace.guard(file));

        let (adder, added) = oneshot::channel();
        let name = name.to_owned();
        if !state.has_shut_down.load(Ordering::SeqCst) {
            let start = || Upstreams::start(state, Vec::new()).expect("only a file can be wrong");
            let order: Order = Box::new(move |servers| servers.add(name, definition, adder));
            let _ = state.upstreams.get_or_init(start).orders.send(order);
        } else {
            drop(adder);
        }
        let outcome =
            added.await.map_err(|_| failed("it was removed, or the host has shut down"))?;
        outcome.map_err(|why| failed(&why))
    }

    /// Removes a server that [`Self::add_mcp_server`] added, and its tools. False if there is none
    /// of this name. Running calls finish first.
    pub async fn remove_mcp_server(&self, name: &str) -> bool {
        let Some(upstreams) = self.state().upstreams.get() else { return false };
        let ((sender, removed), name) = (oneshot::channel(), name.to_owned());
        let order: Order = Box::new(move |servers| _ = sender.send(servers.remove(&name)));
        upstreams.orders.send(order).is_ok() && removed.await.unwrap_or(false)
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
    mut orders: mpsc::UnboundedReceiver<Order>,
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
                Some(order) = orders.recv() => order(&mut servers),
                file = &mut changed => break file,
            }
        };
        let reloaded = Workers.drive(async move {
            servers.reload(file);
            servers
        });
        servers = match reloaded.await {
            Ok(servers) => servers,
            Err(failure) => return tracing::warn!("{failure}"),
        };
    }
}

/// The index of the next file to change.
async fn any_changed(files: &mut [WatchedFile]) -> usize {
    if files.is_empty() {
        return std::future::pending().await;
    }
    select_all(files.iter_mut().map(|file| file.changed().boxed())).await.1
}
