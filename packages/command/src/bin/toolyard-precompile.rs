//! Writes the native code that a package carries to standard output.

use std::error::Error;
use std::io::{self, Write};

/// Nearly every task starts with these. The others would not fit in a package.
const PLUGINS: [&str; 1] = ["editing"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut output = io::stdout();
    output.write_all(&toolyard::cli::packaging::precompiled_code(&PLUGINS)?)?;
    Ok(output.flush()?)
}
