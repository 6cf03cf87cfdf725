//! The `research` tools: search, web pages, the time, and translation.

mod charset;
mod clock;
mod download;
mod fetch;
mod html;
mod markdown;
mod search;
mod service;
mod shadow;
mod translate;

use exports::toolyard::research::research::{Guest, Hit, Hits, Moment, Translation};

toolyard_sdk::plugin!("research.wit", Research);

struct Research;

impl Guest for Research {
    fn web_search(query: String, count: Option<u32>) -> Result<Hits, String> {
        search::search(query.trim(), count).map(|results| Hits { results })
    }

    fn fetch_url(url: String, offset: Option<u32>) -> Result<String, String> {
        fetch::fetch(url.trim(), offset.unwrap_or(0) as usize)
    }

    fn get_datetime(timezone: Option<String>) -> Result<Moment, String> {
        clock::now(given(&timezone))
    }

    fn translate(
        text: String,
        target: String,
        source: Option<String>,
    ) -> Result<Translation, String> {
        translate::translate(&text, target.trim(), given(&source))
    }
}

/// Models often send an empty string for an argument that they mean to leave out.
fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
