//! A scope's tools, in the forms that model APIs take.

use std::fmt::Write;
use std::ops::Deref;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use toolyard_wit::{Effect, Stability};

use super::schemas::McpSchemas;
use crate::policy::Skill;
use crate::support::loose_json::is_plain_name;
use crate::tool::{Containment, Tool, schema};

/// Of one upstream server, in a prompt.
const LONGEST_INSTRUCTIONS: usize = 8_000;

/// The tools that a scope had at one moment, by group. Ask the scope again before each model request.
#[derive(Clone, Debug)]
pub struct ToolList {
    pub(crate) tools: Vec<Arc<Tool>>,
    pub(crate) skills: Arc<[Skill]>,
}

impl ToolList {
    /// The tool of this name.
    pub fn find(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name).map(Arc::as_ref)
    }

    /// The result of MCP's `tools/list`: `{"tools": […]}`.
    pub fn to_mcp(&self) -> Value {
        json!({ "tools": Vec::from_iter(self.iter().map(|it| McpTool::of(it, it.schemas.for_mcp()))) })
    }

    /// The same tools, for writing as text. That is quicker, as no schema becomes a tree.
    #[cfg(feature = "mcp")]
    pub(crate) fn mcp_text(&self) -> impl Serialize {
        Vec::from_iter(self.iter().map(|tool| McpTool::of(tool, tool.schemas.text())))
    }

    /// The `tools` array of Anthropic's Messages API.
    pub fn to_anthropic(&self) -> Value {
        self.each(|tool| {
            json!({
                "name": tool.name,
                "description": tool.description,
                "input_schema": tool.schemas.parameters(),
            })
        })
    }

    /// The `tools` array of OpenAI's Chat Completions API.
    pub fn to_openai(&self) -> Value {
        self.each(|tool| json!({ "type": "function", "function": openai_function(tool) }))
    }

    /// The same in strict mode, in which the model's arguments always fit the schema.
    ///
    /// A tool that takes any JSON value, or a map, cannot be strict and has `"strict": false`.
    pub fn to_openai_strict(&self) -> Value {
        self.each(|tool| json!({ "type": "function", "function": strict_function(tool) }))
    }

    /// The `tools` array of OpenAI's Responses API.
    pub fn to_openai_responses(&self) -> Value {
        self.each(|tool| {
            let mut function = openai_function(tool);
            function["type"] = "function".into();
            function["strict"] = false.into();
            function
        })
    }

    /// The same in strict mode, as [`to_openai_strict`](Self::to_openai_strict) has it.
    pub fn to_openai_responses_strict(&self) -> Value {
        self.each(|tool| {
            let mut function = strict_function(tool);
            function["type"] = "function".into();
            function
        })
    }

    /// The `tools` array of Gemini's `generateContent`.
    ///
    /// A name that starts with a digit or a hyphen gets a `_` in front, and can be called by that.
    pub fn to_gemini(&self) -> Value {
        let declarations = self.each(|tool| {
            json!({
                "name": format!("{}{}", if starts_as_a_word(&tool.name) { "" } else { "_" }, tool.name),
                "description": tool.description,
                // The older field, `parameters`, takes neither maps nor `additionalProperties`.
                "parametersJsonSchema": schema::with_keys(tool.input_schema(), is_plain_name),
            })
        });
        if self.is_empty() { json!([]) } else { json!([{ "functionDeclarations": declarations }]) }
    }

    /// A Markdown section for a system prompt: the tools by group, then the skills.
    pub fn to_prompt(&self) -> String {
        let mut prompt = String::from("# Tools\n");
        for group in self.groups() {
            let title = group[0].group_title.as_ref().unwrap_or(&group[0].group);
            let _ = writeln!(prompt, "\n## {title}\n");
            if let Some(instructions) = group[0].runner.instructions() {
                let _ = writeln!(prompt, "{}\n", entry(instructions, LONGEST_INSTRUCTIONS));
            }
            for tool in group {
                let _ = writeln!(prompt, "- `{}`: {}", signature(tool), summary(tool));
            }
        }
        if let Some(skills) = self.skills_section(usize::MAX) {
            let _ = write!(prompt, "\n# Skills\n\n{skills}");
        }
        prompt
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &[Arc<Tool>]> {
        self.tools.chunk_by(|a, b| a.group == b.group)
    }

    /// The skills' names and descriptions, if there are any and the scope can read them.
    pub(crate) fn skills_section(&self, longest: usize) -> Option<String> {
        self.find("read_skill").filter(|_| !self.skills.is_empty())?;
        let mut section =
            String::from("When a skill fits the task, read it with `read_skill`.\n\n");
        for skill in self.skills.iter() {
            let _ = writeln!(section, "- `{}`: {}", skill.name, entry(&skill.description, longest));
        }
        Some(section)
    }

    /// The instructions of the upstream servers whose tools are here, if they have any.
    pub(crate) fn servers_section(&self, longest: usize) -> Option<String> {
        let lines = self.groups().filter_map(|group| {
            let (tool, said) = (&group[0], group[0].runner.instructions()?);
            Some(format!("From {}, about its own tools: {}\n", tool.origin, entry(said, longest)))
        });
        Some(String::from_iter(lines)).filter(|section| !section.is_empty())
    }

    /// The tool's own name, if `name` is one that [`to_gemini`](Self::to_gemini) has changed.
    pub(crate) fn name_behind(name: &str) -> Option<&str> {
        name.strip_prefix('_').filter(|own| !starts_as_a_word(own))
    }

    fn each(&self, describe: impl Fn(&Tool) -> Value) -> Value {
        self.tools.iter().map(|tool| describe(tool)).collect()
    }
}

