//! Files and folders that a tool's caller names.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use crate::bindings::toolyard::plugin::files;

macro_rules! path_argument {
    ($(#[$docs:meta])* $name:ident) => {
        $(#[$docs])*
        ///
        /// It derefs to its absolute [`Path`].
        #[derive(Debug)]
        pub struct $name {
            path: PathBuf,
            /// Dropped with the value. One made for a unit test has none.
            _handle: Option<files::$name>,
        }

        impl $name {
            /// Stands in for the caller's argument in a unit test. It grants nothing.
            pub fn new(path: impl Into<PathBuf>) -> Self {
                Self { path: path.into(), _handle: None }
            }

            /// How the generated bindings receive an argument.
            ///
            /// # Safety
            ///
            /// `handle` is a live handle to this kind of resource, and nothing else drops it.
            #[doc(hidden)]
            #[allow(unsafe_code)]
            pub unsafe fn from_handle(handle: u32) -> Self {
                // SAFETY: the caller's promise is the one that this function asks for.
                let handle = unsafe { files::$name::from_handle(handle) };
                Self { path: handle.path().into(), _handle: Some(handle) }
            }
        }

        impl Deref for $name {
            type Target = Path;

            fn deref(&self) -> &Path {
                &self.path
            }
        }

        impl AsRef<Path> for $name {
            fn as_ref(&self) -> &Path {
                &self.path
            }
        }
    };
}

path_argument! {
    /// A folder that the caller named. The call may read it, and sees no other.
    Directory
}

path_argument! {
    /// A folder that the caller named. The call may read and change it, and sees no other. One that
    /// did not exist has been made.
    WritableDirectory
}

path_argument! {
    /// A file that the caller named. The call may read it, and sees nothing beside it.
    File
}

path_argument! {
    /// A file that the caller named. The call may read and write it, and sees nothing beside it. It
    /// may not exist yet, but its folder does.
    WritableFile
}
