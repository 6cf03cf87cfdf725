//! `list_changes` and `undo_change`, so that a model with no git can review and take back its work.

use std::fmt::Write;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use humantime::format_rfc3339_seconds;
use serde_json::{Value, json};

use crate::answer::list_files;
use crate::tool::{Containment, Origin, Outcome, Run, Runner};
use crate::{Answer, Change, Effect, Error, Tool};

const GROUP: &str = "history";
const DEFAULT_LIMIT: u64 = 10;
const LARGEST_LIMIT: u64 = 200;
/// Room in an answer for the notes that say what was left out.
const NOTES: usize = 400;

pub(crate) fn tools() -> Vec<Tool> {
    let tool = |name: &str, description: &str, schema: Value, effect, work| {
        let (schema, origin) = (crate::schema::portable(schema), Origin::Bundled(GROUP.into()));
        let tool = Tool::new(name, description, schema, origin, Arc::new(HistoryTool(work)));
        Tool { effect, group_title: Some("History".into()), ..tool }
    };
    let list_schema = json!({
        "type": "object",
        "properties": {
            "path": { "type": "string", "description": "Only changes to this file or folder." },
            "limit": {
                "type": "integer",
                "minimum": 1,
                "maximum": LARGEST_LIMIT,
                "description": format!("The most changes to list. Default: {DEFAULT_LIMIT}."),
            },
        },
        "additionalProperties": false,
    });
    let undo_schema = json!({
        "type": "object",
        "properties": {
            "id": { "type": "string", "description": "From a tool's answer, or `list_changes`." },
        },
        "required": ["id"],
        "additionalProperties": false,
    });
    let list =
        "Lists the file changes that tools have made, newest first, with their ids and diffs.";
    let undo = "Takes back one change, whole. Refuses if one of its files has changed since. \
        The undo is a change too, and can be undone.";
    vec![
        tool("list_changes", list, list_schema, Effect::Read, list_changes),
        tool("undo_change", undo, undo_schema, Effect::Write, undo_change),
    ]
}

struct HistoryTool(fn(&Run) -> Result<Outcome, Error>);

impl Runner for HistoryTool {
    fn containment(&self) -> Containment {
        Containment::Staged
    }

    fn run(self: Arc<Self>, run: Run) -> BoxFuture<'static, Outcome> {
        let shared = run.scope.shared().clone();
        async move {
            let outcome = shared.workers.run(move || self.0(&run)).await;
            outcome
                .map_err(Error::from)
                .flatten()
                .unwrap_or_else(|error| Outcome::failure(error.to_string()))
        }
        .boxed()
    }
}

fn list_changes(run: &Run) -> Result<Outcome, Error> {
    let limit = run.arguments.get("limit").and_then(Value::as_u64).unwrap_or(DEFAULT_LIMIT);
    let limit = limit.clamp(1, LARGEST_LIMIT) as usize;
    let path = run.arguments.get("path").and_then(Value::as_str);
    let mut changes = run.scope.shared().workspace.latest(&run.scope.view(), path, limit + 1)?;
    if changes.is_empty() {
        return Ok(Answer::from_text("No changes.").into());
    }
    let has_more = changes.len() > limit;
    changes.truncate(limit);
    let mut text = describe(&changes, (run.limits.output as usize).saturating_sub(NOTES));
    if has_more {
        text += "[There are older changes: raise `limit`, or give a `path`.]\n";
    }
    Ok(Answer::from_text(text).into())
}

/// Every change gets its line, and the diffs share the room that is left, newest first.
fn describe(changes: &[Change], room: usize) -> String {
    let heading = |change: &Change| {
        let time = format_rfc3339_seconds(change.time()?);
        Some(format!(
            "Change {}, {time}, by {}: {}",
            change.id()?,
            change.tool()?,
            list_files(change)
        ))
    };
    let headings: Vec<_> = changes.iter().filter_map(heading).collect();
    let mut room = room.saturating_sub(headings.iter().map(|heading| heading.len() + 2).sum());
    let (mut text, mut cut) = (String::new(), 0);
    for (change, heading) in changes.iter().zip(headings) {
        let diff = change.diff();
        let fitting = diff[..diff.floor_char_boundary(room)].rfind('\n').map_or(0, |end| end + 1);
        _ = writeln!(text, "{heading}\n{}", &diff[..fitting]);
        room -= fitting;
        cut += usize::from(fitting < diff.len());
    }
    if cut > 0 {
        _ = writeln!(text, "[{cut} of these diffs are cut: lower `limit`, or give a `path`.]");
    }
    text
}

fn undo_change(run: &Run) -> Result<Outcome, Error> {
    let id = run.arguments.get("id").and_then(Value::as_str).unwrap_or_default().trim();
    let workspace = &run.scope.shared().workspace;
    let staged =
        workspace.stage_undo(run.scope.view(), Some(id), &run.limits, run.trail.clone())?;
    Ok(Outcome { answer: Answer::from_text(format!("Took back {id}.")), staged: Some(staged) })
}
