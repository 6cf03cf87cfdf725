//! PDF files, page by page, so that one scanned page does not cost the others.

use pdf_inspector::{PdfError, extract_pages_markdown_mem};

use crate::{ENCRYPTED, Result};

pub fn to_markdown(bytes: &[u8]) -> Result<String> {
    let extracted = extract_pages_markdown_mem(bytes, None).map_err(|error| match error {
        PdfError::Encrypted => ENCRYPTED.to_owned(),
        error => format!("it is damaged, or not what its name says ({error})"),
    })?;
    let total = extracted.pages.len();
    if total == 0 {
        return Err("it is damaged: no page can be found in it".into());
    }
    if extracted.pages.iter().all(|page| page.markdown.trim().is_empty()) {
        return Err(
            "it has no text that can be read. Its pages are scanned, drawn, blank or in a \
                    font without a character map, and toolyard does no OCR"
                .into(),
        );
    }
    let pages = (1..).zip(&extracted.pages).map(|(number, page)| {
        let (text, place) = (page.markdown.trim(), format!("Page {number} of {total}"));
        match (text.is_empty(), page.needs_ocr) {
            (true, _) => format!("[{place} has no text that can be read. It may be scanned.]\n"),
            (false, true) => {
                format!("[{place}. Some of it may be scanned or garbled.]\n\n{text}\n")
            }
            (false, false) => format!("[{place}]\n\n{text}\n"),
        }
    });
    Ok(pages.collect::<Vec<_>>().join("\n"))
}
