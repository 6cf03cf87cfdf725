//! What a client is told when it connects.

use serde_json::json;

use super::client::{Client, Generation};
use super::serve_with;
use crate::support::{Yard, assert_has};

#[test]
fn they_name_every_folder_and_fit_what_claude_code_keeps() {
    for (skills, last_words) in [(12, "`skill-011`: Does"), (200, "lists every skill")] {
        let yard = Yard::new();
        for name in (0..skills).map(|number| format!("skill-{number:03}")) {
            let skill =
                format!("---\nname: {name}\ndescription: {}\n---\n", "Does thïngs. ".repeat(70));
            yard.write(format!("../skills/{name}/SKILL.md"), skill);
        }
        yard.write("../manuals/a.txt", "");
        let mut command = serve_with(&yard, "skills = ['skills']\n[dirs.x]\npath = 'manuals'");
        let client = Client::start(&mut command, Generation::Old, json!({}));
        let instructions = client.welcome["instructions"].as_str().unwrap();
        assert!((3_700..=4_000).contains(&instructions.chars().count()), "{instructions}");
        let folder = format!("also read {}", yard.path("../manuals").display());
        assert_has(instructions, &[&folder, last_words]);
    }
}
