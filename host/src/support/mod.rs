//! The library's error type, and small helpers that know nothing of tools.

#[cfg(any(feature = "mcp", feature = "oci"))]
pub(crate) mod challenge;
pub(crate) mod digest;
mod error;
mod escape;
mod folders;
mod home;
#[cfg(feature = "mcp")]
pub(crate) mod json_lines;
mod lazy_json;
pub(crate) mod loose_json;
pub(crate) mod patch_paths;
mod private;
pub(crate) mod program;
mod replace;
mod short_jobs;
#[cfg(feature = "cli")]
pub(crate) mod signals;
pub(crate) mod spelling;
#[cfg(feature = "oci")]
pub(crate) mod status;
mod text;
mod watch;
mod workers;

pub use self::error::Error;
pub(crate) use self::escape::{defused, one_line};
pub(crate) use self::folders::{folder_from, is_too_wide, real_folder, refuse_links_inside};
pub(crate) use self::home::Home;
pub(crate) use self::lazy_json::LazyJson;
pub(crate) use self::private::check_private;
pub(crate) use self::replace::replace_file;
pub(crate) use self::short_jobs::are_jobs_waiting;
pub(crate) use self::text::{line_at, read_text};
pub(crate) use self::watch::WatchedFile;
pub use self::workers::lend_thread;
#[cfg(feature = "mcp")]
pub(crate) use self::workers::note_backlog;
pub(crate) use self::workers::{Workers, cores, is_own_thread, panic_text};
