//! How the answer writes what several formats have.

/// `place` is empty, or such as `B2`.
pub fn comment(place: &str, author: Option<String>, text: &str) -> String {
    let place = if place.is_empty() { String::new() } else { format!(" on {place}") };
    let author = author.filter(|it| !it.is_empty()).map(|it| format!(" by {it}"));
    format!("[Comment{place}{}: {text}]", author.unwrap_or_default())
}

pub fn slide_start(number: u32, is_hidden: bool) -> String {
    format!("[Slide {number}{}]", if is_hidden { " is hidden." } else { "" })
}

pub fn fenced(language: &str, code: &str) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end_matches('\n'))
}
