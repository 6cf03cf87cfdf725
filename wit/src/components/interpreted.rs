//! An interpreted plugin: a large component that seldom changes, and its author's source beside it.

use std::ops::Range;

use wasmparser::{BinaryReader, Parser};

use super::embed::add_section;
use crate::section;

/// The top-level custom section that holds the source, in a form that only the component knows.
const SECTION: &str = "toolyard-source";
const HEADER_LENGTH: usize = 8;

/// The import by which a component reads that section.
pub const SOURCE: &str = "toolyard:source/source@0.1.0";
/// The export that stands for every declared tool.
pub const DISPATCH: &str = "toolyard:source/dispatch@0.1.0";

/// The package of those two. Its version is the format's.
pub const WIT: &str = "package toolyard:source@0.1.0;

interface source {
  /// The plugin's `toolyard-source` section. Empty if it has none.
  read: func() -> list<u8>;
}

/// A component that exports this need not export its tools, and so outlasts a new signature.
interface dispatch {
  /// `tool` is in snake_case. `arguments` is an object that fits the tool's schema, with defaults
  /// filled in, paths made absolute and empty options left out. The answer is the JSON of the
  /// declared result, or of its `ok` case.
  call: func(tool: string, arguments: string) -> result<string, string>;
}
";

/// A component, taken apart.
pub struct Interpreted<'a> {
    pub source: &'a [u8],
    /// All but the source and the declaration, which is all that decides its compiled code.
    pub code: Vec<&'a [u8]>,
}

impl<'a> Interpreted<'a> {
    /// None for a component that has no source section. Of several, the last counts.
    pub fn of(component: &'a [u8]) -> Option<Self> {
        let mut code = vec![component.get(..HEADER_LENGTH).filter(|it| Parser::is_component(it))?];
        let (mut source, mut start) = (None, HEADER_LENGTH);
        while start < component.len() {
            let (whole, custom) = section_at(component, start)?;
            start = whole.end;
            match custom {
                Some((SECTION, data)) => source = Some(data),
                Some((section::NAME, _)) => {}
                _ => code.push(&component[whole]),
            }
        }
        Some(Self { source: source?, code })
    }
}

type NameAndData<'a> = (&'a str, &'a [u8]);

/// A section's extent, and what it holds if it is a custom one.
fn section_at(component: &[u8], start: usize) -> Option<(Range<usize>, Option<NameAndData<'_>>)> {
    let mut reader = BinaryReader::new(&component[start..], 0);
    let is_custom = reader.read_u8().ok()? == 0;
    let length = reader.read_var_u32().ok()?;
    let payload = reader.read_bytes(length as usize).ok()?;
    let mut inner = BinaryReader::new(payload, 0);
    let name = is_custom.then(|| inner.read_string().ok()).flatten();
    let custom = name.map(|name| (name, &payload[inner.current_position()..]));
    Some((start..start + reader.current_position(), custom))
}

pub fn attach(component: &mut Vec<u8>, source: &[u8]) {
    add_section(component, SECTION, source);
}
