//! `toolyard:plugin/files`: file and directory arguments, and walks. Also the more detailed walk that only
//! the bundled `editing` plugin may import.
//!
//! Only the newest version is linked: wasmtime gives it to a plugin that imports an older one.

use std::path::PathBuf;

use toolyard_files::{PathSample, Walk, guest_path};
use toolyard_wit::Access;
use toolyard_wit::shape::PathKind;
use wasmtime::component::{HasSelf, Linker, Resource, Val};
use wasmtime::{Result, Store};

use self::bindings::toolyard::editing::tree::{self, Omissions, Sample};
use self::bindings::toolyard::plugin::files::{self, Entry, Skipped, WalkOptions};
use crate::runners::wasm::CallState;

mod bindings {
    wasmtime::component::bindgen!({
        // plugins/editing/editing.wit describes `tree`.
        inline: "
            package toolyard:editing@0.1.0;

            interface tree {
              use toolyard:plugin/files@0.1.1.{walk};
              record sample { count: u64, first: list<string> }
              record omissions { links: sample, empty-folders: sample, hidden-keys: u64 }
              outline: func(path: string, glob: option<string>, depth: u32) -> result<walk, string>;
              omitted: func(walk: borrow<walk>) -> omissions;
            }

            world walks { import tree; }
        ",
        world: "toolyard:editing/walks@0.1.0",
        path: "wit",
        imports: { "toolyard:plugin/files.[method]walk.next": async | trappable, default: trappable },
        with: {
            "toolyard:plugin/files.directory": super::Directory,
            "toolyard:plugin/files.writable-directory": super::WritableDirectory,
            "toolyard:plugin/files.file": super::File,
            "toolyard:plugin/files.writable-file": super::WritableFile,
            "toolyard:plugin/files.walk": super::OpenWalk,
        },
    });
}

pub struct OpenWalk(Walk);

pub(super) fn link(linker: &mut Linker<CallState>) -> Result<()> {
    tree::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    files::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

/// The value of a file or directory argument that the call path has resolved.
pub(in crate::runners::wasm) fn path_handle(
    store: &mut Store<CallState>,
    path: PathBuf,
    kind: PathKind,
    access: Access,
) -> Result<Val> {
    let table = &mut store.data_mut().table;
    Ok(Val::Resource(match (kind, access) {
        (PathKind::Directory, Access::Read) => {
            table.push(Directory(path))?.try_into_resource_any(store)?
        }
        (PathKind::Directory, Access::Write) => {
            table.push(WritableDirectory(path))?.try_into_resource_any(store)?
        }
        (PathKind::File, Access::Read) => table.push(File(path))?.try_into_resource_any(store)?,
        (PathKind::File, Access::Write) => {
            table.push(WritableFile(path))?.try_into_resource_any(store)?
        }
    }))
}

impl files::Host for CallState {}

macro_rules! path_resources {
    ($($name:ident: $host:ident),*) => {$(
        // The bindings re-export it, so it has to be `pub`. What it allows is in the call's view.
        pub struct $name(PathBuf);

        impl files::$host for CallState {
            fn path(&mut self, handle: Resource<$name>) -> Result<String> {
                Ok(guest_path(&self.table.get(&handle)?.0).into_owned())
            }

            fn drop(&mut self, handle: Resource<$name>) -> Result<()> {
                Ok(self.table.delete(handle).map(drop)?)
            }
        }
    )*};
}

path_resources! {
    Directory: HostDirectory,
    WritableDirectory: HostWritableDirectory,
    File: HostFile,
    WritableFile: HostWritableFile
}

impl files::HostWalk for CallState {
    fn start(
        &mut self,
        path: String,
        options: WalkOptions,
    ) -> Result<Result<Resource<OpenWalk>, String>> {
        self.start_holding(path, options, Vec::new())
    }

    fn start_holding(
        &mut self,
        path: String,
        WalkOptions { glob, contents_up_to }: WalkOptions,
        strings: Vec<String>,
    ) -> Result<Result<Resource<OpenWalk>, String>> {
        Ok(match self.files.walk(&path, glob.as_deref(), contents_up_to, &strings) {
            Ok(walk) => Ok(self.table.push(OpenWalk(walk))?),
            Err(message) => Err(message),
        })
    }

    async fn next(&mut self, walk: Resource<OpenWalk>) -> Result<Vec<Entry>> {
        while let Some(files) = self.files.advance(&mut self.table.get_mut(&walk)?.0) {
            if !files.is_empty() {
                return Ok(files
                    .into_iter()
                    .map(|(path, contents)| Entry { path, contents })
                    .collect());
            }
            // No guest code runs that could be interrupted, so this is where a call is stopped.
            tokio::task::yield_now().await;
        }
        Ok(Vec::new())
    }

    fn lacking(&mut self, walk: Resource<OpenWalk>) -> Result<u64> {
        Ok(self.table.get(&walk)?.0.skipped.lacking)
    }

    fn skipped(&mut self, walk: Resource<OpenWalk>) -> Result<Skipped> {
        let counts = &self.table.get(&walk)?.0.skipped;
        Ok(Skipped {
            ignored: counts.ignored,
            unmatched: counts.unmatched,
            unreadable: counts.unreadable,
        })
    }

    fn drop(&mut self, walk: Resource<OpenWalk>) -> Result<()> {
        Ok(self.table.delete(walk).map(drop)?)
    }
}

impl tree::Host for CallState {
    fn outline(
        &mut self,
        path: String,
        glob: Option<String>,
        depth: u32,
    ) -> Result<Result<Resource<OpenWalk>, String>> {
        Ok(match self.files.outline(&path, glob.as_deref(), depth) {
            Ok(walk) => Ok(self.table.push(OpenWalk(walk))?),
            Err(message) => Err(message),
        })
    }

    fn omitted(&mut self, walk: Resource<OpenWalk>) -> Result<Omissions> {
        let passed = &self.table.get(&walk)?.0.skipped;
        let sample = |paths: &PathSample| Sample { count: paths.count, first: paths.first.clone() };
        Ok(Omissions {
            links: sample(&passed.links),
            empty_folders: sample(&passed.empty_folders),
            hidden_keys: passed.hidden_keys,
        })
    }
}
