//! The plugins of a host: loading, replacing and removing them, and following their files.

#[cfg(feature = "bundled")]
pub(crate) mod bundled;
mod declaration_cache;
mod loaded;
mod outline;
mod shell_commands;
mod spec;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use futures::StreamExt;
use futures::stream::FuturesOrdered;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use self::loaded::LoadedPlugin;
pub(super) use self::loaded::PluginComponent;
pub use self::spec::Plugin;
use crate::host::distribution::LockFile;
use crate::host::settings::{PluginSettings, PluginSource};
use crate::host::state::HostState;
use crate::support::{Error, WatchedFile, Workers, cores};
use crate::tool::Origin;

#[derive(Default)]
pub(super) struct Plugins {
    loaded: Mutex<BTreeMap<String, Arc<LoadedPlugin>>>,
    watchers: Mutex<BTreeMap<String, AbortOnDropHandle<()>>>,
    is_warm: AtomicBool,
}

impl Plugins {
    /// Loads what the settings name. A plugin that fails is skipped with a warning.
    pub async fn load_configured(state: &Arc<HostState>) -> Result<(), Error> {
        #[cfg(feature = "bundled")]
        if state.settings.bundled {
            load_bundled(state)?;
            if let Some(warning) = shell_commands::misplaced_programs(&state.settings) {
                state.warn(warning);
            }
        }
        let mut coming = state.settings.plugins.iter().peekable();
        let mut loading = FuturesOrdered::new();
        // Files are read on every core. A download has the terminal to itself.
        let may_join = |(_, it): &(&String, &PluginSettings), others: usize| {
            others == 0 || others < 2 * cores() && !matches!(it.source, Some(PluginSource::Oci(_)))
        };
        loop {
            while let Some((name, settings)) = coming.next_if(|it| may_join(it, loading.len())) {
                let watched = watch(state, settings);
                loading.push_back(async move {
                    (name, settings, watched, load(state, name, settings).await)
                });
            }
            let Some((name, settings, watched, new)) = loading.next().await else { break };
            if settings.source.is_none() {
                state.plugins.expect_loaded(name)?;
                continue;
            }
            let refused =
                |clash: Error| Error::Plugin { name: name.clone(), cause: clash.to_string() };
            if let Err(error) = new.and_then(|new| install(state, new).map_err(refused)) {
                state.warn(error.to_string());
            }
            // A plugin that is missing or broken now may be built in a moment.
            follow(state, name, settings, watched);
        }
        Ok(())
    }

    pub async fn add(
        state: &Arc<HostState>,
        name: String,
        settings: PluginSettings,
    ) -> Result<(), Error> {
        let watched = watch(state, &settings);
        let new = load(state, &name, &settings).await?;
        let mut loaded = state.plugins.loaded.lock();
        // Bundled since 0.1.0, so a program may have a plugin of that name already.
        let yields =
            |old: &LoadedPlugin| name == "documents" && matches!(old.origin, Origin::Bundled(_));
        if let Some(old) = loaded.get(&name).filter(|old| !yields(old)) {
            let cause = format!("{} has that name: replace it, or choose another", old.origin);
            return Err(Error::Plugin { name, cause });
        }
        install_in(state, &mut loaded, new)?;
        drop(loaded);
        follow(state, &name, &settings, watched);
        Ok(())
    }

    pub async fn replace(
        state: &Arc<HostState>,
        name: String,
        settings: PluginSettings,
    ) -> Result<(), Error> {
        let watched = watch(state, &settings);
        reload(state, &name, &settings).await?;
        follow(state, &name, &settings, watched);
        Ok(())
    }

    pub fn remove(state: &HostState, name: &str) -> bool {
        state.plugins.watchers.lock().remove(name);
        let mut loaded = state.plugins.loaded.lock();
        loaded.remove(name).inspect(|old| _ = state.registry.remove(&old.origin)).is_some()
    }

    pub fn clear(&self) {
        self.watchers.lock().clear();
        self.loaded.lock().clear();
    }

    pub fn all(&self) -> Vec<Arc<LoadedPlugin>> {
        self.loaded.lock().values().cloned().collect()
    }

    pub fn warm_up(&self) {
        if !self.is_warm.swap(true, Ordering::Relaxed) {
            crate::runners::wasm::warm_up(self.all().iter().flat_map(|plugin| &plugin.code));
        }
    }

    /// Settings without a source belong to a bundled plugin, or are a misspelling.
    fn expect_loaded(&self, name: &str) -> Result<(), Error> {
        let loaded = self.loaded.lock();
        if loaded.contains_key(name) {
            return Ok(());
        }
        let nearest =
            crate::support::spelling::did_you_mean(name, loaded.keys().map(String::as_str));
        Err(Error::Config(format!(
            "`{name}` has grants or settings, but is no bundled plugin and has no `source`.{nearest}"
        )))
    }
}

#[cfg(feature = "bundled")]
fn load_bundled(state: &HostState) -> Result<(), Error> {
    let mut reader = None;
    for (name, parts) in bundled::all() {
        if state.settings.plugins.get(&name).is_some_and(|own| own.source.is_some()) {
            state.warn(format!("the plugin `{name}` takes the place of the bundled one"));
            continue;
        }
        let settings = bundled::settings(&name, &state.settings);
        let loaded =
            LoadedPlugin::new(state, Origin::Bundled(name.clone()), &name, &settings, parts);
        let mut loaded = loaded.map_err(|cause| Error::Plugin { name, cause })?;
        // `documents` is loaded before `research`. A tool's name may have been given a prefix.
        for tool in &mut loaded.tools {
            if tool.name.ends_with("read_document") {
                reader = Some(tool.clone());
            } else if tool.name.ends_with("fetch_url") {
                let (fetch, reader) = (tool.runner.clone(), reader.take());
                tool.runner = Arc::new(crate::runners::wasm::FetchWithReader { fetch, reader });
            }
        }
        install(state, loaded)?;
    }
    state.registry.add(crate::runners::history::tools(&state.calls.workers))
}

