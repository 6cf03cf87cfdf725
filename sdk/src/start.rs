//! What happens in a fresh instance before its tool runs.
#![cfg(target_os = "wasi")]
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::hint::black_box;

unsafe extern "C" {
    static mut __wasilibc_cwd: *const c_char;
    fn getenv(name: *const c_char) -> *const c_char;
    fn chdir(path: *const c_char) -> c_int;
}

/// Makes the workspace the current folder, where wasi-libc would start in `/`.
///
/// `chdir` would first look at the folder, which a tool with no grant for it may not do.
pub extern "C" fn start() {
    // wasi-libc resolves relative paths against the current folder only if `chdir` is linked.
    black_box(chdir as unsafe extern "C" fn(_) -> _);
    // SAFETY: the instance has one thread. wasi-libc never frees the initial environment, and
    // frees the current folder's string only if `chdir` allocated it.
    unsafe {
        let workspace = getenv(c"PWD".as_ptr());
        if !workspace.is_null() {
            __wasilibc_cwd = workspace;
        }
    }
}
