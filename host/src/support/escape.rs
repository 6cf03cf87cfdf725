//! Text from a tool or a file, made safe to show to a person.

/// Shows control characters as pictures, so that the text cannot steer a terminal or reorder itself.
pub(crate) fn defused(text: &str) -> String {
    let kept = |c| if matches!(c, '\n' | '\t') { c } else { picture(c) };
    text.replace("\r\n", "\n").chars().map(kept).collect()
}

/// The same for a name or a phrase, which must not start a line of its own either.
pub(crate) fn one_line(text: &str) -> String {
    text.chars().map(picture).collect()
}

fn picture(c: char) -> char {
    match c {
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).unwrap_or(c),
        // Line separators, and the marks that override the direction of text.
        '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ => c,
    }
}
