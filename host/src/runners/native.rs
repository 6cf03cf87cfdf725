//! Runs a Rust function of the embedding program.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use toolyard_files::Transaction;

use crate::policy::Limits;
use crate::support::panic_text;
use crate::tool::{Answer, JsonObject, Run, RunOutput, Runner};

/// Takes the arguments, and [`Run::caller`].
pub(crate) type NativeFunction =
    Box<dyn Fn(JsonObject, Arc<dyn Any + Send + Sync>) -> BoxFuture<'static, Answer> + Send + Sync>;

pub(crate) struct NativeRunner {
    pub function: NativeFunction,
    pub timeout: Option<Duration>,
}

impl Runner for NativeRunner {
    fn deadline(&self, _: &Limits) -> Option<Duration> {
        self.timeout
    }

    fn run(self: Arc<Self>, run: Run, _: Transaction) -> BoxFuture<'static, RunOutput> {
        let call = async move { (self.function)(run.arguments.json.clone(), run.caller).await };
        let outcome = AssertUnwindSafe(call).catch_unwind().map(|result| match result {
            Ok(answer) => answer.into(),
            Err(panic) => RunOutput::failure(format!("The tool panicked: {}", panic_text(&*panic))),
        });
        outcome.boxed()
    }
}
