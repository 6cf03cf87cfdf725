//! Lists the components in `bundled/` for the library to embed.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=bundled");
    let mut names = Vec::new();
    for entry in fs::read_dir("bundled")? {
        let file = entry?.file_name();
        names.extend(file.to_string_lossy().strip_suffix(".wasm.xz").map(str::to_owned));
    }
    names.sort();
    let path = |file: String| format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/bundled/{file}")"#);
    let entries = names.iter().map(|name| {
        let (description, component) =
            (path(format!("{name}.json")), path(format!("{name}.wasm.xz")));
        format!("(include_str!({description}), include_bytes!({component})),")
    });
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("bundled.rs"), format!("&[{}]", entries.collect::<String>()))
}
