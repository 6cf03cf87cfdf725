//! `remember`, `recall` and `forget`.

use std::fs;
use std::path::PathBuf;

use futures::future::join_all;
use serde_json::{Value, json};

use super::{Toolbox, output_limit};
use crate::mcp::client::{Client, Generation};
use crate::support::Yard;

impl Toolbox {
    async fn remember(&self, text: &str) -> Value {
        self.json("remember", json!({ "text": text })).await["id"].clone()
    }

    async fn recall(&self, query: &str) -> Vec<String> {
        let found = self.json("recall", json!({ "query": query })).await;
        let memories = found["memories"].as_array().unwrap().iter();
        memories.map(|memory| memory["text"].as_str().unwrap().to_owned()).collect()
    }

    fn memory_file(&self) -> PathBuf {
        let files =
            ignore::WalkBuilder::new(&self.yard.home).standard_filters(false).build().flatten();
        files.map(ignore::DirEntry::into_path).find(|path| path.ends_with("memories.json")).unwrap()
    }
}

#[tokio::test]
async fn memories_outlast_the_host_and_stay_with_their_workspace() {
    let first = Toolbox::new().await;
    first.remember("Tests run with\n`tests/run` ✓").await;
    first.host.shutdown().await;

    let second = Toolbox::open(first.yard, |builder| builder).await;
    assert_eq!(second.recall("").await, ["Tests run with\n`tests/run` ✓"]);

    let other = tempfile::tempdir().unwrap();
    let elsewhere = Toolbox::open(second.yard, |builder| builder.workspace(other.path())).await;
    assert!(elsewhere.recall("").await.is_empty());
}

#[tokio::test]
async fn a_rare_word_counts_for_more_and_the_newest_wins_a_tie() {
    let toolbox = Toolbox::new().await;
    for text in ["The CAFÉ opens at nine", "The build is slow", "The tests are quick", "Tabs"] {
        toolbox.remember(text).await;
    }
    let expected = ["The CAFÉ opens at nine", "The tests are quick", "The build is slow"];
    assert_eq!(toolbox.recall("the café?").await, expected);
    assert!(toolbox.recall("deploy").await.is_empty());
}

#[tokio::test]
async fn an_id_stands_for_one_memory_for_ever() {
    let toolbox = Toolbox::new().await;
    let id = toolbox.remember("one").await;
    assert_eq!(toolbox.remember(" one\n").await, id);
    assert_eq!(toolbox.json("forget", json!({ "id": id })).await["text"], "one");
    assert_ne!(toolbox.remember("two").await, id);
    toolbox.fails("forget", json!({ "id": id }), &["no memory 1"]).await;
    assert_eq!(toolbox.recall("").await, ["two"]);
}

#[tokio::test]
async fn parallel_calls_from_two_hosts_lose_nothing() {
    let toolbox = Toolbox::new().await;
    let other = toolbox.yard.builder().bundled().build().await.unwrap();
    let calls = (0..24).map(|n| {
        let host = if n % 2 == 0 { &toolbox.host } else { &other };
        host.call("remember", json!({ "text": format!("fact {n}") })).into_future()
    });
    let answers = join_all(calls).await.into_iter().map(Result::unwrap);
    let mut ids: Vec<_> =
        answers.map(|answer| answer.structured().unwrap()["id"].as_u64().unwrap()).collect();
    ids.sort();
    assert_eq!(ids, Vec::from_iter(1..=24));
    assert_eq!(toolbox.recall("fact").await.len(), 24);
}

#[tokio::test]
async fn a_dry_run_remembers_nothing() {
    let toolbox = Toolbox::new().await;
    let answer = toolbox.host.call("remember", json!({ "text": "maybe" })).dry_run().await.unwrap();
    assert!(!answer.is_error(), "{}", answer.text());
    assert!(toolbox.recall("").await.is_empty());
}

