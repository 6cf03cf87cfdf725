//! One server's entry in `mcp.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};
use toolyard_files::ReadablePath;
use url::Url;

use super::variables::Substitutions;
use super::{ServerAddress, ServerCommand, ServerDefinition};
use crate::runners::upstream::oauth::OauthSettings;

/// Programs whose arguments are read by a shell or on another machine, which has its own `~` and `$NAME`.
const PASS_ARGUMENTS_ON: [&str; 12] = [
    "bash",
    "cmd",
    "dash",
    "docker",
    "kubectl",
    "podman",
    "powershell",
    "pwsh",
    "sh",
    "ssh",
    "wsl",
    "zsh",
];

/// Keys that only mean something to other programs.
const FOREIGN_KEYS: [&str; 14] = [
    "alwaysAllow",
    "autoApprove",
    "comment",
    "description",
    "dev",
    "gallery",
    "icon",
    "id",
    "name",
    "settings",
    "source",
    "timeout",
    "trust",
    "version",
];

/// None if the entry is switched off. `files` gets those that decide what it runs, even after a fault.
pub(super) fn read(
    entry: Value,
    source: &Path,
    variables: Substitutions,
    files: &mut Vec<PathBuf>,
) -> Result<Option<ServerDefinition>, String> {
    let Value::Object(fields) = entry else { return Err("its entry must be an object".into()) };
    let folder = source.parent().unwrap_or(Path::new("."));
    let is_opencodes = source.file_stem().is_some_and(|stem| stem == "opencode");
    let mut entry = ServerEntry { fields, folder, is_opencodes, variables, files };
    if entry.flag("disabled")? == Some(true) || entry.flag("enabled")? == Some(false) {
        return Ok(None);
    }
    let endpoint = entry.endpoint()?;
    if matches!(&endpoint, ServerAddress::Stdio(command) if is_this_process(command)) {
        return Ok(None);
    }
    let oauth = entry.oauth()?;
    let included_tools = entry.texts(&["includeTools", "enabledTools"])?;
    let excluded_tools = entry.texts(&["excludeTools", "disabledTools"])?.unwrap_or_default();

    let ServerEntry { fields, variables, files, .. } = entry;
    let unread = fields.into_iter().map(|(key, _)| key);
    let ignored_keys = unread.filter(|key| !FOREIGN_KEYS.contains(&key.as_str())).collect();
    let variables = variables.into_used();
    Ok(Some(ServerDefinition {
        endpoint,
        oauth,
        source: source.to_owned(),
        included_tools,
        excluded_tools,
        variables,
        files: files.clone(),
        ignored_keys,
    }))
}

struct ServerEntry<'a> {
    /// The keys that have not been read yet.
    fields: Map<String, Value>,
    folder: &'a Path,
    is_opencodes: bool,
    variables: Substitutions<'a>,
    files: &'a mut Vec<PathBuf>,
}

impl<'a> ServerEntry<'a> {
    fn endpoint(&mut self) -> Result<ServerAddress, String> {
        let kind = self.text(&["type", "transport", "transportType"])?.unwrap_or_default();
        let url = self.text(&["url", "serverUrl", "httpUrl"])?;
        let command = self.texts(&["command"])?;
        match (kind.to_lowercase().replace(['-', '_', ' '], "").as_str(), command, url) {
            ("", Some(_), Some(_)) => Err("it has both `command` and `url`: keep one".into()),
            ("" | "stdio" | "local", Some(command), _) => {
                self.launch(command).map(ServerAddress::Stdio)
            }
            ("" | "http" | "streamablehttp" | "remote", _, Some(url)) => self.http(&url),
            ("", ..) => Err("it needs a `command` or a `url`".into()),
            ("stdio" | "local", ..) => Err(format!("the type `{kind}` needs a `command`")),
            ("http" | "streamablehttp" | "remote", ..) => {
                Err(format!("the type `{kind}` needs a `url`"))
            }
            ("sse", ..) => Err("the retired `sse` transport is not supported: use the server's \
                 streamable HTTP address, which usually ends in /mcp, with the type `http`"
                .into()),
            _ => Err(format!("the type `{kind}` is unknown: use `stdio` or `http`")),
        }
    }

    fn launch(&mut self, mut words: Vec<String>) -> Result<ServerCommand, String> {
        words.extend(self.arguments(words.first().map_or("", String::as_str))?);
        let Some((program, arguments)) = words.split_first().filter(|(it, _)| !it.is_empty())
        else {
            return Err("its `command` is empty".into());
        };
        let folder = match self.text(&["cwd"])? {
            Some(cwd) => self.near_or_in_project(&cwd),
            None => self.default_folder(&words),
        };
        let is_path = program.contains(std::path::is_separator);
        let program = if is_path { resolve(&folder, program) } else { program.into() };

        let script = arguments.iter().map(|word| folder.join(word)).find(|path| is_script(path));
        self.files.extend(is_path.then(|| program.clone()).into_iter().chain(script));

        let mut environment = self.env_file()?;
        environment.extend(self.table(&["env", "environment"])?);
        Ok(ServerCommand { program, arguments: arguments.to_vec(), environment, folder })
    }

