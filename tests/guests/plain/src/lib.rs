//! A component that has never heard of toolyard.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "generated bindings")]

wit_bindgen::generate!({ path: "plain.wit", world: "test:plain/plugin", generate_all });

struct Plain;

export!(Plain);

impl exports::test::plain::greetings::Guest for Plain {
    fn greet(name: String) -> String {
        format!("Hello, {name}!")
    }

    fn read(path: String) -> Result<String, String> {
        std::fs::read_to_string(path).map_err(|error| error.to_string())
    }
}

impl Guest for Plain {
    fn setting(key: String) -> Option<String> {
        wasi::config::store::get(&key).ok().flatten()
    }
}
