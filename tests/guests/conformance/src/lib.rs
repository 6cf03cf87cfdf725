//! The tools that the MCP conformance suite calls, and a few for the server's own tests.

use std::hash::{BuildHasher, RandomState};
use std::thread::sleep;
use std::time::Duration;

use exports::test::conformance::{questions, server, suite};
use toolyard_sdk::answer::{self, Level};

toolyard_sdk::plugin!("conformance.wit", Fixtures);

const PIXEL: &[u8] = include_bytes!("../pixel.png");
const SILENCE: &[u8] = include_bytes!("../silence.wav");
const PAUSE: Duration = Duration::from_millis(50);

struct Fixtures;

impl suite::Guest for Fixtures {
    fn simple_text() -> String {
        "This is a simple text response for testing.".into()
    }

    fn image_content() {
        answer::add_image(PIXEL, "image/png");
    }

    fn audio_content() {
        answer::add_audio(SILENCE, "audio/wav");
    }

    fn embedded_resource() {
        answer::add_text_resource("test://embedded-resource", Some("text/plain"), "A document.");
    }

    fn multiple_content_types() -> String {
        Self::image_content();
        Self::embedded_resource();
        "A picture and a document:".into()
    }

    fn error_handling() -> Result<String, String> {
        Err("This tool always fails.".into())
    }

    fn tool_with_progress() -> String {
        for done in [0.0, 50.0, 100.0] {
            answer::progress(done, Some(100.0), Some("working"));
            sleep(PAUSE);
        }
        "Finished.".into()
    }

    fn tool_with_logging() -> String {
        answer::log(Level::Debug, "detail");
        for line in ["started", "working", "finished"] {
            answer::log(Level::Info, line);
            sleep(PAUSE);
        }
        "Finished.".into()
    }

    fn logging_tool() -> String {
        Self::tool_with_logging()
    }
}

impl questions::Guest for Fixtures {
    fn streaming_elicitation() -> Result<String, String> {
        write_unique("streamed.txt")
    }

    fn input_required_result_elicitation() -> Result<String, String> {
        write_unique("elicited.txt")
    }

    fn input_required_result_request_state() -> Result<String, String> {
        write_unique("state.txt").map(|_| "state-ok".into())
    }

    fn input_required_result_tampered_state() -> Result<String, String> {
        write_unique("tampered.txt")
    }
}

impl server::Guest for Fixtures {
    fn write_slowly(path: String, milliseconds: u32) -> Result<String, String> {
        answer::progress(1.0, None, Some("started"));
        sleep(Duration::from_millis(milliseconds.into()));
        write_unique(&path)
    }

    fn write_and_count(path: String) -> Result<u32, String> {
        std::fs::write(path, "").map(|()| 1).map_err(|error| error.to_string())
    }

    fn write_unique(path: String) -> Result<String, String> {
        write_unique(&path)
    }

    fn chatter() -> String {
        println!("to stdout");
        eprintln!("to stderr");
        "Finished.".into()
    }

    fn report(values: Vec<f64>, times: u32) {
        for round in 0..times {
            for value in &values {
                answer::progress(f64::from(round) + value, None, None);
            }
        }
    }
}

fn write_unique(path: &str) -> Result<String, String> {
    let value = format!("{:016x}", RandomState::new().hash_one(path));
    std::fs::write(path, &value).map_err(|error| error.to_string())?;
    Ok(value)
}