/// Whether these are the very bytes of a bundled component, which may import what no other may.
pub(crate) fn is_bundled(component: &[u8]) -> bool {
    #[cfg(feature = "bundled")]
    let digests = bundled::all().into_values().flatten().map(|part| part.digest);
    #[cfg(not(feature = "bundled"))]
    let digests = std::iter::empty();
    Vec::<String>::from_iter(digests).contains(&crate::support::digest::of(component))
}

async fn load(
    state: &Arc<HostState>,
    name: &str,
    settings: &PluginSettings,
) -> Result<LoadedPlugin, Error> {
    let read = async {
        let lock = LockFile::load(&state.settings).map_err(|error| error.to_string())?;
        let source = match settings.source.clone().ok_or("it has no source")? {
            PluginSource::Oci(reference) => PluginSource::File(
                crate::host::distribution::fetch(name, &reference, &state.home, &lock).await?,
            ),
            other => other,
        };
        if let PluginSource::File(file) = &source {
            state.calls.workspace.guard(absolute(file));
        }
        let (host, name, settings) = (state.clone(), name.to_owned(), settings.clone());
        let loaded = state.calls.workers.run(move || {
            let cache = &host.home.cache;
            let part = match source {
                PluginSource::File(file) => {
                    PluginComponent::from_file(&file, cache).inspect(|part| {
                        // A cache that cannot be tidied still works.
                        let code = &part.source.code_digest;
                        _ = crate::runners::wasm::supersede(cache, &absolute(&file), code);
                    })
                }
                PluginSource::Bytes(bytes) => PluginComponent::from_bytes(bytes, cache),
                PluginSource::Oci(_) => unreachable!("it was fetched above"),
            }?;
            let needs = part.outline.needs.iter().flatten();
            lock.verify(&name, &part.digest, &needs.map(|n| n.to_string()).collect::<Vec<_>>())?;
            LoadedPlugin::new(&host, Origin::Plugin(name.clone()), &name, &settings, vec![part])
        });
        loaded.await.map_err(|failure| failure.to_string())?
    };
    read.await.map_err(|cause| Error::Plugin { name: name.to_owned(), cause })
}

/// Compiles the new version first, so that one that cannot run never takes the old one's place.
async fn reload(
    state: &Arc<HostState>,
    name: &str,
    settings: &PluginSettings,
) -> Result<(), Error> {
    let new = load(state, name, settings).await?;
    for code in &new.code {
        code.check().await.map_err(|cause| Error::Plugin { name: name.to_owned(), cause })?;
    }
    install(state, new)
}

fn install(state: &HostState, new: LoadedPlugin) -> Result<(), Error> {
    install_in(state, &mut state.plugins.loaded.lock(), new)
}

fn install_in(
    state: &HostState,
    loaded: &mut BTreeMap<String, Arc<LoadedPlugin>>,
    mut new: LoadedPlugin,
) -> Result<(), Error> {
    let name = new.entitlement.plugin.to_string();
    for warning in std::mem::take(&mut new.warnings) {
        state.warn(format!("plugin `{name}`: {warning}"));
    }
    let tools = std::mem::take(&mut new.tools);
    match loaded.get(&name) {
        Some(old) => state.registry.replace(&old.origin, tools)?,
        None => state.registry.add(tools)?,
    }
    loaded.insert(name, Arc::new(new));
    Ok(())
}

/// The plugin's file, and the lock that may accept a version which it has refused.
fn watch(state: &HostState, settings: &PluginSettings) -> Vec<WatchedFile> {
    let file = match &settings.source {
        Some(PluginSource::File(file)) => Some(absolute(file)),
        _ => None,
    };
    let files = file.into_iter().chain(LockFile::path(&state.settings));
    files.filter(|_| state.settings.reload).map(WatchedFile::new).collect()
}

/// Reloads the plugin whenever one of its files changes.
fn follow(
    state: &Arc<HostState>,
    name: &str,
    settings: &PluginSettings,
    watched: Vec<WatchedFile>,
) {
    async fn task(
        host: Weak<HostState>,
        name: String,
        settings: PluginSettings,
        mut watched: Vec<WatchedFile>,
    ) {
        loop {
            futures::future::select_all(watched.iter_mut().map(|it| Box::pin(it.changed()))).await;
            let Some(state) = host.upgrade() else { return };
            let (host, plugin, settings) = (state.clone(), name.clone(), settings.clone());
            let reloaded = Workers.drive(async move { reload(&host, &plugin, &settings).await });
            match reloaded.await.unwrap_or_else(|failure| Err(failure.into())) {
                Ok(()) => tracing::info!("reloaded the plugin `{name}`"),
                Err(error) => {
                    state.warn(format!("{error}; the version before, if any, goes on serving"))
                }
            }
        }
    }

    let mut watchers = state.plugins.watchers.lock();
    watchers.remove(name);
    if !watched.is_empty() {
        let task = task(Arc::downgrade(state), name.to_owned(), settings.clone(), watched);
        watchers.insert(name.to_owned(), AbortOnDropHandle::new(tokio::spawn(task)));
    }
}

fn absolute(file: &std::path::Path) -> PathBuf {
    std::path::absolute(file).unwrap_or_else(|_| file.to_owned())
}
