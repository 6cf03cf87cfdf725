//! Does for a command what Landlock cannot judge: connecting, and setting a file's mode or times.
//!
//! The kernel holds the call and asks here. The broker copies the arguments, judges the copy and acts
//! on it itself. It never lets a call go on, since the command could change the arguments meanwhile.

#![allow(unsafe_code, reason = "seccomp's notifications are ioctls")]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, Timespec, Timestamps};
use rustix::io::Errno;

use super::seccomp::FCHMODAT2;
use super::{PROXY, ProcessEvent};

const RECEIVE: u32 = 0xC050_2100;
const SEND: u32 = 0xC018_2101;
const IS_VALID: u32 = 0x4008_2102;
const ADD_DESCRIPTOR: u32 = 0x4018_2103;

pub(super) struct Broker {
    listener: OwnedFd,
    writable: Vec<PathBuf>,
}

/// A system call that waits for its answer.
struct HeldCall {
    id: u64,
    thread: u32,
    memory: File,
}

impl Broker {
    pub fn new(listener: OwnedFd, writable: Vec<PathBuf>) -> Self {
        Self { listener, writable }
    }

    pub fn descriptor(&self) -> RawFd {
        self.listener.as_raw_fd()
    }

    /// Answers the call that is waiting.
    pub fn answer(&self) -> Option<ProcessEvent> {
        // SAFETY: it is plain numbers, and the kernel wants them zero.
        let mut asked: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        self.request(RECEIVE, &mut asked).ok()?;
        let mut event = None;
        let error = self.perform(&asked, &mut event).err();
        let error = error.map_or(0, |error| -error.raw_os_error().unwrap_or(libc::EPERM));
        _ = self
            .request(SEND, &mut libc::seccomp_notif_resp { id: asked.id, val: 0, error, flags: 0 });
        event
    }

    fn request<T>(&self, request: u32, data: &mut T) -> io::Result<()> {
        assert_eq!((request >> 16 & 0x3FFF) as usize, size_of::<T>());
        // SAFETY: `data` has the size that the request names, and is plain numbers.
        let result =
            unsafe { libc::ioctl(self.descriptor(), request as _, std::ptr::from_mut(data)) };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    fn perform(
        &self,
        asked: &libc::seccomp_notif,
        event: &mut Option<ProcessEvent>,
    ) -> io::Result<()> {
        let memory = File::open(format!("/proc/{}/mem", asked.pid))?;
        // The thread's id could have passed to another process before its memory was opened.
        self.request(IS_VALID, &mut { asked.id })?;
        let call = HeldCall { id: asked.id, thread: asked.pid, memory };
        let [a, b, c, d, ..] = asked.data.args;
        let set_mode = |file, mode: u64| {
            let mode = fs::Permissions::from_mode(mode as u32 & 0o1777);
            fs::set_permissions(self.if_writable(&file)?, mode)
        };
        match asked.data.nr.into() {
            libc::SYS_connect => self.connect(&call, a as RawFd, call.address(b)?, event),
            libc::SYS_fchmod => set_mode(call.file(a, 0, 0)?, b),
            libc::SYS_fchmodat => set_mode(call.file(a, b, 0)?, c),
            FCHMODAT2 => set_mode(call.file(a, b, d)?, c),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => set_mode(call.file(libc::AT_FDCWD as u64, a, 0)?, b),
            libc::SYS_utimensat => {
                let file = call.file(a, b, d)?;
                let path = self.if_writable(&file)?;
                Ok(rustix::fs::utimensat(CWD, path, &call.times(c)?, AtFlags::empty())?)
            }
            _ => Err(Errno::NOSYS.into()),
        }
    }

    /// A path that leads to this very file, if it is one of the command's own.
    fn if_writable(&self, file: &OwnedFd) -> io::Result<String> {
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        let real = fs::read_link(&path)?;
        let is_own = self.writable.iter().any(|folder| real.starts_with(folder));
        if is_own { Ok(path) } else { Err(Errno::ACCESS.into()) }
    }

    /// Puts a socket that leads to the proxy in the place of the command's.
    fn connect(
        &self,
        call: &HeldCall,
        socket: RawFd,
        address: SocketAddr,
        event: &mut Option<ProcessEvent>,
    ) -> io::Result<()> {
        if address != PROXY.into() {
            *event = Some(ProcessEvent::Bypass(address));
            return Err(Errno::ACCESS.into());
        }
        let about = fs::read_to_string(format!("/proc/{}/fdinfo/{socket}", call.thread))?;
        let flags = about.lines().find_map(|line| line.strip_prefix("flags:"));
        let flags =
            flags.and_then(|it| i32::from_str_radix(it.trim(), 8).ok()).ok_or(Errno::BADF)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let theirs = TcpStream::connect(listener.local_addr()?)?;
        let (ours, peer) = listener.accept()?;
        if peer != theirs.local_addr()? {
            return Err(Errno::CONNREFUSED.into());
        }
        theirs.set_nonblocking(flags & libc::O_NONBLOCK != 0)?;
        let mut replacement = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
            srcfd: theirs.as_raw_fd() as u32,
            newfd: socket as u32,
            newfd_flags: (flags & libc::O_CLOEXEC) as u32,
        };
        self.request(ADD_DESCRIPTOR, &mut replacement)?;
        *event = Some(ProcessEvent::Connection(ours));
        Ok(())
    }
}

