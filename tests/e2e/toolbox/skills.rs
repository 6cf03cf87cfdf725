//! Finding skills, and `read_skill`.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::{Toolbox, output_limit};
use crate::mcp::client::{Client, Generation};
use crate::support::{Yard, assert_has};

const TEA: &str = "---\nname: tea\ndescription: Brews tea.\n---\nBoil water.\n";

/// A folder of skills outside the workspace.
fn library<'a>(files: impl IntoIterator<Item = (impl AsRef<str>, &'a [u8])>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name.as_ref());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

async fn open(library: &TempDir) -> Toolbox {
    Toolbox::open(Yard::new(), |builder| builder.skills(library.path()).limits(output_limit(2048)))
        .await
}

#[tokio::test]
async fn front_matter_is_read_as_people_write_it() {
    let cases = [
        ("description: Use when: tea is due", "Use when: tea is due"),
        ("description: \"It's \\\"tea\\\"\"  # quoted", "It's \"tea\""),
        ("description: 'It''s tea'", "It's tea"),
        ("description: >-\n  Brews\n\n  tea: slowly\nlicense: MIT", "Brews tea: slowly"),
        ("description: |\n\tBrews\n\t# 1 tea", "Brews # 1 tea"),
        ("description:\n  Brews\n  tea", "Brews tea"),
        (
            "description: Brews\ngreen tea, see\nhttps://a.test",
            "Brews green tea, see https://a.test",
        ),
        ("description: [Beta] \"Tea\" *now*", "[Beta] \"Tea\" *now*"),
        ("description: Posts to #releases", "Posts to #releases"),
        ("Description:Tea\u{7}", "Tea"),
        ("# note\nmetadata:\n  description: no\nallowed-tools: [Bash(*\ndescription: 42", "42"),
    ];
    let documents = cases.map(|(front, _)| format!("---\n{front}\n---\nBody"));
    let files = documents
        .iter()
        .enumerate()
        .map(|(n, text)| (format!("s{n:02}/SKILL.md"), text.as_bytes()));
    let library = library(files);
    let expected =
        cases.iter().enumerate().map(|(n, (_, description))| format!("- s{n:02}: {description}\n"));
    assert_eq!(
        open(&library).await.text("read_skill", json!({})).await,
        String::from_iter(expected)
    );
}