    fn arguments(&mut self, program: &str) -> Result<Vec<String>, String> {
        let stem = Path::new(program).file_stem().unwrap_or_default();
        let passes_on = PASS_ARGUMENTS_ON.iter().any(|name| stem == *name);
        let values = match self.take(&["args"]) {
            None => Vec::new(),
            Some((_, Value::Array(values))) => values,
            Some(_) => return Err("`args` must be a list of strings".into()),
        };
        let words = values.into_iter().map(|value| match value {
            Value::String(text) if passes_on => self.variables.expand(&text),
            value => {
                let word = self.expand("args", value)?;
                let is_at_home = word.starts_with("~/") && !self.folder.join(&word).exists();
                let path = Some(resolve(self.folder, &word)).filter(|it| is_at_home && it.exists());
                Ok(path.map_or(word, |path| path.readable().into_owned()))
            }
        });
        words.collect()
    }

    /// The file's folder or, from one such as `.vscode`, the project's if only that has the script.
    fn default_folder(&mut self, words: &[String]) -> PathBuf {
        let program = words.first().filter(|word| word.contains(std::path::is_separator));
        let program =
            program.filter(|word| Path::new(word).is_relative() && !word.starts_with('~'));
        let script =
            program.or_else(|| words.iter().find(|word| has_script_extension(Path::new(word))));
        let module = words.get(1..3).filter(|it| it[0] == "-m").map(|it| it[1].replace('.', "/"));
        let Some(project) = self.project() else { return self.folder.to_owned() };
        let forms = module.iter().flat_map(|it| [format!("{it}.py"), format!("{it}/__main__.py")]);
        let forms = Vec::from_iter(forms);
        // Even while they are missing, or a tool could put one in the place of an installed module.
        self.files.extend(forms.iter().map(|form| project.join(form)));
        let module = forms.into_iter().find(|form| project.join(form).is_file());
        let Some(script) = script.or(module.as_ref()) else { return self.folder.to_owned() };
        // A tool that wrote either could choose what runs.
        let [near, far] = [self.folder, project].map(|folder| folder.join(script));
        let folder = if !near.exists() && far.is_file() { project } else { self.folder };
        self.files.extend([near, far]);
        folder.to_owned()
    }

