//! File parameters, in a module that has the name of another.

/// Papers
#[toolyard_sdk::tools]
mod tools {
    use std::{fs, io};

    use toolyard_sdk::{File, WritableDirectory, WritableFile};

    /// Reads the file, or what is `beside` it. Its name is also a type's.
    #[tool(effect = "read")]
    fn file(file: File, beside: Option<&str>) -> io::Result<String> {
        fs::read_to_string(beside.map_or(file.to_path_buf(), |name| file.with_file_name(name)))
    }

    /// Lists the file's folder.
    #[tool(effect = "read")]
    fn siblings(file: File) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(file.with_file_name(""))?;
        entries.map(|entry| Ok(entry?.file_name().display().to_string())).collect()
    }

    pub enum Deed {
        Append,
        WriteSource,
        WriteSibling,
        MakeFolder,
        Delete,
    }

    /// @default deed "append"
    #[tool]
    fn copy(from: File, to: &WritableFile, deed: Deed) -> io::Result<()> {
        match deed {
            Deed::Append => {
                let before = if to.exists() { fs::read(to)? } else { Vec::new() };
                fs::write(to, [before, fs::read(from)?].concat())
            }
            Deed::WriteSource => fs::write(from, "changed"),
            Deed::WriteSibling => fs::write(to.with_extension("bak"), "changed"),
            Deed::MakeFolder => fs::create_dir(to),
            Deed::Delete => fs::remove_file(to),
        }
    }

    #[tool]
    fn stamp(folder: WritableDirectory) -> io::Result<()> {
        fs::write(folder.join("stamp"), "here")
    }
}
