//! A type that the tools reach only through a re-export.

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct Line {
    pub count: u32,
    pub unit: Option<String>,
}

impl Default for Line {
    fn default() -> Self {
        Self { count: 12, unit: Some("piece".into()) }
    }
}
