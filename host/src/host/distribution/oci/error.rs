//! What can go wrong with a registry, in words that say what to do.

use std::io;
use std::path::PathBuf;

use toolyard_files::ReadablePath;

#[derive(Debug, thiserror::Error)]
pub(crate) enum OciError {
    #[error("`{text}` is not a reference such as registry.example.com/team/notes:1.0: {problem}")]
    Reference { text: String, problem: String },

    #[error("push to a tag, not to a digest: the digest follows from what is pushed")]
    PushToDigest,

    #[error("the file is not a WebAssembly component")]
    NotAComponent,

    #[error("cannot reach the registry {registry}: {cause}")]
    Unreachable { registry: String, cause: String },

    #[error("the registry {registry} denied access ({credentials}): run `docker login {registry}`")]
    Denied { registry: String, credentials: String },

    #[error("the registry does not have {reference}: check the name and the tag")]
    NotFound { reference: String },

    #[error("{reference} is not a Wasm artifact: it must have one `application/wasm` layer")]
    NotAnArtifact { reference: String },

    #[error("{reference} is larger than the limit of {limit_mib} MiB")]
    TooLarge { reference: String, limit_mib: u64 },

    #[error("what the registry sent for {reference} does not match its digest, and was discarded")]
    Corrupt { reference: String },

    #[error("the registry {registry} failed: {cause}")]
    Failed { registry: String, cause: String },

    #[error("cannot write {}: {cause}", file.readable())]
    Cache { file: PathBuf, cause: io::Error },
}
