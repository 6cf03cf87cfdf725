//! Windows refuses to rename or remove what another program holds open, and a virus scanner or an
//! indexer opens each new file for a moment.

use std::io;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// `ERROR_ACCESS_DENIED`, `ERROR_SHARING_VIOLATION` and `ERROR_LOCK_VIOLATION`.
const HELD: [i32; 3] = [5, 32, 33];

/// Tries again for a while as long as the entry is held.
pub(super) fn once_let_go(mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    if !cfg!(windows) {
        return attempt();
    }
    let (started, mut pause) = (Instant::now(), Duration::from_millis(1));
    let is_held = |error: &io::Error| error.raw_os_error().is_some_and(|it| HELD.contains(&it));
    loop {
        match attempt() {
            Err(error) if is_held(&error) && started.elapsed() < PATIENCE => {}
            outcome => return outcome,
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
