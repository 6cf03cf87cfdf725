//! The CNCF Wasm OCI artifact layout: a manifest, a config, and the component as the only layer.

use std::collections::BTreeMap;

use oci_client::annotations::ORG_OPENCONTAINERS_IMAGE_TITLE;
use oci_client::client::{Config, ImageLayer};
use oci_client::manifest::{
    OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest, WASM_LAYER_MEDIA_TYPE,
};
use serde_json::json;
use wasmparser::{Chunk, Parser, Payload};

use super::OciError;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

pub(super) struct Artifact {
    pub manifest: OciImageManifest,
    pub config: Config,
    pub layer: ImageLayer,
}

impl Artifact {
    pub fn new(component: Vec<u8>, file_name: &str) -> Result<Self, OciError> {
        let (imports, exports) = imports_and_exports(&component).ok_or(OciError::NotAComponent)?;
        let config = json!({
            "created": format!("{:.0}", jiff::Timestamp::now()),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [crate::support::digest::of(&component)],
            "component": { "exports": exports, "imports": imports },
        });
        let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
        let title = BTreeMap::from([(ORG_OPENCONTAINERS_IMAGE_TITLE.into(), file_name.into())]);
        let layer = ImageLayer::new(component, LAYER_TYPE.into(), Some(title));
        let mut manifest = OciImageManifest::build(std::slice::from_ref(&layer), &config, None);
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
        Ok(Self { manifest, config, layer })
    }
}

/// The layer that holds the component, under its present media type or the one before it.
pub(super) fn component_layer(manifest: &OciImageManifest) -> Option<&OciDescriptor> {
    let is_wasm = |layer: &&OciDescriptor| {
        [LAYER_TYPE, WASM_LAYER_MEDIA_TYPE].contains(&layer.media_type.as_str())
    };
    let mut layers = manifest.layers.iter().filter(is_wasm);
    layers.next().filter(|_| layers.next().is_none())
}

/// The names at the component's own level, not those of what is nested in it.
fn imports_and_exports(mut bytes: &[u8]) -> Option<(Vec<&str>, Vec<&str>)> {
    let (mut imports, mut exports) = (Vec::new(), Vec::new());
    let mut parser = Parser::is_component(bytes).then(|| Parser::new(0))?;
    loop {
        let Ok(Chunk::Parsed { consumed, payload }) = parser.parse(bytes, true) else {
            return None;
        };
        bytes = &bytes[consumed..];
        match payload {
            Payload::ComponentImportSection(section) => {
                for import in section {
                    imports.push(import.ok()?.name.name);
                }
            }
            Payload::ComponentExportSection(section) => {
                for export in section {
                    exports.push(export.ok()?.name.name);
                }
            }
            Payload::ModuleSection { unchecked_range, .. }
            | Payload::ComponentSection { unchecked_range, .. } => {
                bytes = bytes.get(unchecked_range.len()..)?;
            }
            Payload::End(_) => return Some((imports, exports)),
            _ => {}
        }
    }
}
