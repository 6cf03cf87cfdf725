//! The bundled `coding` tools, through the library and through the official MCP client.

mod client;
mod python;
mod refusals;
mod shell;
#[cfg(target_os = "linux")]
mod shell_differential;

use std::time::Duration;

use toolyard::Limits;

use crate::editing::Desk;

/// A desk whose calls are stopped after a second.
async fn hurried_desk() -> Desk {
    let mut limits = Limits::default();
    limits.timeout = Duration::from_secs(1);
    Desk::configured(&[], |builder| builder.limits(limits)).await
}

/// A desk with a hidden file in its workspace and a file just outside, both holding `s3cret`.
async fn desk_with_secrets() -> Desk {
    Desk::new(&[(".env", "s3cret"), ("../outside", "s3cret"), ("open", "public")]).await
}
