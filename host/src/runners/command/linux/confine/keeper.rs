//! The process between toolyard and a command. It confines the command, and ends all that the
//! command started once the command has ended or toolyard's end of their socket has closed.
//!
//! A library cannot count on a program of its own to start, so the keeper is a fork. Another thread
//! may have held the allocator's lock at that moment: nothing here may allocate, lock or panic.

#![allow(unsafe_code, reason = "a forked child can use only raw system calls")]

use std::ffi::{CStr, CString};
use std::io::{self, IoSlice, Write};
use std::mem::{MaybeUninit, zeroed};
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::ptr;

use libc::{c_char, c_int, c_long, c_ulong, pid_t};
use rustix::fs::{Mode, OFlags, RawDir};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::mounts::MountStep;
use super::{ConfinementKind, PROXY};

const CONTROL: RawFd = 3;
const RULESET: RawFd = 4;

/// What the keeper tells the host: one of these, and two numbers.
pub(super) mod report {
    /// With the proxy's listener, or the broker's.
    pub const DESCRIPTOR: i32 = 0;
    /// With the exit status, as a shell gives it.
    pub const ENDED: i32 = 1;
    /// With `errno`, and the index of the step.
    pub const MOUNT_FAILED: i32 = 2;
    /// With `errno`, and the stage.
    pub const FAILED: i32 = 3;
}

#[derive(Clone, Copy, Debug)]
pub(super) enum KeeperStage {
    Loopback,
    Fork,
    Privileges,
    Landlock,
    Seccomp,
    Folder,
    Program,
}

impl KeeperStage {
    /// In the order of the variants.
    pub const PHRASES: [&str; 7] = [
        "set up its loopback",
        "start a process",
        "give up privileges",
        "apply Landlock",
        "apply seccomp",
        "enter its folder",
        "start the shell",
    ];
}

/// All that the keeper needs, made before the fork.
pub(super) struct KeeperOrders {
    pub kind: ConfinementKind,
    pub words: Vec<CString>,
    pub environment: Vec<CString>,
    pub cwd: CString,
    pub mounts: Vec<MountStep>,
    pub filter: Vec<libc::sock_filter>,
    pub limits: [(Resource, u64); 3],
    /// What become descriptors 0 to 4: input, output, errors, `CONTROL` and `RULESET`.
    pub descriptors: [RawFd; 5],
}

