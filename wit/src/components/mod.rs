//! What only the host needs. No plugin is built with this folder, so no change here makes one stale.

mod binary;
mod command;
pub mod compatibility;
mod declaration;
mod embed;
mod function;
mod imports;
pub mod interpreted;
mod joined;
mod json_names;
mod schema;

pub use self::command::PREVIEW_1;
pub use self::declaration::{
    Declaration, DeclarationError, LARGEST_COMPONENT, guard_parser, read_file,
};
pub use self::embed::{EmbedError, embed};
pub use self::function::Function;
pub use self::imports::CONFIG_STORES;
