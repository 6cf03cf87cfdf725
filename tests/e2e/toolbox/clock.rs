//! `get_datetime`.

use jiff::Timestamp;
use serde_json::json;

use super::Toolbox;
use crate::support::{Yard, assert_has};

#[tokio::test]
async fn the_time_is_now_in_the_zone_that_was_asked_for() {
    let toolbox = Toolbox::new().await;
    let before = Timestamp::now().as_second();
    let moment = toolbox.json("get_datetime", json!({ "timezone": "asia/kathmandu" })).await;
    let (datetime, unix) = (moment["datetime"].as_str().unwrap(), moment["unix"].as_i64().unwrap());
    assert!((before..=Timestamp::now().as_second()).contains(&unix));
    assert!(datetime.ends_with("+05:45"), "{datetime}");
    let parsed: Timestamp = datetime.parse().unwrap();
    assert_eq!(parsed.as_second(), unix);
    assert_eq!(moment["timezone"], "Asia/Kathmandu");
    let on_the_wall = Timestamp::from_second(unix + (5 * 60 + 45) * 60).unwrap();
    assert_eq!(moment["weekday"], on_the_wall.strftime("%A").to_string());
}

#[test]
fn the_users_zone_is_the_default() {
    let yard = Yard::new();
    let output = yard.command().env("TZ", "Asia/Tokyo").args(["call", "get_datetime"]).output();
    assert_has(&String::from_utf8(output.unwrap().stdout).unwrap(), &["Asia/Tokyo", "+09:00"]);
}

#[tokio::test]
async fn a_city_is_answered_with_its_zone() {
    let arguments = json!({ "timezone": "new york" });
    Toolbox::new().await.fails("get_datetime", arguments, &["`America/New_York`"]).await;
}
