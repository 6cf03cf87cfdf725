//! What a plugin's tool asks for, beside what the operator gave the plugin.

use std::sync::Arc;

use toolyard_files::{ReadablePath, Refusal};
use toolyard_wit::{Access, Need};

use super::Grants;
use super::grant::granting;
use super::net::needs_cover;

/// The needs of a tool, or of all of a plugin's, and the plugin's grants. It gets what is in both.
#[derive(Clone, Default)]
pub(crate) struct Entitlement {
    pub plugin: Arc<str>,
    /// None for a component without a declaration, which gets what it is granted.
    pub needs: Option<Arc<[Need]>>,
    /// Its `dirs` are absolute and real.
    pub grants: Arc<Grants>,
    /// Whether it is the bundled `run_python`, which has a private `/tmp` and the `python_path`.
    pub is_python: bool,
}

impl Entitlement {
    /// Whether it may use a capability that is simply on or off, and if not, why.
    pub fn allows(&self, need: &Need, operation: &str) -> Result<(), Refusal> {
        let (layer, remedy) = if !self.asks_for(need) {
            ("the plugin's declaration", format!("Its author can add `@needs {need}`."))
        } else if !self.grants.covers(need) {
            ("the plugin's grants", format!("{} allows it.", granting(&self.plugin, need)))
        } else {
            return Ok(());
        };
        let target = format!("the {need}");
        Err(Refusal { operation: operation.into(), target, layer: layer.into(), remedy })
    }

    pub fn has(&self, need: &Need) -> bool {
        self.asks_for(need) && self.grants.covers(need)
    }

    fn asks_for(&self, need: &Need) -> bool {
        self.needs.as_ref().is_none_or(|needs| needs.contains(need))
    }

    /// The most that it asks to do in the workspace.
    pub fn workspace_need(&self) -> Option<Access> {
        self.needs.as_deref().map_or(Some(Access::Write), Need::widest_workspace)
    }

    /// Whether it reaches the network or the camera, whose effects cannot be staged.
    pub fn is_connected(&self) -> bool {
        let is_net = |need: &Need| matches!(need, Need::Net(_));
        let wants_net = self.needs.as_ref().is_none_or(|needs| needs.iter().any(is_net));
        (wants_net && !self.grants.net.is_empty()) || self.has(&Need::Camera)
    }

    /// All that it reaches, a phrase for each thing.
    pub fn reached(&self) -> Vec<String> {
        let grants = &self.grants;
        let mut reached = Vec::new();
        if let Some(most) = self.workspace_need() {
            let whole = grants.workspace.map(|access| ("the workspace".to_owned(), access));
            let dirs =
                grants.dirs.iter().map(|(dir, access)| (dir.readable().into_owned(), *access));
            let folders = whole.into_iter().chain(dirs);
            reached.extend(folders.map(|(name, access)| format!("{name} ({})", access.min(most))));
        }
        reached.extend(self.hosts().iter().map(|host| format!("net {host}")));
        let secrets = grants.secrets.keys().cloned().map(Need::Secret);
        let switches = secrets.chain([Need::State, Need::Skills, Need::System, Need::Camera]);
        reached.extend(switches.filter(|need| self.has(need)).map(|need| need.to_string()));
        reached.dedup();
        reached
    }

    /// The hosts that it both needs and is granted.
    pub fn hosts(&self) -> Vec<String> {
        let Some(needs) = &self.needs else { return self.grants.net.clone() };
        let mut hosts = Vec::new();
        for granted in &self.grants.net {
            hosts.extend(needs.iter().filter_map(|need| match need {
                Need::Net(host) if needs_cover(host, granted) => {
                    Some(if granted.contains('*') { host } else { granted }.clone())
                }
                _ => None,
            }));
        }
        hosts
    }

    /// The flag or key that would grant a need.
    pub fn how_to_meet(&self, need: &Need) -> String {
        let plugin = &self.plugin;
        match need {
            Need::Workspace(access) => format!("--grant {plugin}:workspace={access}"),
            Need::Net(host) => format!("--grant '{plugin}:net={host}'"),
            Need::Secret(name) => {
                format!("secrets.{name} under [plugins.{plugin}] in toolyard.toml")
            }
            switch => format!("--grant {plugin}:{switch}"),
        }
    }

    /// What it needs and is not granted.
    pub fn lacking(&self) -> impl Iterator<Item = &Need> {
        let is_met = |need: &Need| match need {
            Need::Net(host) => self.grants.net.iter().any(|granted| needs_cover(host, granted)),
            other => self.grants.covers(other),
        };
        self.needs.as_deref().unwrap_or_default().iter().filter(move |need| !is_met(need))
    }
}
