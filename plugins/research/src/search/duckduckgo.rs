//! DuckDuckGo's page for browsers without JavaScript. It needs no key, and it is no API: a page
//! that is not understood is an error, never "no results".

use htmd::node::Node;
use toolyard_sdk::http;
use url::Url;

use crate::{Hit, html, service};

const NAME: &str = "DuckDuckGo";
const ENDPOINT: &str = "https://html.duckduckgo.com/html/";
const LONGEST_QUERY: usize = 499;

pub fn search(endpoint: Option<String>, query: &str) -> Result<Vec<Hit>, String> {
    if query.chars().count() > LONGEST_QUERY {
        return Err(format!("{NAME} takes a query of at most {LONGEST_QUERY} characters."));
    }
    let request = http::get(endpoint.as_deref().unwrap_or(ENDPOINT))
        .query("q", &without_bangs(query))
        .redirects(0);
    let response = service::ask(NAME, request, service::retry_after)?;
    let tree = html::parse(&response.text());
    let page = tree.root();
    let has_id =
        |id| html::descendants(&page).any(|(node, _)| node.attr("id").as_deref() == Some(id));

    // Too many searches are answered with 202 and a puzzle for a person to solve.
    if matches!(response.status(), 202 | 403 | 429) || has_id("challenge-form") {
        let limited = service::rate_limited(NAME, service::retry_after(&response));
        return Err(format!("{limited} Brave, with a key, allows more: see SEARCH_PROVIDER."));
    }
    let results =
        html::by_class(&page, "result").filter(|node| !html::has_class(node, "result--ad"));
    let hits: Vec<_> = results.filter_map(|result| hit(&result)).collect();
    let says_none = html::by_class(&page, "no-results")
        .chain(html::by_class(&page, "result--no-result"))
        .next();
    if response.is_success() && (!hits.is_empty() || says_none.is_some()) {
        Ok(hits)
    } else {
        Err(service::unexpected(NAME, &response, None))
    }
}

/// A word such as `!important` would send the search to another site. In quotes it is a word.
fn without_bangs(query: &str) -> String {
    let quoted = |word: &str| match word.len() > 1 && word.starts_with('!') && !word.contains('"') {
        true => format!("\"{word}\""),
        false => word.to_owned(),
    };
    query.split_whitespace().map(quoted).collect::<Vec<_>>().join(" ")
}

fn hit(result: &Node<'_>) -> Option<Hit> {
    let link = html::by_class(result, "result__a").next()?;
    let snippet = html::by_class(result, "result__snippet").next();
    let url = Url::parse(ENDPOINT).ok()?.join(&link.attr("href")?).ok()?;
    // A link may lead through DuckDuckGo, with the page's own URL in a parameter.
    let is_detour =
        url.path() == "/l/" && url.domain().is_some_and(|name| name.ends_with("duckduckgo.com"));
    let behind = url.query_pairs().find(|(name, _)| is_detour && name == "uddg");
    Some(Hit {
        title: html::text(&link),
        url: behind.map_or_else(|| url.to_string(), |(_, url)| url.into_owned()),
        snippet: snippet.map(|snippet| html::text(&snippet)).unwrap_or_default(),
    })
}
