//! What the linker must be told on macOS, and when Zig links for Windows.

use std::path::Path;
use std::{env, fs};

fn main() {
    // On macOS, Python's symbols must be left open.
    pyo3_build_config::add_extension_module_link_args();

    // Zig does not get rustc's list of exports, and would export 60,000 symbols in 8 MB.
    let has = |variable, part| env::var(variable).is_ok_and(|value| value.contains(part));
    if has("TARGET", "windows") && has("RUSTC_LINKER", "zigcc") {
        let list = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("exports.def");
        fs::write(&list, "EXPORTS\nPyInit__native\n").expect("the build folder can be written");
        println!("cargo::rustc-link-arg-cdylib={}", list.display());
    }
}
