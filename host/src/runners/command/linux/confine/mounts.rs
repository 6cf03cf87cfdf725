//! The root folder that a command gets with namespaces, as steps that the keeper can take without
//! allocating.

#![allow(unsafe_code, reason = "the standard library cannot mount")]

use std::collections::{BTreeMap, HashSet};
use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};
use std::{fs, io, ptr};

use super::{DEVICES, Enclosure, c_string};

const READ_ONLY: u64 = 1;
const NO_SETUID: u64 = 2;
const RECURSIVE: libc::c_int = 0x8000;

#[derive(Debug)]
pub(super) enum MountStep {
    Write { file: &'static CStr, text: CString },
    Folder(CString),
    File(CString),
    Link { target: CString, at: CString },
    Mount { system: &'static CStr, at: CString, flags: libc::c_ulong, options: &'static CStr },
    Bind { from: CString, at: CString, attributes: u64 },
    Seal(CString),
    KeepPrivate,
    Enter(CString),
}

enum Mounted<'a> {
    Read(&'a Path),
    Write(&'a Path),
    Link(PathBuf),
    /// A folder that only leads to others, and is read-only once they are in place.
    Way,
    System(&'static CStr, libc::c_ulong, &'static CStr),
}

pub(super) fn plan(enclosure: &Enclosure) -> io::Result<Vec<MountStep>> {
    let root = &enclosure.scaffold;
    let inside = |path: &Path| c_string(root.join(path.strip_prefix("/").unwrap_or(path)));
    let own = |id: u32| c_string(format!("{id} {id} 1"));
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    let mut steps = vec![
        MountStep::Write { file: c"/proc/self/setgroups", text: c"deny".into() },
        MountStep::Write { file: c"/proc/self/uid_map", text: own(user.as_raw())? },
        MountStep::Write { file: c"/proc/self/gid_map", text: own(group.as_raw())? },
        MountStep::KeepPrivate,
        MountStep::Mount { system: c"tmpfs", at: c_string(root)?, flags: 0, options: c"mode=755" },
    ];
    let (mut made, mut seals) = (HashSet::from([Path::new("/")]), Vec::new());
    for (at, what) in contents(enclosure) {
        let mut missing: Vec<_> = at.ancestors().skip(1).take_while(|it| made.insert(it)).collect();
        while let Some(folder) = missing.pop() {
            steps.push(MountStep::Folder(inside(folder)?));
        }
        made.insert(at);
        let at = inside(at)?;
        let attributes = NO_SETUID | if matches!(what, Mounted::Read(_)) { READ_ONLY } else { 0 };
        match what {
            Mounted::Link(target) => steps.push(MountStep::Link { target: c_string(target)?, at }),
            Mounted::Way => {
                steps.push(MountStep::Folder(at.clone()));
                seals.push(MountStep::Seal(at.clone()));
                steps.push(MountStep::Mount {
                    system: c"tmpfs",
                    at,
                    flags: 0,
                    options: c"mode=755",
                });
            }
            Mounted::System(system, flags, options) => {
                steps.push(MountStep::Folder(at.clone()));
                steps.push(MountStep::Mount { system, at, flags, options });
            }
            Mounted::Read(from) | Mounted::Write(from) => {
                let point = if from.is_dir() { MountStep::Folder } else { MountStep::File };
                steps.push(point(at.clone()));
                steps.push(MountStep::Bind { from: c_string(from)?, at, attributes });
            }
        }
    }
    steps.extend(seals);
    steps.push(MountStep::Enter(c_string(root)?));
    Ok(steps)
}

/// By path, so that a folder comes before what is mounted in it.
fn contents(enclosure: &Enclosure) -> BTreeMap<&Path, Mounted<'_>> {
    let mut contents = BTreeMap::new();
    // A device on a read-only mount can be written to, but its mode cannot be changed.
    for path in enclosure.read.iter().map(PathBuf::as_path).chain(DEVICES.map(Path::new)) {
        match fs::read_link(path) {
            Ok(target) => contents.insert(path, Mounted::Link(target)),
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                contents.insert(path, Mounted::Read(path))
            }
            Err(_) => None,
        };
    }
    contents.extend(enclosure.write.iter().map(|(from, at)| (&**at, Mounted::Write(from))));
    // Otherwise `mv a ..`, in a workspace below /tmp, would put the file where nothing lasts.
    let is_in_tmp = |it: &&Path| it.parent() == Some(Path::new("/tmp"));
    for top in Vec::from_iter(contents.keys().filter_map(|&at| at.ancestors().find(is_in_tmp))) {
        contents.entry(top).or_insert(Mounted::Way);
    }
    let closed = libc::MS_NOSUID | libc::MS_NOEXEC;
    let own = [
        // Read-only, since root could otherwise change the kernel's settings.
        ("/proc", Mounted::System(c"proc", closed | libc::MS_NODEV | libc::MS_RDONLY, c"")),
        ("/dev/shm", Mounted::System(c"tmpfs", libc::MS_NOSUID, c"size=1g")),
        ("/dev/pts", Mounted::System(c"devpts", closed, c"newinstance,ptmxmode=0666")),
        ("/dev/ptmx", Mounted::Link("pts/ptmx".into())),
        ("/dev/fd", Mounted::Link("/proc/self/fd".into())),
        ("/dev/stdin", Mounted::Link("/proc/self/fd/0".into())),
        ("/dev/stdout", Mounted::Link("/proc/self/fd/1".into())),
        ("/dev/stderr", Mounted::Link("/proc/self/fd/2".into())),
    ];
    contents.extend(own.map(|(at, what)| (Path::new(at), what)));
    contents
}

