//! Where toolyard keeps its own files.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::support::Error;

#[derive(Clone, Debug)]
pub(crate) struct Home {
    pub config: PathBuf,
    pub cache: PathBuf,
    pub state: PathBuf,
}

impl Home {
    /// Below `chosen` or `TOOLYARD_HOME`, or else where the platform keeps such folders.
    pub fn locate(chosen: Option<&Path>) -> Result<Self, Error> {
        let from_env = std::env::var_os("TOOLYARD_HOME").filter(|home| !home.is_empty());
        if let Some(home) = chosen.or(from_env.as_deref().map(Path::new)) {
            let home = std::path::absolute(home).map_err(Error::io("find toolyard's home"))?;
            return Ok(Self {
                config: home.join("config"),
                cache: home.join("cache"),
                state: home.join("state"),
            });
        }
        let base = etcetera::choose_base_strategy()
            .map_err(|_| Error::Config("this user has no home folder: set TOOLYARD_HOME".into()))?;
        Ok(Self {
            config: base.config_dir().join("toolyard"),
            cache: base.cache_dir().join("toolyard").join("cache"),
            state: base.state_dir().unwrap_or(base.data_dir()).join("toolyard").join("state"),
        })
    }

    /// The configuration file that is read when none is named.
    pub fn config_file(&self) -> PathBuf {
        self.config.join("toolyard.toml")
    }
}
