//! Raw sockets are closed by the WASI context. These stand-ins refuse as it would, and say so.

use toolyard_files::Refusal;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::ResolveAddressStream;
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily};
use wasmtime_wasi::p2::{Network, TcpSocket, UdpSocket};

use super::CallState;

/// That of wasmtime-wasi's own definitions, which these replace.
const VERSION: &str = "0.2.12";

type NoSocket<T> = wasmtime::Result<(Result<Resource<T>, ErrorCode>,)>;

pub(super) fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    linker
        .instance(&format!("wasi:sockets/tcp-create-socket@{VERSION}"))?
        .func_wrap("create-tcp-socket", |store, _: (IpAddressFamily,)| {
            refuse::<TcpSocket>(store, "open", "a TCP socket".into())
        })?;
    linker
        .instance(&format!("wasi:sockets/udp-create-socket@{VERSION}"))?
        .func_wrap("create-udp-socket", |store, _: (IpAddressFamily,)| {
            refuse::<UdpSocket>(store, "open", "a UDP socket".into())
        })?;
    linker.instance(&format!("wasi:sockets/ip-name-lookup@{VERSION}"))?.func_wrap(
        "resolve-addresses",
        |store, (_, name): (Resource<Network>, String)| {
            refuse::<ResolveAddressStream>(store, "look up", name)
        },
    )
}

fn refuse<T>(store: StoreContextMut<CallState>, operation: &str, target: String) -> NoSocket<T> {
    store.data().observer.refuse(Refusal {
        operation: operation.into(),
        target,
        layer: "the sandbox".into(),
        remedy: "No grant opens raw sockets: a plugin sends its requests through `wasi:http`."
            .into(),
    });
    Ok((Err(ErrorCode::AccessDenied),))
}
