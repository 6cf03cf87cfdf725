//! The plugins of a host: loading, replacing and removing them, and following their files.

#[cfg(feature = "bundled")]
pub(crate) mod bundled;
mod loaded;
mod spec;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::loaded::{Loaded, Part};
pub use self::spec::Plugin;
use crate::Error;
use crate::distribution::Lock;
use crate::host::Shared;
use crate::settings::{PluginSettings, Source};
use crate::tool::Origin;
use crate::watch::Watched;

#[derive(Default)]
pub(crate) struct Plugins {
    loaded: Mutex<BTreeMap<String, Arc<Loaded>>>,
    watchers: Mutex<BTreeMap<String, AbortOnDropHandle<()>>>,
    is_warm: AtomicBool,
}

impl Plugins {
    /// Loads what the settings name. A plugin that fails is skipped with a warning.
    pub async fn load_configured(shared: &Arc<Shared>) -> Result<(), Error> {
        #[cfg(feature = "bundled")]
        if shared.settings.bundled {
            load_bundled(shared)?;
        }
        for (name, settings) in &shared.settings.plugins {
            if settings.source.is_none() {
                shared.plugins.expect_loaded(name)?;
                continue;
            }
            let watched = watch(shared, settings);
            if let Err(error) =
                load(shared, name, settings).await.and_then(|new| install(shared, new))
            {
                shared.warn(error.to_string());
            }
            // A plugin that is missing or broken now may be built in a moment.
            follow(shared, name, settings, watched);
        }
        Ok(())
    }

    pub async fn add(
        shared: &Arc<Shared>,
        name: String,
        settings: PluginSettings,
    ) -> Result<(), Error> {
        let watched = watch(shared, &settings);
        let new = load(shared, &name, &settings).await?;
        if let Some(old) = shared.plugins.loaded.lock().get(&name) {
            let cause = format!("{} has that name: replace it, or choose another", old.origin);
            return Err(Error::Plugin { name, cause });
        }
        install(shared, new)?;
        follow(shared, &name, &settings, watched);
        Ok(())
    }

    pub async fn replace(
        shared: &Arc<Shared>,
        name: String,
        settings: PluginSettings,
    ) -> Result<(), Error> {
        let watched = watch(shared, &settings);
        reload(shared, &name, &settings).await?;
        follow(shared, &name, &settings, watched);
        Ok(())
    }

    pub fn remove(shared: &Shared, name: &str) -> bool {
        shared.plugins.watchers.lock().remove(name);
        let mut loaded = shared.plugins.loaded.lock();
        loaded.remove(name).inspect(|old| _ = shared.registry.remove(&old.origin)).is_some()
    }

    pub fn clear(&self) {
        self.watchers.lock().clear();
        self.loaded.lock().clear();
    }

    pub fn all(&self) -> Vec<Arc<Loaded>> {
        self.loaded.lock().values().cloned().collect()
    }

    pub fn warm_up(&self) {
        if !self.is_warm.swap(true, Ordering::Relaxed) {
            crate::wasm::warm_up(self.all().iter().flat_map(|plugin| &plugin.code));
        }
    }

    /// Settings without a source belong to a bundled plugin, or are a misspelling.
    fn expect_loaded(&self, name: &str) -> Result<(), Error> {
        let loaded = self.loaded.lock();
        if loaded.contains_key(name) {
            return Ok(());
        }
        let nearest = crate::spelling::did_you_mean(name, loaded.keys().map(String::as_str));
        Err(Error::Config(format!(
            "`{name}` has grants or settings, but is no bundled plugin and has no `source`.{nearest}"
        )))
    }
}

#[cfg(feature = "bundled")]
fn load_bundled(shared: &Shared) -> Result<(), Error> {
    for (name, parts) in bundled::all() {
        if shared.settings.plugins.get(&name).is_some_and(|own| own.source.is_some()) {
            shared.warn(format!("the plugin `{name}` takes the place of the bundled one"));
            continue;
        }
        let settings = bundled::settings(&name, &shared.settings);
        let loaded = Loaded::new(shared, Origin::Bundled(name.clone()), &name, &settings, parts);
        install(shared, loaded.map_err(|cause| Error::Plugin { name, cause })?)?;
    }
    shared.registry.add(crate::history_tools::tools())
}

