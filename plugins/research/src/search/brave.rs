//! The Brave Search API. The host adds the key.

use serde_json::Value;
use toolyard_sdk::http::{self, Response};

use crate::{Hit, html, service};

const NAME: &str = "Brave Search";
const ENDPOINT: &str = "https://api.search.brave.com/res/v1/web/search";
const MOST_CHARACTERS: usize = 400;
const MOST_WORDS: usize = 50;

const KEY_ADVICE: &str = "Check `secrets.brave` under [plugins.research]: \
                          it needs `header = \"X-Subscription-Token\"`.";

pub fn search(endpoint: Option<String>, query: &str, count: usize) -> Result<Vec<Hit>, String> {
    if query.chars().count() > MOST_CHARACTERS || query.split_whitespace().count() > MOST_WORDS {
        return Err(format!(
            "{NAME} takes a query of at most {MOST_CHARACTERS} characters and {MOST_WORDS} words."
        ));
    }
    let request = http::get(endpoint.as_deref().unwrap_or(ENDPOINT))
        .query("q", query)
        .query("count", &count.to_string())
        .query("result_filter", "web")
        .query("text_decorations", "false")
        .header("accept", "application/json");
    let response = service::ask(NAME, request, wait)?;
    let answer = service::json(&response);
    let error = &answer["error"];
    let failure = || service::unexpected(NAME, &response, error["detail"].as_str());
    match response.status() {
        200 if answer["type"] == "search" => {
            Ok(answer["web"]["results"].as_array().into_iter().flatten().filter_map(hit).collect())
        }
        429 => Err(service::rate_limited(NAME, wait(&response))),
        401 | 403 => Err(format!("{} {KEY_ADVICE}", failure())),
        // A missing or wrong key is reported like any other invalid parameter.
        422 if error.to_string().to_lowercase().contains("subscription") => {
            Err(format!("{} {KEY_ADVICE}", failure()))
        }
        _ => Err(failure()),
    }
}

/// Seconds until every used-up window opens again. The headers have a number for each window:
/// the second and the month. A window whose limit is 0 does not apply.
fn wait(response: &Response) -> Option<u64> {
    let windows = |name| -> Vec<u64> {
        let numbers = response.header(name).unwrap_or_default().split(',');
        numbers.filter_map(|number| number.trim().parse().ok()).collect()
    };
    let (limits, remaining) = (windows("x-ratelimit-limit"), windows("x-ratelimit-remaining"));
    let used_up =
        |window: usize| remaining.get(window) == Some(&0) && limits.get(window) != Some(&0);
    let resets = windows("x-ratelimit-reset").into_iter().enumerate();
    resets.filter(|&(window, _)| used_up(window)).map(|(_, seconds)| seconds).max()
}

fn hit(result: &Value) -> Option<Hit> {
    // Brave escapes its text for HTML, even without decorations.
    let text = |field: &str| {
        let escaped = result[field].as_str().unwrap_or_default().replace('<', "&lt;");
        let unmarked = escaped.replace("&lt;strong>", "").replace("&lt;/strong>", "");
        html::text(&html::parse(&unmarked).root())
    };
    let url = result["url"].as_str()?.to_owned();
    Some(Hit { title: text("title"), url, snippet: text("description") })
}
