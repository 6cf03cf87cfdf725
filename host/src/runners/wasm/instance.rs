//! Fresh instances of one component. Where it can, it makes the next one before the call comes.
//!
//! An instance is made ahead only if that runs none of the guest's code, so it is just what the call
//! would have made itself.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;
use toolyard_wit::Function;
use toolyard_wit::interpreted::DISPATCH;
use wasmtime::Store;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{ComponentExportIndex, Instance, InstancePre};

use super::CallState;
use super::engine::LinkedEngine;
use crate::support::{Workers, are_jobs_waiting, cores};

/// An instance that takes longer to make, as an interpreter's does, is worth another thread.
const COSTLY: Duration = Duration::from_micros(400);

pub(super) struct InstanceMaker {
    pub engine: Arc<LinkedEngine>,
    pub linked: InstancePre<CallState>,
    /// By the tool's interface.
    exports: Mutex<HashMap<Option<String>, ExportsByName>>,
    ahead: Mutex<Option<MadeAhead>>,
    has_start_function: bool,
    is_costly: AtomicBool,
}

type ExportsByName = HashMap<String, Option<Export>>;

#[derive(Clone, Copy)]
pub(super) enum Export {
    Own(ComponentExportIndex),
    /// The one export that serves all of an interpreted plugin's tools.
    Dispatch(ComponentExportIndex),
}

struct MadeAhead {
    store: Store<CallState>,
    instance: Instance,
    place: OwnedSemaphorePermit,
}

impl InstanceMaker {
    pub fn new(
        engine: Arc<LinkedEngine>,
        linked: InstancePre<CallState>,
        has_start_function: bool,
    ) -> Self {
        Self {
            engine,
            linked,
            exports: Mutex::default(),
            ahead: Mutex::default(),
            has_start_function,
            is_costly: AtomicBool::new(false),
        }
    }

    pub fn export(&self, Function { interface, wit_name, .. }: &Function) -> Option<Export> {
        let mut exports = self.exports.lock();
        if let Some(known) = exports.get(interface).and_then(|tools| tools.get(wit_name)) {
            return *known;
        }
        let own = self.find(interface.as_deref(), wit_name).map(Export::Own);
        let found = own.or_else(|| self.find(Some(DISPATCH), "call").map(Export::Dispatch));
        exports.entry(interface.clone()).or_default().insert(wit_name.clone(), found);
        found
    }

    fn find(&self, interface: Option<&str>, name: &str) -> Option<ComponentExportIndex> {
        let component = self.linked.component();
        let parent = match interface {
            Some(name) => Some(component.get_export_index(None, name)?),
            None => None,
        };
        let (item, index) = component.get_export(parent.as_ref(), name)?;
        matches!(item, ComponentItem::ComponentFunc(_)).then_some(index)
    }

    /// A store for a call that has its slot, with its instance if one was made ahead.
    pub fn store(self: &Arc<Self>, mut state: CallState) -> (Store<CallState>, Option<Instance>) {
        let ahead = self.ahead.try_lock().and_then(|mut ahead| ahead.take());
        if self.is_costly.load(Relaxed) && cores() > 1 && !are_jobs_waiting() {
            let maker = self.clone();
            _ = Workers.detach(move || _ = maker.make_ahead());
        }
        match ahead {
            Some(MadeAhead { mut store, instance, place })
                if state.memory.take_over(&store.data().memory) =>
            {
                *store.data_mut() = state;
                // From here on the call's slot stands for it in the pool.
                drop(place);
                (store, Some(instance))
            }
            _ => (self.new_store(state), None),
        }
    }

    fn new_store(&self, state: CallState) -> Store<CallState> {
        let mut store = Store::new(&self.engine.engine, state);
        store.limiter(|state| &mut state.memory);
        store
    }

    pub fn make_ahead(&self) -> Option<()> {
        let mut ahead =
            self.ahead.try_lock().filter(|ahead| ahead.is_none() && !self.has_start_function)?;
        let place = self.engine.places_ahead.clone().try_acquire_owned().ok()?;
        let mut store = self.new_store(CallState::without_a_call());
        // Only wasmtime's own code runs, which fills the tables and soon ends.
        store.set_epoch_deadline(u32::MAX.into());
        let started = Instant::now();
        let instance = self.linked.instantiate_async(&mut store).now_or_never()?.ok()?;
        self.is_costly.store(started.elapsed() > COSTLY, Relaxed);
        *ahead = Some(MadeAhead { store, instance, place });
        Some(())
    }
}
