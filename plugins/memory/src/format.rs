//! The bytes of the memory file.
//!
//! Version 2 is JSON in which each memory carries its checksum, and a ledger stands at either end.
//! Each record is found by how it starts, so damage in one does not hide the next. Version 1 is the
//! same without checksums and ledgers.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::store::{Entry, Store};

const VERSION: u32 = 2;

#[derive(Serialize, Deserialize, PartialEq)]
struct Ledger {
    next_id: u32,
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct Checked<T> {
    crc32: u32,
    record: T,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize)]
struct Version1 {
    next_id: u32,
    memories: Vec<Entry>,
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("records are plain data")
}

fn checksum(record: &impl Serialize) -> u32 {
    crc32fast::hash(json(record).as_bytes())
}

fn checked(record: &impl Serialize) -> String {
    json(&Checked { crc32: checksum(record), record })
}

pub fn encode(store: &Store) -> String {
    let ledger = checked(&Ledger { next_id: store.next_id, count: store.memories.len() });
    let memories = store.memories.iter().map(checked).collect::<Vec<_>>().join(",\n");
    format!(
        "{{\"version\":{VERSION},\"ledger\":{ledger},\"memories\":[\n{memories}\n],\"ledger_copy\":{ledger}}}\n"
    )
}

/// What can be read, and whether a memory may be lost. The error completes "FILE …".
pub fn decode(bytes: &[u8]) -> Result<(Store, bool), String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let (memories, ledger) = (intact::<Entry>(bytes), intact::<Ledger>(bytes).pop());
    if memories.is_empty() && ledger.is_none() {
        return decode_unchecked(bytes).map(|store| (store, false));
    }
    // A later version changes how checksums are made, so intact records are this version's.
    let has_loss = ledger.as_ref().is_none_or(|ledger| ledger.count != memories.len());
    let unused_id = memories.iter().map(|entry| entry.id + 1).max().unwrap_or(1);
    let next_id = ledger.map_or(unused_id, |ledger| ledger.next_id.max(unused_id));
    Ok((Store::new(next_id, memories), has_loss))
}

/// The records of one type whose checksums are right. Within a JSON string, a quote is escaped, so
/// no memory's text can look like the start of one.
fn intact<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Vec<T> {
    let starts = (0..bytes.len()).filter(|&at| {
        bytes[at] == b'{' && bytes[at + 1..].trim_ascii_start().starts_with(b"\"crc32\"")
    });
    let read = |at| serde_json::Deserializer::from_slice(&bytes[at..]).into_iter().next()?.ok();
    let records = starts.filter_map(read);
    records.filter(|it: &Checked<T>| it.crc32 == checksum(&it.record)).map(|it| it.record).collect()
}

fn decode_unchecked(bytes: &[u8]) -> Result<Store, String> {
    let damaged = |error| format!("is damaged: {error}. Mend or remove it.");
    match serde_json::from_slice::<Header>(bytes).map_err(damaged)?.version {
        1 => {
            let Version1 { next_id, memories } = serde_json::from_slice(bytes).map_err(damaged)?;
            Ok(Store::new(next_id, memories))
        }
        VERSION => Err("is damaged: nothing in it matches its checksum. Mend or remove it.".into()),
        other => Err(format!(
            "has format version {other}, and this toolyard reads up to {VERSION}. Update toolyard."
        )),
    }
}