async fn load(shared: &Shared, name: &str, settings: &PluginSettings) -> Result<Loaded, Error> {
    let read = async {
        let lock = Lock::load(&shared.settings).map_err(|error| error.to_string())?;
        let source = match settings.source.clone().ok_or("it has no source")? {
            Source::Oci(reference) => Source::File(
                crate::distribution::fetch(name, &reference, &shared.home, &lock).await?,
            ),
            other => other,
        };
        if let Source::File(file) = &source {
            shared.workspace.guard(absolute(file));
        }
        let part = shared.workers.run(move || match source {
            Source::File(file) => Part::from_file(&file),
            Source::Bytes(bytes) => Part::from_bytes(bytes),
            Source::Oci(_) => unreachable!("it was fetched above"),
        });
        let part = part.await.map_err(|failure| failure.to_string())??;
        let needs = part.declaration.needs().into_iter().flatten();
        lock.verify(name, &part.digest, &needs.map(|n| n.to_string()).collect::<Vec<_>>())?;
        Loaded::new(shared, Origin::Plugin(name.to_owned()), name, settings, vec![part])
    };
    read.await.map_err(|cause| Error::Plugin { name: name.to_owned(), cause })
}

/// Compiles the new version first, so that one that cannot run never takes the old one's place.
async fn reload(shared: &Shared, name: &str, settings: &PluginSettings) -> Result<(), Error> {
    let new = load(shared, name, settings).await?;
    for code in &new.code {
        code.check().await.map_err(|cause| Error::Plugin { name: name.to_owned(), cause })?;
    }
    install(shared, new)
}

fn install(shared: &Shared, mut new: Loaded) -> Result<(), Error> {
    let mut loaded = shared.plugins.loaded.lock();
    let outgoing = loaded.get(&new.name).map_or(&new.origin, |old| &old.origin).clone();
    shared.registry.replace(&outgoing, std::mem::take(&mut new.tools))?;
    loaded.insert(new.name.clone(), Arc::new(new));
    Ok(())
}

/// The plugin's file, and the lock that may accept a version which it has refused.
fn watch(shared: &Shared, settings: &PluginSettings) -> Vec<Watched> {
    let file = match &settings.source {
        Some(Source::File(file)) => Some(absolute(file)),
        _ => None,
    };
    let files = file.into_iter().chain(Lock::path(&shared.settings));
    files.filter(|_| shared.settings.reload).map(Watched::new).collect()
}

/// Reloads the plugin whenever one of its files changes.
fn follow(shared: &Arc<Shared>, name: &str, settings: &PluginSettings, watched: Vec<Watched>) {
    async fn task(
        host: Weak<Shared>,
        name: String,
        settings: PluginSettings,
        mut watched: Vec<Watched>,
    ) {
        loop {
            futures::future::select_all(watched.iter_mut().map(|it| Box::pin(it.changed()))).await;
            let Some(shared) = host.upgrade() else { return };
            match reload(&shared, &name, &settings).await {
                Ok(()) => tracing::info!("reloaded the plugin `{name}`"),
                Err(error) => {
                    shared.warn(format!("{error}; the version before, if any, goes on serving"))
                }
            }
        }
    }

    let mut watchers = shared.plugins.watchers.lock();
    watchers.remove(name);
    if !watched.is_empty() {
        let task = task(Arc::downgrade(shared), name.to_owned(), settings.clone(), watched);
        watchers.insert(name.to_owned(), AbortOnDropHandle::new(tokio::spawn(task)));
    }
}

fn absolute(file: &std::path::Path) -> PathBuf {
    std::path::absolute(file).unwrap_or_else(|_| file.to_owned())
}
