//! `fetch_url`.

use std::io::Read;

use htmd::node::Node;
use toolyard_sdk::answer;
use toolyard_sdk::http::Response;
use url::Url;

use crate::download::{self, Visit};
use crate::{charset, html, markdown, service, shadow};

/// In bytes. Few questions need more of a page at once, and a model pays for all of it.
const LARGEST_PART: usize = 32 << 10;
const ROOM_FOR_THE_NOTE: usize = 120;

/// A page that waits longer than this many seconds before it sends its reader on is meant to be read.
const LONGEST_REFRESH: f32 = 10.0;

enum Page {
    /// With where it sends a browser on to.
    Text(String, Option<Url>),
    Pdf(Vec<u8>),
}

pub fn fetch(url: &str, offset: usize) -> Result<String, String> {
    // The host has a PDF that is attached below read by `documents`, and calls again with its text.
    let mut converted = String::new();
    if std::io::stdin().read_to_string(&mut converted).is_ok_and(|size| size > 0) {
        return part(&converted, offset, 0);
    }
    let url = parse(url)?;
    let (mut visit, mut next) = (Visit::default(), url.clone());
    let (response, reached, page) = loop {
        let (response, reached) =
            visit.get(next).map_err(|cause| format!("Cannot fetch {url}: {cause}."))?;
        match readable(&response, &reached) {
            Ok(Page::Text(_, Some(target))) if response.is_success() => next = target,
            page => break (response, reached, page),
        }
    };
    if response.status() == 429 {
        return Err(service::rate_limited(reached.as_str(), service::retry_after(&response)));
    }
    if !response.is_success() {
        let text = if let Ok(Page::Text(text, _)) = &page { text } else { "" };
        let start: String = html::one_line(text).chars().take(300).collect();
        let detail = Some(start.as_str()).filter(|start| !start.is_empty());
        return Err(service::unexpected(reached.as_str(), &response, detail));
    }
    let heading =
        if reached == url { String::new() } else { format!("[Redirected to {reached}]\n\n") };
    match page? {
        Page::Pdf(bytes) => {
            answer::add_blob_resource(reached.as_str(), Some("application/pdf"), &bytes);
            Ok(heading)
        }
        Page::Text(text, _) if text.trim().is_empty() => {
            Ok(format!("[{reached} has no text. It may need JavaScript.]"))
        }
        Page::Text(text, _) => Ok(format!("{heading}{}", part(&text, offset, heading.len())?)),
    }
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

fn readable(response: &Response, url: &Url) -> Result<Page, String> {
    let body =
        download::unpacked(response).map_err(|cause| format!("Cannot read {url}: {cause}."))?;
    let (bytes, header) = (&*body, response.header("content-type").unwrap_or_default());
    let media_type = header.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let not_text = |kind: &str| format!("{url} is not text: it is {kind}, {} bytes.", bytes.len());
    // Servers call a PDF anything, and a login page may be called a PDF. Some put junk before it.
    let junk = if media_type == "application/pdf" { 1024 } else { 0 };
    if bytes.windows(5).take(junk + 1).any(|start| start == b"%PDF-") {
        return Ok(Page::Pdf(body.into_owned()));
    }
    let is_html = match media_type.as_str() {
        "text/html" | "application/xhtml+xml" => true,
        "" | "application/pdf" => looks_like_html(bytes),
        _ => false,
    };
    let text = charset::decode(bytes, header, is_html || media_type.ends_with("xml"));
    if is_html {
        let tree = html::parse(&shadow::flattened(&text).unwrap_or(text));
        let root = tree.root();
        Ok(Page::Text(markdown::from_html(&root, url), refresh(&root, url)))
    } else if text.contains('\0') {
        Err(not_text(if media_type.is_empty() { "binary data" } else { &media_type }))
    } else {
        Ok(Page::Text(text, None))
    }
}

/// The target of `<meta http-equiv=refresh content="0; url=…">`. One in `<noscript>` mostly leads to
/// a demand for JavaScript.
fn refresh(root: &Node<'_>, url: &Url) -> Option<Url> {
    let mut nodes = html::descendants_except(root, |node| node.tag_name() == Some("noscript"));
    let meta = nodes.find(|node| {
        node.attr("http-equiv").is_some_and(|name| name.eq_ignore_ascii_case("refresh"))
    })?;
    let content = meta.attr("content")?;
    let (delay, target) = content.split_once([';', ','])?;
    let target = match target.split_once('=') {
        Some((key, value)) if key.trim().eq_ignore_ascii_case("url") => value,
        _ => target,
    };
    let mut target = html::base(root, url).join(target.trim().trim_matches(['\'', '"'])).ok()?;
    target.set_fragment(None);
    let is_soon = delay.trim().parse().is_ok_and(|delay: f32| delay <= LONGEST_REFRESH);
    (is_soon && target != *url && matches!(target.scheme(), "http" | "https")).then_some(target)
}

fn looks_like_html(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]).to_ascii_lowercase();
    start.contains("<!doctype html") || start.contains("<html")
}

/// `text` from the character `offset` on, as far as it fits an answer of which `used` bytes are
/// taken. It ends with a line if it can.
fn part(text: &str, offset: usize, used: usize) -> Result<String, String> {
    let limit = toolyard_sdk::output_limit().unwrap_or(usize::MAX);
    let room = limit.saturating_sub(used + ROOM_FOR_THE_NOTE).clamp(4, LARGEST_PART);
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
