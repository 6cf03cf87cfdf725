//! Brings the running servers, and their tools in the registry, in line with the files and the code.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;
use std::sync::Weak;

use tokio::sync::oneshot;
use toolyard_files::ReadablePath;

use crate::host::state::HostState;
use crate::runners::upstream::mcp_json::{self, ServerDefinition, ServerDefinitions};
use crate::runners::upstream::{ServerReport, SupervisorContext, UpstreamServer, adopt};
use crate::tool::Origin;

pub(super) struct ServerSet {
    host: Weak<HostState>,
    context: SupervisorContext,
    /// What each file said when it last made sense.
    files: Vec<(PathBuf, ServerDefinitions)>,
    /// The servers that code has added.
    added: BTreeMap<String, ServerDefinition>,
    slots: BTreeMap<String, ServerVersions>,
}

/// The versions of the server with one name.
#[derive(Default)]
struct ServerVersions {
    serving: Option<UpstreamServer>,
    /// Takes over once it has listed its tools, and no sooner.
    starting: Option<UpstreamServer>,
    has_reported: bool,
    /// The code that has added it, and waits to hear that it runs.
    adder: Option<Adder>,
}

pub(super) type Adder = oneshot::Sender<Result<(), String>>;

impl ServerSet {
    pub fn new(host: Weak<HostState>, context: SupervisorContext, paths: Vec<PathBuf>) -> Self {
        let files = paths.into_iter().map(|path| (path, ServerDefinitions::new())).collect();
        Self { host, context, files, added: BTreeMap::new(), slots: BTreeMap::new() }
    }

    /// Reads one of the files. If it is broken, what it said before still holds.
    pub fn read(&mut self, file: usize) -> Result<(), String> {
        let Some(host) = self.host.upgrade() else { return Ok(()) };
        let (path, servers) = &mut self.files[file];
        // A tool that could rewrite a server's script would run it outside the sandbox.
        let guard = |file| host.calls.workspace.guard(file);
        *servers = mcp_json::read_guarding(path, host.calls.workspace.root(), guard)?;
        for (name, server) in servers {
            let entry = format!("MCP server `{name}` in {}", path.readable());
            match server {
                Ok(server) => {
                    for key in &server.ignored_keys {
                        host.warn(format!("{entry}: the key `{key}` has no effect"));
                    }
                }
                Err(problem) => host.warn(format!("{entry} is skipped: {problem}")),
            }
        }
        Ok(())
    }

    pub fn reload(&mut self, file: usize) {
        match self.read(file) {
            Ok(()) => self.apply(),
            Err(problem) => {
                (self.context.warn)(format!("{problem}; its servers stay as they were"))
            }
        }
    }

    pub fn add(&mut self, name: String, definition: ServerDefinition, adder: Adder) {
        if self.slots.contains_key(&name) {
            let _ = adder.send(Err("there is a server of that name".into()));
            return;
        }
        self.slots.entry(name.clone()).or_default().adder = Some(adder);
        self.added.insert(name, definition);
        self.apply();
    }

    /// False unless code has added a server of this name.
    pub fn remove(&mut self, name: &str) -> bool {
        let was_added = self.added.remove(name).is_some();
        self.apply();
        was_added
    }

    /// Starts what is new or changed, and lets go of what the files no longer name.
    pub fn apply(&mut self) {
        let Some(host) = self.host.upgrade() else { return };
        let mut wanted = wanted(&self.files, &host);
        wanted.extend(self.added.iter().map(|(name, definition)| (name, Some(definition))));
        for (name, _) in self.slots.extract_if(.., |name, _| !wanted.contains_key(name)) {
            host.registry.remove(&Origin::Upstream(name));
        }
        for (name, definition) in wanted {
            let Some(definition) = definition else { continue };
            let slot = self.slots.entry(name.clone()).or_default();
            let runs_it = |server: &Option<UpstreamServer>| {
                server.as_ref().is_some_and(|server| *server.definition == *definition)
            };
            if runs_it(&slot.serving) {
                slot.starting = None;
            } else if !runs_it(&slot.starting) {
                slot.starting =
                    Some(UpstreamServer::start(name, definition.clone(), &self.context));
            }
        }
    }

    pub fn receive(&mut self, report: &ServerReport) {
        let Some(host) = self.host.upgrade() else { return };
        let mut heard = None;
        for (name, slot) in &mut self.slots {
            if let Some(server) = &slot.starting
                && server.is_subject_of(report)
            {
                slot.has_reported = true;
                heard = slot.adder.take().map(|adder| (name.clone(), adder));
                if report.listing.is_some() {
                    slot.serving = slot.starting.take();
                }
            }
            if let (Some(server), Some(listed)) = (&slot.serving, &report.listing)
                && server.is_subject_of(report)
            {
                let (origin, tools) = (Origin::Upstream(name.clone()), adopt(server, listed));
                for clash in host.registry.replace_skipping_clashes(&origin, tools) {
                    host.warn(clash.to_string());
                }
            }
        }
        let Some((name, adder)) = heard else { return };
        // A server whose adder gets an error, or has given up, is not kept.
        if report.failure.is_some() || adder.is_closed() {
            self.remove(&name);
        }
        let _ = adder.send(report.failure.clone().map_or(Ok(()), Err));
    }

    /// The servers that have yet to list their tools, or to fail, for the first time.
    pub fn connecting(&self) -> Vec<String> {
        let unheard = self.slots.iter().filter(|(_, slot)| !slot.has_reported);
        unheard.map(|(name, _)| name.clone()).collect()
    }
}

/// Every server that the files name, with its definition unless its entry is faulty.
fn wanted<'a>(
    files: &'a [(PathBuf, ServerDefinitions)],
    host: &HostState,
) -> BTreeMap<&'a String, Option<&'a ServerDefinition>> {
    let mut wanted = BTreeMap::new();
    for (path, servers) in files {
        for (name, server) in servers {
            match wanted.entry(name) {
                Entry::Vacant(free) => drop(free.insert((path, server.as_ref().ok()))),
                Entry::Occupied(first) => host.warn(format!(
                    "MCP server `{name}` is defined in {}, so the one in {} is skipped: rename one",
                    first.get().0.readable(),
                    path.readable(),
                )),
            }
        }
    }
    wanted.into_iter().map(|(name, (_, definition))| (name, definition)).collect()
}
