//! Has the kernel keep the CLI to its own files, whatever becomes of its flags.

use std::path::PathBuf;

use anyhow::Result;
use tokio::process::{Child, Command};

/// Programs, certificates, the resolver's files and an administrator's policy for the CLI.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /etc/ld.so.cache \
                      /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates \
                      /etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/pki/ca-trust \
                      /etc/crypto-policies /etc/resolv.conf /run/systemd/resolve /etc/hosts \
                      /etc/host.conf /etc/gai.conf /etc/nsswitch.conf /etc/passwd /etc/group \
                      /etc/localtime /etc/os-release /etc/terminfo /etc/claude-code /etc/codex \
                      /dev/random /dev/urandom /dev/zero";

const DEVICES: [&str; 2] = ["/dev/null", "/dev/tty"];

/// All that a confined CLI can open.
pub(super) struct LandlockRules {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

impl LandlockRules {
    /// Adds what every program needs.
    pub fn new(mut read: Vec<PathBuf>, mut write: Vec<PathBuf>) -> Self {
        let certificates = ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];
        read.extend(certificates.into_iter().filter_map(std::env::var_os).map(PathBuf::from));
        read.extend(SYSTEM.split_whitespace().map(PathBuf::from));
        read.retain(|path| path.exists());
        write.extend(DEVICES.map(PathBuf::from));
        Self { read, write }
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use landlock::{
        ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
        RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
    };

    use super::{Child, Command, LandlockRules, Result};

    /// Before this one, Landlock let a program truncate a file that it could not write.
    const OLDEST: ABI = ABI::V3;
    const NEWEST: ABI = ABI::V9;

    pub fn obstacle() -> Option<&'static str> {
        ruleset().err().map(|_| "this kernel lacks Landlock, or is older than Linux 6.2")
    }

    pub fn spawn(command: &mut Command, rules: &LandlockRules) -> Result<Child> {
        let ruleset = ruleset()?
            .add_rules(path_beneath_rules(&rules.read, AccessFs::from_read(NEWEST)))?
            .add_rules(path_beneath_rules(&rules.write, AccessFs::from_all(NEWEST)))?;
        // Landlock binds one thread and its children, so the bridge's threads stay free.
        let runtime = tokio::runtime::Handle::current();
        std::thread::scope(|threads| {
            let confined = threads.spawn(|| {
                let _runtime = runtime.enter();
                ruleset.restrict_self()?;
                Ok(command.spawn()?)
            });
            confined.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn ruleset() -> Result<RulesetCreated, RulesetError> {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(OLDEST))?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_all(NEWEST))?
            .scope(Scope::AbstractUnixSocket)?
            .create()
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    use super::{Child, Command, LandlockRules, Result};

    const OBSTACLE: &str = "only Linux has Landlock";

    pub fn obstacle() -> Option<&'static str> {
        Some(OBSTACLE)
    }

    pub fn spawn(_: &mut Command, _: &LandlockRules) -> Result<Child> {
        anyhow::bail!(OBSTACLE)
    }
}

/// Says why this machine cannot confine a program.
pub(crate) use kernel::obstacle;
pub(super) use kernel::spawn;
