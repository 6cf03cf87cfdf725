//! `toolyard inspect`: what a plugin is and asks for, read from its bytes alone.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use toolyard_files::{ReadablePath, readable_size};
use toolyard_wit::{Declaration, Function, Need};

use super::warn_about;
use crate::authoring::read_component;
use crate::cli::terminal;
use crate::support::digest;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard inspect notes.wasm
  toolyard inspect notes.wasm --json
  toolyard inspect notes.wasm --wit > released.wit")]
pub(in crate::cli) struct InspectArgs {
    /// The plugin
    file: PathBuf,
    /// Print the same as JSON
    #[arg(long)]
    json: bool,
    /// Print its declaration instead
    #[arg(long, conflicts_with = "json")]
    wit: bool,
}

pub(super) fn run(args: &InspectArgs) -> Result<ExitCode> {
    let (bytes, declaration) = read_component(&args.file)?;
    if !crate::host::plugin::is_bundled(&bytes) {
        warn_about(&declaration);
    }
    let report = if args.wit {
        declaration.own_wit().with_context(|| {
            format!("{} has no declaration: `toolyard pack` adds one", args.file.readable())
        })?
    } else if args.json {
        format!("{:#}", as_json(&bytes, &declaration))
    } else {
        as_text(&bytes, &declaration)
    };
    terminal::print(&report)?;
    Ok(ExitCode::SUCCESS)
}

fn as_json(bytes: &[u8], declaration: &Declaration) -> Value {
    let tool = |tool: &Function| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "group": tool.group,
            "effect": tool.effect,
            "stability": tool.stability,
            "needs": words(&tool.needs),
            "inputSchema": tool.input_schema(),
            "outputSchema": tool.output_schema(),
        })
    };
    json!({
        "digest": digest::of(bytes),
        "size": bytes.len(),
        "needs": declaration.needs().as_ref().map(words),
        "imports": declaration.imports,
        "tools": Value::from_iter(declaration.tools.iter().map(tool)),
    })
}

fn as_text(bytes: &[u8], declaration: &Declaration) -> String {
    let needs = declaration.needs().as_ref().map(words);
    let undeclared = || vec!["not declared: it gets whatever it is granted".into()];
    let mut text = row("Digest", [digest::of(bytes)])
        + &row("Size", [readable_size(bytes.len() as u64)])
        + &row("Needs", needs.unwrap_or_else(undeclared))
        + &row("Imports", declaration.imports.clone());
    for tool in &declaration.tools {
        text += &format!("\n{} ({}, {})\n", tool.name, tool.effect, tool.stability);
        text.extend(tool.description.lines().map(|line| format!("  {line}\n")));
        text += &row("  group", tool.group.clone());
        text += &row("  needs", words(&tool.needs));
        text += &row("  input", [Value::from(tool.input_schema()).to_string()]);
        let schema = tool.output_schema().map(|schema| Value::from(schema).to_string());
        text += &row("  output", schema.or_else(|| tool.success().map(|_| "text".into())));
    }
    text
}

/// A label, with its values one below the other.
fn row(label: &str, values: impl IntoIterator<Item = String>) -> String {
    let values = values.into_iter().collect::<Vec<_>>().join(&format!("\n{:10}", ""));
    format!("{label:10}{}\n", if values.is_empty() { "none" } else { &values })
}

fn words<'a>(needs: impl IntoIterator<Item = &'a Need>) -> Vec<String> {
    needs.into_iter().map(Need::to_string).collect()
}
