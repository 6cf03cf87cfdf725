//! The types of `orders`.

mod line;

use std::collections::HashMap as Table;

use serde::Deserialize;

pub use self::line::*;

/// @default copies 1
/// @range copies 1 9
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    pub lines: Table<String, Line>,
    pub copies: u8,
    #[serde(skip)]
    pub checked: bool,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default = "usual_speed", rename = "shipping")]
    pub speed: Speed,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speed {
    NextDay,
    #[serde(rename = "slow")]
    ByShip,
}

pub fn usual_speed() -> Speed {
    Speed::ByShip
}
