//! Every tool that the tests have, in each model API's form, against `tests/agents/api_rules.py`.

use toolyard::Plugin;

use super::real_servers::npx;
use super::*;
use crate::support::guest;

fn refusals(yard: &Yard, api: &str, tools: &Value) -> String {
    let tools = std::fs::File::open(yard.write("tools.json", tools.to_string())).unwrap();
    let mut command = Command::new("python3");
    command.arg("-B").arg(repo().join("tests/agents/api_rules.py")).arg(api).stdin(tools);
    String::from_utf8(command.output().unwrap().stderr).unwrap()
}

#[tokio::test]
#[ignore = "needs Node.js, npm's servers and the test guests"]
async fn each_api_accepts_every_tool() {
    let yard = Yard::new();
    let servers = json!({
        "all": npx("mcp-server-everything"),
        "memory": npx("mcp-server-memory"),
        "up": scripted(&[]),
        "1password": standalone("unruly.mjs", &[]),
    });
    let upstream = builder(&yard, servers).build().await.unwrap();
    for tool in ["all_echo", "memory_read_graph", "up_echo", "1password_calls"] {
        offered(&upstream, tool).await;
    }
    let grants = "[plugins.research]\nnet = ['*']\n[plugins.system]\ncamera = true";
    let bundled = yard.builder().bundled().preliminary().config(yard.write("../all.toml", grants));
    let mut hosts = vec![upstream, bundled.build().await.unwrap()];
    for name in ["code-first", "conformance", "echo", "files", "net", "probe"] {
        let builder = yard.builder().preliminary().plugin(Plugin::file(guest(name)).name(name));
        hosts.push(builder.build().await.unwrap());
    }

    for tools in hosts.iter().map(Host::tools) {
        for (api, form) in [
            ("anthropic", tools.to_anthropic()),
            ("chat", tools.to_openai()),
            ("chat", tools.to_openai_strict()),
            ("responses", tools.to_openai_responses()),
            ("responses", tools.to_openai_responses_strict()),
            ("gemini", tools.to_gemini()),
        ] {
            assert_eq!(refusals(&yard, api, &form), "", "{api}");
        }
    }
    let strict = hosts[1].tools().to_openai_responses_strict();
    assert!(strict.as_array().unwrap().iter().all(|tool| tool["strict"] == true), "{strict}");
    hosts[0].shutdown().await;
}

#[test]
#[ignore = "needs Python"]
fn the_rules_refuse_what_the_apis_do() {
    let yard = Yard::new();
    let schema = json!({ "type": "object", "properties": { "a<": { "maximum": u64::MAX }, "b": { "type": "array" } } });
    let anthropic = json!([{ "name": "a.b", "input_schema": schema }]);
    assert_has(&refusals(&yard, "anthropic", &anthropic), &["the name", "too large", "'a<'"]);
    let openai = json!([{ "type": "function", "name": "a", "parameters": schema, "strict": true }]);
    assert_has(
        &refusals(&yard, "responses", &openai),
        &["too large", "no items", "be false", "be required", "a type"],
    );
    let gemini =
        json!([{ "functionDeclarations": [{ "name": "1a", "parametersJsonSchema": schema }] }]);
    assert_has(&refusals(&yard, "gemini", &gemini), &["the name", "'a<'"]);
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn renamed_tools_and_properties_reach_the_server_under_its_own_names() {
    let yard = Yard::new();
    let servers = json!({ "1password": standalone("unruly.mjs", &[]) });
    let host = serving(builder(&yard, servers), "1password_calls").await;
    let gemini = host.tools().to_gemini();
    let mut declared = gemini[0]["functionDeclarations"].as_array().unwrap().iter();
    let calls = declared.find(|tool| tool["name"] == "_1password_calls").unwrap();
    let keys = calls["parametersJsonSchema"]["properties"].as_object().unwrap().keys().cloned();
    let arguments = Value::from_iter(keys.zip([json!("a"), json!("b"), json!(5)]));
    let received = succeed(&host, "_1password_calls", arguments).await;
    assert_eq!(received, r#"{"StartTime<":"a","StartTime>":"b","page-size":5}"#);
}
