//! The `memory` tools: facts that outlast a session.

mod format;
mod rank;
mod store;
mod words;

use std::time::SystemTime;

use exports::toolyard::memory::memory::{Guest, Note, Recollection};
use store::{Entry, Store};

toolyard_sdk::plugin!("memory.wit", Memory);

/// In bytes. Every memory must fit an answer, with room for others.
const LONGEST_TEXT: usize = 8 << 10;

/// What an answer spends, in bytes, on a memory besides its text, and on all else.
const OVERHEAD: usize = 96;

struct Memory;

impl Guest for Memory {
    fn remember(text: String) -> Result<Note, String> {
        let text = text.trim();
        if text.is_empty() {
            return Err("There is no text to remember.".to_owned());
        }
        if text.len() > LONGEST_TEXT {
            return Err(format!("A memory holds at most {LONGEST_TEXT} bytes. Split the text up."));
        }
        let mut store = Store::load()?;
        if let Some(known) = store.memories.iter().find(|entry| entry.text == text) {
            return Ok(known.clone().into());
        }
        let saved = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let entry = Entry { id: store.next_id, text: text.to_owned(), saved };
        store.next_id += 1;
        store.memories.push(entry.clone());
        store.save()?;
        Ok(entry.into())
    }

    fn recall(query: Option<String>) -> Result<Recollection, String> {
        let store = Store::load()?;
        let damage = store.warning();
        let (mut found, approximate) = rank::best_first(store.memories, &query.unwrap_or_default());
        let exact = found.len() - approximate;
        let warning = |shown: usize| {
            let parts = [approximation(exact, shown), damage.clone()];
            parts.into_iter().flatten().reduce(|first, second| first + " " + &second)
        };
        let limit = toolyard_sdk::output_limit().unwrap_or(usize::MAX);
        let mut used = OVERHEAD + warning(found.len()).map_or(0, |text| text.len());
        let fitting = found.iter().take_while(|entry| {
            used += OVERHEAD + serde_json::Value::from(entry.text.as_str()).to_string().len();
            used <= limit
        });
        let shown = fitting.count().max(1).min(found.len());
        let omitted = found.drain(shown..).len() as u32;
        let warning = warning(shown);
        Ok(Recollection { memories: found.into_iter().map(Note::from).collect(), omitted, warning })
    }

    fn forget(id: u32) -> Result<Note, String> {
        let mut store = Store::load()?;
        let Some(at) = store.memories.iter().position(|entry| entry.id == id) else {
            return Err(format!("There is no memory {id}. `recall` lists them with their ids."));
        };
        let entry = store.memories.remove(at);
        store.save()?;
        Ok(entry.into())
    }
}

/// Says that of the `shown` memories only the first `exact` hold a word of the query.
fn approximation(exact: usize, shown: usize) -> Option<String> {
    let which = match shown.checked_sub(exact)? {
        0 => return None,
        _ if exact == 0 => "Every match is".to_owned(),
        1 => "The last match is".to_owned(),
        count => format!("The last {count} matches are"),
    };
    Some(format!("{which} approximate: found by a similar word, which may mean something else."))
}

impl From<Entry> for Note {
    fn from(Entry { id, text, saved }: Entry) -> Self {
        Self { id, text, saved }
    }
}
