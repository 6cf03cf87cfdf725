//! The notes that readers have left on a PDF's pages.

use std::collections::BTreeMap;

use lopdf::{Dictionary, Document, LoadOptions, Object, decode_text_string};
use memchr::memmem;

use crate::markdown::comment;

/// The converter's limit for a stream of objects.
const LARGEST_INDEX: usize = 8 << 20;

/// Each page's comments as lines, by its number.
pub fn by_page(bytes: &[u8]) -> BTreeMap<u32, String> {
    let may_have_some =
        ["/Annots", "/ObjStm"].iter().any(|it| memmem::find(bytes, it.as_bytes()).is_some());
    let options = LoadOptions { max_decompressed_size: Some(LARGEST_INDEX), ..<_>::default() };
    let Some(Ok(file)) = may_have_some.then(|| Document::load_mem_with_options(bytes, options))
    else {
        return BTreeMap::new();
    };
    let line = |note: &Dictionary| {
        let text = |key: &[u8]| decode_text_string(note.get_deref(key, &file).ok()?).ok();
        let kind = note.get(b"Subtype").and_then(Object::as_name).ok()?;
        let said = text(b"Contents").filter(|_| !matches!(kind, b"Link" | b"Widget" | b"Popup"))?;
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        (!said.is_empty()).then(|| format!("\n{}\n", comment("", text(b"T"), &said)))
    };
    let lines = |page| file.get_page_annotations(page).into_iter().flatten().filter_map(line);
    file.get_pages().into_iter().map(|(number, page)| (number, lines(page).collect())).collect()
}
