//! Sends every kind of value back, and has a tool of each stability.

use exports::test::echo::values::{CounterBorrow, Everything, Guest, GuestCounter, Point};
use toolyard_sdk::answer;

toolyard_sdk::plugin!("echo.wit", Echo);

struct Echo;

impl GuestCounter for Echo {
    fn new() -> Self {
        Self
    }
}

impl Guest for Echo {
    type Counter = Self;

    fn everything_back(value: Everything) -> Everything {
        value
    }

    fn text(text: String) -> String {
        text
    }

    fn sum(numbers: Vec<u64>, start_at: Option<u64>) -> u64 {
        numbers.iter().chain(&start_at).sum()
    }

    fn first(points: Vec<Point>) -> Option<Point> {
        points.into_iter().next()
    }

    fn divide(a: f64, b: f64) -> f64 {
        a / b
    }

    fn nothing() {}

    fn fail() -> Result<(), Point> {
        Err(Point { x_pos: 7, label: None })
    }

    fn attach() {
        answer::progress(1.0, Some(2.0), Some("halfway"));
        answer::add_image(b"image", "image/png");
        answer::add_audio(b"sound", "audio/wav");
        answer::add_text_resource("note://a", Some("text/plain"), "a note");
        answer::add_blob_resource("note://b", None, b"blob");
    }

    fn takes_a_resource(_: CounterBorrow<'_>) {}

    fn draft(fail: bool) -> Result<Point, String> {
        if fail { Err("no point".into()) } else { Ok(Point { x_pos: 1, label: None }) }
    }

    fn draft_text() -> String {
        "hello".into()
    }

    fn old() -> String {
        "goodbye".into()
    }
}
