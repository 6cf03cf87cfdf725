//! Plugins in OCI registries.

mod artifact;
mod cache;
mod error;
mod login;
mod registry;

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::timeout;

use self::cache::PulledFiles;
pub(crate) use self::error::OciError;
use self::registry::OciRegistry;
use crate::support::Home;

/// How long a registry may hold up the start when the cache could serve instead.
const PATIENCE: Duration = Duration::from_secs(5);

/// Which version of a reference will do.
#[derive(Clone, Copy)]
pub(crate) enum WantedVersion<'a> {
    /// The component with this digest, wherever the tag points now.
    Pinned(&'a str),
    /// What the registry has now or, if it is out of reach, what it had last time.
    Any,
    /// What the registry has now.
    Current,
}

/// Publishes a component, and returns the digest of its manifest.
pub(crate) async fn push(
    component: Vec<u8>,
    file_name: &str,
    reference: &str,
) -> Result<String, OciError> {
    let reference = registry::parse(reference)?;
    if reference.digest().is_some() {
        return Err(OciError::PushToDigest);
    }
    let artifact = artifact::Artifact::new(component, file_name)?;
    OciRegistry::for_pushing(reference).await?.upload(artifact).await
}

/// The component's file in the cache, checked against its digest.
pub(crate) async fn pull(
    reference: &str,
    version: WantedVersion<'_>,
    home: &Home,
) -> Result<PathBuf, OciError> {
    let parsed = registry::parse(reference)?;
    let cache = PulledFiles::new(home);
    let last_seen = || cache.component(&cache.last_digest(reference)?);
    let settled = match version {
        WantedVersion::Pinned(digest) => cache.component(digest),
        _ => parsed.digest().and_then(|_| last_seen()),
    };
    if let Some(file) = settled {
        return Ok(file);
    }

    let resolving = async {
        let registry = OciRegistry::for_pulling(parsed).await?;
        // If the pinned component is gone, the lock goes on to refuse whatever has replaced it.
        if let WantedVersion::Pinned(digest) = version
            && registry.has(digest).await
        {
            return Ok((digest.to_owned(), registry));
        }
        Ok::<_, OciError>((registry.resolve().await?, registry))
    };
    let fallback = matches!(version, WantedVersion::Any).then(last_seen).flatten();
    let (digest, registry) = match fallback {
        None => resolving.await?,
        Some(file) => match timeout(PATIENCE, resolving).await {
            Ok(Ok(resolved)) => resolved,
            Ok(Err(error)) if !matches!(error, OciError::Unreachable { .. }) => return Err(error),
            _ => {
                tracing::warn!(
                    "the registry of {reference} is out of reach: using the cached copy"
                );
                return Ok(file);
            }
        },
    };

    let file = match cache.component(&digest) {
        Some(file) => file,
        None => cache.store(&registry.download(&digest).await?)?,
    };
    cache.remember(reference, &digest)?;
    Ok(file)
}
