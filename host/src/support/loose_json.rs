//! How models get JSON slightly wrong, and what they plainly mean. Every reader of arguments uses this.

use serde_json::Value;

/// Below this, a float holds every integer.
pub(crate) const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Names that models know from other programs' tools, and the parameter that each stands for.
const SYNONYMS: [(&str, &str); 3] =
    [("file_path", "path"), ("old_string", "old_text"), ("new_string", "new_text")];

/// What a value of the wrong type may stand for: `"5"` or `5.0` for 5, JSON text for an array or object.
pub(crate) fn reread(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) => serde_json::from_str(text).ok().map(without_zero_fraction),
        Value::Number(number) if number.is_f64() => Some(without_zero_fraction(value.clone())),
        _ => None,
    }
}

/// 5.0 as 5, as far as a float is sure to be exact.
fn without_zero_fraction(value: Value) -> Value {
    match value.as_f64() {
        Some(float) if float.fract() == 0.0 && float.abs() < EXACT_INTEGERS => {
            (float as i64).into()
        }
        _ => value,
    }
}

/// The text that an object or array stands for, where a file's `content` is wanted.
pub(crate) fn as_content(name: &str, value: &Value) -> Option<Value> {
    let is_document = name == "content" && (value.is_object() || value.is_array());
    is_document.then(|| format!("{value:#}\n").into())
}

/// Whether this is `limit: 0`, by which a model means that it sets none.
pub(crate) fn sets_no_limit(name: &str, value: &Value) -> bool {
    name == "limit" && (*value == 0 || *value == "0")
}

/// Whether an unknown argument is a client's own bookkeeping, which no model wrote.
pub(crate) fn is_bookkeeping(given: &str) -> bool {
    has_same_words(given, "tool_call_id")
}

/// Whether `given` is `name`, `name` with hyphens for its underscores, or its [`plain_name`].
pub(crate) fn spells(given: &str, name: &str) -> bool {
    let same = |(given, wanted)| given == wanted || (given, wanted) == (b'-', b'_');
    (given.len() == name.len() && given.bytes().zip(name.bytes()).all(same))
        || (!is_plain_name(name) && given == plain_name(name))
}

/// The one of `names` that `given` plainly means. None if it could mean two.
pub(crate) fn meant<'a>(
    given: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Option<&'a str> {
    let synonym = |name: &str| {
        SYNONYMS.iter().any(|(theirs, ours)| name == *ours && has_same_words(given, theirs))
    };
    let closest_first: [&dyn Fn(&str) -> bool; 4] = [
        &|name| name == given,
        &|name| spells(given, name),
        &|name| has_same_words(given, name),
        &synonym,
    ];
    for fits in closest_first {
        let mut found = names.clone().filter(|name| fits(name));
        if let Some(name) = found.next() {
            return found.next().is_none().then_some(name);
        }
    }
    None
}

/// `maxCount`, `MaxCount`, `max-count` and `max_count` all have.
fn has_same_words(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// Whether the strictest model API takes `name` for a parameter.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// What a parameter is called for an API that rejects its name. The hash tells `a<` from `a>`.
pub(crate) fn plain_name(name: &str) -> String {
    let lead = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    let kept = name.chars().take(56).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    let hash = super::digest::hex(name.as_bytes());
    format!("{lead}{}_{}", String::from_iter(kept), &hash[..6])
}

/// As much of what a caller sent as an error should quote.
pub(crate) fn shortened(text: &str) -> String {
    const LONGEST: usize = 80;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
