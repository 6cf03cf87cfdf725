//! MyMemory, which needs no key. It takes short segments, so longer text is sent in several.

use toolyard_sdk::http;

use crate::{Translation, service};

const NAME: &str = "MyMemory";
const ENDPOINT: &str = "https://api.mymemory.translated.net/get";

/// In bytes.
const LONGEST_SEGMENT: usize = 500;

/// In characters: the free quota of a whole day.
const LONGEST_TEXT: usize = 5000;

/// Where a segment may end, best first.
const BREAKS: [&[&str]; 3] = [&["\n"], &[". ", "! ", "? ", "。", "！", "？"], &[" "]];

pub fn translate(
    endpoint: Option<String>,
    text: &str,
    target: &str,
    source: Option<&str>,
) -> Result<Translation, String> {
    if text.chars().count() > LONGEST_TEXT {
        return Err(format!("{NAME} is sent at most {LONGEST_TEXT} characters in a call."));
    }
    let endpoint = endpoint.as_deref().unwrap_or(ENDPOINT);
    let mut whole = Translation { text: String::new(), source: source.map(str::to_owned) };
    let mut rest = text;
    loop {
        let (space, words) = rest.split_at(rest.len() - rest.trim_start().len());
        whole.text.push_str(space);
        if words.is_empty() {
            return Ok(whole);
        }
        let segment = first_segment(words).trim_end();
        match translate_segment(endpoint, segment, target, whole.source.as_deref()) {
            Ok(part) => {
                whole.text.push_str(&part.text);
                whole.source = whole.source.or(part.source);
            }
            Err(error) if whole.text.trim().is_empty() => return Err(error),
            // What is done has used up quota, so it is handed over.
            Err(error) => return Err(format!("{error}\nThe translation so far:\n{}", whole.text)),
        }
        rest = &words[segment.len()..];
    }
}

fn first_segment(text: &str) -> &str {
    if text.len() <= LONGEST_SEGMENT {
        return text;
    }
    let most = &text[..text.floor_char_boundary(LONGEST_SEGMENT)];
    let after_last = |marks: &&[&str]| {
        marks.iter().filter_map(|mark| Some(most.rfind(mark)? + mark.len())).max()
    };
    BREAKS.iter().find_map(after_last).map_or(most, |end| &most[..end])
}

fn translate_segment(
    endpoint: &str,
    segment: &str,
    target: &str,
    source: Option<&str>,
) -> Result<Translation, String> {
    let pair = format!("{}|{target}", source.unwrap_or("autodetect"));
    let mut request = http::get(endpoint).query("q", segment).query("langpair", &pair);
    if let Some(email) = service::setting("TRANSLATE_EMAIL") {
        request = request.query("de", &email);
    }
    let response = service::ask(NAME, request, service::retry_after)?;
    let answer = service::json(&response);
    let (data, status) = (&answer["responseData"], &answer["responseStatus"]);
    let text = data["translatedText"].as_str();

    // An error may come with HTTP status 200, and with its message in place of the translation.
    let warning = text.filter(|text| text.starts_with("MYMEMORY WARNING"));
    if response.status() == 429
        || status == 429
        || answer["quotaFinished"] == true
        || warning.is_some()
    {
        return Err(format!(
            "{NAME}'s free quota for today is used up. TRANSLATE_EMAIL raises it. {}",
            warning.unwrap_or_default()
        ));
    }
    let detail = answer["responseDetails"].as_str().filter(|detail| !detail.is_empty());
    match (text, detail.or(text)) {
        (Some(text), _) if status == 200 || status == "200" => Ok(Translation {
            text: text.to_owned(),
            source: data["detectedLanguage"].as_str().map(str::to_owned),
        }),
        (_, Some(reason)) => Err(format!("{NAME} did not translate the text: {reason}")),
        (_, None) => Err(service::unexpected(NAME, &response, None)),
    }
}
