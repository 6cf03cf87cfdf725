//! What `docker login` stored for a registry.

use std::env;
use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;

pub(super) struct RegistryLogin {
    pub auth: RegistryAuth,
    /// What was tried, for when the registry says no.
    pub note: String,
}

impl RegistryLogin {
    /// Trouble with the credentials is no error yet: the repository may be public.
    pub fn find(registry: &str) -> Self {
        use CredentialRetrievalError::*;
        let key = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
        let file = docker_folder().and_then(|folder| File::open(folder.join("config.json")).ok());
        let read = |file| docker_credential::get_credential_from_reader(BufReader::new(file), key);
        match file.ok_or(ConfigNotFound).and_then(read) {
            Ok(DockerCredential::UsernamePassword(user, password)) => Self {
                note: format!("to the user `{user}`"),
                auth: RegistryAuth::Basic(user, password),
            },
            Ok(DockerCredential::IdentityToken(_)) => Self::anonymous(
                "identity tokens are not supported, only a password or access token",
            ),
            Err(NoCredentialConfigured | ConfigNotFound | ConfigReadError) => {
                Self::anonymous("Docker's config.json has no credentials for it")
            }
            // The helper's output is left out, as it may hold a secret.
            Err(HelperFailure { helper, .. }) => {
                Self::anonymous(&format!("the credential helper `{helper}` gave no credentials"))
            }
            Err(error) => Self::anonymous(&error.to_string()),
        }
    }

    pub fn anonymous(why: &str) -> Self {
        Self { auth: RegistryAuth::Anonymous, note: why.into() }
    }
}

/// The crate would look only under `HOME`, which Windows does not set.
fn docker_folder() -> Option<PathBuf> {
    let usual = || Some(env::home_dir()?.join(".docker"));
    env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(usual)
}
