//! Suggestions for a misspelt name.

/// ` Did you mean `x`?` for the nearest of `known`, or nothing if none is near.
pub(crate) fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST_WORD: usize = 128;
    if word.len() > LONGEST_WORD {
        return String::new();
    }
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(word, name), name));
    let nearest = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, name)| format!(" Did you mean `{name}`?")).unwrap_or_default()
}
