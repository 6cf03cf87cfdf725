//! Relative dates. bashkit reads few of their spellings, and gives every month 30 days.

use std::time::SystemTime;

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, TimeDelta, Utc};

use super::adjust::refuse;

/// Each unit's name, months and seconds.
const UNITS: [(&str, i64, i64); 10] = [
    ("year", 12, 0),
    ("month", 1, 0),
    ("fortnight", 0, 1_209_600),
    ("week", 0, 604_800),
    ("day", 0, 86_400),
    ("hour", 0, 3_600),
    ("minute", 0, 60),
    ("min", 0, 60),
    ("second", 0, 1),
    ("sec", 0, 1),
];

/// Works out the relative dates among the arguments of `date`, `touch` or `find`.
pub fn adjust(command: &str, args: &mut Vec<String>) {
    for at in 0..args.len() {
        let is_flag = |word: &str| match command {
            "find" => word == "-newermt",
            _ => matches!(word, "-d" | "-ud" | "-Rd" | "-cd" | "-md" | "--date"),
        };
        let attached = ["--date=", "-d"].into_iter().find(|it| args[at].starts_with(it));
        let start = match attached.filter(|_| command != "find") {
            Some(flag) => flag.len(),
            None if at > 0 && is_flag(&args[at - 1]) => 0,
            None => continue,
        };
        let date = args[at][start..].to_ascii_lowercase();
        if let Some(time) = work_out(&date) {
            args[at].replace_range(start.., &time.to_string());
        } else if date.contains("month") || date.contains("year") {
            return refuse(args, "counting months or years from a day that is not YYYY-MM-DD");
        }
    }
}

/// `None` unless it is an ISO date or today, with offsets.
fn work_out(date: &str) -> Option<NaiveDateTime> {
    let spaced = date.replace("+ ", "+").replace("- ", "-");
    let mut words = Vec::new();
    for word in spaced.split_whitespace() {
        // As in `+3days`.
        let (count, unit) = word.split_at(word.trim_end_matches(char::is_alphabetic).len());
        match count.parse::<i32>().is_ok() && !unit.is_empty() {
            true => words.extend([count, unit]),
            false => words.push(word),
        }
    }
    let (mut base, mut offsets) = (Vec::<&str>::new(), Vec::<(i64, i64)>::new());
    let mut count = None::<i64>;
    for word in words {
        let follows_time = offsets.is_empty()
            && base.last().is_some_and(|it| it.contains(':') && !it.ends_with('z'));
        match (word, UNITS.iter().find(|unit| unit.0 == word.trim_end_matches('s'))) {
            (_, Some((_, months, seconds))) => {
                let count = count.take().unwrap_or(1);
                offsets.push((months * count, seconds * count));
            }
            _ if count.is_some() => return None,
            ("ago", _) => *offsets.last_mut()? = offsets.last().map(|it| (-it.0, -it.1))?,
            ("yesterday", _) => offsets.push((0, -86_400)),
            ("tomorrow", _) => offsets.push((0, 86_400)),
            ("now" | "today", _) => {}
            ("last", _) => count = Some(-1),
            ("this", _) => count = Some(0),
            ("next", _) => count = Some(1),
            _ => match word.parse::<i32>().map(i64::from) {
                // To GNU's, a signed number after a time is its zone.
                Ok(zone) if follows_time && word.starts_with(['+', '-']) => {
                    let minutes =
                        if word.len() > 3 { zone / 100 * 60 + zone % 100 } else { zone * 60 };
                    offsets.push((0, -minutes * 60));
                }
                Ok(number) if number < 10_000_000 || word.len() != 8 || !base.is_empty() => {
                    count = Some(number);
                }
                _ => base.push(word),
            },
        }
    }
    if offsets.is_empty() || count.is_some() {
        return None;
    }
    base.retain(|word| !matches!(*word, "utc" | "gmt"));
    let start = start(base.join(" ").trim_end_matches('z').replace('t', " ").as_str())?;
    let (months, seconds) =
        offsets.iter().fold((0i64, 0i64), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    // Days past a month's end run on into the next.
    let (first, step) = (start.with_day(1)?, Months::new(months.abs().try_into().ok()?));
    let first = match months < 0 {
        true => first.checked_sub_months(step),
        false => first.checked_add_months(step),
    };
    first?.checked_add_signed(TimeDelta::try_seconds(i64::from(start.day0()) * 86_400 + seconds)?)
}

fn start(base: &str) -> Option<NaiveDateTime> {
    if base.is_empty() {
        return Some(DateTime::<Utc>::from(SystemTime::now()).naive_utc());
    }
    let time = |format| NaiveDateTime::parse_from_str(base, format).ok();
    let day = |format| NaiveDate::parse_from_str(base, format).ok()?.and_hms_opt(0, 0, 0);
    time("%F %T%.f").or_else(|| time("%F %R")).or_else(|| day("%F")).or_else(|| day("%Y%m%d"))
}
