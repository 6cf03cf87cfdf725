//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
pub(crate) struct Upstreams;
impl Upstreams {
    pub fn start(
        _: &std::sync::Arc<crate::host::Shared>,
        _: Vec<std::path::PathBuf>,
    ) -> Result<Self, crate::Error> {
        unimplemented!()
    }
    pub async fn settled(&self) {}
    pub async fn shutdown(&self) {}
}
