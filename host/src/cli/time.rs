//! Times as a person types and reads them, in the machine's time zone.

use std::time::SystemTime;

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

/// A span that ends now, a time of today, a date with or without a time, or RFC 3339.
pub(super) fn parse(text: &str) -> Result<SystemTime, String> {
    let local = || {
        let today = || Timestamp::now().to_zoned_datetime(TimeZone::system()).date();
        let clock = || {
            let time = text.parse::<civil::Time>().ok().filter(|_| text.contains(':'))?;
            Some(today().to_datetime(time))
        };
        let time = text.parse::<civil::DateTime>().ok().or_else(clock)?;
        TimeZone::system().to_timestamp(time).ok()
    };
    let time = match humantime::parse_duration(text) {
        Ok(span) => SystemTime::now().checked_sub(span),
        Err(_) => text.parse().ok().or_else(local).and_then(|time| time.try_into().ok()),
    };
    match time {
        Some(time) if time > SystemTime::now() => Err("that is in the future".into()),
        Some(time) => Ok(time),
        None => {
            Err(r#"expected a span or a time, such as 10m, 14:30 or "2026-03-01 14:30""#.into())
        }
    }
}

/// `2026-03-01 14:30:00`.
pub(super) fn local(time: SystemTime) -> String {
    let time = Timestamp::try_from(time).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}
