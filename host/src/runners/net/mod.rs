//! Outgoing HTTP. [`HttpClient`] sends what a run's request policy admits.

mod body;
mod client;
mod failure;
mod route;

pub(crate) use client::{HttpClient, Timeouts};
pub(crate) use failure::RequestFailure;
pub(crate) use route::{NetRoute, install_tls_provider};
