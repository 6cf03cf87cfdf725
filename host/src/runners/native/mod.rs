//! Runs a Rust function of the embedding program.

mod files;

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use toolyard_files::Transaction;

pub use self::files::CallFiles;
use crate::policy::Limits;
use crate::support::panic_text;
use crate::tool::{
    Answer, Content, JsonObject, Reach, Reporter, Run, RunObserver, RunOutput, Runner,
};

pub(crate) type NativeFunction =
    Box<dyn Fn(JsonObject, NativeRun) -> BoxFuture<'static, Answer> + Send + Sync>;

/// What a function gets besides its arguments.
#[derive(Clone)]
pub(crate) struct NativeRun {
    /// [`Run::caller`].
    pub caller: Arc<dyn Any + Send + Sync>,
    pub reporter: Reporter,
    pub observer: RunObserver,
    pub files: CallFiles,
    pub attachments: Arc<Mutex<Vec<Content>>>,
}

pub(crate) struct NativeRunner {
    pub function: NativeFunction,
    pub timeout: Option<Duration>,
    /// Whether it changes nothing but through its files.
    pub is_staged: bool,
    /// False for a function that gets at most a scope, and whose answer is all its own.
    pub takes_its_call: bool,
}

impl Runner for NativeRunner {
    fn reach(&self) -> Reach<'_> {
        if self.is_staged { Reach::NativeFiles } else { Reach::Unsandboxed }
    }

    fn reports_nested_calls(&self) -> bool {
        self.is_staged || self.takes_its_call
    }

    fn deadline(&self, _: &Limits) -> Option<Duration> {
        self.timeout
    }

    fn run(self: Arc<Self>, run: Run, files: Transaction) -> BoxFuture<'static, RunOutput> {
        async move {
            let Run { arguments, caller, reporter, observer, limits, .. } = run;
            if !self.is_staged {
                observer.irreversible();
            }
            // The function may have handed its files to a task that outlives it.
            let ended = CancellationToken::new();
            let _end_on_drop = ended.clone().drop_guard();
            let files = CallFiles::new(files, ended, observer.clone(), limits.memory);
            let run = NativeRun { caller, reporter, observer, files, attachments: Arc::default() };

            let call = async { (self.function)(arguments.json.clone(), run.clone()).await };
            let mut answer = AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(|panic| {
                Answer::failure(format!("The tool panicked: {}", panic_text(&*panic)))
            });
            answer.content.append(&mut run.attachments.lock());
            if answer.content.is_empty() {
                answer = Answer::done();
            }
            RunOutput { answer, files: run.files.give_back().await }
        }
        .boxed()
    }
}
