//! A server's tools as tools of ours.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use toolyard_files::Transaction;
use toolyard_wit::Effect;

use super::mcp_json::ServerAddress;
use super::server::{ServerListing, UpstreamServer};
use crate::tool::schema::{cuttable, portable};
use crate::tool::{
    Answer, Content, JsonObject, Origin, Run, RunOutput, Runner, Schemas, Tool, tool_name,
};

/// The tools in a server's list, named `<server>_<tool>`.
pub(crate) fn adopt(server: &UpstreamServer, listing: &ServerListing) -> Vec<Tool> {
    let named = listing.tools.iter().filter_map(|tool| Some((tool["name"].as_str()?, tool)));
    let offered: Vec<_> = named.filter(|(name, _)| server.definition.offers(name)).collect();
    let names: Vec<_> = offered.iter().map(|(name, _)| tool_name(&server.name, name)).collect();

    let tools = offered.iter().zip(&names).map(|((theirs, listed), ours)| {
        // `a.b` and `a/b` both become `a_b`. A hash tells them apart.
        let is_ambiguous =
            !ours.ends_with(theirs) && names.iter().filter(|name| *name == ours).count() > 1;
        let name = match is_ambiguous {
            true => tool_name(ours, &crate::support::digest::hex(theirs.as_bytes())[..8]),
            false => ours.clone(),
        };
        let instructions = listing.instructions.clone();
        describe(
            name,
            listed,
            Remote { server: server.clone(), name: (*theirs).into(), instructions },
        )
    });
    tools.collect()
}

fn describe(name: String, listed: &Value, remote: Remote) -> Tool {
    let description = listed["description"].as_str().or(listed["title"].as_str());
    let description = description.unwrap_or(&remote.name).to_owned();
    let origin = Origin::Upstream(remote.server.name.to_string());
    let output = Some(&listed["outputSchema"]).filter(|schema| schema["type"] == "object");
    let schemas = Schemas {
        input: portable(listed["inputSchema"].clone()),
        output: output.map(|schema| cuttable(portable(schema.clone()))),
    };
    Tool {
        // Its own hints are only its word. The operator can vouch for it under `[tools.NAME]`.
        effect: Effect::Destructive,
        ..Tool::new(name, description, schemas, origin, Arc::new(remote))
    }
}

struct Remote {
    server: UpstreamServer,
    /// The name that its server knows it by.
    name: String,
    instructions: Option<Arc<str>>,
}

impl Remote {
    async fn call(&self, run: Run) -> Result<Answer, String> {
        if let ServerAddress::Http { url, .. } = &self.server.definition.endpoint {
            run.observer.contacted(url.host_str().unwrap_or_default());
        }
        let connection = self.server.connection().await;
        let connection = connection.map_err(|cause| format!("is not available: {cause}"))?;
        let arguments = run.arguments.json.clone();
        let result = connection.call(&self.name, arguments, &run.reporter).await;
        result.map(answer)
    }
}

impl Runner for Remote {
    fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }

    fn run(self: Arc<Self>, run: Run, _: Transaction) -> BoxFuture<'static, RunOutput> {
        async move {
            let UpstreamServer { name, definition, .. } = &self.server;
            match self.call(run).await {
                Ok(answer) => answer.into(),
                Err(problem) => {
                    let problem = definition.redact(&problem);
                    RunOutput::failure(format!("The MCP server `{name}` {problem}."))
                }
            }
        }
        .boxed()
    }
}

fn answer(result: Value) -> Answer {
    let content: Vec<_> = match &result["content"] {
        Value::Null => Vec::new(),
        Value::Array(blocks) => blocks.iter().map(content).collect(),
        lone => vec![content(lone)],
    };
    let is_error = result["isError"] == true;
    let structured = match &result["structuredContent"] {
        _ if is_error => None,
        Value::Null => None,
        Value::Object(object) => Some(object.clone()),
        other => Some(JsonObject::from_iter([("result".to_owned(), other.clone())])),
    };
    match structured {
        // Many clients show the model only the content.
        Some(object) if content.is_empty() => Answer::from_object(object),
        None if content.is_empty() && is_error => Answer::failure("The tool failed."),
        None if content.is_empty() => Answer::done(),
        structured => Answer { content, structured, is_error, ..Answer::default() },
    }
}

fn content(block: &Value) -> Content {
    let media = || {
        let data = BASE64_STANDARD.decode(block["data"].as_str()?).ok()?;
        Some((data, block["mimeType"].as_str()?.to_owned()))
    };
    let known = match block["type"].as_str() {
        Some("text") => block["text"].as_str().map(|text| Content::Text(text.into())),
        Some("image") => media().map(|(data, mime_type)| Content::Image { data, mime_type }),
        Some("audio") => media().map(|(data, mime_type)| Content::Audio { data, mime_type }),
        Some("resource" | "resource_link") => Some(Content::Other(block.clone())),
        _ => block.as_str().map(|text| Content::Text(text.into())),
    };
    // A client would reject the whole answer for one block that it does not know.
    known.unwrap_or_else(|| Content::Text(block.to_string()))
}
