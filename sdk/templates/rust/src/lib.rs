/// Words
#[toolyard_sdk::tools]
mod words {
    use std::{fs, io};

    use toolyard_sdk::Directory;

    /// Greets someone.
    ///
    /// - `name`: whom to greet
    #[tool(effect = "read")]
    pub fn greet(name: &str) -> String {
        format!("Hello, {name}!")
    }

    /// What was counted.
    pub struct Count {
        pub files: usize,
        pub words: usize,
    }

    /// Counts the words in a folder's `.txt` files.
    ///
    /// - `folder`: where the files are
    #[tool(effect = "read")]
    pub fn count_words(folder: Directory) -> io::Result<Count> {
        let mut count = Count { files: 0, words: 0 };
        for entry in folder.read_dir()? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "txt") {
                count.files += 1;
                count.words += fs::read_to_string(path)?.split_whitespace().count();
            }
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use toolyard_sdk::Directory;

    use super::words;

    #[test]
    fn greets_by_name() {
        assert_eq!(words::greet("world"), "Hello, world!");
    }

    #[test]
    fn counts_the_samples() {
        let count = words::count_words(Directory::new("samples")).unwrap();
        assert_eq!((count.files, count.words), (1, 4));
    }
}
