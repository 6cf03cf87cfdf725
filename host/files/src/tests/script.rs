//! Steps such as `write a text` and `mv a b`, in a transaction or on the real disk.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::{Errno, OpenEntry, OpenOptions, Transaction};

/// Gives what the step read.
pub(super) fn in_transaction(files: &mut Transaction, step: &str) -> Result<String, Errno> {
    let words: Vec<_> = step.splitn(3, ' ').collect();
    let path = files.absolute(words[1]);
    let mut open = |options| match files.open(&path, OpenOptions { follow: true, ..options })? {
        OpenEntry::File(file) => Ok(file),
        OpenEntry::Folder(_) => Err(Errno::IsFolder),
    };
    match words[..] {
        ["read", _] => {
            let bytes =
                open(OpenOptions { read: true, ..Default::default() })?.read(u64::MAX, 0)?;
            return Ok(String::from_utf8(bytes).unwrap());
        }
        ["ls", _] => {
            let names: Vec<_> = files.list(&path)?.into_iter().map(|(name, _)| name).collect();
            return Ok(names.join(" "));
        }
        [verb @ ("write" | "append"), _, text] => {
            let truncate = verb == "write";
            let options = OpenOptions { write: true, create: true, truncate, ..Default::default() };
            open(options)?.write(text.as_bytes(), None)?;
        }
        ["mkdir", _] => files.create_folder(&path)?,
        ["rm", _] => files.remove_file(&path)?,
        ["rmdir", _] => files.remove_folder(&path)?,
        ["mv", _, to] => files.rename(&path, &files.absolute(to))?,
        ["ln", _, target] => files.create_link(&path, Path::new(target))?,
        _ => panic!("no such step: {step}"),
    }
    Ok(String::new())
}

pub(super) fn on_disk(root: &Path, step: &str) -> io::Result<String> {
    let words: Vec<_> = step.splitn(3, ' ').collect();
    let path = root.join(words[1]);
    match words[..] {
        ["read", _] => return fs::read_to_string(path),
        ["ls", _] => {
            let names =
                fs::read_dir(path)?.map(|it| it.unwrap().file_name().into_string().unwrap());
            let mut names: Vec<_> = names.collect();
            names.sort();
            return Ok(names.join(" "));
        }
        ["write", _, text] => fs::write(path, text)?,
        ["append", _, text] => {
            fs::File::options().create(true).append(true).open(path)?.write_all(text.as_bytes())?;
        }
        ["mkdir", _] => fs::create_dir(path)?,
        ["rm", _] => fs::remove_file(path)?,
        ["rmdir", _] => fs::remove_dir(path)?,
        ["mv", _, to] => fs::rename(path, root.join(to))?,
        ["ln", _, target] => std::os::unix::fs::symlink(target, path)?,
        _ => panic!("no such step: {step}"),
    }
    Ok(String::new())
}

/// A step on one of a few paths, so that steps meet each other's files. `TEXT` is for its caller to fill in.
pub(super) fn random_step(random: &mut fastrand::Rng) -> String {
    const PATHS: [&str; 9] = ["a", "b", "c", "d", "d/a", "d/b", "d/e", "d/e/a", "c/a"];
    let [path, other] = [(); 2].map(|()| PATHS[random.usize(..PATHS.len())]);
    match random.u8(..12) {
        0 => format!("read {path}"),
        1 => format!("ls {path}"),
        2 | 3 => format!("write {path} TEXT"),
        4 => format!("append {path} TEXT"),
        5 | 6 => format!("mkdir {path}"),
        7 => format!("rm {path}"),
        8 => format!("rmdir {path}"),
        9 => format!("ln {path} nowhere/x{}", random.u8(..)),
        _ => format!("mv {path} {other}"),
    }
}