/// Forks the keeper. It sends no `SIGCHLD`, so an embedding program's handler cannot reap it.
pub(super) fn start(orders: &KeeperOrders) -> io::Result<pid_t> {
    let pointers = |strings: &[CString]| -> Vec<_> {
        strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
    };
    let (words, environment) = (pointers(&orders.words), pointers(&orders.environment));
    let namespaces = match orders.kind {
        ConfinementKind::Namespaces => {
            let apart = libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWNET;
            libc::CLONE_NEWUSER | apart | libc::CLONE_NEWIPC
        }
        ConfinementKind::Landlock => 0,
    };
    // SAFETY: the sets are plain data. The child has every signal blocked, so that none of the
    // host's handlers runs in it, and never returns.
    unsafe {
        let (mut all, mut before) = (zeroed(), zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let keeper = fork(namespaces);
        if keeper == 0 {
            keep(orders, &words, &environment);
        }
        let error = io::Error::last_os_error();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        if keeper < 0 { Err(error) } else { Ok(keeper) }
    }
}

/// Waits until the keeper, and so all below it, is gone.
pub(super) fn reap(keeper: pid_t) {
    // SAFETY: no pointer is passed.
    while unsafe { libc::waitpid(keeper, ptr::null_mut(), libc::__WALL) } < 0
        && errno() == libc::EINTR
    {}
}

pub(super) fn errno() -> c_int {
    io::Error::last_os_error().raw_os_error().unwrap_or(0)
}

/// The C library's `fork` would run handlers that take locks.
unsafe fn fork(flags: c_int) -> pid_t {
    // SAFETY: without `CLONE_VM` the child has its own copy of the stack.
    unsafe {
        libc::syscall(libc::SYS_clone, c_long::from(flags), 0usize, 0usize, 0usize, 0usize) as pid_t
    }
}

fn keep(orders: &KeeperOrders, words: &[*const c_char], environment: &[*const c_char]) -> ! {
    arrange(orders.descriptors);
    _ = rustix::process::setsid();
    // So that whoever kills toolyard by name leaves the keeper to clear up.
    _ = rustix::thread::set_name(c"command-keeper");
    for (index, step) in orders.mounts.iter().enumerate() {
        if !step.take() {
            tell([report::MOUNT_FAILED, errno(), index as i32], None);
            exit();
        }
    }
    if orders.kind == ConfinementKind::Namespaces {
        require(KeeperStage::Loopback, offer_loopback());
    }
    // It holds a copy of the host's memory and environment.
    require(KeeperStage::Privileges, set(libc::PR_SET_DUMPABLE, 0));
    require(KeeperStage::Privileges, set(libc::PR_SET_CHILD_SUBREAPER, 1));
    // SAFETY: no handler is installed, and the child never returns.
    let command = unsafe {
        for signal in 1..32 {
            libc::signal(signal, libc::SIG_DFL);
        }
        fork(libc::SIGCHLD)
    };
    require(KeeperStage::Fork, command >= 0);
    if command == 0 {
        become_command(orders, words, environment);
    }
    let status = wait_for(command);
    // The first process of a namespace takes the others with it.
    if orders.kind == ConfinementKind::Landlock {
        end_descendants();
    }
    if let Some(status) = status {
        tell([report::ENDED, status, 0], None);
    }
    exit()
}

fn exit() -> ! {
    // SAFETY: this ends the process, and runs nothing of the host's.
    unsafe { libc::_exit(1) }
}

fn set(option: c_int, value: c_ulong) -> bool {
    const NONE: c_ulong = 0;
    // SAFETY: the options used here take no pointer.
    unsafe { libc::prctl(option, value, NONE, NONE, NONE) == 0 }
}

fn require(stage: KeeperStage, has_worked: bool) {
    if !has_worked {
        tell([report::FAILED, errno(), stage as i32], None);
        exit();
    }
}

fn tell(message: [i32; 3], descriptor: Option<BorrowedFd>) -> bool {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if descriptor.is_some() {
        attached.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    }
    let bytes = message.map(i32::to_ne_bytes);
    // SAFETY: `arrange` has opened it, and nothing closes it.
    let control = unsafe { BorrowedFd::borrow_raw(CONTROL) };
    let message = [IoSlice::new(bytes.as_flattened())];
    rustix::net::sendmsg(control, &message, &mut attached, SendFlags::NOSIGNAL).is_ok()
}

/// Puts the descriptors in their places, and closes all that the host had open.
fn arrange(descriptors: [RawFd; 5]) {
    let count = descriptors.len() as c_int;
    // SAFETY: nothing in this process uses the host's descriptors again.
    unsafe {
        let clear = descriptors.map(|descriptor| libc::fcntl(descriptor, libc::F_DUPFD, count));
        for (place, descriptor) in (0..).zip(clear) {
            let flags = if place < CONTROL { 0 } else { libc::O_CLOEXEC };
            if libc::dup3(descriptor, place, flags) < 0 {
                exit();
            }
        }
        if libc::syscall(libc::SYS_close_range, count, u32::MAX, 0) != 0 {
            exit();
        }
    }
}

/// Brings the namespace's loopback up, and hands the host a socket that listens on it.
fn offer_loopback() -> bool {
    // SAFETY: `request` is plain data, of the type that this request takes.
    let is_up = unsafe {
        let mut request: libc::ifreq = zeroed();
        (request.ifr_name[0], request.ifr_name[1]) = (b'l' as c_char, b'o' as c_char);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as i16;
        let socket = libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0);
        libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request) == 0
    };
    let offer = |listener: TcpListener| tell([report::DESCRIPTOR, 0, 0], Some(listener.as_fd()));
    is_up && TcpListener::bind(PROXY).is_ok_and(offer)
}

