//! Tools that are plain Rust functions of the embedding program.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolyard_wit::{Effect, Stability};

use crate::host::{NativeCall, Scope};
use crate::runners::native::{NativeFunction, NativeRunner};
use crate::support::Error;
use crate::tool::{Answer, JsonObject, Origin, Outcome, Tool, is_valid_name};

/// A tool that is an async function. It runs outside the sandbox, so of its effects only those
/// that go through [`NativeCall::files`] are staged.
///
/// The argument's type gives the schema, and its doc comments the descriptions. A returned string
/// is the answer's text; any other value is JSON.
///
/// ```
/// use toolyard::{Effect, NativeTool};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Greet {
///     /// Whom to greet.
///     name: String,
/// }
///
/// async fn greet(args: Greet) -> std::io::Result<String> {
///     Ok(format!("Hello, {}!", args.name))
/// }
///
/// let tool = NativeTool::new("greet", "Greets someone.", greet).effect(Effect::Read);
/// ```
pub struct NativeTool {
    name: String,
    description: String,
    schema: JsonObject,
    takes_an_object: bool,
    group: Option<String>,
    effect: Effect,
    stability: Stability,
    top_level: bool,
    runner: NativeRunner,
}

impl NativeTool {
    /// A stable tool with the effect `write`, in the group `native`, with no time limit.
    pub fn new<A, T, E, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Serialize + 'static,
        E: Display + 'static,
    {
        Self::with_scope(name, description, move |arguments, _| function(arguments))
    }

    /// Like [`Self::new`], for a function that also takes its caller's scope, such as one that
    /// starts a subagent in a child of it.
    pub fn with_scope<A, T, E, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(A, Scope) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Serialize + 'static,
        E: Display + 'static,
    {
        let function = move |arguments: A, call: NativeCall| function(arguments, call.scope());
        let mut tool = Self::with_call(name, description, function);
        tool.runner.takes_its_call = false;
        tool
    }

    /// Like [`Self::new`], for a function that also takes its call: for files, progress and images.
    pub fn with_call<A, T, E, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(A, NativeCall) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Serialize + 'static,
        E: Display + 'static,
    {
        let schema = schemars::schema_for!(A).to_value();
        // A type's schema is taken as it is, even if it is no struct's.
        Self { takes_an_object: true, ..Self::with_schema(name, description, schema, function) }
    }

    /// Like [`Self::with_call`], with a JSON Schema that is known only at run time.
    ///
    /// The host checks names, types, choices and bounds, and leaves patterns, lengths and formats
    /// to the function. Its argument can be a [`Value`]. Registering fails unless the schema is
    /// that of an object.
    pub fn with_schema<A, T, E, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        function: impl Fn(A, NativeCall) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Serialize + 'static,
        E: Display + 'static,
    {
        let function: NativeFunction =
            Box::new(move |arguments, run| match serde_json::from_value(arguments.into()) {
                Ok(arguments) => function(arguments, NativeCall(run)).map(into_answer).boxed(),
                Err(error) => {
                    let problem = format!("Invalid arguments: {error}");
                    std::future::ready(Answer::ended(Outcome::InvalidArguments, problem)).boxed()
                }
            });
        let takes_an_object =
            schema.is_object() && schema.get("type").is_none_or(|kind| kind == "object");
        let mut schema = crate::tool::schema::portable(schema);
        // serde would pass over a misspelt argument in silence.
        if schema.get("properties").and_then(Value::as_object).is_some_and(|all| !all.is_empty()) {
            schema.entry("additionalProperties").or_insert(false.into());
        }
        Self {
            name: name.into(),
            description: description.into(),
            schema,
            takes_an_object,
            group: None,
            effect: Effect::default(),
            stability: Stability::default(),
            top_level: false,
            runner: NativeRunner {
                function,
                timeout: None,
                is_staged: false,
                takes_its_call: true,
            },
        }
    }

    /// Shows it in this group.
    pub fn group(mut self, group: impl Into<String>) -> Self {
        self.group = Some(group.into());
        self
    }

    /// States the most that it does. Read-only scopes and approvals take this on trust.
    pub fn effect(mut self, effect: Effect) -> Self {
        self.effect = effect;
        self
    }

    /// States how far it can be relied on.
    pub fn stability(mut self, stability: Stability) -> Self {
        self.stability = stability;
        self
    }

    /// Keeps it in the host's own scope: no child inherits it.
    pub fn top_level(mut self) -> Self {
        self.top_level = true;
        self
    }

    /// Promises that it reads and changes things only through [`NativeCall::files`]. Like a sandboxed
    /// tool, it then has a dry run, is asked about once and with its diff, is offered in `dir`
    /// scopes, and runs again after a conflict.
    pub fn staged(mut self) -> Self {
        self.runner.is_staged = true;
        self
    }

    /// Cancels a call that runs longer than this.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.runner.timeout = Some(timeout);
        self
    }

    pub(crate) fn into_tool(self) -> Result<Tool, Error> {
        if !is_valid_name(&self.name) {
            return Err(Error::Config(format!(
                "`{}` cannot name a tool: use 1 to 64 letters, digits, `_` and `-`",
                self.name
            )));
        }
        if !self.takes_an_object {
            return Err(Error::Config(format!(
                r#"the schema of `{}` must be that of an object: {{"type": "object", "properties": …}}"#,
                self.name
            )));
        }
        let origin = Origin::Native(self.name.clone());
        let tool =
            Tool::new(self.name, self.description, self.schema, origin, Arc::new(self.runner));
        Ok(Tool {
            group: self.group.unwrap_or(tool.group),
            effect: self.effect,
            stability: self.stability,
            top_level: self.top_level,
            ..tool
        })
    }
}

impl fmt::Debug for NativeTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeTool").field("name", &self.name).finish_non_exhaustive()
    }
}

fn into_answer<T: Serialize, E: Display>(result: Result<T, E>) -> Answer {
    match result.map(serde_json::to_value) {
        Ok(Ok(Value::Null)) => Answer::default(),
        Ok(Ok(Value::String(text))) => Answer::from_text(text),
        Ok(Ok(Value::Object(object))) => Answer::from_object(object),
        Ok(Ok(value)) => Answer::from_result(value),
        Ok(Err(error)) => Answer::failure(format!("The tool's result is not JSON: {error}")),
        Err(error) => Answer::failure(format!("{error:#}")),
    }
}
