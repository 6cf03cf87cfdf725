//! Keeps one server running: connects, follows its list of tools, and reconnects.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::connect::connect;
use super::connection::Connection;
use super::http::ServerAccess;
use super::mcp_json::ServerDefinition;
use super::process::Process;
use crate::policy::SecretStore;
use crate::support::WatchedFile;

/// Long enough for `npx` or `uvx` to download the server first.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(2);
/// A remote server can restart without a sound, so it is asked for its tools this often.
const CHECK_INTERVAL: Duration = Duration::from_secs(60);
/// The least time between two listings, whatever a server announces.
const LIST_SPACING: Duration = Duration::from_millis(50);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const SLOWEST_RETRY: Duration = Duration::from_secs(60);

type ConnectionRequest = oneshot::Sender<Result<Arc<Connection>, String>>;

/// One version of a server's entry. The server runs for as long as a handle exists, and each of its
/// tools holds one. That is how a running call finishes on the version that it began with.
#[derive(Clone)]
pub(crate) struct UpstreamServer {
    pub name: Arc<str>,
    pub definition: Arc<ServerDefinition>,
    requests: mpsc::UnboundedSender<ConnectionRequest>,
}

/// News of a server: what it offers, or None if it is down.
pub(crate) struct ServerReport {
    definition: Arc<ServerDefinition>,
    pub listing: Option<ServerListing>,
    /// Why it could not start, if that is the news.
    pub failure: Option<String>,
}

pub(crate) struct ServerListing {
    pub(super) tools: Vec<Value>,
    pub(super) instructions: Option<Arc<str>>,
}

/// What the servers of a host share.
#[derive(Clone)]
pub(crate) struct SupervisorContext {
    pub warn: Arc<dyn Fn(String) + Send + Sync>,
    pub reports: mpsc::UnboundedSender<ServerReport>,
    pub tasks: TaskTracker,
    pub stop: CancellationToken,
    /// The state folder, which holds the logins.
    pub state: PathBuf,
    pub secrets: Arc<SecretStore>,
}

/// Why a server is down, with the cause.
enum Outage {
    NotStarted(String),
    Lost(String),
}

impl SupervisorContext {
    fn report(&self, definition: &Arc<ServerDefinition>, listing: Option<ServerListing>) {
        let _ = self.reports.send(ServerReport {
            definition: definition.clone(),
            listing,
            failure: None,
        });
    }

    fn report_down(&self, definition: &Arc<ServerDefinition>, outage: &Outage) {
        let failure = match outage {
            Outage::NotStarted(cause) => Some(definition.redact(cause)),
            Outage::Lost(_) => None,
        };
        let report = ServerReport { definition: definition.clone(), listing: None, failure };
        let _ = self.reports.send(report);
    }
}

impl UpstreamServer {
    pub fn start(name: &str, definition: ServerDefinition, context: &SupervisorContext) -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let (login, command) =
            (definition.login_file(&context.state), definition.login_command(name));
        let server = Self { name: name.into(), definition: definition.into(), requests: sender };
        let supervisor = Supervisor {
            name: server.name.clone(),
            definition: server.definition.clone(),
            context: context.clone(),
            access: Arc::new(ServerAccess::new(login, command, context.secrets.clone())),
            callers: WaitingCalls { requests, waiting: Vec::new() },
            process: None,
            closed: None,
            last_warning: String::new(),
        };
        context.tasks.spawn(supervisor.run());
        server
    }

    /// The open connection. A server that is down is started at once.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>, String> {
        let (request, reply) = oneshot::channel();
        let _ = self.requests.send(request);
        reply.await.unwrap_or_else(|_| Err("the host has shut down".into()))
    }

    pub fn is_subject_of(&self, report: &ServerReport) -> bool {
        Arc::ptr_eq(&self.definition, &report.definition)
    }
}

struct Supervisor {
    name: Arc<str>,
    definition: Arc<ServerDefinition>,
    context: SupervisorContext,
    access: Arc<ServerAccess>,
    callers: WaitingCalls,
    process: Option<Process>,
    /// The latest connection's [signal](super::tap::Signals::closed).
    closed: Option<CancellationToken>,
    last_warning: String,
}

/// The last handle has gone.
struct Retired;

impl Supervisor {
    async fn run(mut self) {
        let stop = self.context.stop.clone();
        stop.run_until_cancelled(self.keep_running()).await;
        self.stop_process().await;
        if let Some(closed) = self.closed {
            let _ = timeout(FAREWELL_TIMEOUT, closed.cancelled()).await;
        }
    }

    async fn keep_running(&mut self) -> Result<(), Retired> {
        let mut pause = FIRST_RETRY;
        loop {
            let mut login = self.access.login.as_ref().map(|it| WatchedFile::new(it.path.clone()));
            let outage = match self.start().await? {
                Ok((connection, tools)) => {
                    let since = Instant::now();
                    self.closed = Some(connection.events.closed.clone());
                    let cause = self.serve(Arc::new(connection), tools).await?;
                    if since.elapsed() > SLOWEST_RETRY {
                        pause = FIRST_RETRY;
                        self.last_warning.clear();
                    }
                    Outage::Lost(cause + &self.stop_process().await)
                }
                Err(cause) => {
                    self.callers.answer(&Err(cause.clone()));
                    Outage::NotStarted(cause + &self.stop_process().await)
                }
            };
            self.warn(&outage);
            self.context.report_down(&self.definition, &outage);
            if self.callers.waiting.is_empty() {
                tokio::select! {
                    () = sleep(jittered(pause.max(self.access.pause_left()))) => {}
                    Some(()) = OptionFuture::from(login.as_mut().map(WatchedFile::changed)) => {}
                    admitted = self.callers.admit_one() => admitted?,
                }
            }
            pause = (pause * 2).min(SLOWEST_RETRY);
        }
    }

