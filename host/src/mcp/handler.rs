//! The protocol's methods.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverResult, Implementation,
    InitializeRequestParams, InitializeResult, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::SubscriptionContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use serde_json::json;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::task::AbortOnDropHandle;

use super::notice::{Audience, LogLevel};
use super::{Endpoint, MOST_SESSIONS, RequestInfo, call};

/// Answers one stdio client, one HTTP session, or one HTTP request of the new generation.
pub(super) struct Handler {
    endpoint: Arc<Endpoint>,
    session: OnceLock<Session>,
    /// What `logging/setLevel` asked for.
    log_level: Mutex<Option<LogLevel>>,
    lists_tools: bool,
}

/// What a client of the old generation holds until it leaves.
struct Session {
    _slot: OwnedSemaphorePermit,
    _announcer: AbortOnDropHandle<()>,
}

impl Handler {
    pub fn new(endpoint: Arc<Endpoint>) -> Self {
        Self { endpoint, session: OnceLock::new(), log_level: Mutex::default(), lists_tools: true }
    }

    /// Answers with empty lists of tools, for a transport that fills them in as it writes them. rmcp
    /// takes each schema as a tree, and to build those is most of a start with many plugins.
    pub fn leaving_tools_to_transport(self) -> Self {
        Self { lists_tools: false, ..self }
    }

    fn open_session(&self, peer: Peer<RoleServer>) -> Result<Session, ErrorData> {
        let slot = Arc::clone(&self.endpoint.sessions).try_acquire_owned().map_err(|_| {
            let message = format!("{MOST_SESSIONS} sessions are open: end one, or try again later");
            ErrorData::internal_error(message, None)
        })?;
        let mut changes = self.endpoint.scope.changes();
        let announcer = tokio::spawn(async move {
            loop {
                changes.next().await;
                let _ = peer.notify_tool_list_changed().await;
            }
        });
        Ok(Session { _slot: slot, _announcer: AbortOnDropHandle::new(announcer) })
    }
}

#[expect(deprecated, reason = "the new generation deprecates logging, which the old one has")]
impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_logging()
            .enable_tools()
            .enable_tool_list_changed()
            .build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("toolyard", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.endpoint.scope.instructions())
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestInfo,
    ) -> Result<InitializeResult, ErrorData> {
        let session = self.open_session(context.peer)?;
        self.session
            .set(session)
            .map_err(|_| ErrorData::invalid_request("the session is already initialized", None))?;
        // The instructions are sent once, and upstream servers have their part in them.
        self.endpoint.scope.settled().await;
        self.negotiate_initialize(&request)
    }

    async fn discover(&self, _: RequestInfo) -> Result<DiscoverResult, ErrorData> {
        self.endpoint.scope.settled().await;
        let versions = self.supported_protocol_versions().into_owned();
        Ok(DiscoverResult::from_server_info(versions, self.get_info()))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestInfo,
    ) -> Result<ListToolsResult, ErrorData> {
        // Some clients never list again, so upstream servers get a moment to connect.
        self.endpoint.scope.settled().await;
        // Compiling starts only now, so that it cannot slow the start.
        self.endpoint.scope.warm_up();
        let tools = match self.lists_tools {
            true => self.endpoint.scope.tools().to_mcp(),
            false => json!({ "tools": [] }),
        };
        serde_json::from_value(tools).map_err(|error| {
            ErrorData::internal_error(format!("cannot list the tools: {error}"), None)
        })
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestInfo,
    ) -> Result<CallToolResponse, ErrorData> {
        let audience = Audience::new(&context, *self.log_level.lock());
        // Boxed, because rmcp moves this future several times.
        let response = Box::pin(call::serve(&self.endpoint, request, &context, audience)).await;
        self.endpoint.scope.warm_up();
        response
    }

    async fn set_level(
        &self,
        request: rmcp::model::SetLevelRequestParams,
        _: RequestInfo,
    ) -> Result<(), ErrorData> {
        *self.log_level.lock() = Some(request.level);
        Ok(())
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut offered = SubscriptionFilter::default();
        offered.tools_list_changed = Some(true);
        Some(offered)
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let wanted = subscription.accepted().tools_list_changed == Some(true);
        let mut changes = self.endpoint.scope.changes();
        let announce = async {
            loop {
                changes.next().await;
                let _ = subscription.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            () = announce, if wanted => {}
            () = subscription.cancelled() => {}
            () = self.endpoint.closing.cancelled() => {}
        }
        Ok(())
    }
}
