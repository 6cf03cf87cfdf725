//! A small coding agent with subagents, for any OpenAI-compatible endpoint.
//!
//! ```sh
//! export OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_MODEL=qwen3   # and OPENAI_API_KEY, if needed
//! cargo run --example agent -- "Summarise README.md" [mcp.json]
//! ```
//!
//! It works in the current folder. `toolyard undo` takes back what it changed.

mod agent;

use std::env;

use toolyard::Host;

use crate::agent::{Failure, Model};

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let mut arguments = env::args().skip(1);
    let task = arguments.next().ok_or("usage: agent TASK [MCP_JSON]")?;
    let model = Model::new(
        &env::var("OPENAI_BASE_URL").map_err(|_| "set OPENAI_BASE_URL to the endpoint")?,
        &env::var("OPENAI_MODEL").map_err(|_| "set OPENAI_MODEL to the model's name")?,
        env::var("OPENAI_API_KEY").ok(),
    )?;

    let mut builder = Host::builder().workspace(".").bundled();
    if let Some(file) = arguments.next() {
        builder = builder.mcp_config(file);
    }
    let host = builder.build().await?;
    host.register(agent::spawn_tool(model.clone()))?;

    // Servers that take longer than a few seconds join in a later turn.
    host.settled().await;
    let outcome = agent::run(&model, &host.scope(), &task).await;
    host.shutdown().await;
    println!("{}", outcome?);
    Ok(())
}
