//! What a tool can tell its caller besides its return value.
//!
//! Under `cargo test` it goes to [`testing::take_reports`](crate::testing::take_reports).

pub use host::Level;

use crate::bindings::toolyard::plugin::answer as host;
use crate::testing::{HAS_HOST, Report, record};

/// Adds an image to the answer.
pub fn add_image(data: &[u8], mime_type: &str) {
    match HAS_HOST {
        true => host::add_image(data, mime_type),
        false => record(Report::Image { data: data.into(), mime_type: mime_type.into() }),
    }
}

/// Adds a sound to the answer.
pub fn add_audio(data: &[u8], mime_type: &str) {
    match HAS_HOST {
        true => host::add_audio(data, mime_type),
        false => record(Report::Audio { data: data.into(), mime_type: mime_type.into() }),
    }
}

/// Adds a text document to the answer, as an embedded resource.
pub fn add_text_resource(uri: &str, mime_type: Option<&str>, text: &str) {
    match HAS_HOST {
        true => host::add_text_resource(uri, mime_type, text),
        false => record(Report::TextResource {
            uri: uri.into(),
            mime_type: mime_type.map(String::from),
            text: text.into(),
        }),
    }
}

/// Adds a binary document to the answer, as an embedded resource.
pub fn add_blob_resource(uri: &str, mime_type: Option<&str>, data: &[u8]) {
    match HAS_HOST {
        true => host::add_blob_resource(uri, mime_type, data),
        false => record(Report::BlobResource {
            uri: uri.into(),
            mime_type: mime_type.map(String::from),
            data: data.into(),
        }),
    }
}

/// Reports how far the call has come. `done` should grow with each report.
pub fn progress(done: f64, total: Option<f64>, message: Option<&str>) {
    match HAS_HOST {
        true => host::progress(done, total, message),
        false => record(Report::Progress { done, total, message: message.map(String::from) }),
    }
}

/// Writes a line to the host's log.
pub fn log(level: Level, message: &str) {
    match HAS_HOST {
        true => host::log(level, message),
        false => record(Report::Log { level, message: message.into() }),
    }
}
