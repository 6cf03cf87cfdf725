//! The WIT package `toolyard:plugin`, and the reader of plugins' declarations.
//!
//! The host and the SDK's macros both use it, so a tag that the macros accept is one that the host
//! reads, and the macros embed the same [`Section`] as `toolyard pack`.
//!
//! It is a part of `toolyard` and `toolyard-sdk`. Only what they re-export is stable.

#[cfg(feature = "components")]
mod components;
pub mod section;
pub mod shape;
pub mod source;
mod stability;
mod supplied;
mod tag_check;
mod tags;

#[cfg(feature = "components")]
pub use self::components::*;
pub use self::section::Section;
pub use self::shape::Shape;
pub use self::source::{is_wit, read_wit};
pub use self::stability::Stability;
pub use self::tags::{Access, Effect, Need, parameter_line};
