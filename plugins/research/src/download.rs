//! Gets a URL's bytes as a browser would: through redirects, with their cookies, and unpacked.

use std::borrow::Cow;
use std::io::Read;

use toolyard_sdk::http::{self, Response};
use url::Url;

use crate::service;

const LARGEST_DOWNLOAD: usize = 10 << 20;
const MOST_REDIRECTS: usize = 10;

const ACCEPT: &str = "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5";

/// The requests of one fetch. Nothing of it is kept afterwards.
#[derive(Default)]
pub struct Visit {
    requests: usize,
    cookies: Vec<Cookie>,
}

struct Cookie {
    name: String,
    value: String,
    host: String,
    has_subdomains: bool,
    is_secure: bool,
}

impl Visit {
    /// The last response, and where it came from. An error completes "Cannot fetch URL: …".
    pub fn get(&mut self, mut url: Url) -> Result<(Response, Url), String> {
        loop {
            if !matches!(url.scheme(), "http" | "https") {
                return Err(format!("it leads to `{url}`, which is not an http or https URL"));
            }
            if self.requests > MOST_REDIRECTS {
                return Err(format!("it redirects more than {MOST_REDIRECTS} times"));
            }
            self.requests += 1;
            url.set_fragment(None);
            let mut request = http::get(url.as_str()).header("accept", ACCEPT).redirects(0);
            let cookies = self.cookies.iter().filter(|cookie| cookie.is_for(&url));
            let cookies: Vec<_> = cookies.map(|it| format!("{}={}", it.name, it.value)).collect();
            if !cookies.is_empty() {
                request = request.header("cookie", cookies.join("; "));
            }
            let request = request.timeout(service::PATIENCE).max_bytes(LARGEST_DOWNLOAD);
            let response = request.send().map_err(|error| error.to_string())?;
            for new in response.headers("set-cookie").filter_map(|it| Cookie::parse(it, &url)) {
                self.cookies.retain(|old| (&old.name, &old.host) != (&new.name, &new.host));
                self.cookies.push(new);
            }
            let (301..=303 | 307 | 308, Some(next)) =
                (response.status(), response.header("location"))
            else {
                return Ok((response, url));
            };
            url =
                url.join(next).map_err(|_| format!("it redirects to `{next}`, which is no URL"))?;
        }
    }
}

impl Cookie {
    fn parse(header: &str, from: &Url) -> Option<Self> {
        let mut parts = header.split(';').map(str::trim);
        let (name, value) = parts.next()?.split_once('=')?;
        let attributes: Vec<_> = parts.map(str::to_ascii_lowercase).collect();
        let domain = attributes.iter().find_map(|it| it.strip_prefix("domain="));
        let domain = domain.map(|it| it.trim_start_matches('.')).filter(|it| it.contains('.'));
        let cookie = Self {
            name: name.into(),
            value: value.into(),
            host: domain.or(from.host_str())?.into(),
            has_subdomains: domain.is_some(),
            is_secure: attributes.iter().any(|it| it == "secure"),
        };
        cookie.is_for(from).then_some(cookie)
    }

    fn is_for(&self, url: &Url) -> bool {
        let below = url.domain().and_then(|domain| domain.strip_suffix(&self.host));
        let is_below = self.has_subdomains && below.is_some_and(|rest| rest.ends_with('.'));
        (url.host_str() == Some(&self.host) || is_below)
            && (!self.is_secure || url.scheme() == "https")
    }
}

/// The body. The host asks for gzip and unpacks it, but some servers send what they like.
pub fn unpacked(response: &Response) -> Result<Cow<'_, [u8]>, String> {
    let bytes = response.bytes();
    let coding =
        response.header("content-encoding").unwrap_or_default().trim().to_ascii_lowercase();
    let damaged = |error: &dyn std::fmt::Display| format!("its {coding} data is damaged ({error})");
    let reader: Box<dyn Read> = match coding.as_str() {
        _ if bytes.is_empty() => return Ok(bytes.into()),
        "" | "identity" => return Ok(bytes.into()),
        // The standard wants zlib's header here, and old servers leave it out.
        "deflate" if bytes[0] & 0x0F == 8 => Box::new(flate2::bufread::ZlibDecoder::new(bytes)),
        "deflate" => Box::new(flate2::bufread::DeflateDecoder::new(bytes)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(bytes, 1 << 14)),
        "zstd" => {
            Box::new(ruzstd::decoding::StreamingDecoder::new(bytes).map_err(|it| damaged(&it))?)
        }
        _ => return Err(format!("it is compressed with {coding}, which cannot be unpacked")),
    };
    let mut body = Vec::new();
    reader.take(LARGEST_DOWNLOAD as u64 + 1).read_to_end(&mut body).map_err(|it| damaged(&it))?;
    if body.len() > LARGEST_DOWNLOAD {
        return Err("unpacked, it is larger than 10 MiB".into());
    }
    Ok(body.into())
}
