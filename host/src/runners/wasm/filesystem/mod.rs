//! `wasi:filesystem` and `toolyard:plugin/files`, as thin adapters over the call's [`Transaction`].
//!
//! A call has a thread to itself, so all of this blocks: handing each operation to another thread,
//! as wasmtime-wasi does, would cost far more than the operation.
//!
//! [`Transaction`]: toolyard_files::Transaction

mod coding;
mod convert;
mod descriptor;
mod plugin;
mod preopens;
pub(super) mod scratch;
mod streams;

use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::bindings::sync::filesystem::types;
use wasmtime_wasi::p2::bindings::{cli, filesystem};

pub(super) use self::plugin::path_handle;
use super::CallState;

/// Takes the place of wasmtime-wasi's file system, which the linker must allow.
pub(super) fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    filesystem::preopens::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    cli::environment::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    coding::link(linker)?;
    plugin::link(linker)
}
