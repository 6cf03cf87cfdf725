//! What an operator hands to a plugin.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use toolyard_wit::{Access, Need};

use super::Secret;
use crate::support::program;

/// One capability for a plugin. A call gets it only if its tool also needs it and its scope allows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Grant {
    /// The whole workspace.
    Workspace(Access),
    /// One folder. A relative path starts at the workspace.
    Dir(PathBuf, Access),
    /// HTTP requests to `NAME`, `NAME:PORT`, `*.NAME`, or `*` for every public address.
    Net(String),
    /// A named secret, which the host adds to requests and the plugin never sees.
    Secret(String, Secret),
    /// A plain setting, as an environment variable and in `wasi:config/store`.
    Env(String, String),
    /// A private folder that outlives calls.
    State,
    /// The configured skills.
    Skills,
    /// The machine's load and process list.
    System,
    /// Pictures from the capture command.
    Camera,
}

/// Names a grant in a remedy, before "allows it".
pub(super) fn granting(plugin: &str, what: impl Display) -> String {
    program::worded(
        format!("`--grant {plugin}:{what}`"),
        format!("The grant `{what}` for `{plugin}`"),
    )
}

/// Everything that one plugin was granted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Grants {
    pub workspace: Option<Access>,
    pub dirs: Vec<(PathBuf, Access)>,
    pub net: Vec<String>,
    pub secrets: BTreeMap<String, Secret>,
    pub env: BTreeMap<String, String>,
    pub state: bool,
    pub skills: bool,
    pub system: bool,
    pub camera: bool,
    /// The program and arguments that take a picture, in place of the default.
    pub camera_command: Option<Vec<String>>,
    /// Folders of packages, which `run_python` may read and import from.
    pub python_path: Vec<PathBuf>,
}

impl Grants {
    pub fn add(&mut self, grant: Grant) {
        match grant {
            Grant::Workspace(access) => self.workspace = Some(access),
            Grant::Dir(path, access) => self.dirs.push((path, access)),
            Grant::Net(host) => self.net.push(host),
            Grant::Secret(name, secret) => drop(self.secrets.insert(name, secret)),
            Grant::Env(key, value) => drop(self.env.insert(key, value)),
            Grant::State => self.state = true,
            Grant::Skills => self.skills = true,
            Grant::System => self.system = true,
            Grant::Camera => self.camera = true,
        }
    }

    /// Whether any of `need` is granted. Which folders and hosts is decided as they are used.
    pub fn covers(&self, need: &Need) -> bool {
        match need {
            Need::Workspace(needed) => {
                let mut granted = self.dirs.iter().map(|(_, access)| *access).chain(self.workspace);
                granted.any(|access| access >= *needed)
            }
            Need::Net(_) => !self.net.is_empty(),
            Need::Secret(name) => self.secrets.contains_key(name),
            Need::State => self.state,
            Need::Skills => self.skills,
            Need::System => self.system,
            Need::Camera => self.camera,
        }
    }
}
