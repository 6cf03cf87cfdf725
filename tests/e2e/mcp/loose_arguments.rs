//! Arguments as clients and models send them.

use serde_json::json;

use super::client::{Client, Generation, text};
use crate::support::{Yard, assert_has};

#[test]
fn names_from_other_tools_are_read_as_meant() {
    let yard = Yard::new();
    let mut client = Client::serve(&yard, Generation::New, &[]);
    let save = json!({ "filePath": "a.json", "content": { "n": [1] }, "toolCallId": "call_1" });
    client.call("save_to_file", save);
    assert_eq!(yard.read("a.json"), "{\n  \"n\": [\n    1\n  ]\n}\n");

    client
        .call("edit_file", json!({ "file_path": "a.json", "old_string": "1", "new_string": "2" }));
    client.call("edit_file", json!({ "path": "a.json", "oldText": "2", "newString": "3" }));
    assert_has(&yard.read("a.json"), &["3"]);
    let listed =
        client.call("list_changes", json!({ "filePath": "a.json", "limit": 0, "toolCallId": "" }));
    assert_has(&text(&listed), &["save_to_file", "edit_file"]);

    for (arguments, problem) in [
        (json!({ "path": "b", "file_path": "c", "content": "" }), "two spellings"),
        (json!({ "path": {}, "content": "" }), "Wrong argument `path`"),
        (json!({ "path": "b", "content": "", "mode": "append" }), "Unknown argument `mode`"),
    ] {
        assert_has(&text(&client.call("save_to_file", arguments)), &[problem]);
    }
}
