//! `toolyard:source`: an interpreted plugin's source, and calls that reach its tools as JSON.

use std::sync::Arc;

use serde_json::Value;
use toolyard_wit::interpreted::{Interpreted, SOURCE};
use toolyard_wit::{Function, Shape};
use wasmtime::component::{Func, Linker, Val};
use wasmtime::{Result, Store};

use super::state::Stopped;
use super::{CallState, decode, encode};
use crate::support::digest;

/// What sets a component apart from others that have the same code.
#[derive(Clone)]
pub(crate) struct Source {
    /// Empty unless it is an interpreted plugin.
    pub bytes: Arc<[u8]>,
    /// The digest of the rest, by which compiled code is kept and shared.
    pub code_digest: String,
}

impl Source {
    /// `digest` is that of the whole component.
    pub fn of(component: &[u8], digest: &str) -> Self {
        match Interpreted::of(component) {
            Some(Interpreted { source, code }) => Self {
                bytes: source.into(),
                code_digest: format!("sha256:{}", digest::hex_of_all(code)),
            },
            None => Self::none(digest),
        }
    }

    pub fn none(digest: &str) -> Self {
        Self { bytes: Arc::default(), code_digest: digest.to_owned() }
    }
}

pub(super) fn link(linker: &mut Linker<CallState>) -> Result<()> {
    linker.instance(SOURCE)?.func_wrap("read", |store, (): ()| Ok((store.data().source.clone(),)))
}

/// Calls `tool` through the component's one export, and gives what its own export would return.
pub(super) async fn dispatch(
    store: &mut Store<CallState>,
    export: Func,
    tool: &Function,
    arguments: Vec<Val>,
) -> Result<Option<Val>> {
    let named = arguments.into_iter().map(|value| (String::new(), value)).collect();
    let parameters = Shape::Record(tool.parameters.clone()).without_json_names();
    let arguments = encode::encode(&parameters, Val::Record(named));
    let arguments = arguments.map_err(Stopped)?.to_string();
    let export = export.typed::<(&str, &str), (Result<String, String>,)>(&*store)?;
    let (returned,) = export.call_async(store, (&tool.name, &arguments)).await?;
    let returned = returned.map_err(Stopped)?;

    let value = tool.success().map(|shape| {
        let json: Value = serde_json::from_str(&returned).map_err(|error| error.to_string())?;
        decode::returned(&shape.clone().without_json_names(), &json)
    });
    let value = value.transpose().map_err(|why| {
        Stopped(format!("The tool returned a value of another type than it declares. {why}"))
    })?;
    Ok(match tool.result {
        Some(Shape::Result(_)) => Some(Val::Result(Ok(value.map(Box::new)))),
        _ => value,
    })
}
