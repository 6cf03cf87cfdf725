//! The one live set of tools. Scopes look at it on every list and call, and never copy it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::json;
use tokio::sync::watch;
use toolyard_wit::Stability;

use crate::host::settings::ToolOverride;
use crate::support::Error;
use crate::tool::{Origin, Schemas, Tool};

const BUNDLED_GROUPS: [&str; 9] =
    ["editing", "documents", "history", "coding", "exec", "research", "system", "memory", "docs"];

/// Bundled since 0.1.0. A program that already has a tool of such a name keeps its own.
const YIELDING_TOOLS: [&str; 2] = ["apply_patch", "read_document"];

pub(super) struct Registry {
    tools: RwLock<ToolTable>,
    overrides: BTreeMap<String, ToolOverride>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct ToolTable {
    in_order: Vec<Arc<Tool>>,
    by_name: HashMap<String, Arc<Tool>>,
}

/// What to do with a tool whose name is taken.
#[derive(Clone, Copy, PartialEq)]
enum OnClash {
    ChangeNothing,
    Skip,
}

impl Registry {
    pub fn new(overrides: BTreeMap<String, ToolOverride>) -> Self {
        Self { tools: RwLock::default(), overrides, changes: watch::Sender::new(()) }
    }

    pub fn get(&self, name: &str) -> Option<Arc<Tool>> {
        self.tools.read().by_name.get(name).cloned()
    }

    /// Every tool, in display order.
    pub fn all(&self) -> Vec<Arc<Tool>> {
        self.tools.read().in_order.clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Adds tools. If a name is taken, nothing changes.
    pub fn add(&self, tools: Vec<Tool>) -> Result<(), Error> {
        self.update(None, tools, OnClash::ChangeNothing).pop().map_or(Ok(()), Err)
    }

    /// Puts `tools` in the place of those from `origin`, in one step. If a name is taken, nothing changes.
    pub fn replace(&self, origin: &Origin, tools: Vec<Tool>) -> Result<(), Error> {
        self.update(Some(origin), tools, OnClash::ChangeNothing).pop().map_or(Ok(()), Err)
    }

    /// Like [`Self::replace`], but leaves out only the tools whose names are taken.
    pub fn replace_skipping_clashes(&self, origin: &Origin, tools: Vec<Tool>) -> Vec<Error> {
        self.update(Some(origin), tools, OnClash::Skip)
    }

    /// Whether there was anything to remove.
    pub fn remove(&self, origin: &Origin) -> bool {
        let had_tools = self.tools.read().in_order.iter().any(|tool| tool.origin == *origin);
        if had_tools {
            self.update(Some(origin), Vec::new(), OnClash::Skip);
        }
        had_tools
    }

    pub fn clear(&self) {
        let removed = std::mem::take(&mut *self.tools.write());
        drop(removed);
        self.changes.send_replace(());
    }

    fn update(&self, outgoing: Option<&Origin>, new: Vec<Tool>, on_clash: OnClash) -> Vec<Error> {
        let new = Vec::from_iter(new.into_iter().map(|tool| Arc::new(self.as_listed(tool))));
        let mut table = self.tools.write();
        let is_outgoing = |tool: &Tool| Some(&tool.origin) == outgoing;
        let (mut incoming, mut clashes) = (ToolTable::default(), Vec::new());
        for tool in &new {
            let staying =
                table.by_name.get(&tool.name).filter(|it| !is_outgoing(it) && !yields(it));
            let Some(holder) = staying.or(incoming.by_name.get(&tool.name)) else {
                incoming.by_name.insert(tool.name.clone(), tool.clone());
                incoming.in_order.push(tool.clone());
                continue;
            };
            clashes.push(Error::NameClash {
                name: tool.name.clone(),
                first: holder.origin.to_string(),
                second: tool.origin.to_string(),
            });
            if on_clash == OnClash::ChangeNothing {
                return clashes;
            }
        }
        let leaves = |tool: &mut Arc<Tool>| {
            is_outgoing(tool) || yields(tool) && incoming.by_name.contains_key(&tool.name)
        };
        // A start adds plugin after plugin, and must not go through all the tools for each.
        let may_leave =
            outgoing.is_some() || new.iter().any(|it| table.by_name.contains_key(&it.name));
        let searched = if may_leave { table.in_order.len() } else { 0 };
        let left = Vec::from_iter(table.in_order.extract_if(..searched, leaves));
        left.iter().for_each(|tool| drop(table.by_name.remove(&tool.name)));
        table.by_name.extend(incoming.by_name);
        for tool in incoming.in_order {
            let order = group_order(&tool.group);
            let place = table.in_order.partition_point(|held| group_order(&held.group) <= order);
            table.in_order.insert(place, tool);
        }
        // An outgoing tool's destructor may call back into the registry.
        drop(table);
        self.changes.send_replace(());
        clashes
    }

    /// Applies the operator's overrides, and marks the tool's stability where a model will see it.
    fn as_listed(&self, mut tool: Tool) -> Tool {
        if let Some(overrides) = self.overrides.get(&tool.name) {
            tool.stability = overrides.stability.unwrap_or(tool.stability);
            tool.effect = overrides.effect.unwrap_or(tool.effect);
        }
        match tool.stability {
            Stability::Deprecated => tool.description.insert_str(0, "Deprecated: "),
            Stability::Preliminary => {
                tool.description.insert_str(0, "Preliminary: ");
                let mut schemas = Schemas::clone(&tool.schemas);
                if let Some(schema) = &mut schemas.output
                    && let Some(properties) =
                        schema.entry("properties").or_insert(json!({})).as_object_mut()
                {
                    properties.insert("preliminary".into(), json!({ "type": "boolean" }));
                    tool.schemas = schemas.into();
                }
            }
            _ => {}
        }
        tool
    }
}

/// Whether it makes way for another tool of its name.
fn yields(tool: &Tool) -> bool {
    matches!(tool.origin, Origin::Bundled(_)) && YIELDING_TOOLS.contains(&tool.name.as_str())
}

/// The bundled groups, then other plugins' and native ones, then upstream servers'.
fn group_order(group: &str) -> (usize, &str) {
    let other = BUNDLED_GROUPS.len() + usize::from(group.starts_with("mcp:"));
    (BUNDLED_GROUPS.iter().position(|bundled| *bundled == group).unwrap_or(other), group)
}
