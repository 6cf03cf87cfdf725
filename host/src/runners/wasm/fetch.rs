//! The bundled `fetch_url`, which has the bundled `read_document` read a PDF for it.
//!
//! `fetch_url` attaches the PDF to its answer. The reader gets that on its standard input, and then
//! `fetch_url` gets the text in the same way, to cut out the part that was asked for. All three runs
//! are in one call, whose view has no folder, and the reader is permitted nothing at all.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::BoxFuture;
use serde_json::Value;
use toolyard_files::Transaction;

use crate::policy::{Entitlement, Limits};
use crate::tool::{Arguments, Content, JsonObject, Reach, Run, RunOutput, Runner, Tool};

pub(crate) struct FetchWithReader {
    pub fetch: Arc<dyn Runner>,
    /// None if another plugin has taken its place.
    pub reader: Option<Tool>,
}

impl FetchWithReader {
    async fn run(self: Arc<Self>, run: Run, files: Transaction) -> Result<RunOutput, String> {
        let fetched = self.fetch.clone().run(run.clone(), files).await;
        let Some((url, pdf)) = fetched.answer.content.iter().find_map(attachment) else {
            return Ok(fetched);
        };
        let (Some(reader), Some(files)) = (&self.reader, fetched.files) else {
            return Err(format!("{url} is a PDF, which needs the bundled `documents` plugin."));
        };

        let arguments = JsonObject::from_iter([("path".to_owned(), url.into())]);
        let mut reading = Run {
            arguments: Arc::new(reader.runner.decode(reader, arguments)?),
            limits: reader.runner.limits().unwrap_or(&run.limits).clone(),
            input: pdf.into(),
            ..run.clone()
        };
        reading.permit.entitlement = Entitlement::default();
        let (text, files) = match reader.runner.clone().run(reading, files).await {
            RunOutput { answer, files: Some(files) } if !answer.is_error => (answer.text(), files),
            failed => return Ok(failed),
        };

        let heading = fetched.answer.text();
        let mut cutting = Run { input: text.into(), ..run };
        cutting.limits.output = cutting.limits.output.saturating_sub(heading.len() as u64);
        let mut part = self.fetch.clone().run(cutting, files).await;
        if let Some(Content::Text(text)) = part.answer.content.first_mut() {
            text.insert_str(0, &heading);
        }
        Ok(part)
    }
}

/// The URL and the bytes of an attached file.
fn attachment(part: &Content) -> Option<(String, Vec<u8>)> {
    let Content::Other(block) = part else { return None };
    let field = |pointer| block.pointer(pointer).and_then(Value::as_str);
    let bytes = BASE64_STANDARD.decode(field("/resource/blob")?).ok()?;
    Some((field("/resource/uri")?.to_owned(), bytes))
}

impl Runner for FetchWithReader {
    fn reach(&self) -> Reach<'_> {
        self.fetch.reach()
    }

    fn limits(&self) -> Option<&Limits> {
        self.fetch.limits()
    }

    fn deadline(&self, limits: &Limits) -> Option<Duration> {
        self.fetch.deadline(limits)
    }

    fn digest(&self) -> Option<&str> {
        self.fetch.digest()
    }

    fn decode(&self, tool: &Tool, arguments: JsonObject) -> Result<Arguments, String> {
        self.fetch.decode(tool, arguments)
    }

    fn run(self: Arc<Self>, run: Run, files: Transaction) -> BoxFuture<'static, RunOutput> {
        Box::pin(async { Self::run(self, run, files).await.unwrap_or_else(RunOutput::failure) })
    }
}
