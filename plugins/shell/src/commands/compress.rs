//! `gzip` and `bzip2`.

use std::io::{self, Read};

use super::call::{Call, Doing, Outcome};

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Gzip,
    Bzip2,
}

impl Codec {
    pub fn of(content: &[u8]) -> Option<Self> {
        match content {
            [0x1F, 0x8B, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Self::Bzip2),
            _ => None,
        }
    }

    pub fn pack(self, content: &[u8], level: Option<u32>) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip => all(&mut flate2::bufread::GzEncoder::new(
                content,
                flate2::Compression::new(level.unwrap_or(6)),
            )),
            Self::Bzip2 => all(&mut bzip2::bufread::BzEncoder::new(
                content,
                bzip2::Compression::new(level.unwrap_or(9)),
            )),
        }
    }

    pub fn unpack(self, content: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip => all(&mut flate2::bufread::MultiGzDecoder::new(content)),
            Self::Bzip2 => all(&mut bzip2::bufread::MultiBzDecoder::new(content)),
        }
    }
}

pub fn all(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

pub fn level(call: &Call) -> Option<u32> {
    call.last_of("0 1 2 3 4 5 6 7 8 9").parse().ok()
}

pub fn compress(call: &mut Call) -> Outcome {
    let (codec, ending, short) = if !call.name.starts_with('b') {
        (Codec::Gzip, ".gz", ".tgz")
    } else {
        (Codec::Bzip2, ".bz2", ".tbz2")
    };
    let unpacks = !call.has("z")
        && (!matches!(call.name, "gzip" | "bzip2") || call.has("d") || call.has("t"));
    let prints = call.has("c") || call.name.ends_with("cat");
    call.each_input(&mut |call, name, content| {
        let result = match unpacks {
            true if Codec::of(content).is_none() && prints && call.has("f") => Ok(content.to_vec()),
            true if Codec::of(content) != Some(codec) => {
                return Err(format!("{name}: not in {ending} format").into());
            }
            true => codec.unpack(content),
            false => codec.pack(content, level(call)),
        }
        .doing("", name)?;
        if call.has("t") {
            return Ok(());
        }
        if name == "-" || prints {
            call.print(&result);
            return Ok(());
        }
        let plain = name
            .strip_suffix(ending)
            .map(String::from)
            .or(name.strip_suffix(short).map(|it| format!("{it}.tar")));
        let target = match (unpacks, plain) {
            (true, Some(plain)) => plain,
            (false, None) => format!("{name}{ending}"),
            (true, None) => return Err(format!("{name}: unknown suffix").into()),
            (false, Some(_)) => return Err(format!("{name} already has {ending} suffix").into()),
        };
        if call.exists(&target) && !call.has("f") {
            call.warn(&format!("{target} already exists; not overwritten"));
            call.status = if codec == Codec::Gzip { 2 } else { 1 };
            return Ok(());
        }
        let (found, path) = (call.stat(name, true)?, call.path(&target, true));
        call.write(&target, &result)?;
        call.files.set_mode_and_time(&path, found.mode, found.modified)?;
        if call.has("k") {
            Ok(())
        } else {
            call.files.remove(&call.path(name, false), false).doing("", name)
        }
    })
}
