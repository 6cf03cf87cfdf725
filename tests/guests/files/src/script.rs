//! File operations in plain `std::fs`. The tests also run this file natively, to compare.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub struct Machine {
    /// Where relative paths start. Empty for the current folder.
    base: PathBuf,
    held: Vec<File>,
}

/// A step's result as one line.
pub fn report(result: io::Result<String>) -> String {
    match result {
        Ok(text) if text.is_empty() => "ok".into(),
        Ok(text) => text,
        // The standard library has no kind for this one of WASI's numbers.
        Err(error) if cfg!(target_os = "wasi") && error.raw_os_error() == Some(55) => {
            "DirectoryNotEmpty".into()
        }
        Err(error) => format!("{:?}", error.kind()),
    }
}

/// Short bytes as they are, and long ones as a length and a checksum.
pub fn summary(bytes: &[u8]) -> String {
    if bytes.len() <= 200 {
        return format!("<{}>", bytes.escape_ascii());
    }
    let sum = bytes.iter().fold(0_u32, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    format!("<{} bytes, {sum:x}>", bytes.len())
}

pub fn number(word: &str) -> u64 {
    word.parse().expect("a number")
}

fn describe(metadata: fs::Metadata) -> String {
    match metadata.file_type() {
        kind if kind.is_dir() => "folder".into(),
        kind if kind.is_symlink() => "link".into(),
        kind if kind.is_file() => format!("file of {}", metadata.len()),
        _ => "special".into(),
    }
}

impl Machine {
    pub fn new(base: &Path) -> Self {
        Self { base: base.to_owned(), held: Vec::new() }
    }

    pub fn step(&mut self, words: &[&str]) -> io::Result<String> {
        let at = |path: &str| self.base.join(path);
        match *words {
            ["read", path] => Ok(summary(&fs::read(at(path))?)),
            ["stat", path] => fs::metadata(at(path)).map(describe),
            ["lstat", path] => fs::symlink_metadata(at(path)).map(describe),
            ["readlink", path] => Ok(fs::read_link(at(path))?.display().to_string()),
            ["ls", path] => {
                let name =
                    |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().display().to_string());
                let mut names =
                    fs::read_dir(at(path))?.map(name).collect::<io::Result<Vec<_>>>()?;
                names.sort();
                Ok(format!("[{}]", names.join(" ")))
            }
            ["get"] => {
                let (mut file, mut bytes) = (self.held()?, Vec::new());
                file.rewind()?;
                file.read_to_end(&mut bytes).map(|_| summary(&bytes))
            }
            _ => self.change(words).map(|()| String::new()),
        }
    }

    fn held(&self) -> io::Result<&File> {
        self.held.last().ok_or(io::ErrorKind::NotConnected.into())
    }

    fn change(&mut self, words: &[&str]) -> io::Result<()> {
        let at = |path: &str| self.base.join(path);
        let open = |path| OpenOptions::new().read(true).write(true).open(at(path));
        match *words {
            ["write", path, text] => fs::write(at(path), text),
            ["create", path, text] => File::create_new(at(path))?.write_all(text.as_bytes()),
            ["append", path, text] => {
                File::options().append(true).create(true).open(at(path))?.write_all(text.as_bytes())
            }
            ["patch", path, offset, text] => {
                let mut file = open(path)?;
                file.seek(SeekFrom::Start(number(offset)))?;
                file.write_all(text.as_bytes())
            }
            ["resize", path, size] => open(path)?.set_len(number(size)),
            ["fill", path, size] => {
                let (mut file, mut left) = (File::create(at(path))?, number(size) as usize);
                let block: Vec<u8> = (0..65_521_u32).map(|index| (index % 251) as u8).collect();
                while left > 0 {
                    file.write_all(&block[..left.min(block.len())])?;
                    left = left.saturating_sub(block.len());
                }
                Ok(())
            }
            ["hold", path] => open(path).map(|file| self.held.push(file)),
            ["put", text] => self.held()?.write_all(text.as_bytes()),
            ["mkdir", path] => fs::create_dir(at(path)),
            ["mkdirs", path] => fs::create_dir_all(at(path)),
            ["rm", path] => fs::remove_file(at(path)),
            ["rmdir", path] => fs::remove_dir(at(path)),
            ["rmtree", path] => fs::remove_dir_all(at(path)),
            ["mv", from, to] => fs::rename(at(from), at(to)),
            ["hardlink", from, to] => fs::hard_link(at(from), at(to)),
            #[allow(deprecated, reason = "WASI has no other stable way")]
            ["ln", target, path] => fs::soft_link(target, at(path)),
            _ => panic!("unknown step {words:?}"),
        }
    }
}
