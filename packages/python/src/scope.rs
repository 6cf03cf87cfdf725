//! A scope: its children, its calls and its history.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use pyo3::prelude::*;
use toolyard::{Approval, Call, Point, Progress, Rewind, ScopeBuilder};

use crate::answer::{Answer, ToolList};
use crate::convert::{choice, exception, json, mistake, seconds};
use crate::question::PythonApprover;
use crate::settings::{each, when};
use crate::task::{MAILBOX, Task, runtime};

#[pyclass(frozen, module = "toolyard._native")]
pub struct Scope(pub toolyard::Scope);

#[derive(FromPyObject)]
struct ScopeRules {
    name: Option<String>,
    allow: Option<Vec<String>>,
    deny: Vec<String>,
    read_only: bool,
    dir: Option<PathBuf>,
    isolated: bool,
    approve: Option<String>,
    approver: Option<u64>,
}

/// `last`, `to`, and `since` in seconds from the epoch.
#[derive(FromPyObject)]
struct PointArguments(Option<usize>, Option<String>, Option<f64>);

impl PointArguments {
    fn read(self) -> PyResult<Point> {
        match self {
            Self(Some(count), None, None) => Ok(Point::Last(count)),
            Self(None, Some(name), None) => Ok(Point::To(name)),
            Self(None, None, Some(time)) => Ok(Point::Since(UNIX_EPOCH + seconds("since", time)?)),
            _ => Err(mistake("give exactly one of `last`, `to` and `since`".into())),
        }
    }
}

#[pymethods]
impl Scope {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn workspace(&self) -> Option<&Path> {
        self.0.workspace()
    }

    fn child(&self, rules: ScopeRules) -> PyResult<Self> {
        let mut child = each(self.0.child(), rules.name, ScopeBuilder::name);
        child = each(child, rules.allow, ScopeBuilder::allow_only);
        child = each(child, rules.deny, ScopeBuilder::deny);
        child = each(child, rules.dir, ScopeBuilder::dir);
        child = when(child, rules.read_only, ScopeBuilder::read_only);
        child = when(child, rules.isolated, ScopeBuilder::isolated);
        let approve = rules.approve.map(|level| choice("approve", &level)).transpose()?;
        let would_never_ask = rules.approver.is_some() && self.0.approval() == Approval::Never;
        let approve = approve.or(would_never_ask.then_some(Approval::Writes));
        child = each(child, approve, ScopeBuilder::approve);
        child = each(child, rules.approver.map(PythonApprover), ScopeBuilder::approver);
        let _inside = runtime()?.enter();
        child.build().map(Self).map_err(exception)
    }

    fn tools(&self) -> ToolList {
        ToolList(self.0.tools())
    }

    /// The arguments are JSON.
    fn call(&self, tool: &str, arguments: &str, dry_run: bool, progress: bool) -> PyResult<Task> {
        let call = when(self.0.call(tool, arguments.into()), dry_run, Call::dry_run);
        Task::new(async move {
            let mailbox = MAILBOX.get();
            let report = move |Progress { done, total, message, .. }| {
                mailbox.send("progress", (done, total, message));
            };
            each(call, progress.then_some(report), Call::on_progress).await.map(Answer)
        })
    }

    fn cancel_all(&self) {
        self.0.cancel_all();
    }

    fn history(&self) -> PyResult<Task> {
        let scope = self.0.clone();
        Task::new(async move { Ok(json(&scope.history().await?)) })
    }

    fn undo(&self, id: String) -> PyResult<Task> {
        let scope = self.0.clone();
        Task::new(async move { Ok(json(&scope.undo(Some(&id)).await?)) })
    }

    fn checkpoint(&self, name: Option<String>) -> PyResult<Task> {
        let scope = self.0.clone();
        Task::new(async move { scope.checkpoint(name.as_deref()).await })
    }

    fn diff(&self, point: PointArguments, paths: Vec<String>) -> PyResult<Task> {
        let (scope, point) = (self.0.clone(), point.read()?);
        Task::new(async move {
            scope.diff(point, &Vec::from_iter(paths.iter().map(String::as_str))).await
        })
    }

    fn rewind(
        &self,
        point: PointArguments,
        paths: Vec<String>,
        dry_run: bool,
        force: bool,
    ) -> PyResult<Task> {
        let rewind = each(self.0.rewind(point.read()?), paths, Rewind::path);
        let rewind = when(when(rewind, dry_run, Rewind::dry_run), force, Rewind::force);
        Task::new(async move { Ok(json(&rewind.await?)) })
    }
}
