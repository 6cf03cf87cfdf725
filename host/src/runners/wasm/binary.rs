//! A component's bytes, before they are compiled.

use std::borrow::Cow;
use std::sync::Arc;

use toolyard_files::readable_size;
use wasmparser::{Parser, Payload};

const MOST_CODE: u64 = 64 << 20;

#[derive(Clone)]
pub(crate) enum Binary {
    Plain(Arc<[u8]>),
    /// Packed with zstd. In a package, those that it holds only as native code are zeros.
    #[cfg(feature = "bundled")]
    Bundled(&'static [u8]),
}

impl Binary {
    /// Refuses more code than compiles in reasonable time and memory.
    pub fn check(bytes: &[u8]) -> Result<(), String> {
        let payloads = Parser::new(0).parse_all(bytes).map_while(Result::ok);
        let sections = payloads.filter_map(|payload| match payload {
            Payload::CodeSectionStart { size, .. } => Some(u64::from(size)),
            _ => None,
        });
        match sections.sum() {
            ..=MOST_CODE => Ok(()),
            code => Err(format!(
                "it has {} of code, and a plugin may have {}",
                readable_size(code),
                readable_size(MOST_CODE)
            )),
        }
    }

    pub(super) fn is_bundled(&self) -> bool {
        !matches!(self, Self::Plain(_))
    }

    /// Whether making an instance may run some of its code. No bundled plugin's does.
    pub(super) fn has_start_function(&self) -> bool {
        match self {
            Self::Plain(bytes) => has_start_function(bytes),
            #[cfg(feature = "bundled")]
            Self::Bundled(_) => false,
        }
    }

    pub(super) fn bytes(&self) -> Result<Cow<'_, [u8]>, String> {
        Ok(match self {
            Self::Plain(bytes) => Cow::Borrowed(bytes),
            #[cfg(feature = "bundled")]
            Self::Bundled(packed) => Cow::Owned(unpack(packed)?),
        })
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Self::Plain(bytes) => bytes.len(),
            #[cfg(feature = "bundled")]
            Self::Bundled(packed) => packed.len(),
        }
    }
}

#[cfg(feature = "bundled")]
fn unpack(packed: &[u8]) -> Result<Vec<u8>, String> {
    let Ok(Some(size)) = zstd::zstd_safe::get_frame_content_size(packed) else {
        return Err("this package has it only as native code, which needs a process without \
            `ulimit -v` and, on x86-64, a processor with SSE4.2. A toolyard that is built from \
            source needs neither"
            .into());
    };
    zstd::bulk::decompress(packed, size as usize)
        .map_err(|error| format!("cannot unpack it: {error}"))
}

/// A core module may get one as it is made a component.
fn has_start_function(bytes: &[u8]) -> bool {
    Parser::is_core_wasm(bytes)
        || Parser::new(0).parse_all(bytes).any(|payload| {
            use Payload::{ComponentStartSection, StartSection};
            matches!(payload, Ok(StartSection { .. } | ComponentStartSection { .. }) | Err(_))
        })
}

#[cfg(all(test, feature = "bundled"))]
mod tests {
    use super::*;

    #[test]
    fn no_bundled_plugin_has_a_start_function() {
        for (_, packed) in toolyard_bundled::COMPONENTS {
            assert!(!has_start_function(&Binary::Bundled(packed).bytes().unwrap()));
        }
        let starting = wat::parse_str("(component (core module (func $f) (start $f)))").unwrap();
        assert!(has_start_function(&starting));
    }
}