impl MountStep {
    /// False if it failed, with the cause in `errno`.
    pub fn take(&self) -> bool {
        let none = ptr::null();
        // SAFETY: every pointer is null where the call allows it, or to a C string that outlives it.
        unsafe {
            match self {
                Self::Write { file, text } => {
                    let file = libc::open(file.as_ptr(), libc::O_WRONLY);
                    file >= 0
                        && libc::write(file, text.as_ptr().cast(), text.count_bytes()) >= 0
                        && libc::close(file) == 0
                }
                Self::Folder(at) => {
                    libc::mkdir(at.as_ptr(), 0o755) == 0 || super::keeper::errno() == libc::EEXIST
                }
                Self::File(at) => libc::mknod(at.as_ptr(), libc::S_IFREG | 0o644, 0) == 0,
                Self::Link { target, at } => libc::symlink(target.as_ptr(), at.as_ptr()) == 0,
                Self::Mount { system, at, flags, options } => {
                    let (system, options) = (system.as_ptr(), options.as_ptr().cast());
                    libc::mount(system, at.as_ptr(), system, *flags, options) == 0
                }
                Self::Bind { from, at, attributes } => {
                    let flags = libc::MS_BIND | libc::MS_REC;
                    libc::mount(from.as_ptr(), at.as_ptr(), none, flags, none.cast()) == 0
                        && set_attributes(at, RECURSIVE, *attributes)
                }
                Self::Seal(at) => set_attributes(at, 0, READ_ONLY | NO_SETUID),
                Self::KeepPrivate => {
                    let flags = libc::MS_PRIVATE | libc::MS_REC;
                    libc::mount(none, c"/".as_ptr(), none, flags, none.cast()) == 0
                }
                Self::Enter(root) => {
                    let here = c".".as_ptr();
                    set_attributes(root, 0, READ_ONLY | NO_SETUID)
                        && libc::chdir(root.as_ptr()) == 0
                        && libc::syscall(libc::SYS_pivot_root, here, here) == 0
                        && libc::umount2(here, libc::MNT_DETACH) == 0
                }
            }
        }
    }
}

fn set_attributes(at: &CStr, flags: libc::c_int, attributes: u64) -> bool {
    let request = [attributes, 0, 0, 0];
    let (at, size) = (at.as_ptr(), size_of_val(&request));
    // SAFETY: `request` has the layout of `struct mount_attr`, and `at` is a C string.
    unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, at, flags, &request, size) == 0
    }
}
