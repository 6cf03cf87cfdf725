//! The shell's [`Files`] as bashkit sees them.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use bashkit::{DirEntry, FileSystem, FileSystemExt, Metadata, Result, async_trait};

use crate::expected::{Expected, RELAY};
use crate::files::Files;
use crate::script::Feeds;
use crate::{escape, programs, windows};

/// How contents are handed over.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// As UTF-8, with [stand-ins](escape) for other bytes.
    Text,
    Bytes,
}

pub struct Disk {
    files: Arc<Files>,
    view: View,
    pub feeds: Feeds,
    pub expected: Expected,
    /// Where the last append ended in what may be half a stand-in, and those bytes.
    torn: Mutex<Option<(PathBuf, Vec<u8>)>>,
}

impl Disk {
    pub fn new(files: &Arc<Files>, view: View) -> Arc<Self> {
        Arc::new(Self {
            files: files.clone(),
            view,
            feeds: Feeds::default(),
            expected: Expected::default(),
            torn: Mutex::default(),
        })
    }
}

fn tidy(path: &Path) -> PathBuf {
    bashkit::normalize_path(&windows::own_form(path))
}

/// Starts a name that is no file's, but asks whether two names lead to the same one.
const SAME_FILE: &str = "\u{E000}same\u{E001}";

/// A name that exists if both lead to one file. Only so does `test` tell its working folder.
pub fn same_file_query(first: &str, second: &str) -> String {
    format!("{SAME_FILE}{first}\u{E001}{second}").replace('/', "\u{E002}")
}

/// Starts a name that exists unless the rest names a link. `find` quotes it in its error.
const NO_LINK: &str =
    "[a link beside a starting point that ends in a slash or dot is not supported by this shell] ";

pub fn no_link_query(name: &str) -> String {
    format!("{NO_LINK}{name}").replace('/', "\u{E002}")
}

impl Disk {
    fn answer_query(&self, path: &Path) -> Option<bool> {
        if let Some(name) = path.file_name()?.to_str()?.strip_prefix(NO_LINK) {
            let named = path.parent()?.join(name.replace('\u{E002}', "/"));
            let found = self.files.stat(&self.files.resolve(&named, false));
            return Some(!found.is_ok_and(|it| it.file_type.is_symlink()));
        }
        let names = path.file_name()?.to_str()?.strip_prefix(SAME_FILE)?.replace('\u{E002}', "/");
        let (folder, (first, second)) = (path.parent()?, names.split_once('\u{E001}')?);
        let place = |name| self.files.spelled(&self.files.resolve(&folder.join(name), true));
        let is_named = !first.is_empty() && !second.is_empty();
        Some(is_named && place(first) == place(second) && self.files.stat(&place(first)).is_ok())
    }
}

impl FileSystemExt for Disk {}

#[async_trait]
impl FileSystem for Disk {
    async fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        if let Some(record) = self.feeds.next(path) {
            return Ok(record);
        }
        let prepare = self.expected.take(path);
        if let Some(relayed) = path.to_str().and_then(|it| it.strip_prefix(RELAY)) {
            return Ok(format!("eval \"$(<{relayed})\"").into());
        }
        let content = self.files.read(&tidy(path))?;
        if let Some(prepare) = prepare {
            return Ok(prepare(escape::encode(&content)).into());
        }
        let is_plain = || !content.contains(&escape::LEAD) && str::from_utf8(&content).is_ok();
        Ok(if self.view == View::Bytes || is_plain() {
            content
        } else {
            escape::encode(&content).into()
        })
    }

    async fn write_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        let path = tidy(path);
        self.torn.lock().unwrap().take_if(|(torn, _)| *torn == path);
        Ok(match self.view {
            View::Text => self.files.write(&path, &escape::decode(content)),
            View::Bytes => self.files.write(&path, content),
        }?)
    }

    async fn append_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        let path = tidy(path);
        if self.view == View::Bytes {
            return Ok(self.files.append(&path, content)?);
        }
        // bashkit cuts a stream into pieces of one size, wherever that falls.
        let mut torn = self.torn.lock().unwrap();
        let mut text =
            torn.take_if(|(torn, _)| *torn == path).map_or(Vec::new(), |(_, start)| start);
        if !text.is_empty() {
            self.files.shorten(&path, text.len())?;
        }
        text.extend(content);
        self.files.append(&path, &escape::decode(&text))?;
        if let count @ 1.. = escape::unfinished(&text) {
            *torn = Some((path, text.split_off(text.len() - count)));
        }
        Ok(())
    }

    async fn mkdir(&self, path: &Path, recursive: bool) -> Result<()> {
        Ok(self.files.mkdir(&tidy(path), recursive)?)
    }

    async fn remove(&self, path: &Path, recursive: bool) -> Result<()> {
        Ok(self.files.remove(&tidy(path), recursive)?)
    }

    /// Describes a link itself: bashkit follows links in a layer above this one.
    async fn stat(&self, path: &Path) -> Result<Metadata> {
        match self.feeds.has(path).then_some(true).or_else(|| self.answer_query(path)) {
            Some(true) => Ok(Metadata::default()),
            Some(false) => Err(io::Error::from(ErrorKind::NotFound).into()),
            None if self.expected.has_program(path) => {
                // One that is not allowed is run too, so that it is refused by name.
                let found = self.files.stat(&tidy(path));
                let found = found.or_else(|error| programs::stat(path).ok_or(error));
                if !found.as_ref().is_ok_and(|it| it.mode & 0o111 != 0 && !it.file_type.is_dir()) {
                    self.expected.clear();
                }
                Ok(found?)
            }
            None => Ok(self.files.stat(&tidy(path))?),
        }
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        let path = tidy(path);
        let describe = |name: String| DirEntry {
            metadata: self.files.stat(&path.join(&name)).unwrap_or_default(),
            name,
        };
        Ok(self.files.list(&path)?.into_iter().map(describe).collect())
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        if let Some(answer) = self.answer_query(path) {
            return Ok(answer);
        }
        match self.files.stat(&tidy(path)) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(error.into()),
            found => Ok(found.is_ok()),
        }
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        // `sed -i` goes by way of such a file, and must not change the case of a name.
        let is_rewrite =
            from.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".bashkit-"));
        let to = if is_rewrite { self.files.spelled(&tidy(to)) } else { tidy(to) };
        Ok(self.files.rename(&tidy(from), &to)?)
    }

    async fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        Ok(self.files.write(&tidy(to), &self.files.read(&tidy(from))?)?)
    }

    async fn symlink(&self, target: &Path, link: &Path) -> Result<()> {
        Ok(self.files.symlink(target, &tidy(link))?)
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        Ok(self.files.read_link(&tidy(path))?)
    }

    async fn chmod(&self, path: &Path, mode: u32) -> Result<()> {
        Ok(self.files.set_mode(&tidy(path), mode)?)
    }

    async fn set_modified_time(&self, path: &Path, time: SystemTime) -> Result<()> {
        Ok(self.files.set_modified(&tidy(path), time)?)
    }
}
