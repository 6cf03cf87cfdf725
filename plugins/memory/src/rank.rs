//! Orders memories by how well they answer a query.

use crate::store::Entry;

/// The entries that hold any word of `query`, or all of them if it has none. A word that few
/// entries hold counts for more, and among equals the newest comes first.
pub fn best_first(entries: Vec<Entry>, query: &str) -> Vec<Entry> {
    let query = query.to_lowercase();
    let words =
        query.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let texts: Vec<_> = entries.iter().map(|entry| entry.text.to_lowercase()).collect();

    let mut scores = vec![0.0_f32; entries.len()];
    for word in &words {
        let holders: Vec<_> = (0..texts.len()).filter(|&at| texts[at].contains(word)).collect();
        for &at in &holders {
            scores[at] += 1.0 / holders.len() as f32;
        }
    }
    let newest_first = scores.into_iter().zip(entries).rev();
    let mut found: Vec<_> =
        newest_first.filter(|(score, _)| words.is_empty() || *score > 0.0).collect();
    found.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    found.into_iter().map(|(_, entry)| entry).collect()
}
