//! The files that the command about to run will read as its code, and how to prepare each.

use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::windows::own_form;

/// Put before a path, names a script that runs the code at that path with `eval`.
pub const RELAY: &str = "/dev/relay";

#[derive(Clone, Default)]
pub struct Expected(Arc<Mutex<Vec<Code>>>);

struct Code {
    /// As typed. The working folder is not known, so only its last name counts.
    path: String,
    is_program: bool,
    prepare: Box<dyn FnOnce(String) -> String + Send>,
}

impl Code {
    fn is_at(&self, path: &Path) -> bool {
        own_form(self.path.as_ref()).file_name() == own_form(path).file_name()
    }
}

impl Expected {
    pub fn text(&self, path: &str, prepare: impl FnOnce(String) -> String + Send + 'static) {
        let code = Code { path: path.into(), is_program: false, prepare: Box::new(prepare) };
        self.0.lock().unwrap().push(code);
    }

    /// One that is read only if it may be executed.
    pub fn program(&self, path: &str, prepare: impl FnOnce(String) -> String + Send + 'static) {
        // The search of `PATH` has already passed over those that may not.
        let is_program = path.contains('/');
        let code = Code { path: path.into(), is_program, prepare: Box::new(prepare) };
        self.0.lock().unwrap().push(code);
    }

    pub fn clear(&self) {
        self.0.lock().unwrap().clear();
    }

    pub fn has_program(&self, path: &Path) -> bool {
        self.0.lock().unwrap().iter().any(|code| code.is_program && code.is_at(path))
    }

    /// How to prepare this read of a file. Any later one gets the file as it is.
    pub fn take(&self, path: &Path) -> Option<impl FnOnce(String) -> String + use<>> {
        let mut all = self.0.lock().unwrap();
        let at = all.iter().position(|code| code.is_at(path))?;
        Some(all.remove(at).prepare)
    }
}
