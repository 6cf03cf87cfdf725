//! Cuts text into the terms that a query and a memory are compared by.

use std::ops::RangeInclusive;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Scripts that put no space between words, or as in Korean none before their endings.
const UNSPACED: [RangeInclusive<char>; 9] = [
    '\u{0E00}'..='\u{0EFF}',   // Thai, Lao
    '\u{1000}'..='\u{109F}',   // Myanmar
    '\u{1780}'..='\u{17FF}',   // Khmer
    '\u{3005}'..='\u{3007}',   // Han's own marks
    '\u{3040}'..='\u{30FF}',   // kana
    '\u{3400}'..='\u{9FFF}',   // Han
    '\u{AC00}'..='\u{D7AF}',   // Hangul
    '\u{F900}'..='\u{FAFF}',   // Han
    '\u{20000}'..='\u{323AF}', // Han
];

/// Marks that writers often leave out: accents, and Hebrew and Arabic vowels.
const OPTIONAL_MARKS: [RangeInclusive<char>; 4] = [
    '\u{0300}'..='\u{036F}',
    '\u{05B0}'..='\u{05BD}',
    '\u{05C1}'..='\u{05C2}',
    '\u{064B}'..='\u{0655}',
];

/// Emoji, and signs such as `✓`.
const SYMBOLS: [RangeInclusive<char>; 2] = ['\u{2600}'..='\u{2BFF}', '\u{1F000}'..='\u{1FAFF}'];

const JOINERS: [char; 4] = ['-', '\'', '’', ','];

#[derive(Clone, Copy, PartialEq)]
pub enum TermKind {
    /// A word's stem.
    Word,
    /// Two neighbours in a script without spaces, where no dictionary says what a word is.
    Pair,
    /// One character of such a script.
    Single,
}

#[derive(PartialEq)]
pub struct Term {
    pub text: String,
    pub kind: TermKind,
}

pub fn terms(text: &str) -> Vec<Term> {
    let is_unspaced = |c: char| UNSPACED.iter().any(|script| script.contains(&c));
    let class = |c: &char| (c.is_alphanumeric() || is_combining_mark(*c)).then(|| is_unspaced(*c));
    let characters: Vec<_> = text.nfkc().collect();
    let mut terms = Vec::new();
    let mut add = |text, kind| terms.push(Term { text, kind });
    let mut before: &[char] = &[];
    for run in characters.chunk_by(|a, b| class(a) == class(b)) {
        match class(&run[0]) {
            None => {
                // `C++` and `F#`.
                if let ([letter], ['+', '+', ..] | ['#', ..]) = (before, run) {
                    add(stem(&[*letter, run[0]]), TermKind::Word);
                }
                let symbols = run.iter().filter(|c| SYMBOLS.iter().any(|it| it.contains(c)));
                symbols.for_each(|c| add(c.to_string(), TermKind::Single));
            }
            Some(true) => {
                run.windows(2).for_each(|pair| add(pair.iter().collect(), TermKind::Pair));
                // Only a Han or Hangul character means something alone.
                let singles = run.iter().filter(|c| **c >= '\u{3400}' || run.len() == 1);
                singles.for_each(|c| add(c.to_string(), TermKind::Single));
            }
            Some(false) => {
                add(stem(run), TermKind::Word);
                let parts = run.chunk_by(|a, b| !starts_part(*a, *b));
                parts
                    .filter(|it| it.len() < run.len())
                    .for_each(|it| add(stem(it), TermKind::Word));
            }
        }
        before = run;
    }
    for word in characters.split(|c| class(c) != Some(false) && !JOINERS.contains(c)) {
        add(joined(word).map(|it| stem(&it)).unwrap_or_default(), TermKind::Word);
    }
    terms.retain(|term| !term.text.is_empty());
    terms
}

/// `e-mail`, `O'Brien` and `1,000` are also written in one piece, but `1-5` and `1,5` are not `15`.
fn joined(word: &[char]) -> Option<Vec<char>> {
    let (mut whole, mut pieces) = (Vec::new(), 0);
    for piece in word.split(|c| JOINERS.contains(c)).filter(|piece| !piece.is_empty()) {
        if pieces > 0 && piece[0].is_numeric() && !(piece.len() == 3 && word.contains(&',')) {
            return None;
        }
        whole.extend_from_slice(piece);
        pieces += 1;
    }
    (pieces > 1).then_some(whole)
}

/// `userName` and `port5433` are also their parts.
fn starts_part(before: char, after: char) -> bool {
    before.is_lowercase() && after.is_uppercase() || before.is_numeric() != after.is_numeric()
}

/// A text's language is not known, so its script chooses the rules.
fn stem(word: &[char]) -> String {
    let cased = word.iter().flat_map(|c| c.to_uppercase()).flat_map(char::to_lowercase);
    let cased: String = cased.collect();
    let plain = |word: &str| -> String {
        word.nfd().filter(|c| !OPTIONAL_MARKS.iter().any(|marks| marks.contains(c))).collect()
    };
    if cased.starts_with(|c| ('а'..='ё').contains(&c)) {
        return plain(&Stemmer::create(Algorithm::Russian).stem(&cased.replace('ё', "е")));
    }
    Stemmer::create(Algorithm::English).stem(&plain(&cased)).into_owned()
}