impl Deref for ToolList {
    type Target = [Arc<Tool>];

    fn deref(&self) -> &Self::Target {
        &self.tools
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct McpTool<'a, S> {
    name: &'a str,
    description: &'a str,
    input_schema: S,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<S>,
    annotations: McpHints,
    #[serde(rename = "_meta")]
    meta: McpMeta<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct McpHints {
    read_only_hint: bool,
    destructive_hint: bool,
    open_world_hint: bool,
}

#[derive(Serialize)]
struct McpMeta<'a> {
    #[serde(rename = "toolyard/stability")]
    stability: Stability,
    #[serde(rename = "toolyard/group")]
    group: &'a str,
}

impl<'a, S> McpTool<'a, S> {
    fn of(tool: &'a Tool, schemas: McpSchemas<S>) -> Self {
        Self {
            name: &tool.name,
            description: &tool.description,
            input_schema: schemas.input,
            output_schema: schemas.output,
            annotations: McpHints {
                read_only_hint: tool.effect == Effect::Read,
                // False promises that a tool only ever adds, and a `write` tool may overwrite.
                destructive_hint: tool.effect != Effect::Read,
                open_world_hint: tool.containment() != Containment::Staged,
            },
            meta: McpMeta { stability: tool.stability, group: &tool.group },
        }
    }
}

fn openai_function(tool: &Tool) -> Value {
    json!({ "name": tool.name, "description": tool.description, "parameters": tool.schemas.parameters() })
}

fn strict_function(tool: &Tool) -> Value {
    let mut function = openai_function(tool);
    let strict = schema::strict(&tool.schemas.parameters());
    function["strict"] = strict.is_some().into();
    if let Some(strict) = strict {
        function["parameters"] = strict.into();
    }
    function
}

/// `name(required, optional?)`.
pub(crate) fn signature(tool: &Tool) -> String {
    let schema = tool.input_schema();
    let required = schema.get("required").and_then(Value::as_array);
    let names = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let parameters = names.map(|(name, _)| {
        let is_required = required.is_some_and(|all| all.iter().any(|one| one == name));
        if is_required { name.clone() } else { format!("{name}?") }
    });
    format!("{}({})", tool.name, parameters.collect::<Vec<_>>().join(", "))
}

/// The description's first paragraph.
pub(crate) fn summary(tool: &Tool) -> String {
    one_line(tool.description.split("\n\n").next().unwrap_or_default())
}

fn starts_as_a_word(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

/// On one line, and cut after `longest` characters.
fn entry(text: &str, longest: usize) -> String {
    let line = one_line(text);
    line.char_indices().nth(longest).map(|(end, _)| format!("{}…", &line[..end])).unwrap_or(line)
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