    async fn start(&mut self) -> Result<Result<(Connection, Vec<Value>), String>, Retired> {
        let opening = timeout(START_TIMEOUT, async {
            let connection =
                connect(&self.definition.endpoint, &self.access, &mut self.process).await?;
            let tools = connection.list_tools().await?;
            Ok((connection, tools))
        });
        let mut opening = std::pin::pin!(opening);
        loop {
            tokio::select! {
                outcome = &mut opening => return Ok(outcome.unwrap_or_else(|_| silent(START_TIMEOUT))),
                admitted = self.callers.admit_one() => admitted?,
            }
        }
    }

    /// Hands out the connection until it is lost, and then says why.
    async fn serve(
        &mut self,
        connection: Arc<Connection>,
        tools: Vec<Value>,
    ) -> Result<String, Retired> {
        let publish = |tools| {
            let listing = ServerListing { tools, instructions: connection.instructions() };
            self.context.report(&self.definition, Some(listing));
        };
        let mut following = std::pin::pin!(follow_tools(&connection, tools, publish));
        let mut subscription = std::pin::pin!(connection.subscribe());
        loop {
            if !connection.events.lost.is_cancelled() {
                self.callers.answer(&Ok(connection.clone()));
            }
            tokio::select! {
                biased;
                cause = &mut following => return Ok(cause),
                () = connection.events.lost.cancelled() => return Ok("the connection was lost".into()),
                () = exited(&mut self.process) => return Ok("it exited".into()),
                admitted = self.callers.admit_one() => admitted?,
                never = &mut subscription => match never {},
            }
        }
    }

    async fn stop_process(&mut self) -> String {
        match self.process.take() {
            Some(process) => process.stop().await,
            None => String::new(),
        }
    }

    /// A server that keeps failing in one way gets one warning.
    fn warn(&mut self, outage: &Outage) {
        let problem = match outage {
            Outage::NotStarted(cause) => format!("is skipped, and will be retried: {cause}"),
            Outage::Lost(cause) => format!("is being restarted: {cause}"),
        };
        let headline = problem.lines().next().unwrap_or_default();
        if headline != self.last_warning {
            let problem = self.definition.redact(&problem);
            (self.context.warn)(format!("MCP server `{}` {problem}", self.name));
            self.last_warning = headline.into();
        }
    }
}

/// The calls that want a connection.
struct WaitingCalls {
    requests: mpsc::UnboundedReceiver<ConnectionRequest>,
    waiting: Vec<ConnectionRequest>,
}

impl WaitingCalls {
    async fn admit_one(&mut self) -> Result<(), Retired> {
        self.waiting.push(self.requests.recv().await.ok_or(Retired)?);
        Ok(())
    }

    fn answer(&mut self, outcome: &Result<Arc<Connection>, String>) {
        for request in self.waiting.drain(..) {
            let _ = request.send(outcome.clone());
        }
    }
}

/// Publishes the tools, and again whenever they change. Ends when a remote server stops listing them.
async fn follow_tools(
    connection: &Connection,
    mut tools: Vec<Value>,
    publish: impl Fn(Vec<Value>),
) -> String {
    publish(tools.clone());
    loop {
        tokio::select! {
            () = connection.events.tools_changed.notified() => {}
            () = sleep(jittered(CHECK_INTERVAL)), if connection.access.is_some() => {}
        }
        let listing = timeout(LIST_TIMEOUT, connection.list_tools()).await;
        match listing.unwrap_or_else(|_| silent(LIST_TIMEOUT)) {
            Ok(listed) if listed == tools => {}
            Ok(listed) => {
                publish(listed.clone());
                tools = listed;
            }
            // It is there, and wants to be asked later.
            Err(_)
                if let Some(access) = connection.access.as_ref().filter(|it| it.is_limited()) =>
            {
                sleep(jittered(access.pause_left())).await;
                connection.events.tools_changed.notify_one();
            }
            Err(cause) if connection.access.is_some() => return cause,
            // A process may just be busy with a call, which a restart would cut short.
            Err(_) => {
                sleep(LIST_TIMEOUT).await;
                connection.events.tools_changed.notify_one();
            }
        }
        sleep(LIST_SPACING).await;
    }
}

/// Up to a quarter longer, so that hosts which started together do not keep asking together.
fn jittered(pause: Duration) -> Duration {
    pause + pause / 1024 * (getrandom::u32().unwrap_or(0) % 256)
}

async fn exited(process: &mut Option<Process>) {
    match process {
        Some(process) => process.exited().await,
        None => std::future::pending().await,
    }
}

fn silent<T>(waited: Duration) -> Result<T, String> {
    Err(format!("it did not answer within {} seconds", waited.as_secs()))
}
