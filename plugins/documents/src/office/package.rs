//! A zip file of XML parts, some of which are replaced before it is converted.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use flate2::Crc;
use zip::{CompressionMethod, ZipArchive};

use super::marks::Notes;
use super::xml::Xml;

pub struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    changed: BTreeMap<String, String>,
    pub notes: Notes,
}

/// One part's link to another.
pub struct Relation {
    pub id: String,
    /// The last word of its type, such as `comments`.
    pub kind: String,
    pub part: String,
    /// As it is written, which for a link is a URL.
    pub target: String,
}

impl Package<'_> {
    /// Has `prepare` change the file in `bytes`.
    pub fn change(bytes: &mut Vec<u8>, prepare: fn(&mut Package) -> Option<()>) -> Option<Notes> {
        let archive = ZipArchive::new(Cursor::new(&bytes[..])).ok();
        let archive = archive.filter(|it| it.len() < usize::from(u16::MAX))?;
        let mut package = Package { archive, changed: BTreeMap::new(), notes: Notes::default() };
        prepare(&mut package)?;
        let (added, notes) = package.finish(bytes.len());
        bytes.reserve_exact(added.len());
        bytes.extend(added);
        Some(notes)
    }

    pub fn names(&self) -> Vec<String> {
        self.archive.file_names().map(String::from).collect()
    }

    pub fn bytes(&mut self, part: &str) -> Option<Vec<u8>> {
        let mut file = self.archive.by_name(part).ok()?;
        let mut bytes = Vec::with_capacity(file.size() as usize);
        file.read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    /// The converter may still make something of a part that cannot be read here.
    pub fn read(&mut self, part: &str) -> Option<Xml> {
        let source = String::from_utf8(self.bytes(part)?).ok();
        let xml = source.and_then(|it| Xml::parse(it.trim_start_matches('\u{feff}').to_owned()));
        if xml.is_none() {
            self.notes.open_with(format!(
                "[{part} is read only in part. Raised text in it reads as plain text, and \
                 its comments, formulas, tracked changes and hidden cells may be missing.]"
            ));
        }
        xml
    }

    pub fn write(&mut self, part: &str, xml: &Xml) {
        self.changed.extend(xml.changed().map(|changed| (part.to_owned(), changed)));
    }

    pub fn main_part(&mut self, usual: &str) -> String {
        let named = self.relations("").into_iter().find(|it| it.kind == "officeDocument");
        named.map_or_else(|| usual.into(), |it| it.part)
    }

    pub fn relations(&mut self, part: &str) -> Vec<Relation> {
        let (folder, name) = part.rsplit_once('/').unwrap_or(("", part));
        let Some(xml) = self.read(&resolve(folder, &format!("_rels/{name}.rels"))) else {
            return Vec::new();
        };
        let relations = xml.root().all("Relationship").filter_map(|it| {
            let kind = it.attr("Type")?.rsplit('/').next()?.to_owned();
            let target = it.attr("Target")?;
            Some(Relation { id: it.attr("Id")?, kind, part: resolve(folder, &target), target })
        });
        relations.collect()
    }

    /// The parts of one kind that `relations` lead to.
    pub fn read_all(&mut self, relations: &[Relation], kind: &str) -> Vec<Xml> {
        let parts = relations.iter().filter(|it| it.kind == kind);
        parts.filter_map(|it| self.read(&it.part)).collect()
    }

    /// What to add to the file's end: the changed parts, and a new directory. So the other parts
    /// are not copied, and the plugin needs no compressor.
    fn finish(mut self, file_size: usize) -> (Vec<u8>, Notes) {
        let (mut added, mut directory, mut count) = (Vec::new(), Vec::new(), 0u16);
        if self.changed.is_empty() {
            return (added, self.notes);
        }
        for index in 0..self.archive.len() {
            let Ok(old) = self.archive.by_index_raw(index) else { continue };
            let (name, new) = (old.name(), self.changed.remove(old.name()));
            let (method, crc, packed, size, start) = match &new {
                Some(text) => {
                    let (mut crc, size) = (Crc::new(), text.len() as u64);
                    crc.update(text.as_bytes());
                    (0, crc.sum(), size, size, (file_size + added.len()) as u64)
                }
                None => {
                    let method = if old.compression() == CompressionMethod::Stored { 0 } else { 8 };
                    (method, old.crc32(), old.compressed_size(), old.size(), old.header_start())
                }
            };
            // The version, the flag for UTF-8 names, the method and no date.
            let mut header = vec![20, 0, u8::from(old.encrypted()), 8, method, 0, 0, 0, 0, 0];
            let numbers = [crc, packed as u32, size as u32, name.len() as u32];
            header.extend(numbers.map(u32::to_le_bytes).as_flattened());
            let (name, start) = (name.as_bytes(), (start as u32).to_le_bytes());
            directory.extend([b"PK\x01\x02\x14\0", &header[..], &[0; 10], &start, name].concat());
            if let Some(text) = new {
                added.extend([b"PK\x03\x04", &header[..], name].concat());
                added.extend(text.as_bytes());
            }
            count += 1;
        }
        let [size, start] =
            [directory.len(), file_size + added.len()].map(|it| (it as u32).to_le_bytes());
        let count = count.to_le_bytes();
        added.extend(
            [&directory[..], b"PK\x05\x06\0\0\0\0", &count, &count, &size, &start, &[0; 2]]
                .concat(),
        );
        (added, self.notes)
    }
}

fn resolve(folder: &str, target: &str) -> String {
    let mut path = Vec::new();
    let folder = if target.starts_with('/') { "" } else { folder };
    for step in folder.split('/').chain(target.split('/')) {
        match step {
            "" | "." => {}
            ".." => _ = path.pop(),
            name => path.push(name),
        }
    }
    path.join("/")
}
