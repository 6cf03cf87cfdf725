//! One repository of one registry, reached with Docker's credentials.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use futures::StreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use toolyard_wit::LARGEST_COMPONENT;

use super::OciError;
use super::artifact::{Artifact, component_layer};
use super::login::RegistryLogin;
use crate::support::challenge;
use crate::support::status;

const UPLOAD_STEP: usize = 64 << 10;

/// Docker would send a name without a registry to Docker Hub. Here the registry has to be named.
pub(super) fn parse(text: &str) -> Result<Reference, OciError> {
    let invalid =
        |problem: &str| OciError::Reference { text: text.into(), problem: problem.into() };
    let bare = text.strip_prefix("oci://").unwrap_or(text);
    match bare.split_once('/') {
        _ if bare.contains("://") => Err(invalid("its scheme can only be oci://")),
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => {
            bare.parse::<Reference>().map_err(|error| invalid(&error.to_string()))
        }
        _ => Err(invalid("it names no registry")),
    }
}

pub(super) struct OciRegistry {
    client: Client,
    reference: Reference,
    login: RegistryLogin,
}

impl OciRegistry {
    pub async fn for_pulling(reference: Reference) -> Result<Self, OciError> {
        Self::open(reference, RegistryOperation::Pull, Some(Duration::from_secs(30))).await
    }

    /// Without a read timeout, which would count the time that an upload takes.
    pub async fn for_pushing(reference: Reference) -> Result<Self, OciError> {
        Self::open(reference, RegistryOperation::Push, None).await
    }

    async fn open(
        reference: Reference,
        operation: RegistryOperation,
        read_timeout: Option<Duration>,
    ) -> Result<Self, OciError> {
        crate::runners::net::install_tls_provider();
        let host = reference.registry().to_owned();
        let client = Client::try_from(ClientConfig {
            protocol: if is_loopback(&host) { ClientProtocol::Http } else { ClientProtocol::Https },
            use_monolithic_push: true,
            connect_timeout: Some(Duration::from_secs(10)),
            read_timeout,
            user_agent: concat!("toolyard/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        });
        let client = client
            .map_err(|it| OciError::Failed { registry: host.clone(), cause: root_cause(&it) })?;
        // A credential helper is a program, and may wait for a keychain.
        let login = tokio::task::spawn_blocking(move || RegistryLogin::find(&host)).await;
        let login =
            login.unwrap_or_else(|_| RegistryLogin::anonymous("no credentials could be read"));

        let registry = Self { client, reference, login };
        let greeting = registry.client.auth(&registry.reference, &registry.login.auth, operation);
        match greeting.await {
            Ok(_) => Ok(registry),
            Err(error @ OciDistributionError::AuthenticationFailure(_)) => {
                Err(match registry.token_service_status().await {
                    Some(status @ (429 | 500..)) => {
                        registry.unreachable(format!("its token service answers {status}"))
                    }
                    _ => registry.explain(error),
                })
            }
            Err(error) => Err(registry.explain(error)),
        }
    }

    /// oci-client calls whatever goes wrong at the token service a refusal, so this asks again.
    async fn token_service_status(&self) -> Option<u16> {
        let host = self.reference.resolve_registry();
        let scheme = if is_loopback(host) { "http" } else { "https" };
        let client = reqwest::Client::builder().timeout(Duration::from_secs(10)).build().ok()?;
        let greeting = client.get(format!("{scheme}://{host}/v2/")).send().await.ok()?;
        let asked = greeting.headers().get(http::header::WWW_AUTHENTICATE)?.to_str().ok()?;
        let mut service = url::Url::parse(&challenge::parameter(asked, "realm")?).ok()?;
        service
            .query_pairs_mut()
            .append_pair("scope", &format!("repository:{}:pull", self.reference.repository()))
            .extend_pairs(challenge::parameter(asked, "service").map(|name| ("service", name)));
        let request = match &self.login.auth {
            RegistryAuth::Basic(user, password) => {
                client.get(service).basic_auth(user, Some(password))
            }
            _ => client.get(service),
        };
        Some(request.send().await.ok()?.status().as_u16())
    }

    async fn manifest(&self, reference: &Reference) -> Result<OciManifest, OciError> {
        let manifest = self.client.pull_manifest(reference, &self.login.auth).await;
        Ok(manifest.map_err(|error| self.explain(error))?.0)
    }

    /// The digest of the component that the reference leads to now.
    pub async fn resolve(&self) -> Result<String, OciError> {
        let mut manifest = self.manifest(&self.reference).await?;
        // Some tools wrap whatever they push in an index.
        if let OciManifest::ImageIndex(index) = &manifest
            && let [only] = index.manifests.as_slice()
            && crate::host::distribution::hex_of(&only.digest).is_some()
        {
            manifest =
                self.manifest(&self.reference.clone_with_digest(only.digest.clone())).await?;
        }
        let layer = match manifest {
            OciManifest::Image(manifest) => component_layer(&manifest).cloned(),
            OciManifest::ImageIndex(_) => None,
        };
        let layer =
            layer.filter(|layer| crate::host::distribution::hex_of(&layer.digest).is_some());
        let layer = layer.ok_or(OciError::NotAnArtifact { reference: self.reference.whole() })?;
        self.check_size(layer.size.unsigned_abs())?;
        Ok(layer.digest)
    }

    pub async fn has(&self, digest: &str) -> bool {
        self.client.blob_exists(&self.reference, digest).await.unwrap_or(false)
    }

    /// The component with this digest, verified.
    pub async fn download(&self, digest: &str) -> Result<Vec<u8>, OciError> {
        let stream = self.client.pull_blob_stream(&self.reference, digest).await;
        let mut stream = stream.map_err(|error| self.explain(error))?;
        let _pause = status::pause();
        let bar = self.progress_bar("Pulling", stream.content_length.unwrap_or_default());
        let mut component = Vec::new();
        while let Some(chunk) = stream.next().await {
            match chunk {
                Ok(chunk) => component.extend_from_slice(&chunk),
                // The client's own check of the digest has failed, as ours is about to.
                Err(_) if stream.content_length == Some(component.len() as u64) => break,
                Err(error) => return Err(self.unreachable(root_cause(&error))),
            }
            self.check_size(component.len() as u64)?;
            bar.set_position(component.len() as u64);
        }
        if crate::support::digest::of(&component) != digest {
            return Err(OciError::Corrupt { reference: self.reference.whole() });
        }
        Ok(component)
    }

    /// Returns the digest of the manifest.
    pub async fn upload(&self, artifact: Artifact) -> Result<String, OciError> {
        let Artifact { manifest, config, layer } = artifact;
        let (digest, data) = (layer.sha256_digest(), layer.data);
        let size = data.len();
        self.check_size(size as u64)?;
        let manifest_json = serde_json::to_vec(&manifest).expect("a manifest serialises");
        let manifest_digest = crate::support::digest::of(&manifest_json);

        let _pause = status::pause();
        let bar = self.progress_bar("Pushing", size as u64);
        let steps = (0..size).step_by(UPLOAD_STEP).map(move |start| {
            bar.set_position(start as u64);
            Ok(data.slice(start..size.min(start + UPLOAD_STEP)))
        });
        let (client, reference) = (&self.client, &self.reference);
        let uploading = async {
            let steps = futures::stream::iter(steps);
            client.push_blob_stream(reference, steps, &digest, Some(size as u64)).await?;
            client.push_blob(reference, config.data, &manifest.config.digest).await?;
            let media_type = http::HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE);
            client.push_manifest_raw(reference, manifest_json, media_type).await
        };
        uploading.await.map_err(|error| self.explain(error))?;
        Ok(manifest_digest)
    }

    fn check_size(&self, size: u64) -> Result<(), OciError> {
        if size <= LARGEST_COMPONENT {
            return Ok(());
        }
        let (reference, limit_mib) = (self.reference.whole(), LARGEST_COMPONENT >> 20);
        Err(OciError::TooLarge { reference, limit_mib })
    }

    /// It is drawn on stderr, and only if that is a terminal.
    fn progress_bar(&self, verb: &str, size: u64) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} [{bar:24}] {bytes}/{total_bytes}");
        ProgressBar::new(size)
            .with_style(style.expect("the template is valid").progress_chars("=> "))
            .with_message(format!("{verb} {}", self.reference))
            .with_finish(ProgressFinish::AndClear)
    }

