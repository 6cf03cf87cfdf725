//! `read_document`. It is a plugin of its own because its parsers take seconds to compile.

mod markdown;
mod notebook;
mod office;
mod paging;
mod pdf;
mod warnings;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anydoc::Format;
use toolyard_text::paths;

toolyard_sdk::plugin!("documents.wit", Documents);

/// A parser holds the file and more, within a call's default memory.
const LARGEST_FILE: u64 = 100 << 20;

/// An error completes "Cannot read FILE: …".
type Result<T> = std::result::Result<T, String>;

struct Documents;

impl exports::toolyard::documents::documents::Guest for Documents {
    fn read_document(path: String, offset: Option<u64>) -> Result<String> {
        let read = || {
            warnings::listen();
            // The host hands over a PDF that `fetch_url` has downloaded, and takes all its text.
            let mut fetched = Vec::new();
            if io::stdin().read_to_end(&mut fetched).is_ok_and(|size| size > 0) {
                return pdf::to_markdown(&fetched);
            }
            let (found, bytes) = paths::attempt(path.as_ref(), load).map_err(describe)?;
            let markdown = convert(&found, bytes)?;
            if markdown.trim().is_empty() {
                return Ok(format!("[{path} has no text.]"));
            }
            paging::page(&markdown, offset.unwrap_or(1).max(1))
        };
        read().map_err(|cause| format!("Cannot read {path}: {cause}."))
    }
}

fn load(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let found = file.metadata()?;
    if found.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    if found.len() > LARGEST_FILE {
        return Err(io::Error::other("it is larger than 100 MiB, the most that can be read"));
    }
    let mut bytes = Vec::with_capacity(found.len() as usize);
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn describe(error: io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => "no such file. list_workspace_files shows what there is".into(),
        ErrorKind::PermissionDenied => "permission denied".into(),
        _ => error.to_string().split(" (os error").next().unwrap_or_default().into(),
    }
}

/// The content decides the format. The name is only asked when that is not recognised.
fn convert(path: &Path, bytes: Vec<u8>) -> Result<String> {
    if bytes.is_empty() {
        return Err("it is empty".into());
    }
    office::check_unpacked_size(&bytes)?;
    let is_notebook = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("ipynb"));
    match Format::from_bytes(&bytes).or_else(|| Format::from_path(path)) {
        Some(Format::Pdf) => pdf::to_markdown(&bytes),
        Some(format) => office::to_markdown(bytes, format),
        None if is_notebook => notebook::to_markdown(&bytes),
        None => Err("it is no PDF, Word, PowerPoint, Excel, OpenDocument, EPUB or notebook file. \
                     read_file reads text, and view_image shows images"
            .into()),
    }
}

const ENCRYPTED: &str = "it is encrypted. Save a copy without its password";
