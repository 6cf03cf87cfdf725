//! What libFuzzer calls. `tests/fuzz/run` builds it.
#![cfg(debug_assertions)]
#![allow(unsafe_code)]

use std::sync::LazyLock;
use std::{env, panic, process, slice};

static TARGET: LazyLock<String> = LazyLock::new(|| env::var("FUZZ_TARGET").unwrap());
static SCRATCH: LazyLock<String> = LazyLock::new(|| env::var("FUZZ_SCRATCH").unwrap());

/// # Safety
///
/// `data` points to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LLVMFuzzerTestOneInput(data: *const u8, size: usize) -> i32 {
    // SAFETY: as above.
    let input = unsafe { slice::from_raw_parts(data, size) };
    if panic::catch_unwind(|| toolyard::cli::fuzz(&TARGET, input, SCRATCH.as_ref())).is_err() {
        process::abort();
    }
    0
}
