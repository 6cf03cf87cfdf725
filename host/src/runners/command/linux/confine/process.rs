//! The host's side of a confined program.

#![allow(unsafe_code, reason = "for `poll`")]

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IoSliceMut, PipeReader, Read};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, Shutdown, SocketFlags,
    SocketType,
};
use rustix::process::Resource;

use super::broker::Broker;
use super::keeper::{self, KeeperOrders, KeeperStage, report};
use super::mounts::{self, MountStep};
use super::{ConfinementKind, Enclosure, c_string, landlock_rules, seccomp};

/// The kernel counts threads, and is only the backstop to the count of processes.
const THREADS_EACH: u64 = 16;

pub(crate) enum ProcessEvent {
    Output(Vec<u8>),
    /// It has connected to the proxy.
    Connection(TcpStream),
    /// It has tried to connect past the proxy.
    Bypass(SocketAddr),
    /// It has ended with this status, and so has all that it started.
    Ended(i32),
}

/// Dropping it ends the program and all that it started, and waits for that.
pub(crate) struct ConfinedProcess {
    keeper: Option<libc::pid_t>,
    control: OwnedFd,
    output: PipeReader,
    proxy: Option<TcpListener>,
    broker: Option<Broker>,
    status: Option<i32>,
    enclosure: Enclosure,
    mounts: Vec<MountStep>,
}

impl ConfinedProcess {
    pub fn start(enclosure: Enclosure) -> io::Result<Self> {
        let (unix, packets) = (AddressFamily::UNIX, SocketType::SEQPACKET);
        let (control, theirs) = rustix::net::socketpair(unix, packets, SocketFlags::CLOEXEC, None)?;
        let (output, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&output, true)?;
        // Not /dev/null, whose mode could be changed through the descriptor.
        let (input, _) = io::pipe()?;
        let (mounts, ruleset) = match enclosure.kind {
            ConfinementKind::Namespaces => {
                (mounts::plan(&enclosure)?, File::open("/dev/null")?.into())
            }
            ConfinementKind::Landlock => (Vec::new(), landlock_rules(&enclosure)?),
        };
        let variable =
            |(name, value): &(OsString, OsString)| c_string([&**name, value].join("=".as_ref()));
        let threads = (enclosure.most_processes as u64).saturating_mul(THREADS_EACH);
        let written = writer.as_raw_fd();
        let orders = KeeperOrders {
            kind: enclosure.kind,
            words: enclosure.words.iter().map(c_string).collect::<Result<_, _>>()?,
            environment: enclosure.environment.iter().map(variable).collect::<Result<_, _>>()?,
            cwd: c_string(&enclosure.cwd)?,
            mounts,
            filter: seccomp::filter(enclosure.kind),
            limits: [
                (Resource::Core, 0),
                (Resource::Fsize, enclosure.largest_file),
                (Resource::Nproc, threads.saturating_add(threads_on_machine())),
            ],
            descriptors: [
                input.as_raw_fd(),
                written,
                written,
                theirs.as_raw_fd(),
                ruleset.as_raw_fd(),
            ],
        };
        let keeper = Some(keeper::start(&orders)?);
        let mounts = orders.mounts;
        Ok(Self {
            keeper,
            control,
            output,
            proxy: None,
            broker: None,
            status: None,
            enclosure,
            mounts,
        })
    }

    /// What it does next, if that is within `patience`.
    pub fn next(&mut self, patience: Duration) -> io::Result<Option<ProcessEvent>> {
        if let Some(status) = self.status {
            return Ok(self.read_output().or(Some(ProcessEvent::Ended(status))));
        }
        let proxy = self.proxy.as_ref().map(AsRawFd::as_raw_fd);
        let door = proxy.or(self.broker.as_ref().map(Broker::descriptor)).unwrap_or(-1);
        let mut watched = [self.control.as_raw_fd(), door, self.output.as_raw_fd()]
            .map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        // SAFETY: the array has as many entries as the call is told.
        unsafe { libc::poll(watched.as_mut_ptr(), 3, patience.as_millis() as i32) };
        let [control, door, _] = watched.map(|watched| watched.revents);
        if control != 0 {
            return self.hear_keeper().map(|()| None);
        }
        let event = match (&self.proxy, &self.broker) {
            _ if door & libc::POLLIN == 0 => None,
            (Some(proxy), _) => proxy.accept().ok().map(|(it, _)| ProcessEvent::Connection(it)),
            (_, broker) => broker.as_ref().and_then(Broker::answer),
        };
        Ok(event.or_else(|| self.read_output()))
    }

    fn read_output(&mut self) -> Option<ProcessEvent> {
        let mut bytes = [0; 16 << 10];
        let count = self.output.read(&mut bytes).ok().filter(|&count| count > 0)?;
        Some(ProcessEvent::Output(bytes[..count].to_vec()))
    }

    fn hear_keeper(&mut self) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        let mut bytes = [[0; 4]; 3];
        let into = &mut [IoSliceMut::new(bytes.as_flattened_mut())];
        if rustix::net::recvmsg(&self.control, into, &mut attached, RecvFlags::CMSG_CLOEXEC)?.bytes
            == 0
        {
            return Err(io::Error::other("the process that kept it has ended"));
        }
        let failed = |what: &str, errno| {
            io::Error::other(format!("cannot {what}: {}", io::Error::from_raw_os_error(errno)))
        };
        match bytes.map(i32::from_ne_bytes) {
            [report::ENDED, status, _] => {
                self.end();
                self.status = Some(status);
            }
            [report::MOUNT_FAILED, errno, step] => {
                return Err(failed(
                    &format!("take the step {:?}", self.mounts[step as usize]),
                    errno,
                ));
            }
            [report::FAILED, errno, stage] => {
                return Err(failed(KeeperStage::PHRASES[stage as usize], errno));
            }
            _ => {
                let descriptor = attached.drain().find_map(|message| match message {
                    RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
                    _ => None,
                });
                let descriptor = descriptor.ok_or_else(|| failed("take a socket", libc::EMFILE))?;
                if self.enclosure.kind == ConfinementKind::Namespaces {
                    self.proxy.insert(descriptor.into()).set_nonblocking(true)?;
                } else {
                    let writable = self.enclosure.write.iter().map(|(folder, _)| folder.clone());
                    self.broker = Some(Broker::new(descriptor, writable.collect()));
                }
            }
        }
        Ok(())
    }

    /// How many processes it has now.
    pub fn processes(&self) -> usize {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut children = HashMap::<_, Vec<_>>::new();
        for id in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            children.entry(keeper::parent_of(id)).or_default().push(id);
        }
        let (mut pending, mut count) = (Vec::from_iter(self.keeper), 0);
        while let Some(parent) = pending.pop() {
            let found = children.remove(&Some(parent)).unwrap_or_default();
            count += found.len();
            pending.extend(found);
        }
        count
    }

    fn end(&mut self) {
        if let Some(keeper) = self.keeper.take() {
            _ = rustix::net::shutdown(&self.control, Shutdown::Write);
            // Without namespaces, an older kernel lets a command stop its keeper.
            if let Some(keeper) = rustix::process::Pid::from_raw(keeper) {
                _ = rustix::process::kill_process(keeper, rustix::process::Signal::CONT);
            }
            keeper::reap(keeper);
        }
    }
}

impl Drop for ConfinedProcess {
    fn drop(&mut self) {
        self.end();
    }
}

/// The kernel's limit counts the user's other threads too, of which there are at most this many.
fn threads_on_machine() -> u64 {
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    load.split(['/', ' ']).nth(4).and_then(|count| count.parse().ok()).unwrap_or(1 << 16)
}
