//! Writes the native code that a package carries to standard output.

use std::error::Error;
use std::io::{self, Write};
use std::thread;

use toolyard_command::archive;

/// Nearly every task starts with these. The others would not fit in a package.
const PLUGINS: [&str; 2] = ["editing", "coding"];

fn main() -> Result<(), Box<dyn Error>> {
    let parts = toolyard::cli::packaging::precompiled_code(&PLUGINS)?.into_iter();
    let packing = parts.map(|(name, code)| thread::spawn(move || archive::entry(&name, code)));
    let mut output = io::stdout();
    for entry in Vec::from_iter(packing) {
        output.write_all(&entry.join().expect("packing does not panic")?)?;
    }
    Ok(output.flush()?)
}
