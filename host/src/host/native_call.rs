//! What a native tool can do while it runs.

use std::fmt;

use crate::host::Scope;
use crate::runners::native::{CallFiles, NativeRun};
use crate::tool::{Content, Outcome, Progress};

/// The running call of a [`NativeTool`](crate::NativeTool). Cheap to clone.
#[derive(Clone)]
pub struct NativeCall(pub(super) NativeRun);

impl NativeCall {
    /// The caller's scope, in which the tool can call other tools. Those commit by themselves,
    /// unless this call is a dry run. If it fails, its answer says what they changed.
    pub fn scope(&self) -> Scope {
        Scope::of_caller(&*self.0.caller)
    }

    /// The workspace, through this call's transaction: what is written gets a diff and an undo.
    pub fn files(&self) -> &CallFiles {
        &self.0.files
    }

    /// Tells the caller how far the call has come. Reports in a tight loop are dropped.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        self.0.reporter.progress(Progress { done, total, message: message.map(str::to_owned) });
    }

    /// Has the error that the function goes on to return count as [`Outcome::InvalidArguments`].
    pub fn blame_arguments(&self) {
        self.0.observer.blame(Outcome::InvalidArguments);
    }

    /// Adds an image file to the answer, after the text. The type is one such as `image/png`.
    pub fn attach_image(&self, data: impl Into<Vec<u8>>, mime_type: impl Into<String>) {
        let image = Content::Image { data: data.into(), mime_type: mime_type.into() };
        self.0.attachments.lock().push(image);
    }
}

impl fmt::Debug for NativeCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeCall").finish_non_exhaustive()
    }
}
