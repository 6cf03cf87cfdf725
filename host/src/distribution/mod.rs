//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
pub(crate) struct Lock;
impl Lock {
    pub fn load(_: &crate::settings::Settings) -> Result<Self, crate::Error> {
        Ok(Self)
    }
    pub fn verify(&self, _: &str, _: &str, _: &[String]) -> Result<(), String> {
        Ok(())
    }
}
pub(crate) async fn fetch(
    _: &str,
    _: &str,
    _: &crate::home::Home,
    _: &Lock,
) -> Result<std::path::PathBuf, String> {
    unimplemented!()
}
