//! `get_datetime`.

use jiff::Timestamp;
use jiff::tz::{self, TimeZone};

use crate::Moment;
use crate::service::setting;

pub fn now(timezone: Option<&str>) -> Result<Moment, String> {
    let zone = match timezone {
        Some(name) => TimeZone::get(name).map_err(|_| unknown(name))?,
        None => setting("TZ").and_then(|name| TimeZone::get(&name).ok()).unwrap_or(TimeZone::UTC),
    };
    let now = Timestamp::now();
    let local = now.to_zoned_datetime(zone);
    Ok(Moment {
        datetime: local.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        timezone: local.time_zone().iana_name().unwrap_or("UTC").to_owned(),
        weekday: local.strftime("%A").to_string(),
        unix: now.as_second(),
    })
}

fn unknown(name: &str) -> String {
    let city = name.rsplit('/').next().unwrap_or(name).replace(' ', "_");
    let in_city = |zone: &String| {
        zone.rsplit('/').next().is_some_and(|last| last.eq_ignore_ascii_case(&city))
    };
    let example = tz::db().available().map(|zone| zone.to_string()).find(in_city);
    let example = example.as_deref().unwrap_or("Europe/Paris");
    format!("`{name}` is no time zone. Use an IANA name, such as `{example}`.")
}
