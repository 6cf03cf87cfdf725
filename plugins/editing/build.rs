//! Gives the plugin a heap to start with. Growing one would cost each call two system calls.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "wasi") {
        println!("cargo::rustc-link-arg-cdylib=--initial-heap={}", 512 << 10);
    }
}
