//! What the call path gives a tool for one run, and what it gets back.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use toolyard_files::{PathArgument, Transaction};

use super::{Answer, JsonObject, Reporter, RunObserver, Tool, schema};
use crate::policy::{Entitlement, Limits, Permit};

/// What runs a tool: a component, a Rust function or another server.
pub(crate) trait Runner: Send + Sync {
    fn reach(&self) -> Reach<'_> {
        Reach::Unsandboxed
    }

    /// The limits of its calls, in place of the host's.
    fn limits(&self) -> Option<&Limits> {
        None
    }

    /// When the call path gives up on it. None if it keeps the time itself, or has no limit.
    fn deadline(&self, limits: &Limits) -> Option<Duration> {
        Some(limits.timeout)
    }

    /// The digest of the component that runs.
    fn digest(&self) -> Option<&str> {
        None
    }

    /// What its server wants a model to know about the tools of its group.
    fn instructions(&self) -> Option<&str> {
        None
    }

    /// Reads the arguments as they were meant, or says what is wrong with them. Once for each call.
    fn decode(&self, tool: &Tool, arguments: JsonObject) -> Result<Arguments, String> {
        let json = schema::conform(tool.input_schema(), arguments)?;
        Ok(Arguments { json, paths: Vec::new(), decoded: None })
    }

    /// Runs it once. Dropping the future cancels the run.
    fn run(self: Arc<Self>, run: Run, files: Transaction) -> BoxFuture<'static, RunOutput>;

    /// Whether a failed or dry call's answer says what the tools that it called have changed.
    fn reports_nested_calls(&self) -> bool {
        false
    }

    /// Whether its answer is given even if its change does not land.
    fn keeps_output(&self) -> bool {
        false
    }
}

/// What a runner's tool is to be permitted.
#[derive(Clone, Copy)]
pub(crate) enum Reach<'a> {
    /// What its plugin needs and is granted.
    Plugin(&'a Entitlement),
    /// The folders of its caller's scope.
    Scope,
    /// Those, and hosts that the operator granted.
    ScopeAndNetwork(&'a [String]),
    /// The files of its caller's scope, which its author promises are all that it changes.
    NativeFiles,
    /// Those files, though it need not go through the host at all.
    Unsandboxed,
}

/// How much of what a tool does the host controls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Containment {
    /// All of it: nothing happens until the host commits.
    Staged,
    /// Its files are staged, but it also reaches the network or the camera.
    Connected,
    /// None of it.
    Unsandboxed,
}

/// A call's arguments, known to be right.
pub(crate) struct Arguments {
    pub json: JsonObject,
    /// The files and folders among them. If there are any, the run sees those alone.
    pub paths: Vec<PathArgument>,
    /// The runner's own form of them.
    pub decoded: Option<Box<dyn Any + Send + Sync>>,
}

/// One run of a tool. A call has more than one if it meets a conflict.
#[derive(Clone)]
pub(crate) struct Run {
    pub arguments: Arc<Arguments>,
    /// A guest's standard input.
    pub input: bytes::Bytes,
    /// Where each of the arguments' `paths` really is.
    pub paths: Vec<PathBuf>,
    pub limits: Limits,
    pub permit: Permit,
    pub observer: RunObserver,
    pub reporter: Reporter,
    /// The calling scope, for a native tool that takes it. No runner can look inside.
    pub caller: Arc<dyn Any + Send + Sync>,
}

pub(crate) struct RunOutput {
    pub answer: Answer,
    /// The run's transaction, handed back for the call path to commit or drop.
    pub files: Option<Transaction>,
}

impl RunOutput {
    pub fn failure(text: impl Into<String>) -> Self {
        Answer::failure(text).into()
    }
}

impl From<Answer> for RunOutput {
    fn from(answer: Answer) -> Self {
        Self { answer, files: None }
    }
}
