//! The README's transcript, and the guide for someone who has an agent.

use serde_json::json;

use super::reader::Reader;
use super::{blocks, page};
use crate::mcp::client::text;

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs confinement, git and Python"]
fn the_readmes_transcript_is_what_the_commands_print() {
    let readme = page("README.md");
    let (language, transcript) = blocks(&readme).next().unwrap();
    assert!(language == "console" && !transcript.contains('…'), "it must be whole");

    let mut reader = Reader::new();
    let typo = "print(\"helo\")\n";
    reader.yard.write("app.py", typo);
    let start = "git init -q && git config user.name Ann && git config user.email ann@example.com \
                 && git add . && git commit -qm 'First commit'";
    assert!(reader.shell(start).status().unwrap().success());

    assert_eq!(reader.follow(&readme), [""; 0]);
    assert_eq!(reader.yard.read("app.py"), typo);
    assert_eq!(reader.shell("git status --short").output().unwrap().stdout, b"");
}

#[test]
fn the_agent_guide_leads_to_a_reviewed_and_rewound_edit() {
    let guide = page("docs/guides/agent.md");
    let mut reader = Reader::new();
    assert_eq!(reader.follow(&guide), ["toolyard call read_file path=.env"]);

    let (_, settings) = blocks(&guide).find(|(language, _)| *language == "json").unwrap();
    let settings = settings.replace("/path/to", reader.yard.workspace.to_str().unwrap());
    let mut client = reader.connect(&settings);
    let answer = client.call("read_file", json!({ "path": "app.py" }));
    assert_eq!(text(&answer), "print(\"helo\")\n");
}
