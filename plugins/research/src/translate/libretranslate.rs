//! LibreTranslate. The host adds the key, if the server wants one.

use toolyard_sdk::http;

use crate::{Translation, service};

const NAME: &str = "LibreTranslate";
const ENDPOINT: &str = "https://libretranslate.com/translate";

pub fn translate(
    endpoint: Option<String>,
    text: &str,
    target: &str,
    source: Option<&str>,
) -> Result<Translation, String> {
    // Beside a form the server reads `api_key` from the URL, where the host can put it. Beside
    // JSON it does not.
    let request = http::post(endpoint.as_deref().unwrap_or(ENDPOINT)).form(&[
        ("q", text),
        ("source", source.unwrap_or("auto")),
        ("target", target),
        ("format", "text"),
    ]);
    let response = service::ask(NAME, request, service::retry_after)?;
    let answer = service::json(&response);
    if let (200, Some(text)) = (response.status(), answer["translatedText"].as_str()) {
        let source = source.or(answer["detectedLanguage"]["language"].as_str());
        return Ok(Translation { text: text.to_owned(), source: source.map(str::to_owned) });
    }
    let failure = service::unexpected(NAME, &response, answer["error"].as_str());
    Err(match response.status() {
        429 => {
            format!("{failure}\n{}", service::rate_limited(NAME, service::retry_after(&response)))
        }
        400 | 403 if failure.contains("API key") => format!(
            "{failure}\nCheck `secrets.libretranslate` under [plugins.research]: \
             it needs `query = \"api_key\"`."
        ),
        _ => failure,
    })
}
