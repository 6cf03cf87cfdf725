//! Which names look alike.
//!
//! macOS puts a narrow no-break space in screenshot names and decomposes accents. A model that has
//! seen such a name types it back plainly.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;

/// Which of a folder's `names` is meant by `typed`, if it is another. Several are an error.
pub fn look_alike(
    typed: &str,
    names: impl IntoIterator<Item = String>,
) -> Result<Option<String>, String> {
    let wanted = plain_name(typed);
    let mut alike: Vec<_> = names.into_iter().filter(|name| plain_name(name) == wanted).collect();
    if alike.iter().any(|name| name == typed) {
        return Ok(None);
    }
    if alike.len() < 2 {
        return Ok(alike.pop());
    }
    alike.sort();
    let shown: Vec<_> = alike.iter().map(|name| name.escape_default().to_string()).collect();
    Err(format!("several names look like it: {}", shown.join(", ")))
}

/// A name as someone would type it. Two names look alike if this is the same for both.
///
/// Letter case is kept: it tells real files apart. The result is for comparing only, since it may
/// hold a `/` where the name had a look-alike of one.
pub fn plain_name(name: &str) -> String {
    let typed = |c: char| match c {
        '\u{2018}' | '\u{2019}' | '\u{02BC}' => '\'',
        '\u{201C}' | '\u{201D}' => '"',
        '\u{2010}'..='\u{2014}' | '\u{2212}' => '-',
        c if c.is_whitespace() && !c.is_control() => ' ',
        c => c,
    };
    // Other compatibility forms read differently: `x²` is not `x2`.
    let is_only_a_shape = |c| matches!(c, '…' | '\u{FB00}'..='\u{FB06}' | '\u{FF01}'..='\u{FFEE}');
    let mut unshaped = String::with_capacity(name.len());
    for c in name.chars() {
        if is_only_a_shape(c) { unshaped.extend(c.nfkd()) } else { unshaped.push(c) }
    }
    unshaped.nfd().map(typed).collect()
}

/// `typed`, and the look-alikes of it that programs commonly write: for a folder too large to list.
pub(crate) fn likely_spellings(typed: &str) -> BTreeSet<String> {
    const SWAPS: [(&str, &str); 6] = [
        (" ", "\u{202F}"),
        (" ", "\u{A0}"),
        ("'", "\u{2019}"),
        ("-", "\u{2013}"),
        ("-", "\u{2014}"),
        ("...", "…"),
    ];
    let mut names = vec![typed.to_owned()];
    for (plain, fancy) in SWAPS {
        names.push(typed.replace(plain, fancy));
        let places = typed.match_indices(plain);
        names.extend(
            places.map(|(at, _)| [&typed[..at], fancy, &typed[at + plain.len()..]].concat()),
        );
    }
    names.into_iter().flat_map(|name| [name.nfc().collect(), name.nfd().collect(), name]).collect()
}
