//! Lets tests break a commit at each of its steps. A release build has none of this.

use std::io;

#[cfg(not(debug_assertions))]
pub(super) fn step() -> io::Result<()> {
    Ok(())
}

/// Comes before each write to the disk. With `TOOLYARD_FAULTS=full:3,kill:7`, this process finds the
/// disk full at its third step and is killed at its seventh.
#[cfg(debug_assertions)]
pub(super) fn step() -> io::Result<()> {
    use std::sync::atomic::{AtomicUsize, Ordering};

    static STEPS: AtomicUsize = AtomicUsize::new(0);
    let Ok(faults) = std::env::var("TOOLYARD_FAULTS") else { return Ok(()) };
    let step = STEPS.fetch_add(1, Ordering::Relaxed) + 1;
    let is_due = |fault: &str| faults.split(',').any(|due| due == format!("{fault}:{step}"));
    if is_due("kill") {
        #[cfg(unix)]
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL)?;
        std::process::abort();
    }
    if is_due("full") { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
}
