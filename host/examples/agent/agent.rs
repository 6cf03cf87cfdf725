//! The tool loop, and the tool that starts a subagent.

use std::time::Duration;

use futures::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard::{NativeTool, Scope};

const MOST_TURNS: usize = 50;
const SYSTEM_PROMPT: &str = "You are a coding agent. Do the task with your tools, then report.";

pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Works on a task with a scope's tools, until the model answers without calling any.
pub async fn run(model: &Model, scope: &Scope, task: &str) -> Result<String, Failure> {
    let mut messages = vec![
        json!({ "role": "system", "content": SYSTEM_PROMPT }),
        json!({ "role": "user", "content": task }),
    ];
    for _ in 0..MOST_TURNS {
        // Asked for at every turn, so a server that has connected since is there.
        let tools = scope.tools().to_openai();
        let reply = model.complete(&messages, tools).await?;
        let calls = reply["tool_calls"].as_array().map(Vec::as_slice).unwrap_or_default();
        if calls.is_empty() {
            return Ok(reply["content"].as_str().unwrap_or_default().to_owned());
        }
        let results = join_all(calls.iter().map(|call| async {
            let text = call_tool(scope, &call["function"]).await;
            json!({ "role": "tool", "tool_call_id": call["id"], "content": text })
        }));
        let results = results.await;
        messages.push(reply);
        messages.extend(results);
    }
    Err(format!("the model did not finish in {MOST_TURNS} turns").into())
}

/// What goes wrong is told to the model, which can try again.
async fn call_tool(scope: &Scope, function: &Value) -> String {
    let name = function["name"].as_str().unwrap_or_default();
    let arguments = match &function["arguments"] {
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => match serde_json::from_str(text) {
            Ok(arguments) => arguments,
            Err(error) => return format!("The arguments are not JSON: {error}"),
        },
        parsed => parsed.clone(),
    };
    eprintln!("> {name}");
    match scope.call(name, arguments).await {
        Ok(answer) => answer.text(),
        Err(error) => error.to_string(),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Spawn {
    /// What the subagent is to do. It sees nothing of this conversation.
    task: String,
    /// Whether to keep it from changing anything.
    #[serde(default)]
    read_only: bool,
}

/// A subagent is the same loop in a child scope. Being top-level, this tool is not in that scope.
pub fn spawn_tool(model: Model) -> NativeTool {
    let spawn = move |Spawn { task, read_only }, parent: Scope| {
        let model = model.clone();
        async move {
            let child = if read_only { parent.child().read_only() } else { parent.child() };
            run(&model, &child.build()?, &task).await
        }
    };
    NativeTool::with_scope(
        "spawn_agent",
        "Gives a task to a subagent, and returns its report.",
        spawn,
    )
    .top_level()
}

/// A model behind the Chat Completions API.
#[derive(Clone)]
pub struct Model {
    http: reqwest::Client,
    url: String,
    name: String,
    api_key: Option<String>,
}

impl Model {
    pub fn new(base_url: &str, name: &str, api_key: Option<String>) -> Result<Self, Failure> {
        // It fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Ok(Self {
            http: reqwest::Client::builder().timeout(Duration::from_secs(600)).build()?,
            url: format!("{}/chat/completions", base_url.trim_end_matches('/')),
            name: name.to_owned(),
            api_key,
        })
    }

    /// The model's next message.
    async fn complete(&self, messages: &[Value], tools: Value) -> Result<Value, Failure> {
        let body = json!({ "model": self.name, "messages": messages, "tools": tools });
        let mut request = self.http.post(&self.url).header("content-type", "application/json");
        if let Some(key) = &self.api_key {
            request = request.bearer_auth(key);
        }
        let response = request.body(body.to_string()).send().await?;
        let (status, text) = (response.status(), response.text().await?);
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let message = body.pointer("/choices/0/message").cloned();
        message.ok_or_else(|| format!("{} answered {status}: {text}", self.url).into())
    }
}
