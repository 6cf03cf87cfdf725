//! The filter on a command's system calls.

use libc::{c_long, sock_filter};

use super::ConfinementKind;

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xC000_00B7;

pub(super) const FCHMODAT2: c_long = 452;
/// Later calls have not been judged, so they look missing.
const LAST_KNOWN: u32 = 462;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const ASK_BROKER: u32 = libc::SECCOMP_RET_USER_NOTIF;
const DENY: u32 = fail(libc::EPERM);
const MISSING: u32 = fail(libc::ENOSYS);

/// Other processes, the kernel's own stores, mounts, and ways round this filter.
const DENIED: &[c_long] = &[
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_mount,
    libc::SYS_open_by_handle_at,
];

/// Programs fall back from these to calls whose arguments a filter can read.
const ABSENT: &[c_long] = &[libc::SYS_clone3, libc::SYS_io_uring_setup];

const ATTRIBUTES: &[c_long] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

/// Owners are no part of a change. These succeed and do nothing, as `tar` and `cp -p` need.
const OWNERS: &[c_long] = &[
    libc::SYS_fchown,
    libc::SYS_fchownat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
];

/// What the whole machine shares where there are no namespaces.
const SHARED: &[c_long] = &[
    libc::SYS_bind,
    libc::SYS_listen,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

/// Landlock judges neither a file's mode and times nor an address.
const BROKERED: &[c_long] = &[
    libc::SYS_connect,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
];

/// `TIOCSTI` and `TIOCLINUX` type at a terminal. The others change a file that is open only for
/// reading: `FS_IOC_SETFLAGS`, `FS_IOC_FSSETXATTR` and `FS_IOC_ENABLE_VERITY`.
const DENIED_IOCTLS: [u32; 5] = [0x5412, 0x541C, 0x4008_6602, 0x401C_5820, 0x4080_6685];

const fn fail(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

/// Holds if the low half of an argument, under a mask, has a value.
#[derive(Clone, Copy)]
struct ArgumentTest {
    index: u32,
    mask: u32,
    value: u32,
}

fn is(index: u32, value: i32) -> ArgumentTest {
    ArgumentTest { index, mask: u32::MAX, value: value as u32 }
}

fn has(index: u32, flag: i32) -> ArgumentTest {
    ArgumentTest { index, mask: flag as u32, value: flag as u32 }
}

fn of_type(socket: i32) -> ArgumentTest {
    ArgumentTest { index: 1, mask: 0xF, value: socket as u32 }
}

/// Rules in order. The first that matches decides.
struct SyscallFilter(Vec<sock_filter>);

impl SyscallFilter {
    fn push(&mut self, code: u32, k: u32, jt: u8, jf: u8) {
        self.0.push(sock_filter { code: code as u16, jt, jf, k });
    }

    fn load(&mut self, offset: u32) {
        self.push(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    }

    fn rule(&mut self, call: c_long, tests: &[ArgumentTest], action: u32) {
        let to_next_rule = |tests_left: usize| (tests_left * 3 + 1) as u8;
        self.load(0);
        self.push(libc::BPF_JMP | libc::BPF_JEQ, call as u32, 0, to_next_rule(tests.len()));
        for (done, test) in tests.iter().enumerate() {
            self.load(16 + 8 * test.index);
            self.push(libc::BPF_ALU | libc::BPF_AND, test.mask, 0, 0);
            let skip = to_next_rule(tests.len() - done - 1);
            self.push(libc::BPF_JMP | libc::BPF_JEQ, test.value, 0, skip);
        }
        self.push(libc::BPF_RET, action, 0, 0);
    }

    fn rules(&mut self, calls: &[c_long], action: u32) {
        calls.iter().for_each(|&call| self.rule(call, &[], action));
    }
}

pub(super) fn filter(kind: ConfinementKind) -> Vec<sock_filter> {
    let mut filter = SyscallFilter(Vec::new());
    filter.load(4);
    filter.push(libc::BPF_JMP | libc::BPF_JEQ, ARCHITECTURE, 1, 0);
    filter.push(libc::BPF_RET, libc::SECCOMP_RET_KILL_PROCESS, 0, 0);
    filter.load(0);
    filter.push(libc::BPF_JMP | libc::BPF_JGT, LAST_KNOWN, 0, 1);
    filter.push(libc::BPF_RET, MISSING, 0, 0);

    filter.rules(DENIED, DENY);
    filter.rules(ABSENT, MISSING);
    filter.rules(ATTRIBUTES, fail(libc::EOPNOTSUPP));
    filter.rules(OWNERS, fail(0));
    filter.rule(libc::SYS_clone, &[has(0, libc::CLONE_NEWUSER)], DENY);
    for request in DENIED_IOCTLS {
        filter.rule(libc::SYS_ioctl, &[is(1, request as i32)], DENY);
    }
    // A Unix socket can be reached through a read-only folder, and by one of a pair of datagram
    // sockets too.
    for stream in [libc::SOCK_STREAM, libc::SOCK_SEQPACKET] {
        filter.rule(libc::SYS_socketpair, &[is(0, libc::AF_UNIX), of_type(stream)], ALLOW);
    }
    match kind {
        ConfinementKind::Namespaces => {
            for family in [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK] {
                filter.rule(libc::SYS_socket, &[is(0, family)], ALLOW);
            }
        }
        ConfinementKind::Landlock => without_namespaces(&mut filter),
    }
    filter.rules(&[libc::SYS_socket, libc::SYS_socketpair], fail(libc::EACCES));
    filter.push(libc::BPF_RET, ALLOW, 0, 0);
    filter.0
}

fn without_namespaces(filter: &mut SyscallFilter) {
    filter.rules(SHARED, DENY);
    filter.rules(BROKERED, ASK_BROKER);
    for family in [libc::AF_INET, libc::AF_INET6] {
        for protocol in [0, libc::IPPROTO_TCP] {
            let tcp = [is(0, family), of_type(libc::SOCK_STREAM), is(2, protocol)];
            filter.rule(libc::SYS_socket, &tcp, ALLOW);
        }
    }
    // With this flag, sending connects.
    for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        filter.rule(call, &[has(flags, libc::MSG_FASTOPEN)], DENY);
    }
    filter.rule(libc::SYS_kill, &[is(0, -1)], DENY);
    filter.rule(libc::SYS_prlimit64, &[is(0, 0)], ALLOW);
    filter.rules(&[libc::SYS_prlimit64], DENY);
}
