//! Orders memories by how well they answer a query, with BM25.

use std::collections::BinaryHeap;

use crate::store::Entry;
use crate::words::{Term, TermKind, terms};

/// BM25's usual constants: how soon repeats stop counting, and how much a long text is held back.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;

/// What a lone character, or a word that is only similar, counts for.
const WEAK: f32 = 0.3;

/// The entries that hold any word of `query`, or all of them if it has none. Among equals the
/// newest comes first. After them come those that hold only similar words, and how many those are.
pub fn best_first(entries: Vec<Entry>, query: &str) -> (Vec<Entry>, usize) {
    let wanted = terms(query);
    if wanted.is_empty() {
        return (entries.into_iter().rev().collect(), 0);
    }
    let texts: Vec<_> = entries.iter().map(|entry| terms(&entry.text)).collect();
    let usual_length = texts.iter().map(Vec::len).sum::<usize>() as f32 / texts.len() as f32;
    let mut scores = vec![0.0_f32; entries.len()];
    for (at, term) in wanted.iter().enumerate() {
        if wanted[..at].contains(term) {
            continue;
        }
        let counts = frequencies(term, &texts);
        let holders = counts.iter().filter(|count| **count > 0.0).count() as f32;
        let rarity = (1.0 + (texts.len() as f32 - holders + 0.5) / (holders + 0.5)).ln();
        let weight = if term.kind == TermKind::Single { WEAK } else { 1.0 };
        for ((score, count), text) in scores.iter_mut().zip(counts).zip(&texts) {
            let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * text.len() as f32 / usual_length;
            *score += weight * rarity * count * (SATURATION + 1.0) / (count + SATURATION * length);
        }
    }
    // A heap is much less code to compile than a sort. Positive floats are in the order of their bits.
    let found = scores.into_iter().zip(0..).filter(|(score, _)| *score > 0.0);
    let is_exact = |at: usize| texts[at].iter().any(|it| wanted.iter().any(|w| w.text == it.text));
    let mut found: BinaryHeap<_> =
        found.map(|(score, at)| (is_exact(at), score.to_bits(), at)).collect();
    let approximate = found.iter().filter(|(is_exact, ..)| !is_exact).count();
    (std::iter::from_fn(|| found.pop()).map(|(.., at)| entries[at].clone()).collect(), approximate)
}

/// How often each text holds `wanted`. A word that none holds is looked for within longer ones.
fn frequencies(wanted: &Term, texts: &[Vec<Term>]) -> Vec<f32> {
    let is_word = wanted.kind == TermKind::Word;
    let is_known = texts.iter().flatten().any(|term| term == wanted);
    let worth = |term: &Term| match &term.text {
        text if *text == wanted.text => 1.0,
        text if is_word && differ_in_ending(text, &wanted.text) => WEAK,
        text if is_word && !is_known && wanted.text.len() > 2 && text.contains(&wanted.text) => {
            WEAK
        }
        _ => 0.0,
    };
    texts.iter().map(|text| text.iter().map(worth).sum()).collect()
}

/// Stands in for the stemming of other languages: `Datenbank` and `Datenbanken`. An ending
/// seldom starts with a consonant unless it is that alone, so `contrast` and `contract` stay apart.
fn differ_in_ending(a: &str, b: &str) -> bool {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b && !a.is_numeric()).count();
    let longer = a.chars().count().max(b.chars().count());
    let is_consonant = |c: char| c.is_ascii_alphabetic() && !"aeiouy".contains(c);
    let goes_on = |word: &str| word.chars().nth(shared).is_some_and(is_consonant);
    shared >= 4 && shared * 10 >= longer * 7 && !(longer > shared + 1 && goes_on(a) && goes_on(b))
}