    /// The folder above one such as `.vscode`.
    fn project(&self) -> Option<&'a Path> {
        let name = self.folder.file_name()?;
        self.folder.parent().filter(|_| name.as_encoded_bytes().starts_with(b"."))
    }

    fn near_or_in_project(&self, path: &str) -> PathBuf {
        let near = resolve(self.folder, path);
        let far = self.project().map(|project| resolve(project, path));
        // If neither exists, the project's is the one to protect, since a tool could make it.
        far.filter(|_| !near.exists()).unwrap_or(near)
    }

    /// Fills in opencode's `{file:PATH}`.
    fn with_file(&mut self, text: String) -> Result<String, String> {
        let Some((before, path)) = text.strip_suffix('}').and_then(|it| it.split_once("{file:"))
        else {
            return Ok(text);
        };
        let path = resolve(self.folder, path);
        self.files.push(path.clone());
        let contents = crate::support::read_text(&path)
            .map_err(|error| format!("cannot read {}: {error}", path.readable()))?;
        Ok(format!("{before}{}", contents.trim()))
    }

    fn oauth(&mut self) -> Result<OauthSettings, String> {
        let fields = match self.take(&["oauth"]) {
            None | Some((_, Value::Bool(_))) => return Ok(OauthSettings::default()),
            Some((_, Value::Object(fields))) => fields,
            Some(_) => return Err("`oauth` must be an object".into()),
        };
        let outer = std::mem::replace(&mut self.fields, fields);
        let port = self.text(&["callbackPort"])?.map(|port| port.parse());
        let scopes = match self.fields.get("scopes") {
            Some(Value::Array(_)) => self.texts(&["scopes"])?,
            _ => self
                .text(&["scopes", "scope"])?
                .map(|it| it.split_whitespace().map(str::to_owned).collect()),
        };
        let settings = OauthSettings {
            client_id: self.text(&["clientId"])?,
            client_secret: self.text(&["clientSecret"])?,
            callback_port: port
                .transpose()
                .map_err(|_| "`callbackPort` must be a port's number")?,
            scopes,
        };
        let unread = std::mem::replace(&mut self.fields, outer);
        self.fields.extend(unread.into_iter().map(|(key, value)| (format!("oauth.{key}"), value)));
        Ok(settings)
    }

    fn env_file(&mut self) -> Result<BTreeMap<String, String>, String> {
        let Some(path) = self.text(&["envFile"])? else { return Ok(BTreeMap::new()) };
        let path = self.near_or_in_project(&path);
        self.files.push(path.clone());
        let text = crate::support::read_text(&path)
            .map_err(|error| format!("cannot read {}: {error}", path.readable()))?;
        let lines = (1..).zip(text.lines().map(str::trim));
        let settings = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let environment = settings.map(|(number, line)| {
            assignment(line)
                .ok_or_else(|| format!("line {number} of {} is not NAME=VALUE", path.readable()))
        });
        environment.collect()
    }

    fn http(&mut self, url: &str) -> Result<ServerAddress, String> {
        // Neither message quotes the value, which may hold a key.
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("its `url` must be an address that starts with http:// or https://")?;
        let mut headers = HeaderMap::new();
        for (name, value) in self.table(&["headers"])? {
            let header = HeaderName::try_from(&name).ok();
            let (header, mut value) = (header.zip(HeaderValue::try_from(value.trim()).ok()))
                .ok_or_else(|| format!("the header `{name}` has a character that HTTP forbids"))?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        Ok(ServerAddress::Http { url, headers })
    }

    /// The value under whichever spelling of a key the entry uses.
    fn take<'k>(&mut self, spellings: &[&'k str]) -> Option<(&'k str, Value)> {
        let mut present = spellings
            .iter()
            .filter_map(|key| self.fields.shift_remove(*key).map(|value| (*key, value)));
        present.find(|(_, value)| !value.is_null())
    }

    fn flag(&mut self, key: &str) -> Result<Option<bool>, String> {
        let flag = self.text(&[key])?.map(|text| text.to_lowercase().parse());
        flag.transpose().map_err(|_| format!("`{key}` must be true or false"))
    }

    fn text(&mut self, spellings: &[&str]) -> Result<Option<String>, String> {
        let text = self.take(spellings).map(|(key, value)| self.expand(key, value)).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    fn texts(&mut self, spellings: &[&str]) -> Result<Option<Vec<String>>, String> {
        let Some((key, value)) = self.take(spellings) else { return Ok(None) };
        let values = match value {
            Value::Array(values) => values,
            lone if key == "command" => vec![lone],
            _ => return Err(format!("`{key}` must be a list of strings")),
        };
        let texts = values.into_iter().map(|value| self.expand(key, value));
        texts.collect::<Result<_, _>>().map(Some)
    }

    fn table(&mut self, spellings: &[&str]) -> Result<BTreeMap<String, String>, String> {
        let entries = match self.take(spellings) {
            None => Map::new(),
            Some((_, Value::Object(entries))) => entries,
            Some((key, _)) => return Err(format!("`{key}` must map names to strings")),
        };
        let set = entries.into_iter().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| self.expand(&name, value).map(|value| (name, value))).collect()
    }

    fn expand(&mut self, key: &str, value: Value) -> Result<String, String> {
        match value {
            Value::String(text) if self.is_opencodes && text.contains("{file:") => {
                self.with_file(text)
            }
            Value::String(text) => self.variables.expand(&self.variables.respelled(&text)),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(format!("`{key}` must hold text")),
        }
    }
}

/// A client's file may list toolyard beside the servers that toolyard is to start from it. Each copy
/// would start another.
fn is_this_process(command: &ServerCommand) -> bool {
    let own =
        Vec::from_iter(std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()));
    let is_set = |(name, value): (&String, &String)| std::env::var(name).as_ref() == Ok(value);
    let mut words = command.arguments.iter().map(Path::new).chain([&*command.program]);
    own.iter().any(|word| word == "serve")
        && words.any(|word| {
            word.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"toolyard"))
        })
        && command.arguments.ends_with(&own)
        && command.environment.iter().all(is_set)
        && command.folder.canonicalize().ok() == Path::new(".").canonicalize().ok()
}

/// One that is missing counts too, lest a tool supply it.
fn is_script(path: &Path) -> bool {
    path.is_file() || has_script_extension(path)
}

fn has_script_extension(path: &Path) -> bool {
    const EXTENSIONS: [&str; 7] = ["cjs", "js", "mjs", "py", "rb", "sh", "ts"];
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|it| own == *it))
}

fn resolve(folder: &Path, path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

/// A line of a `.env` file.
fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let value = value.trim();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].rsplit_once(quote)?.0,
        _ => value.split(" #").next()?.trim_end(),
    };
    Some((name.trim().into(), value.into()))
}