    fn unreachable(&self, cause: String) -> OciError {
        OciError::Unreachable { registry: self.reference.registry().into(), cause }
    }

    fn explain(&self, error: OciDistributionError) -> OciError {
        use OciDistributionError as Fault;
        let status = match &error {
            Fault::DigestError(_) => {
                return OciError::Corrupt { reference: self.reference.whole() };
            }
            Fault::AuthenticationFailure(_) | Fault::UnauthorizedError { .. } => Some(401),
            Fault::ServerError { code, .. } => Some(*code),
            Fault::RequestError(error) => error.status().map(|status| status.as_u16()),
            Fault::RegistryError { envelope, .. } => {
                match envelope.errors.first().map(|it| &it.code) {
                    Some(OciErrorCode::Denied | OciErrorCode::Unauthorized) => Some(403),
                    Some(OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown) => Some(404),
                    Some(OciErrorCode::Toomanyrequests) => Some(429),
                    _ => Some(400),
                }
            }
            _ => Some(400),
        };
        let registry = self.reference.registry().into();
        match status {
            Some(401 | 403) => OciError::Denied { registry, credentials: self.login.note.clone() },
            Some(404) => OciError::NotFound { reference: self.reference.whole() },
            None | Some(429 | 500..) => self.unreachable(root_cause(&error)),
            Some(_) => OciError::Failed { registry, cause: root_cause(&error) },
        }
    }
}

/// As with Docker, a registry on this machine is spoken to in plain HTTP.
fn is_loopback(registry: &str) -> bool {
    let host = registry.rsplit_once(':').map_or(registry, |(host, _port)| host);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_must_name_its_registry() {
        for text in ["notes:1", "team/notes:1", "https://example.com/notes"] {
            assert!(matches!(parse(text), Err(OciError::Reference { .. })), "{text}");
        }
        assert_eq!(parse("oci://example.com/team/notes:1").unwrap().registry(), "example.com");
    }

    #[test]
    fn only_this_machine_goes_without_tls() {
        assert!(["localhost", "localhost:5000", "127.0.0.1:5000"].into_iter().all(is_loopback));
        assert!(!["localhost.example.com", "10.0.0.1:5000"].into_iter().any(is_loopback));
    }
}
