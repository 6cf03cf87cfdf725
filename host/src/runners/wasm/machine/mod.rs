//! The machine itself, for plugins that are granted a look at it.

pub(crate) mod camera;
pub(crate) mod load;
