//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
use crate::tool::Object;
pub(crate) fn portable(schema: serde_json::Value) -> Object {
    schema.as_object().cloned().unwrap_or_default()
}
pub(crate) fn conform(_: &Object, arguments: Object) -> Result<Object, String> {
    Ok(arguments)
}
