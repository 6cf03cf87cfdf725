//! What a running call asks of Python: to run a tool, or to decide on an approval.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use pyo3::prelude::*;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use toolyard::{ApprovalRequest, Approver, CallFiles, Decision, NativeCall};

use crate::convert::json;
use crate::scope::Scope;
use crate::task::{MAILBOX, Mailbox, Task, ToPython};

type Reply = Result<Value, String>;

#[pyclass(frozen, module = "toolyard._native")]
pub struct Question {
    #[pyo3(get)]
    id: u64,
    /// Which function is asked. Python keeps them, where its collector sees their cycles.
    #[pyo3(get)]
    key: u64,
    /// As JSON: a tool's arguments, or a request for approval.
    #[pyo3(get)]
    details: String,
    call: Option<NativeCall>,
    reply: Mutex<Option<oneshot::Sender<Reply>>>,
}

#[pymethods]
impl Question {
    /// None for an approval.
    #[getter]
    fn call(&self) -> Option<ToolCall> {
        self.call.clone().map(ToolCall)
    }

    /// Whether the call has stopped waiting for the answer.
    #[getter]
    fn is_withdrawn(&self) -> bool {
        self.reply.lock().as_ref().is_some_and(oneshot::Sender::is_closed)
    }

    fn answer(&self, json: &str) {
        let value = serde_json::from_str(json);
        self.settle(value.map_err(|error| format!("The tool's result is not JSON: {error}")));
    }

    /// A tool's failure, or the reason for declining.
    fn fail(&self, text: String) {
        self.settle(Err(text));
    }
}

impl Question {
    /// The first answer stands.
    fn settle(&self, reply: Reply) {
        if let Some(sender) = self.reply.lock().take_if(|sender| !sender.is_closed()) {
            let _ = sender.send(reply);
        }
    }
}

/// Tells Python to stop working on a question, unless it has been answered.
struct Withdrawal(Mailbox, Option<u64>);

impl Drop for Withdrawal {
    fn drop(&mut self) {
        self.1.inspect(|id| self.0.send("withdrawn", *id));
    }
}

pub async fn ask(key: u64, details: Value, call: Option<NativeCall>) -> Reply {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    let mut withdrawal = Withdrawal(MAILBOX.get(), Some(id));
    let (sender, reply) = oneshot::channel();
    let question =
        Question { id, key, details: json(&details), call, reply: Mutex::new(Some(sender)) };
    withdrawal.0.send("question", question);
    let reply = reply.await;
    withdrawal.1 = None;
    reply.unwrap_or_else(|_| Err("Python gave no answer.".into()))
}

/// Holds the function's key.
pub struct PythonApprover(pub u64);

impl Approver for PythonApprover {
    async fn approve(&self, request: &ApprovalRequest) -> Decision {
        let details = json!({
            "tool": request.tool(),
            "scope": request.scope(),
            "effect": request.effect(),
            "arguments": request.arguments(),
            "change": request.change(),
            "_question": request.to_string(),
        });
        match ask(self.0, details, None).await {
            Ok(_) => Decision::Approved,
            Err(reason) => request.decline(reason),
        }
    }
}

#[pyclass(frozen, module = "toolyard._native")]
pub struct ToolCall(NativeCall);

impl ToolCall {
    fn on_files<T: ToPython>(
        &self,
        work: impl FnOnce(CallFiles) -> futures::future::BoxFuture<'static, std::io::Result<T>>,
    ) -> PyResult<Task> {
        Task::raising(work(self.0.files().clone()), PyErr::from)
    }
}

#[pymethods]
impl ToolCall {
    fn scope(&self) -> Scope {
        Scope(self.0.scope())
    }

    fn progress(&self, py: Python<'_>, done: f64, total: Option<f64>, message: Option<&str>) {
        py.detach(|| self.0.progress(done, total, message));
    }

    fn blame_arguments(&self) {
        self.0.blame_arguments();
    }

    fn attach_image(&self, data: &[u8], mime_type: &str) {
        self.0.attach_image(data, mime_type);
    }

    fn read(&self, path: PathBuf) -> PyResult<Task> {
        self.on_files(|files| Box::pin(async move { files.read(path).await }))
    }

    fn write(&self, path: PathBuf, bytes: &[u8]) -> PyResult<Task> {
        let bytes = bytes.to_vec();
        self.on_files(|files| Box::pin(async move { files.write(path, bytes).await }))
    }

    fn remove(&self, path: PathBuf) -> PyResult<Task> {
        self.on_files(|files| Box::pin(async move { files.remove(path).await }))
    }

    fn rename(&self, source: PathBuf, target: PathBuf) -> PyResult<Task> {
        self.on_files(|files| Box::pin(async move { files.rename(source, target).await }))
    }

    fn list(&self, folder: PathBuf) -> PyResult<Task> {
        self.on_files(|files| Box::pin(async move { files.list(folder).await }))
    }
}
