//! `list_changes` and `undo_change`, so that a model with no git can review and take back its work.

use std::fmt::Write;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use humantime::format_rfc3339_seconds;
use serde_json::{Value, json};
use toolyard_files::{Change, ChangeList, Point, Transaction, WorkspaceError, list_files};
use toolyard_wit::Effect;

use crate::support::Workers;
use crate::tool::{Answer, Origin, Reach, Run, RunOutput, Runner, Tool};

const GROUP: &str = "history";
const DEFAULT_LIMIT: u64 = 10;
const LARGEST_LIMIT: u64 = 200;
/// Room in an answer for the notes that say what was left out.
const NOTES: usize = 400;

pub(crate) fn tools(workers: &Workers) -> Vec<Tool> {
    let tool = |name: &str, description: &str, schema: Value, effect, work: HistoryWork| {
        let runner = HistoryTool { work, workers: workers.clone() };
        let (schema, origin) =
            (crate::tool::schema::portable(schema), Origin::Bundled(GROUP.into()));
        let tool = Tool::new(name, description, schema, origin, Arc::new(runner));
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
            "and_later": { "type": "boolean", "description": "Also all your later changes." },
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

type HistoryWork = fn(&Run, &mut Transaction) -> Result<String, WorkspaceError>;

struct HistoryTool {
    work: HistoryWork,
    workers: Workers,
}

impl Runner for HistoryTool {
    fn reach(&self) -> Reach<'_> {
        Reach::Scope
    }

    fn run(self: Arc<Self>, run: Run, mut files: Transaction) -> BoxFuture<'static, RunOutput> {
        let work = self.work;
        let job = move || match work(&run, &mut files) {
            Ok(text) => RunOutput { answer: Answer::from_text(text), files: Some(files) },
            Err(error) => RunOutput::failure(error.to_string()),
        };
        async move {
            let outcome = self.workers.run(job).await;
            outcome.unwrap_or_else(|failure| RunOutput::failure(failure.to_string()))
        }
        .boxed()
    }
}

fn list_changes(run: &Run, files: &mut Transaction) -> Result<String, WorkspaceError> {
    let limit = run.arguments.json.get("limit").and_then(Value::as_u64).unwrap_or(DEFAULT_LIMIT);
    let limit = limit.clamp(1, LARGEST_LIMIT) as usize;
    let path = run.arguments.json.get("path").and_then(Value::as_str);
    let ChangeList { mut changes, damage } = files.history(path, limit + 1)?;
    let damage: String = damage.iter().take(3).map(|it| format!("[Note that {it}.]\n")).collect();
    if changes.is_empty() {
        return Ok(damage + "No changes.");
    }
    let has_more = changes.len() > limit;
    changes.truncate(limit);
    let mut text =
        describe(&changes, (run.limits.output as usize).saturating_sub(NOTES + damage.len()));
    if has_more {
        text += "[There are older changes: raise `limit`, or give a `path`.]\n";
    }
    Ok(text + &damage)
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

fn undo_change(run: &Run, files: &mut Transaction) -> Result<String, WorkspaceError> {
    let id = run.arguments.json.get("id").and_then(Value::as_str).unwrap_or_default().trim();
    if run.arguments.json.get("and_later") == Some(&Value::Bool(true)) {
        let count = files.rewind(&Point::To(id.to_owned()), &[], false)?;
        return Ok(format!("Took back {count} in all, from {id} on."));
    }
    files.undo(Some(id))?;
    Ok(format!("Took back {id}."))
}
