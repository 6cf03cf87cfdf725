//! End-to-end tests: real components, the real binary, real clients and servers on loopback.
//!
//! They are one binary, since each would link wasmtime again.

mod agent;
mod author;
mod coding;
mod commands;
mod config;
mod core;
mod distribution;
mod editing;
mod files;
mod manual;
mod mcp;
mod net;
mod released;
#[cfg(unix)]
mod review;
mod support;
mod toolbox;
mod upstream;
