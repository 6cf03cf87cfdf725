//! Finds what a misspelt word was meant to be.

/// Comparing costs the product of two lengths, and a caller chooses one of them.
const LONGEST_WORD: usize = 128;

/// The candidate that `word` is most likely a slip for, if any is close.
fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_WORD {
        return None;
    }
    let word = word.to_lowercase().replace('-', "_");
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase().replace('-', "_");
        let edits = strsim::damerau_levenshtein(&word, &candidate);
        let same_start =
            word.len() > 2 && (candidate.starts_with(&word) || word.starts_with(&candidate));
        (same_start || edits <= candidate.len().div_ceil(3)).then_some(edits)
    };
    let close = candidates.into_iter().filter_map(|it| Some((distance(it)?, it)));
    close.min_by_key(|&(edits, _)| edits).map(|(_, candidate)| candidate)
}

/// " Did you mean `x`?", or nothing if no candidate is close.
pub(crate) fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> String {
    nearest(word, candidates).map(|meant| format!(" Did you mean `{meant}`?")).unwrap_or_default()
}

/// The sentence that follows "`word` is unknown."
pub(crate) fn advice(word: &str, candidates: &[&str]) -> String {
    match nearest(word, candidates.iter().copied()) {
        Some(meant) => format!("Did you mean `{meant}`?"),
        None => format!("Use {}.", either(candidates)),
    }
}

/// Looks `word` up among the spellings of a choice.
pub(crate) fn choose<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(spelling, _)| *spelling == word);
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let spellings: Vec<_> = choices.iter().map(|&(spelling, _)| spelling).collect();
        format!("unknown value `{word}`. {}", advice(word, &spellings))
    })
}

fn either(words: &[&str]) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("`{}` or `{last}`", first.join("`, `")),
        _ => format!("`{}`", words.concat()),
    }
}
