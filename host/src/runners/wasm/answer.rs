//! `toolyard:plugin/answer`: attachments, progress and log lines.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use toolyard_files::readable_size;
use tracing::Level;
use wasmtime::component::{ComponentType, Lift, Linker};
use wasmtime::{Result, StoreContextMut};

use super::CallState;
use super::state::PastLimit;
use crate::policy::limits::exceeded;
use crate::tool::{Content, Outcome, Progress, Reporter, Run};

/// What an attachment costs besides its bytes, so that empty ones are bounded too.
const ATTACHMENT_OVERHEAD: usize = 1 << 10;

#[derive(Clone, Copy, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
#[expect(dead_code, reason = "only wasmtime makes these")]
enum GuestLevel {
    #[component(name = "debug")]
    Debug,
    #[component(name = "info")]
    Info,
    #[component(name = "warn")]
    Warn,
    #[component(name = "error")]
    Error,
}

#[derive(Default)]
pub(super) struct Reports {
    pub attachments: Vec<Content>,
    attached_bytes: u64,
    attachment_limit: u64,
    plugin: Arc<str>,
    reporter: Reporter,
}

impl Reports {
    pub fn new(run: &Run) -> Self {
        Self {
            attachments: Vec::new(),
            attached_bytes: 0,
            attachment_limit: run.limits.request,
            plugin: run.permit.entitlement.plugin.clone(),
            reporter: run.reporter.clone(),
        }
    }

    fn attach(&mut self, bytes: usize, content: impl FnOnce() -> Content) -> Result<()> {
        self.attached_bytes += (bytes + ATTACHMENT_OVERHEAD) as u64;
        if self.attached_bytes > self.attachment_limit {
            let what = "The answer's attachments are larger than";
            let message = exceeded(what, readable_size(self.attachment_limit), "request");
            return Err(PastLimit(Outcome::LimitExceeded, message).into());
        }
        self.attachments.push(content());
        Ok(())
    }

    fn attach_resource(
        &mut self,
        uri: String,
        mime_type: Option<String>,
        key: &str,
        body: String,
    ) -> Result<()> {
        let bytes = uri.len() + mime_type.as_ref().map_or(0, String::len) + body.len();
        self.attach(bytes, || {
            let mut resource = json!({ "uri": uri, key: body });
            if let Some(mime_type) = mime_type {
                resource["mimeType"] = mime_type.into();
            }
            Content::Other(json!({ "type": "resource", "resource": resource }))
        })
    }

    fn guest_log(&self, level: GuestLevel, message: String) {
        let level = match level {
            GuestLevel::Debug => Level::DEBUG,
            GuestLevel::Info => Level::INFO,
            GuestLevel::Warn => Level::WARN,
            GuestLevel::Error => Level::ERROR,
        };
        self.reporter.log(level, message).inspect(|line| self.trace(level, line));
    }

    /// Logs what the guest printed.
    pub fn printed(&self, text: &str) {
        if !text.is_empty() {
            self.trace(Level::INFO, &self.reporter.cleaned(text.to_owned()));
        }
    }

    /// Line by line, so that a guest cannot pass its words off as the host's.
    fn trace(&self, level: Level, message: &str) {
        let plugin = &self.plugin;
        for line in message.lines() {
            match level {
                Level::ERROR => tracing::error!("[{plugin}] {line}"),
                Level::WARN => tracing::warn!("[{plugin}] {line}"),
                Level::INFO => tracing::info!("[{plugin}] {line}"),
                _ => tracing::debug!("[{plugin}] {line}"),
            }
        }
    }
}

pub(super) fn link(linker: &mut Linker<CallState>) -> Result<()> {
    fn reports<'a>(store: &'a mut StoreContextMut<CallState>) -> &'a mut Reports {
        &mut store.data_mut().reports
    }

    let mut answer = linker.instance("toolyard:plugin/answer@0.1.1")?;
    answer.func_wrap("add-image", |mut store, (data, mime_type): (Vec<u8>, String)| {
        reports(&mut store)
            .attach(data.len() + mime_type.len(), || Content::Image { data, mime_type })
    })?;
    answer.func_wrap("add-audio", |mut store, (data, mime_type): (Vec<u8>, String)| {
        reports(&mut store)
            .attach(data.len() + mime_type.len(), || Content::Audio { data, mime_type })
    })?;
    answer.func_wrap("add-text-resource", |mut store, (uri, mime_type, text)| {
        reports(&mut store).attach_resource(uri, mime_type, "text", text)
    })?;
    answer.func_wrap(
        "add-blob-resource",
        |mut store, (uri, mime_type, mut data): (_, _, Vec<u8>)| {
            let reports = reports(&mut store);
            reports.reporter.redactor.bytes(&mut data);
            reports.attach_resource(uri, mime_type, "blob", BASE64_STANDARD.encode(data))
        },
    )?;
    answer.func_wrap("progress", |mut store, (done, total, message)| {
        reports(&mut store).reporter.progress(Progress { done, total, message });
        Ok(())
    })?;
    answer.func_wrap("log", |mut store, (level, message)| {
        reports(&mut store).guest_log(level, message);
        Ok(())
    })
}
