//! Answers and lists of tools. Python reads their structured parts as JSON.

use pyo3::prelude::*;
use serde_json::json;
use toolyard::Content;

use crate::convert::{json, mistake};

#[pyclass(frozen, module = "toolyard._native")]
pub struct Answer(pub toolyard::Answer);

#[pymethods]
impl Answer {
    fn text(&self) -> String {
        self.0.text()
    }

    fn is_error(&self) -> bool {
        self.0.is_error()
    }

    fn outcome(&self) -> String {
        json(&self.0.outcome())
    }

    fn structured(&self) -> String {
        json(&self.0.structured())
    }

    fn change(&self) -> String {
        json(self.0.change())
    }

    fn images(&self) -> Vec<(&[u8], &str)> {
        let parts = self.0.content().iter();
        let images = parts.filter_map(|part| match part {
            Content::Image { data, mime_type, .. } => Some((&data[..], &mime_type[..])),
            _ => None,
        });
        images.collect()
    }

    fn to_mcp(&self) -> String {
        json(&self.0.to_mcp())
    }
}

#[pyclass(frozen, module = "toolyard._native")]
pub struct ToolList(pub toolyard::ToolList);

#[pymethods]
impl ToolList {
    fn describe(&self) -> String {
        let tools = self.0.iter().map(|tool| {
            json!({
                "name": tool.name(),
                "description": tool.description(),
                "group": tool.group(),
                "effect": tool.effect(),
                "input_schema": tool.input_schema(),
                "output_schema": tool.output_schema(),
            })
        });
        json(&Vec::from_iter(tools))
    }

    fn export(&self, form: &str) -> PyResult<String> {
        Ok(json(&match form {
            "mcp" => self.0.to_mcp(),
            "anthropic" => self.0.to_anthropic(),
            "openai" => self.0.to_openai(),
            "openai_strict" => self.0.to_openai_strict(),
            "openai_responses" => self.0.to_openai_responses(),
            "openai_responses_strict" => self.0.to_openai_responses_strict(),
            "gemini" => self.0.to_gemini(),
            _ => return Err(mistake(format!("there is no form `{form}`"))),
        }))
    }

    fn to_prompt(&self) -> String {
        self.0.to_prompt()
    }
}
