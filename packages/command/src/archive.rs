//! The file of precompiled code. Only the build that wrote it reads it.
//!
//! It is a row of entries: a name, a line feed, whether it is packed, a length of 8 bytes, and the code.

use std::io::{self, Read, Write};

use lzma_rust2::filter::bcj::{BcjReader, BcjWriter};

/// Smaller code is kept as it is, so that the first read of a file need not wait for its unpacking.
/// The Windows package has no room for that.
const LEAST_PACKED: usize = if cfg!(windows) { 1 << 20 } else { 8 << 20 };
const ZSTD_LEVEL: i32 = 19;
const IS_ARM: bool = cfg!(target_arch = "aarch64");

pub fn entry(name: &str, code: Vec<u8>) -> io::Result<Vec<u8>> {
    let is_packed = code.len() >= LEAST_PACKED;
    let code = if is_packed { pack(&code)? } else { code };
    let length = (code.len() as u64).to_le_bytes();
    Ok([name.as_bytes(), &[b'\n', is_packed.into()], &length, &code].concat())
}

/// With the targets of calls made absolute, machine code packs a quarter smaller.
fn pack(code: &[u8]) -> io::Result<Vec<u8>> {
    let filter = if IS_ARM { BcjWriter::new_arm64 } else { BcjWriter::new_x86 };
    let mut filtered = filter(Vec::new(), 0);
    filtered.write_all(code)?;
    zstd::bulk::compress(&filtered.finish()?, ZSTD_LEVEL)
}

pub fn open(mut archive: &'static [u8], wanted: &str) -> Option<Box<dyn Read>> {
    loop {
        let name = archive.split_off(..archive.iter().position(|byte| *byte == b'\n')?)?;
        let [_, is_packed, length @ ..] = *archive.split_off(..10)?.first_chunk::<10>()?;
        let code = archive.split_off(..u64::from_le_bytes(length) as usize)?;
        if name != wanted.as_bytes() {
            continue;
        }
        if is_packed == 0 {
            return Some(Box::new(code));
        }
        let filter = if IS_ARM { BcjReader::new_arm64 } else { BcjReader::new_x86 };
        return Some(Box::new(filter(zstd::Decoder::with_buffer(code).ok()?, 0)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_come_back_as_they_went_in() {
        // Calls on both kinds of processor, and one that is cut off at the end.
        let large = [0xe8, 1, 2, 0, 0, 7, 0, 0x94].into_iter().cycle().take(LEAST_PACKED + 3);
        let parts = [("small", b"a\nb".to_vec()), ("large", large.collect()), ("none", vec![])];
        let entries = parts.clone().map(|(name, code)| entry(name, code).unwrap());
        let archive = &*entries.concat().leak();
        assert!(archive.len() < LEAST_PACKED);
        for (name, code) in parts {
            let mut read = Vec::new();
            open(archive, name).unwrap().read_to_end(&mut read).unwrap();
            assert!(read == code, "{name}");
        }
        assert!(open(archive, "other").is_none());
    }
}
