//! Version 1 of the history file. It shares no code with the host, so that it stays as it is.
//!
//! ```text
//! header   "toolyard" | 1 | phase | settled length | second at which the file was begun
//! record   JSON length | saved length | JSON | saved files | the record's length
//! ```

use serde_json::Value;

const HEADER: usize = 40;

pub struct HistoryFile {
    pub phase: u64,
    pub begun: u64,
    /// Each record's JSON and saved files.
    pub records: Vec<(Value, Vec<u8>)>,
    /// How many of them are settled.
    pub settled: usize,
}

impl HistoryFile {
    pub fn read(bytes: &[u8]) -> Self {
        let number = |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap());
        assert_eq!((&bytes[..8], number(8)), (&b"toolyard"[..], 1));
        let mut file = Self { phase: number(16), begun: number(32), records: vec![], settled: 0 };
        let mut at = HEADER;
        while at < bytes.len() {
            let (json, rest) = bytes[at + 16..].split_at(number(at) as usize);
            let saved = &rest[..number(at + 8) as usize];
            file.records.push((serde_json::from_slice(json).unwrap(), saved.to_vec()));
            at += 24 + json.len() + saved.len();
            file.settled += usize::from(at as u64 <= number(24));
        }
        file
    }

    pub fn write(&self) -> Vec<u8> {
        let length = |length: usize| (length as u64).to_le_bytes();
        let frame = |(json, saved): &(Value, Vec<u8>)| {
            let json = serde_json::to_vec(json).unwrap();
            let whole = length(24 + json.len() + saved.len());
            [&length(json.len())[..], &length(saved.len()), &json, saved, &whole].concat()
        };
        let records: Vec<_> = self.records.iter().map(frame).collect();
        let settled = HEADER + records[..self.settled].iter().map(Vec::len).sum::<usize>();
        let header = [1, self.phase, settled as u64, self.begun].map(u64::to_le_bytes);
        [b"toolyard", header.as_flattened(), &records.concat()].concat()
    }
}
