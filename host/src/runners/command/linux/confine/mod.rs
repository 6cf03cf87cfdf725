//! Starting a program that reaches only what it is given, and that ends with all that it started.
//!
//! A `keeper` process stands between toolyard and the program. With namespaces it builds a root
//! folder of `mounts`. Without them Landlock judges paths, and a `broker` in the host does what
//! Landlock cannot judge. Both kinds filter system calls with `seccomp`.

mod broker;
mod keeper;
mod mounts;
mod probe;
mod process;
mod seccomp;

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

pub(super) use self::probe::probe;
pub(super) use self::process::{ConfinedProcess, ProcessEvent};

/// Where a command finds the proxy. Nothing listens there on the machine's own loopback.
pub(super) const PROXY: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 13128);

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ConfinementKind {
    Namespaces,
    Landlock,
}

/// A program, and all that it may reach.
pub(super) struct Enclosure {
    pub kind: ConfinementKind,
    /// The program's path, and its arguments.
    pub words: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    /// As the program sees it.
    pub cwd: PathBuf,
    /// None lies within another. A link stands for itself, not for where it leads.
    pub read: Vec<PathBuf>,
    /// Each folder, and where it appears if there are namespaces.
    pub write: Vec<(PathBuf, PathBuf)>,
    /// An empty folder, on which the new root is built.
    pub scaffold: PathBuf,
    pub largest_file: u64,
    pub most_processes: usize,
}

fn landlock_rules(enclosure: &Enclosure) -> io::Result<OwnedFd> {
    // Before this one, Landlock let a program truncate a file that it could not write.
    const OLDEST: ABI = ABI::V3;
    const NEWEST: ABI = ABI::V9;
    let read = enclosure.read.iter().map(PathBuf::as_path).filter(|path| !path.is_symlink());
    let write = enclosure.write.iter().map(|(folder, _)| folder.as_path());
    let build = || -> Result<Option<OwnedFd>, RulesetError> {
        let rules = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(OLDEST))?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_all(NEWEST))?
            .scope(Scope::AbstractUnixSocket | Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules(read, AccessFs::from_read(NEWEST)))?
            .add_rules(path_beneath_rules([Path::new("/proc")], AccessFs::from_read(NEWEST)))?
            .add_rules(path_beneath_rules(DEVICES, AccessFs::from_all(NEWEST)))?
            .add_rules(path_beneath_rules(write, AccessFs::from_all(NEWEST)))?;
        Ok(rules.into())
    };
    let lacking = || io::Error::other("this kernel lacks Landlock, or is older than Linux 6.2");
    build().ok().flatten().ok_or_else(lacking)
}

fn c_string(text: impl AsRef<std::ffi::OsStr>) -> io::Result<std::ffi::CString> {
    Ok(std::ffi::CString::new(text.as_ref().as_encoded_bytes())?)
}
