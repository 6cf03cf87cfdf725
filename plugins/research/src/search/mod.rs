//! `web_search`.

mod brave;
mod duckduckgo;

use crate::Hit;
use crate::service::setting;

const DEFAULT_COUNT: u32 = 10;
const LARGEST_COUNT: u32 = 20;

pub fn search(query: &str, count: Option<u32>) -> Result<Vec<Hit>, String> {
    if query.is_empty() {
        return Err("The query is empty.".to_owned());
    }
    let count =
        count.filter(|count| *count > 0).unwrap_or(DEFAULT_COUNT).min(LARGEST_COUNT) as usize;
    let endpoint = setting("SEARCH_URL");
    let mut hits = match setting("SEARCH_PROVIDER").map(|name| name.to_lowercase()).as_deref() {
        None | Some("duckduckgo") => duckduckgo::search(endpoint, query),
        Some("brave") => brave::search(endpoint, query, count),
        Some(other) => Err(format!("SEARCH_PROVIDER is `{other}`: use `duckduckgo` or `brave`.")),
    }?;
    hits.truncate(count);
    Ok(hits)
}
