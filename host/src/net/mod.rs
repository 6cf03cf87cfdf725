//! Outgoing HTTP for plugins: where a call may connect, and the secrets that go along.
//!
//! [`Policy`] decides, without touching the network. [`Client`] sends what it admits.

mod address;
mod body;
mod client;
mod failure;
mod policy;
mod redact;
mod route;
mod rule;
mod secret;

pub(crate) use client::{Client, Timeouts};
pub(crate) use failure::Failure;
pub(crate) use policy::Policy;
pub(crate) use redact::Redactor;
pub(crate) use route::install_tls_provider;
pub(crate) use rule::{check_host_rule, needs_cover};
pub use secret::Secret;