fn become_command(
    orders: &KeeperOrders,
    words: &[*const c_char],
    environment: &[*const c_char],
) -> ! {
    // A signal to the command's own group must not reach the keeper.
    _ = rustix::process::setsid();
    for (resource, most) in orders.limits {
        let most = Some(getrlimit(resource).current.map_or(most, |now| now.min(most)));
        require(
            KeeperStage::Privileges,
            setrlimit(resource, Rlimit { current: most, maximum: most }).is_ok(),
        );
    }
    let is_brokered = orders.kind == ConfinementKind::Landlock;
    let (capability_version, no_capabilities) = ([0x2008_0522_u32, 0], [0_u32; 6]);
    let filter = orders.filter.as_ptr().cast_mut();
    let program = libc::sock_fprog { len: orders.filter.len() as u16, filter };
    // SAFETY: each pointer is to live data of the layout that its call takes, and both lists of
    // strings end in null.
    unsafe {
        require(
            KeeperStage::Privileges,
            libc::syscall(libc::SYS_capset, &capability_version, &no_capabilities) == 0
                && set(libc::PR_SET_NO_NEW_PRIVS, 1)
                && set(libc::PR_SET_PDEATHSIG, libc::SIGKILL as c_ulong),
        );
        if is_brokered {
            let restricted = libc::syscall(libc::SYS_landlock_restrict_self, RULESET, 0);
            require(KeeperStage::Landlock, restricted == 0);
        }
        let flags = if is_brokered { libc::SECCOMP_FILTER_FLAG_NEW_LISTENER } else { 0 };
        let listener =
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
        require(KeeperStage::Seccomp, listener >= 0);
        if is_brokered {
            let listener = OwnedFd::from_raw_fd(listener as RawFd);
            require(KeeperStage::Seccomp, tell([report::DESCRIPTOR, 0, 0], Some(listener.as_fd())));
        }
        require(KeeperStage::Folder, libc::chdir(orders.cwd.as_ptr()) == 0);
        libc::sigprocmask(libc::SIG_SETMASK, &zeroed(), ptr::null_mut());
        libc::execve(*words.as_ptr(), words.as_ptr(), environment.as_ptr());
    }
    require(KeeperStage::Program, false);
    exit()
}

/// The command's exit status, or None if the host has let go first.
fn wait_for(command: pid_t) -> Option<i32> {
    // SAFETY: each pointer is to a local of the type that its call takes.
    unsafe {
        let mut signals = zeroed();
        libc::sigaddset(&mut signals, libc::SIGCHLD);
        let children = libc::signalfd(-1, &signals, libc::SFD_NONBLOCK);
        let mut watched =
            [CONTROL, children].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        while children >= 0 && watched[0].revents == 0 {
            let mut signal = [0_u8; size_of::<libc::signalfd_siginfo>()];
            libc::read(children, signal.as_mut_ptr().cast(), signal.len());
            let mut status = 0;
            match libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) {
                0 => _ = libc::poll(watched.as_mut_ptr(), 2, -1),
                ..0 => break,
                orphan if orphan != command => {}
                _ if libc::WIFSIGNALED(status) => return Some(128 + libc::WTERMSIG(status)),
                _ => return Some(libc::WEXITSTATUS(status)),
            }
        }
        None
    }
}

/// Orphans become the keeper's children, so it kills children until it has none. A child's id
/// cannot pass to another process before the keeper has reaped it.
fn end_descendants() {
    loop {
        // SAFETY: no pointer is passed.
        match unsafe { libc::waitpid(-1, ptr::null_mut(), libc::WNOHANG | libc::__WALL) } {
            ..0 => return,
            0 => {
                _ = kill_children();
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            _ => {}
        }
    }
}

fn kill_children() -> io::Result<()> {
    let processes = rustix::fs::open(c"/proc", OFlags::DIRECTORY, Mode::empty())?;
    let keeper = rustix::process::getpid().as_raw_pid();
    let mut space = [MaybeUninit::uninit(); 8192];
    let mut entries = RawDir::new(&processes, &mut space);
    while let Some(entry) = entries.next() {
        let id = entry?.file_name().to_str().ok().and_then(|name| name.parse().ok());
        if let Some(id) = id.filter(|&id| parent_of(id) == Some(keeper))
            && let Some(child) = rustix::process::Pid::from_raw(id)
        {
            _ = rustix::process::kill_process(child, rustix::process::Signal::KILL);
        }
    }
    Ok(())
}

pub(super) fn parent_of(process: pid_t) -> Option<pid_t> {
    let (mut path, mut stat) = ([0; 32], [0; 128]);
    write!(&mut path[..], "/proc/{process}/stat").ok()?;
    let path = CStr::from_bytes_until_nul(&path).ok()?;
    let file = rustix::fs::open(path, OFlags::CLOEXEC, Mode::empty()).ok()?;
    rustix::io::read(file, &mut stat).ok()?;
    // `ID (NAME) STATE PARENT`, where the name may hold anything.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    str::from_utf8(after_name.split(|&byte| byte == b' ').nth(2)?).ok()?.parse().ok()
}
