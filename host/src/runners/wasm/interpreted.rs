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
    pub fn of(component: &[u8], code_digest: String) -> Self {
        Self {
            bytes: Interpreted::of(component).map_or(&[][..], |it| it.source).into(),
            code_digest,
        }
    }

    /// None unless it is an interpreted plugin.
    pub fn digest_of_code(component: &[u8]) -> Option<String> {
        Some(format!("sha256:{}", digest::hex_of_all(Interpreted::of(component)?.code)))
    }

    pub fn none(digest: &str) -> Self {
        Self { bytes: Arc::default(), code_digest: digest.to_owned() }
    }
}

pub(super) fn link(linker: &mut Linker<CallState>) -> Result<()> {
    linker.instance(SOURCE)?.func_wrap("read", |store, (): ()| Ok((store.data().source.clone(),)))
}

/// A tool's types, under the names by which its interpreter knows them.
pub(super) struct JsonSignature {
    parameters: Shape,
    success: Option<Shape>,
}

impl JsonSignature {
    pub fn of(tool: &Function) -> Self {
        Self {
            parameters: Shape::Record(tool.parameters.clone()).without_json_names(),
            success: tool.success().map(|shape| shape.clone().without_json_names()),
        }
    }

    /// Calls `tool` through the component's one export, and gives what its own export would return.
    pub async fn dispatch(
        &self,
        store: &mut Store<CallState>,
        export: Func,
        tool: &Function,
        arguments: Vec<Val>,
    ) -> Result<Option<Val>> {
        let named = arguments.into_iter().map(|value| (String::new(), value)).collect();
        let arguments = encode::encode(&self.parameters, Val::Record(named));
        let arguments = arguments.map_err(Stopped)?.to_string();
        let export = export.typed::<(&str, &str), (Result<String, String>,)>(&*store)?;
        let (returned,) = export.call_async(store, (&tool.name, &arguments)).await?;
        let returned = returned.map_err(Stopped)?;

        let value = self.success.as_ref().map(|shape| {
            let json: Value = serde_json::from_str(&returned).map_err(|error| error.to_string())?;
            decode::returned(shape, &json)
        });
        let value = value.transpose().map_err(|why| {
            Stopped(format!("The tool returned a value of another type than it declares. {why}"))
        })?;
        Ok(match tool.result {
            Some(Shape::Result(_)) => Some(Val::Result(Ok(value.map(Box::new)))),
            _ => value,
        })
    }
}