impl HeldCall {
    fn read<const N: usize>(&self, at: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.memory.read_exact_at(&mut bytes, at).map_err(|_| Errno::FAULT)?;
        Ok(bytes)
    }

    fn address(&self, at: u64) -> io::Result<SocketAddr> {
        let host = match u16::from_ne_bytes(self.read(at)?).into() {
            libc::AF_INET => IpAddr::from(self.read::<4>(at + 4)?),
            libc::AF_INET6 => IpAddr::from(self.read::<16>(at + 8)?).to_canonical(),
            _ => return Err(Errno::ACCESS.into()),
        };
        Ok((host, u16::from_be_bytes(self.read(at + 2)?)).into())
    }

    fn times(&self, at: u64) -> io::Result<Timestamps> {
        let number = |offset| self.read(at.wrapping_add(offset)).map(i64::from_ne_bytes);
        let time = |offset| match at {
            0 => io::Result::Ok(Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW }),
            _ => Ok(Timespec { tv_sec: number(offset)?, tv_nsec: number(offset + 8)? }),
        };
        Ok(Timestamps { last_access: time(0)?, last_modification: time(16)? })
    }

    /// The file that a descriptor and a path name. With no path, it is the descriptor's own.
    fn file(&self, folder: u64, path: u64, flags: u64) -> io::Result<OwnedFd> {
        let mut name = [0; libc::PATH_MAX as usize];
        if path != 0 {
            self.memory.read_at(&mut name, path).map_err(|_| Errno::FAULT)?;
        }
        let name = &name[..memchr::memchr(0, &name).ok_or(Errno::NAMETOOLONG)?];
        if path != 0 && name.is_empty() && flags as i32 & libc::AT_EMPTY_PATH == 0 {
            return Err(Errno::NOENT.into());
        }
        // The C library changes a file that it holds open by this path.
        let held = name.strip_prefix(b"/proc/self/fd/");
        let held = held.and_then(|number| str::from_utf8(number).ok()?.parse().ok());
        let start = match held.unwrap_or(folder as RawFd) {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread),
            descriptor => format!("/proc/{}/fd/{descriptor}", self.thread),
        };
        let mut how = OFlags::PATH | OFlags::CLOEXEC;
        let start = rustix::fs::open(start, how, Mode::empty())?;
        if name.is_empty() || held.is_some() {
            return Ok(start);
        }
        how.set(OFlags::NOFOLLOW, flags as i32 & libc::AT_SYMLINK_NOFOLLOW != 0);
        let name = OsStr::from_bytes(name);
        Ok(rustix::fs::openat2(start, name, how, Mode::empty(), ResolveFlags::NO_MAGICLINKS)?)
    }
}
