//! Every form that `#[tools]` accepts.

/// Drawings
///
/// Shapes on a canvas.
#[toolyard_sdk::tools(package = "test:code-first", needs = "state")]
mod drawings {
    use std::path::{Path, PathBuf};
    use std::{fs, io};

    use serde_json::Value;
    use toolyard_sdk::{Directory, WritableDirectory};

    /// A whole picture.
    struct Drawing {
        /// What it is called.
        title: String,
        shapes: Vec<Shape>,
        r#type: Option<Paper>,
        layers: Layers,
        origin: Point,
        file: PathBuf,
        extra: Value,
        checked: Result<(), String>,
        pixels: Vec<u8>,
        mark: (char, bool, i64, isize),
    }

    enum Shape {
        /// Nothing at all.
        Blank,
        Circle(Radius),
        Line(Point, Point),
        RoundedBox {
            side_length: usize,
            paper: Paper,
        },
    }

    enum Paper {
        A4,
        UsLetter,
    }

    struct Radius(f64);
    struct Point(i32, i32);
    type Layers = Vec<Option<u16>>;

    /// Returns its argument. Its name is also a type's.
    ///
    /// - `drawing`: any drawing
    #[tool(effect = "read")]
    fn drawing(drawing: Drawing) -> Drawing {
        drawing
    }

    /// Joins words.
    #[tool(effect = "read", group = "Plain text")]
    fn join(
        /// What to join,
        /// in order.
        list: &[String],
        with: Option<&str>,
    ) -> String {
        list.join(with.unwrap_or(" "))
    }

    /// Names a paper, whose type another group declares.
    #[tool(effect = "read", group = "Plain text", stability = "deprecated")]
    fn paper_name(paper: &Paper) -> &'static str {
        match paper {
            Paper::A4 => "A4",
            Paper::UsLetter => "US Letter",
        }
    }

    /// Reads a file by a path that may be relative.
    #[tool(effect = "read", needs = "workspace read", needs = "net example.com")]
    fn read(path: &Path) -> io::Result<String> {
        fs::read_to_string(path)
    }

    /// Copies a file between folders.
    #[tool(effect = "destructive")]
    fn copy(name: String, from: Option<Directory>, to: &WritableDirectory) -> io::Result<()> {
        let bytes = from.map_or(Ok(Vec::new()), |from| fs::read(from.join(&name)))?;
        fs::write(to.join(name), bytes)
    }

    /// Prints, and leaves its last line unfinished.
    #[tool(stability = "preliminary")]
    fn chatter() {
        eprintln!("a line on stderr");
        print!("half a line on stdout");
    }

    /// Panics if there is no such word.
    #[tool(effect = "read")]
    fn word(text: &str, index: usize) -> &str {
        text.split(' ').nth(index).expect("too few words")
    }
}
