//! `mcp.json`, in the dialects that editors and agents write.

mod entry;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use http::HeaderMap;
use jsonc_parser::ParseOptions;
use serde_json::{Map, Value};
use toolyard_files::ReadablePath;
use url::Url;

use self::variables::Substitutions;
use super::oauth::{LoginStore, OauthSettings};

/// Where the dialects keep their servers.
const SECTIONS: [&str; 6] =
    ["/mcpServers", "/servers", "/mcp_servers", "/context_servers", "/mcp/servers", "/mcp"];

/// Each enabled server of a file by name, or what is wrong with its entry.
pub(crate) type ServerDefinitions = BTreeMap<String, Result<ServerDefinition, String>>;

/// One server. It has no `Debug`, as it may hold secrets.
#[derive(Clone, PartialEq)]
pub(crate) struct ServerDefinition {
    pub endpoint: ServerAddress,
    pub oauth: OauthSettings,
    /// The file that it stands in.
    source: PathBuf,
    /// None offers every tool.
    included_tools: Option<Vec<String>>,
    excluded_tools: Vec<String>,
    /// The environment variables that it drew on, with their values.
    variables: BTreeMap<String, String>,
    /// The files that decide what it runs.
    pub files: Vec<PathBuf>,
    /// Keys that were not understood, and may be misspellings.
    pub ignored_keys: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum ServerAddress {
    Stdio(ServerCommand),
    Http { url: Url, headers: HeaderMap },
}

#[derive(Clone, PartialEq)]
pub(crate) struct ServerCommand {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub folder: PathBuf,
}

impl ServerDefinition {
    pub fn offers(&self, tool: &str) -> bool {
        let lists = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.included_tools.as_ref().is_none_or(lists) && !lists(&self.excluded_tools)
    }

    /// Where its login is kept, below the `state` folder. None if it takes no login.
    pub fn login_file(&self, state: &Path) -> Option<LoginStore> {
        let ServerAddress::Http { url, headers } = &self.endpoint else { return None };
        (!headers.contains_key(http::header::AUTHORIZATION)).then(|| LoginStore::of(url, state))
    }

    pub fn login_command(&self, name: &str) -> String {
        let words = ["toolyard", "login", name, "--mcp-config", &self.source.readable()];
        shlex::try_join(words).unwrap_or_else(|_| "toolyard login".into())
    }

    /// The environment variables that it drew on.
    #[cfg(feature = "cli")]
    pub fn variable_names(&self) -> impl Iterator<Item = &String> {
        self.variables.keys()
    }

    /// Puts `${NAME}` back wherever a message quotes the variable's value.
    pub fn redact(&self, message: &str) -> String {
        const SHORTEST_SECRET: usize = 6;
        let secrets = self.variables.iter().filter(|(_, value)| value.len() >= SHORTEST_SECRET);
        secrets.fold(message.into(), |text, (name, value)| {
            text.replace(value, &format!("${{{name}}}"))
        })
    }
}

/// Reads a file. A faulty entry spoils only itself.
#[cfg(feature = "cli")]
pub(crate) fn read(path: &Path, workspace: Option<&Path>) -> Result<ServerDefinitions, String> {
    read_guarding(path, workspace, drop)
}

/// The same, and hands `guard` each file that decides what an entry runs. That holds for a faulty
/// entry too, which a tool could otherwise complete for the next start.
pub(crate) fn read_guarding(
    path: &Path,
    workspace: Option<&Path>,
    guard: impl Fn(PathBuf),
) -> Result<ServerDefinitions, String> {
    let at_fault = |problem: String| format!("cannot use {}: {problem}", path.readable());
    let text = crate::support::read_text(path).map_err(|error| at_fault(error.to_string()))?;
    let is_geminis = path.parent().is_some_and(|folder| folder.ends_with(".gemini"));

    let mut servers = ServerDefinitions::new();
    for (name, entry) in entries(&text).map_err(at_fault)? {
        let (variables, mut files) = (Substitutions::new(workspace, is_geminis), Vec::new());
        let server = entry::read(entry, path, variables, &mut files);
        files.into_iter().for_each(&guard);
        servers.extend(server.transpose().map(|server| (name, server)));
    }
    Ok(servers)
}

/// Reads an entry that code has made, as if it stood in a file in the current folder.
pub(crate) fn from_code(entry: Value) -> Result<ServerDefinition, String> {
    let tables = ["env", "headers"].into_iter().filter_map(|key| entry.get(key)?.as_object());
    let secrets = tables.flatten().filter_map(|(name, value)| {
        Some((name.clone(), value.as_str()?.trim_start_matches("Bearer ").to_owned()))
    });
    let variables = secrets.collect();
    let source = std::path::absolute("mcp.json").map_err(|error| error.to_string())?;
    let server = entry::read(entry, &source, Substitutions::none(), &mut Vec::new())?;
    let server = server.ok_or("it is switched off")?;
    match server.ignored_keys.first() {
        Some(key) => Err(format!("a server of its kind has no `{key}`")),
        None => Ok(ServerDefinition { variables, ..server }),
    }
}

fn entries(text: &str) -> Result<Map<String, Value>, String> {
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let file: Value =
        jsonc_parser::parse_to_serde_value(text, &options).map_err(|error| error.to_string())?;

    let mut all = None::<Map<String, Value>>;
    for section in SECTIONS {
        let entries = match file.pointer(section) {
            None => continue,
            Some(_) if section == "/mcp" && all.is_some() => continue,
            Some(Value::Object(entries)) => entries,
            Some(_) => return Err(format!("`{}` must map names to servers", &section[1..])),
        };
        let all = all.get_or_insert_default();
        for (name, entry) in entries {
            if all.insert(name.clone(), entry.clone()).is_some() {
                return Err(format!("the server `{name}` is defined twice"));
            }
        }
    }
    // Gemini's own switches.
    let lists =
        |key: &str, name: &str| Some(file["mcp"][key].as_array()?.iter().any(|it| it == name));
    if let Some(all) = &mut all {
        all.retain(|name, _| {
            lists("allowed", name) != Some(false) && lists("excluded", name) != Some(true)
        });
    }
    all.or_else(|| file.as_object().filter(|file| is_bare_list(file)).cloned())
        .ok_or_else(|| r#"expected {"mcpServers": {"NAME": {"command": …}}}"#.to_owned())
}

/// Whether the servers stand at the top, with no section around them.
fn is_bare_list(file: &Map<String, Value>) -> bool {
    file.values().all(|entry| entry.get("command").or(entry.get("url")).is_some())
}
