//! A plugin whose tools and types are spread over modules and files.

mod model;
mod orders;
mod papers;

/// Misuse
#[toolyard_sdk::tools]
mod misuse {
    use std::path::Path;
    use std::{env, fs, io};

    #[tool]
    fn temporary() -> String {
        env::temp_dir().display().to_string()
    }

    #[tool]
    fn read_unasked(path: &Path) -> io::Result<String> {
        fs::read_to_string(path)
    }

    /// @effect read
    /// @needs workspace read
    #[tool]
    fn read_as_advised(path: &Path) -> io::Result<String> {
        fs::read_to_string(path)
    }
}
