//! Removes secrets from text, JSON and streams of bytes.

use std::fmt;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use parking_lot::RwLock;
use serde_json::Value;

use super::Secret;

const MARK: &str = "[redacted]";

/// A shorter run of base64 would turn up in unrelated data.
const SHORTEST_BASE64_RUN: usize = 12;

/// Every secret that a host has been given, even by a plugin that is gone.
#[derive(Default)]
pub(crate) struct SecretStore(RwLock<(Vec<Secret>, Redactor)>);

impl SecretStore {
    pub fn redactor(&self) -> Redactor {
        self.0.read().1.clone()
    }

    /// Has these values removed from every answer and log line from now on.
    pub fn keep<'a>(&self, new: impl IntoIterator<Item = &'a Secret>) {
        let (all, redactor) = &mut *self.0.write();
        for secret in new {
            if all.iter().all(|known| known.value() != secret.value()) {
                all.push(secret.clone());
                *redactor = Redactor::new(&*all);
            }
        }
    }
}

/// Replaces secrets, plain or in a common encoding, with a mark.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    /// `None` when there is nothing to look for.
    spellings: Option<AhoCorasick>,
}

impl Redactor {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a Secret>) -> Self {
        let values = secrets.into_iter().map(Secret::value).filter(|value| !value.is_empty());
        let all: Vec<_> = values.flat_map(spellings).collect();
        let spellings = (!all.is_empty()).then(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(all)
                .expect("only gigabytes of patterns overflow the automaton")
        });
        Self { spellings }
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_none()
    }

    pub fn text(&self, text: &mut String) {
        if let Some(clean) = self.clean(text.as_bytes()) {
            *text = String::from_utf8_lossy(&clean).into_owned();
        }
    }

    pub fn bytes(&self, bytes: &mut Vec<u8>) {
        if let Some(clean) = self.clean(bytes) {
            *bytes = clean;
        }
    }

    /// Redacts every string and key.
    pub fn json(&self, value: &mut Value) {
        match value {
            _ if self.is_empty() => {}
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.text(&mut key);
                    self.json(&mut field);
                    fields.insert(key, field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// `bytes` without its secrets, or `None` if it holds none.
    pub(crate) fn clean(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let spellings = self.spellings.as_ref().filter(|spellings| spellings.is_match(bytes))?;
        Some(replace_before(spellings, bytes, bytes.len()).0)
    }

    /// Takes from the front of a stream's `pending` bytes all that is safe to pass on, redacted.
    ///
    /// The end stays, as the next chunk may complete a secret. How much stays does not depend on
    /// whether it looks like one: that would let a reader guess a secret byte by byte. No secret
    /// that is sent spans lines, so a whole line never waits.
    pub(crate) fn release(&self, pending: &mut Vec<u8>) -> Vec<u8> {
        let Some(spellings) = &self.spellings else { return std::mem::take(pending) };
        let whole_lines = memchr::memrchr(b'\n', pending).map_or(0, |at| at + 1);
        let settled = (pending.len() + 1).saturating_sub(spellings.max_pattern_len());
        let (clean, taken) = replace_before(spellings, pending, settled.max(whole_lines));
        pending.drain(..taken);
        clean
    }
}

/// Redacts the secrets that start before `end`. Also returns how many bytes the result stands for.
fn replace_before(spellings: &AhoCorasick, bytes: &[u8], end: usize) -> (Vec<u8>, usize) {
    let mut clean = Vec::with_capacity(end);
    let mut taken = 0;
    for found in spellings.find_iter(bytes).take_while(|found| found.start() < end) {
        clean.extend_from_slice(&bytes[taken..found.start()]);
        clean.extend_from_slice(MARK.as_bytes());
        taken = found.end();
    }
    let end = end.max(taken);
    clean.extend_from_slice(&bytes[taken..end]);
    (clean, end)
}

/// The forms in which a server is likely to repeat `value`.
fn spellings(value: &str) -> Vec<String> {
    let quoted = Value::from(value).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let in_form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let mut all = vec![
        value.to_owned(),
        in_json.to_owned(),
        in_json.replace('/', "\\/"),
        in_form.replace('+', "%20"),
        in_form,
    ];
    // Base64 encodes three bytes at a time, so a value reads in three ways, by where it starts.
    for rest in (0..3).filter_map(|skipped| value.as_bytes().get(skipped..)) {
        let groups = &rest[..rest.len() - rest.len() % 3];
        let runs = [STANDARD.encode(groups), URL_SAFE.encode(groups)];
        all.extend(runs.into_iter().filter(|run| run.len() >= SHORTEST_BASE64_RUN));
    }
    all.sort();
    all.dedup();
    all
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const VALUE: &str = "k3y/with+odd \"signs\"";

    fn redactor() -> Redactor {
        Redactor::new(&[Secret::new(VALUE, "a.test"), Secret::new("k3y", "a.test")])
    }

    fn redacted(text: &str) -> String {
        let mut text = text.to_owned();
        redactor().text(&mut text);
        text
    }

    #[test]
    fn escaped_secrets_are_found() {
        for spelling in [VALUE, r#"k3y\/with+odd \"signs\""#, "k3y%2Fwith%2Bodd%20%22signs%22"] {
            assert_eq!(redacted(&format!("é{spelling}é")), "é[redacted]é");
        }
    }

    #[test]
    fn base64_is_found_wherever_the_secret_starts() {
        for prefix in ["", "a", "ab", "Bearer "] {
            assert!(redacted(&STANDARD.encode(format!("{prefix}{VALUE}!"))).contains(MARK));
        }
    }

    #[test]
    fn json_keys_and_strings_are_redacted() {
        let mut value = json!({ "k3y": [1, { "a": VALUE }] });
        redactor().json(&mut value);
        assert_eq!(value, json!({ MARK: [1, { "a": MARK }] }));
    }

    #[test]
    fn a_stream_reads_the_same_in_chunks_of_any_size() {
        let text = format!("{VALUE}{VALUE} k3 k3y/with\nk3y\n{}{VALUE}", "-".repeat(50));
        let redactor = redactor();
        for size in 1..=text.len() {
            let (mut pending, mut seen) = (Vec::new(), Vec::new());
            for chunk in text.as_bytes().chunks(size) {
                pending.extend_from_slice(chunk);
                seen.extend(redactor.release(&mut pending));
            }
            redactor.bytes(&mut pending);
            seen.extend(pending);
            assert_eq!(String::from_utf8(seen).unwrap(), redacted(&text), "chunks of {size}");
        }
    }

    #[test]
    fn what_a_stream_holds_back_tells_nothing_of_the_secret() {
        let released = |text: &str| redactor().release(&mut text.into());
        assert_eq!(released("event\nk3"), b"event\n");
        assert_eq!(released("event\nzz"), b"event\n");
    }
}
