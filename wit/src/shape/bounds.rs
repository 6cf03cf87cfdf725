//! The ends of a `@range`.

use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::Integer;

/// Both ends are included. None is an open end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub low: Option<Number>,
    pub high: Option<Number>,
}

impl Bounds {
    /// Reads the two words of a tag. `*` leaves an end open.
    pub(crate) fn parse(low: &str, high: &str) -> Result<Self, String> {
        let end = |word: &str| match word {
            "*" => Ok(None),
            _ => {
                word.parse().map(Some).map_err(|_| format!("`{word}` is neither a number nor `*`"))
            }
        };
        match (end(low)?, end(high)?) {
            (None, None) => Err("a range needs a number at one end at least".into()),
            (Some(from), Some(to)) if compare(&from, &to).is_gt() => {
                Err(format!("no number is from {low} to {high}: put the lower end first"))
            }
            (low, high) => Ok(Self { low, high }),
        }
    }

    pub fn contains(&self, number: &Number) -> bool {
        self.low.as_ref().is_none_or(|low| compare(low, number).is_le())
            && self.high.as_ref().is_none_or(|high| compare(number, high).is_le())
    }

    /// Whether it contains every number that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        [(&self.low, &other.low), (&self.high, &other.high)]
            .iter()
            .all(|(own, theirs)| theirs.as_ref().map_or(own.is_none(), |end| self.contains(end)))
    }

    /// With the type's own ends in place of open ones.
    pub fn of_integer(&self, integer: Integer) -> RangeInclusive<i128> {
        let end = |end: &Option<Number>| end.as_ref().and_then(Number::as_i128);
        let (least, most) = integer.range().into_inner();
        end(&self.low).unwrap_or(least)..=end(&self.high).unwrap_or(most)
    }
}

/// Exact for integers, which a float would round.
fn compare(one: &Number, other: &Number) -> Ordering {
    match one.as_i128().zip(other.as_i128()) {
        Some((one, other)) => one.cmp(&other),
        None => one.as_f64().partial_cmp(&other.as_f64()).unwrap_or(Ordering::Equal),
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.low, &self.high) {
            (Some(low), Some(high)) => write!(f, "from {low} to {high}"),
            (Some(low), None) => write!(f, "of at least {low}"),
            (None, Some(high)) => write!(f, "of at most {high}"),
            (None, None) => f.write_str("of any size"),
        }
    }
}
