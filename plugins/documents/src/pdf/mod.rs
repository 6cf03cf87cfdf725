//! PDF files, page by page, so that one scanned page does not cost the others.

mod check;
mod comments;
mod phrases;
mod plain;

use std::io::{self, Read};

use flate2::bufread::ZlibDecoder;
use memchr::memmem;
use pdf_inspector::extractor::extract_text_with_positions_mem;
use pdf_inspector::{
    OCR_REASON_SUSPECTED_GARBLED_TEXT, PageMarkdown, PdfError, TextItem,
    extract_pages_markdown_mem, extract_text_in_regions_mem,
};

use crate::markdown::fenced;
use crate::{ENCRYPTED, Result, warnings};

/// Larger than any page, in points.
const WHOLE_PAGE: [f32; 4] = [-1e5, -1e5, 1e5, 1e5];

/// The converter's own limit for a page's content, which it runs out of memory in finding.
const LARGEST_STREAM: u64 = 64 << 20;

/// How far before a stream its dictionary is looked for.
const LONGEST_DICTIONARY: usize = 2048;

pub fn to_markdown(bytes: &[u8]) -> Result<String> {
    if has_oversized_stream(bytes) {
        return Err("it unpacks past the limits (a part of it is larger than 64 MiB)".into());
    }
    let extracted = extract_pages_markdown_mem(bytes, None).map_err(|error| match error {
        PdfError::Encrypted => ENCRYPTED.to_owned(),
        error => format!("it is damaged, or not what its name says ({error})"),
    })?;
    let mut pages = extracted.pages;
    let total = pages.len();
    if total == 0 {
        return Err("it is damaged: no page can be found in it".into());
    }
    // A page that is past the limits once would be so again.
    let past_limits = warnings::take();
    if past_limits.is_none() {
        mend_layout(bytes, &mut pages);
        add_text_beside_scans(bytes, &mut pages);
    }
    if pages.iter().all(|page| page.markdown.trim().is_empty()) {
        return Err(match past_limits {
            Some(parts) => format!("it unpacks past the limits ({parts})"),
            None => "it has no text that can be read. Its pages are scanned, drawn, blank or in a \
                     font without a character map, and toolyard does no OCR"
                .into(),
        });
    }
    let heading = past_limits.map(|parts| {
        format!("[Text is missing where the file unpacks past the limits: {parts}.]\n")
    });
    let mut comments = comments::by_page(bytes);
    let pages = (1..).zip(&pages).map(|(number, page)| {
        let (text, place) = (page.markdown.trim(), format!("Page {number} of {total}"));
        let text = match (text.is_empty(), page.needs_ocr) {
            (true, _) => format!("[{place} has no text that can be read. It may be scanned.]\n"),
            (false, true) => {
                format!(
                    "[{place}. Some of it may be scanned: this is its stored text.]\n\n{text}\n"
                )
            }
            (false, false) => format!("[{place}]\n\n{text}\n"),
        };
        text + &comments.remove(&number).unwrap_or_default()
    });
    Ok(heading.into_iter().chain(pages).collect::<Vec<_>>().join("\n"))
}

/// Pictures and attachments may be of any size, since they are not unpacked.
fn has_oversized_stream(bytes: &[u8]) -> bool {
    memmem::find_iter(bytes, "stream").any(|at| {
        let before = &bytes[at.saturating_sub(LONGEST_DICTIONARY)..at];
        let dictionary = &before[memmem::rfind(before, b"obj").unwrap_or(0)..];
        let has = |word: &str| memmem::find(dictionary, word.as_bytes()).is_some();
        if !dictionary.trim_ascii_end().ends_with(b">>") || has("/Width") || has("/EmbeddedFile") {
            return false;
        }
        let data = ZlibDecoder::new(bytes[at + "stream".len()..].trim_ascii_start());
        let size = io::copy(&mut data.take(LARGEST_STREAM + 1), &mut io::sink());
        size.is_ok_and(|size| size > LARGEST_STREAM)
    })
}

/// The converter guesses at headings, paragraphs and tables, and a wrong guess can drop or move text.
fn mend_layout(bytes: &[u8], pages: &mut [PageMarkdown]) {
    let mut items = vec![Vec::new(); pages.len()];
    for item in extract_text_with_positions_mem(bytes).unwrap_or_default() {
        if let Some(own) = items.get_mut((item.page as usize).wrapping_sub(1)) {
            own.push(item);
        }
    }
    for (page, items) in pages.iter_mut().zip(items) {
        page.needs_ocr &= !is_table_of_contents(page, &items);
        if page.needs_ocr {
            continue;
        }
        let (phrases, others) = phrases::of(items);
        // The converter leaves the marks of a bullet that is in italics or bold.
        let markdown = format!("\n{}", page.markdown).replace("\n- ** ", "\n- ");
        page.markdown = check::confirmed(&markdown.replace("\n- **** ", "\n- "), &phrases, &others)
            .unwrap_or_else(|| fenced("text", &(plain::text(&phrases) + &others.join("\n"))));
    }
}

/// The converter takes the rows of dots in one for garbage, and withholds the page.
fn is_table_of_contents(page: &PageMarkdown, items: &[TextItem]) -> bool {
    let is_undecoded = |c| matches!(c, '\u{e000}'..='\u{f8ff}' | char::REPLACEMENT_CHARACTER);
    page.ocr_reason.as_deref().is_none_or(|reason| reason == OCR_REASON_SUSPECTED_GARBLED_TEXT)
        && items.iter().any(|it| it.text.replace(' ', "").contains("........"))
        && !items.iter().any(|it| it.text.contains(is_undecoded))
}

/// The converter withholds all of a page that is mostly a picture, though it may have a caption, a
/// stamp, or the hidden text that a scanner recognised.
fn add_text_beside_scans(bytes: &[u8], pages: &mut [PageMarkdown]) {
    let is_withheld = |page: &&PageMarkdown| {
        page.needs_ocr && page.ocr_reason.as_deref() != Some(OCR_REASON_SUSPECTED_GARBLED_TEXT)
    };
    let withheld = pages.iter().filter(is_withheld).map(|page| (page.page, vec![WHOLE_PAGE]));
    let withheld: Vec<_> = withheld.collect();
    if withheld.is_empty() {
        return;
    }
    for found in extract_text_in_regions_mem(bytes, &withheld).unwrap_or_default() {
        let sound = found.regions.into_iter().filter(|region| !region.needs_ocr);
        pages[found.page as usize].markdown = sound.map(|it| without_pictures(&it.text)).collect();
    }
}

/// The converter puts `[Image: NAME]` where a picture is.
fn without_pictures(text: &str) -> String {
    let mut parts = text.split("[Image: ");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + part.split_once(']').map_or(part, |(_, rest)| rest))
}
