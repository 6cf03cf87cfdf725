//! How models get JSON slightly wrong, and what they plainly mean. Every reader of arguments uses this.

use serde_json::Value;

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
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    match value.as_f64() {
        Some(float) if float.fract() == 0.0 && float.abs() < EXACT => (float as i64).into(),
        _ => value,
    }
}

/// Whether `given` is `name`, or `name` with hyphens for its underscores.
pub(crate) fn spells(given: &str, name: &str) -> bool {
    let same = |(given, wanted)| given == wanted || (given, wanted) == (b'-', b'_');
    given.len() == name.len() && given.bytes().zip(name.bytes()).all(same)
}

/// As much of what a caller sent as an error should quote.
pub(crate) fn shortened(text: &str) -> String {
    const LONGEST: usize = 80;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
