//! `fetch_url`.

use toolyard_sdk::http::{self, Response};
use url::Url;

use crate::{charset, html, markdown, service};

const LARGEST_DOWNLOAD: usize = 10 << 20;

/// In bytes. Few questions need more of a page at once, and a model pays for all of it.
const LARGEST_PART: usize = 32 << 10;
const ROOM_FOR_THE_NOTE: usize = 120;

const ACCEPT: &str = "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5";

pub fn fetch(url: &str, offset: usize) -> Result<String, String> {
    let url = parse(url)?;
    let response = http::get(url.as_str())
        .header("accept", ACCEPT)
        .timeout(service::PATIENCE)
        .max_bytes(LARGEST_DOWNLOAD)
        .send()
        .map_err(|error| format!("Cannot fetch {url}: {error}."))?;
    let reached = Url::parse(response.url()).unwrap_or_else(|_| url.clone());
    let text = readable(&response, &reached);
    if response.status() == 429 {
        return Err(service::rate_limited(reached.as_str(), service::retry_after(&response)));
    }
    if !response.is_success() {
        let start: String = html::one_line(&text.unwrap_or_default()).chars().take(300).collect();
        let detail = Some(start.as_str()).filter(|start| !start.is_empty());
        return Err(service::unexpected(reached.as_str(), &response, detail));
    }
    let text = text?;
    if text.trim().is_empty() {
        return Ok(format!("[{reached} has no text. It may need JavaScript.]"));
    }
    let heading =
        if reached == url { String::new() } else { format!("[Redirected to {reached}]\n\n") };
    let limit = toolyard_sdk::output_limit().unwrap_or(usize::MAX);
    let room = limit.saturating_sub(heading.len() + ROOM_FOR_THE_NOTE).clamp(4, LARGEST_PART);
    Ok(heading + &part(&text, offset, room)?)
}

/// Reads a URL as people type it: the scheme may be left out.
fn parse(typed: &str) -> Result<Url, String> {
    let has_scheme = typed.split_once(':').is_some_and(|(scheme, rest)| {
        !scheme.contains(['/', '[']) && !rest.starts_with(|c: char| c.is_ascii_digit())
    });
    let whole = if has_scheme { typed.to_owned() } else { format!("https://{typed}") };
    let mut url = Url::parse(&whole).map_err(|error| format!("`{typed}` is no URL: {error}."))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(format!("Cannot fetch `{typed}`: only http and https URLs are fetched."));
    }
    url.set_fragment(None);
    Ok(url)
}

fn readable(response: &Response, url: &Url) -> Result<String, String> {
    let (bytes, header) = (response.bytes(), response.header("content-type").unwrap_or_default());
    let media_type = header.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let not_text = |kind: &str| format!("{url} is not text: it is {kind}, {} bytes.", bytes.len());
    if let Some(coding) = response.header("content-encoding").filter(|&coding| coding != "identity")
    {
        return Err(not_text(&format!("compressed with {coding}")));
    }
    let is_html = match media_type.as_str() {
        "text/html" | "application/xhtml+xml" => true,
        "" => looks_like_html(bytes),
        _ => false,
    };
    let text = charset::decode(bytes, header, is_html || media_type.ends_with("xml"));
    if is_html {
        Ok(markdown::from_html(&text, url))
    } else if text.contains('\0') || text.starts_with("%PDF-") {
        Err(not_text(if media_type.is_empty() { "binary data" } else { &media_type }))
    } else {
        Ok(text)
    }
}

fn looks_like_html(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]).to_ascii_lowercase();
    start.contains("<!doctype html") || start.contains("<html")
}

/// At most `room` bytes of `text` from the character `offset` on, ending with a line if it can.
fn part(text: &str, offset: usize, room: usize) -> Result<String, String> {
    let total = text.chars().count();
    let Some((start, _)) = text.char_indices().nth(offset) else {
        return Err(format!(
            "The offset {offset} is past the end: the page has {total} characters."
        ));
    };
    let rest = &text[start..];
    if rest.len() <= room {
        return Ok(rest.to_owned());
    }
    let most = &rest[..rest.floor_char_boundary(room)];
    let shown = most.rfind('\n').filter(|&at| at > room / 2).map_or(most, |at| &most[..=at]);
    let next = offset + shown.chars().count();
    Ok(format!(
        "{shown}\n[Showing characters {offset} to {next} of {total}. Continue with offset={next}.]"
    ))
}
