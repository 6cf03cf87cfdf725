//! The level that a tool's WIT gate gives it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How far a caller can rely on a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stability {
    /// Keeps working in later versions.
    #[default]
    Stable,
    /// May change or go. Offered only on request, and marked in every answer.
    Preliminary,
    /// Works, but has a successor.
    Deprecated,
}

impl fmt::Display for Stability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stable => "stable",
            Self::Preliminary => "preliminary",
            Self::Deprecated => "deprecated",
        })
    }
}