#[tokio::test]
async fn a_file_that_is_not_understood_is_left_as_it_is() {
    let toolbox = Toolbox::new().await;
    toolbox.remember("one").await;
    let file = toolbox.memory_file();
    for (content, cause) in
        [(r#"{"version": 3}"#, "version 3"), (r#"{"version": 1, "mem"#, "damaged")]
    {
        fs::write(&file, content).unwrap();
        toolbox.fails("remember", json!({ "text": "two" }), &["memories.json", cause]).await;
        assert_eq!(fs::read_to_string(&file).unwrap(), content);
    }
}

#[tokio::test]
async fn sizes_are_bounded() {
    let toolbox = Toolbox::open(Yard::new(), |builder| builder.limits(output_limit(1024))).await;
    toolbox.fails("remember", json!({ "text": "a".repeat(8193) }), &["8192 bytes"]).await;
    toolbox.fails("remember", json!({ "text": " " }), &["no text"]).await;
    for n in 0..5 {
        toolbox.remember(&n.to_string().repeat(300)).await;
    }
    let found = toolbox.json("recall", json!({})).await;
    assert_eq!((found["memories"].as_array().unwrap().len(), &found["omitted"]), (2, &json!(3)));
}

#[test]
fn a_crash_amid_writes_loses_nothing_that_was_confirmed() {
    let yard = Yard::new();
    let mut confirmed = Vec::new();
    for round in 1..=4 {
        let mut client = Client::serve(&yard, Generation::Old, &[]);
        let kept = client.call("recall", json!({}))["structuredContent"]["memories"].take();
        let kept: Vec<_> = kept.as_array().unwrap().iter().map(|memory| &memory["text"]).collect();
        assert!(confirmed.iter().all(|text| kept.contains(&text)), "{confirmed:?} {kept:?}");

        for n in 0..30 {
            let arguments = json!({ "text": format!("{round}-{n}") });
            client.send("tools/call", json!({ "name": "remember", "arguments": arguments }));
        }
        for _ in 0..round * 3 {
            let mut answer = client.wait_for(|message| message["result"].is_object());
            confirmed.push(answer["result"]["structuredContent"]["text"].take());
        }
        client.server.kill().unwrap();
    }
}

#[tokio::test]
async fn words_are_matched_in_any_script_and_inflection() {
    let toolbox = Toolbox::new().await;
    let cases = [
        ("数据库使用的是端口5433", "数据库端口是多少"),
        ("Each row has a timestamp", "timestamps"),
        ("Deploying takes an hour", "who deployed?"),
        ("Le résumé est prêt", "RESUME"),
        ("テストは毎朝実行する", "テストの実行"),
        ("서버는 서울에 있다", "서버가 어디"),
        ("ฐานข้อมูลอยู่ที่กรุงเทพ", "ฐานข้อมูล"),
        ("Пароли хранятся в сейфе", "пароль"),
        ("Die Datenbank ist langsam", "Datenbanken"),
        ("Call getUserName first", "user name"),
        ("Launch day 🚀", "🚀"),
        ("Send an e-mail", "email"),
        ("Ask O'Brien's team", "obrien"),
        ("The budget is 1,000,000", "1000000"),
        ("The engine is in C++", "c++"),
        ("Not C#", "c#"),
        ("We use PostgreSQL", "postgres"),
    ];
    for (text, _) in cases {
        toolbox.remember(text).await;
    }
    for (text, query) in cases {
        assert_eq!(toolbox.recall(query).await.first().map(String::as_str), Some(text), "{query}");
    }
}

#[tokio::test]
async fn a_whole_word_in_a_short_text_ranks_first() {
    let toolbox = Toolbox::new().await;
    let long = "A port is one of many things that this long note happens to mention";
    for text in ["The port is 80", long, "An important report"] {
        toolbox.remember(text).await;
    }
    assert_eq!(toolbox.recall("port").await, ["The port is 80", long]);
}

#[tokio::test]
async fn a_word_that_only_looks_alike_is_left_out_or_named_as_approximate() {
    let toolbox = Toolbox::new().await;
    let long = "A plane is one of many things that this long note happens to mention";
    for text in ["Sign the contract", "Win the contest", long, "Planet, planet, planet, planet"] {
        toolbox.remember(text).await;
    }
    assert!(toolbox.recall("contrast content").await.is_empty());
    assert_eq!(toolbox.recall("plane").await, [long, "Planet, planet, planet, planet"]);
    for (query, expected) in [
        ("contracts", None),
        ("plane", Some("The last match is approximate")),
        ("contractor", Some("Every match is approximate")),
    ] {
        let found = toolbox.json("recall", json!({ "query": query })).await;
        assert_eq!(
            found["warning"].as_str().and_then(|it| it.split(':').next()),
            expected,
            "{query}"
        );
    }
}

#[tokio::test]
async fn damage_to_any_byte_costs_at_most_one_memory_and_is_reported() {
    let toolbox = Toolbox::new().await;
    let texts = ["one", r#"two {"crc32":1}"#, "trois é"];
    for text in texts {
        toolbox.remember(text).await;
    }
    let (file, whole) = (toolbox.memory_file(), fs::read(toolbox.memory_file()).unwrap());
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 1;
        fs::write(&file, damaged).unwrap();
        let found = toolbox.json("recall", json!({})).await;
        let memories = found["memories"].as_array().unwrap();
        assert!(memories.iter().all(|it| texts.contains(&it["text"].as_str().unwrap())), "{found}");
        assert_eq!(memories.len() + usize::from(found["warning"].is_string()), 3, "{at}: {found}");
    }

    let cut = &whole[..String::from_utf8_lossy(&whole).find("trois").unwrap()];
    fs::write(&file, cut).unwrap();
    assert_eq!(toolbox.remember("four").await, 4);
    assert_eq!(toolbox.recall("").await, ["four", texts[1], texts[0]]);
    let warning = toolbox.json("recall", json!({})).await["warning"].take();
    let copy = warning.as_str().unwrap().split_once(" is in ").unwrap().1;
    assert_eq!(fs::read(copy.split_once(". Remove").unwrap().0).unwrap(), cut);
}