#[tokio::test]
async fn a_skill_saved_on_windows_reads_the_same() {
    let windows = format!("\u{feff}{}", TEA.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (file, content) in
        [("tea/SKILL.md", windows.as_bytes()), ("drinks/hot/tea/skill.md", &utf16)]
    {
        let library = library([(file, content)]);
        let toolbox = open(&library).await;
        assert_eq!(toolbox.text("read_skill", json!({})).await, "- tea: Brews tea.\n");
        assert_eq!(toolbox.text("read_skill", json!({ "name": "Tea" })).await, windows[3..]);
    }
}

#[tokio::test]
async fn a_broken_skill_is_skipped_with_a_warning() {
    let broken = [
        ("a/SKILL.md", "# No front matter", "must start with front matter"),
        ("b/SKILL.md", "---\ndescription: Open", "no closing"),
        ("c/SKILL.md", "---\nname: c\ndescription:\n---", "no `description`"),
        ("z/SKILL.md", TEA, "already the name"),
    ];
    let files = broken.iter().map(|&(file, text, _)| (file, text.as_bytes()));
    let library = library(files.chain([("tea/SKILL.md", TEA.as_bytes())]));
    let toolbox = open(&library).await;
    assert_eq!(toolbox.text("read_skill", json!({})).await, "- tea: Brews tea.\n");
    assert_eq!(toolbox.host.warnings().len(), broken.len());
    for (warning, (_, _, cause)) in toolbox.host.warnings().iter().zip(broken) {
        assert_has(warning, &["SKILL.md", cause]);
    }
}

#[tokio::test]
async fn a_skills_files_are_named_and_read_and_no_others() {
    let library = library([
        ("tea/SKILL.md", TEA.as_bytes()),
        ("tea/references/green.md", b"80 degrees"),
        ("tea/pot.png", b"\x89PNG\0"),
        ("tea/.env", b"KEY=1"),
        ("notes.txt", b"private"),
    ]);
    let toolbox = open(&library).await;
    let page = toolbox.text("read_skill", json!({ "name": "tea" })).await;
    assert_has(&page, &["Boil water.", ": pot.png, references/green.md]"]);
    let file = |file| json!({ "name": "tea", "file": file });
    assert_eq!(toolbox.text("read_skill", file("./references/green.md")).await, "80 degrees");
    toolbox.fails("read_skill", file("../notes.txt"), &["outside"]).await;
    toolbox.fails("read_skill", file(".env"), &["Refused"]).await;
    toolbox.fails("read_skill", file("pot.png"), &["not text"]).await;
    toolbox.fails("read_skill", file("green.md"), &["references/green.md"]).await;
    toolbox.fails("read_skill", json!({ "name": "coffee" }), &["are: tea."]).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_linked_skill_is_found_once_and_its_links_lead_nowhere_else() {
    use std::os::unix::fs::symlink;

    let real = library([("tea/SKILL.md", TEA.as_bytes()), ("notes.txt", b"private")]);
    symlink("../notes.txt", real.path().join("tea/link")).unwrap();
    let links = tempfile::tempdir().unwrap();
    for (name, to) in
        [("one", real.path().join("tea")), ("two", real.path().join("tea")), ("loop", ".".into())]
    {
        symlink(to, links.path().join(name)).unwrap();
    }
    let toolbox = open(&links).await;
    assert_has(&toolbox.text("read_skill", json!({ "name": "tea" })).await, &["Boil water."]);
    assert!(toolbox.host.warnings().is_empty());
    toolbox.fails("read_skill", json!({ "name": "tea", "file": "link" }), &["Refused"]).await;
}

#[tokio::test]
async fn a_long_file_is_read_in_parts() {
    let long = "thé ".repeat(1500);
    let library = library([("tea/SKILL.md", TEA.as_bytes()), ("tea/long.md", long.as_bytes())]);
    let toolbox = open(&library).await;
    let (mut read, mut file) = (String::new(), "long.md".to_owned());
    loop {
        let part = toolbox.text("read_skill", json!({ "name": "tea", "file": file })).await;
        let Some((text, note)) = part.split_once("\n[Cut") else { break read += &part };
        read += text;
        file = note.split('"').nth(1).unwrap().to_owned();
    }
    assert_eq!(read, long);
    assert_ne!(file, "long.md");
}

#[tokio::test]
async fn skills_appear_in_the_prompt_and_the_instructions() {
    let library = library([("SKILL.md", TEA.as_bytes())]);
    let yard = Yard::new();
    let config = yard.write("../skills.toml", format!("skills = [{:?}]", library.path()));
    let config = config.to_str().unwrap();
    let prompt = yard.run(&["tools", "--prompt", "--config", config]).stdout;
    let client = Client::serve(&yard, Generation::Old, &["--config", config]);
    for text in [&prompt, client.welcome["instructions"].as_str().unwrap()] {
        assert_has(text, &["read_skill", "`tea`: Brews tea."]);
    }
    assert_has(&Toolbox::new().await.text("read_skill", json!({})).await, &["no skills"]);
}

#[tokio::test]
async fn a_skills_own_mcp_json_adds_its_servers() {
    let served = Yard::new();
    served.write("menu.txt", "sencha");
    let env = json!({ "TOOLYARD_HOME": served.home });
    let server = json!({ "command": env!("CARGO_BIN_EXE_toolyard"), "args": ["serve", "--workspace", served.path("")], "env": env });
    let servers = json!({ "mcpServers": { "shop": server } }).to_string();
    let library = library([("tea/SKILL.md", TEA.as_bytes()), ("tea/mcp.json", servers.as_bytes())]);
    let toolbox = open(&library).await;
    toolbox.host.settled().await;
    assert_eq!(toolbox.text("shop_read_file", json!({ "path": "menu.txt" })).await, "sencha");
    toolbox.host.shutdown().await;
}

#[tokio::test]
async fn a_skill_that_only_a_person_may_start_is_hidden() {
    let hidden = "---\ndescription: Deploys.\ndisable-model-invocation: true # risky\n---\nGo.";
    let library =
        library([("tea/SKILL.md", TEA.as_bytes()), ("deploy/SKILL.md", hidden.as_bytes())]);
    let toolbox = open(&library).await;
    assert_eq!(toolbox.text("read_skill", json!({})).await, "- tea: Brews tea.\n");
    toolbox.fails("read_skill", json!({ "name": "deploy" }), &["no skill"]).await;
}
