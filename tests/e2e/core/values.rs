//! WIT values as JSON, in both directions.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};
use toolyard::Content;

use super::{assert_matches_schema, echo, fails, ok, seeded};
use crate::support::Yard;

fn json_of<T: Arbitrary + serde::Serialize + 'static>() -> BoxedStrategy<Value> {
    any::<T>().prop_map(|value| json!(value)).boxed()
}

/// Any integer, and the bounds more often than chance would have them.
macro_rules! integer {
    ($type:ty) => {
        prop_oneof![json_of::<$type>(), Just(json!(<$type>::MIN)), Just(json!(<$type>::MAX))]
            .boxed()
    };
}

/// An object with these fields. An optional one that is empty is left out.
fn object(fields: Vec<(&'static str, BoxedStrategy<Option<Value>>)>) -> BoxedStrategy<Value> {
    let (names, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    let present = move |values: Vec<Option<Value>>| {
        names.iter().zip(values).filter_map(|(name, value)| Some((*name, value?))).collect()
    };
    values.prop_map(present).boxed()
}

fn required(values: impl Strategy<Value = Value> + 'static) -> BoxedStrategy<Option<Value>> {
    values.prop_map(Some).boxed()
}

fn optional(values: impl Strategy<Value = Value> + 'static) -> BoxedStrategy<Option<Value>> {
    proptest::option::of(values).boxed()
}

fn everything() -> BoxedStrategy<Value> {
    let point = || {
        object(vec![("x_pos", required(integer!(i32))), ("label", optional(json_of::<String>()))])
    };
    let colour = || select(vec!["dark_red", "green"]).prop_map(Value::from);
    let leaf =
        prop_oneof![Just(Value::Null), json_of::<bool>(), json_of::<i64>(), json_of::<String>()];
    let any_json = leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            inner.prop_map(|v| json!({ "k": v }))
        ]
    });
    let figure = prop_oneof![
        point().prop_map(|point| json!({ "dot": point })),
        vec(point(), 0..3).prop_map(|points| json!({ "line_of": points })),
        Just(json!({ "empty": null })),
    ];
    let outcome = prop_oneof![
        integer!(u32).prop_map(|n| json!({ "ok": n })),
        json_of::<String>().prop_map(|text| json!({ "err": text })),
    ];
    let f32_as_written = any::<f32>().prop_map(|n| json!(n.to_string().parse::<f64>().unwrap()));
    object(vec![
        ("a_bool", required(json_of::<bool>())),
        ("a_u8", required(integer!(u8))),
        ("a_u16", required(integer!(u16))),
        ("a_u32", required(integer!(u32))),
        ("a_u64", required(integer!(u64))),
        ("a_s8", required(integer!(i8))),
        ("a_s16", required(integer!(i16))),
        ("a_s32", required(integer!(i32))),
        ("a_s64", required(integer!(i64))),
        ("a_f32", required(f32_as_written)),
        ("a_f64", required(json_of::<f64>())),
        ("a_char", required(json_of::<char>())),
        ("a_string", required(json_of::<String>())),
        (
            "bytes",
            required(any::<Vec<u8>>().prop_map(|bytes| BASE64_STANDARD.encode(bytes).into())),
        ),
        ("anything", required(any_json)),
        ("colour", required(colour())),
        ("style", required(subsequence(vec!["bold", "struck_out"], 0..=2).prop_map(Value::from))),
        ("point", required(point())),
        ("figure", required(figure)),
        ("pair", required(json_of::<(String, u16)>())),
        ("gaps", required(json_of::<Vec<Option<i16>>>())),
        ("maybe", optional(colour())),
        (
            "maybe_maybe",
            optional(json_of::<Option<bool>>().prop_map(|inner| json!({ "some": inner }))),
        ),
        ("outcome", required(outcome)),
        ("bare_outcome", required(select(vec![json!({ "ok": null }), json!({ "err": null })]))),
    ])
}

#[test]
#[ignore = "needs the test guests"]
fn every_type_goes_through_a_guest_and_back_and_matches_its_schema() {
    let (yard, runtime) = (Yard::new(), tokio::runtime::Runtime::new().unwrap());
    let host = runtime.block_on(echo(&yard));
    let tools = host.tools();
    let tool = tools.find("everything_back").unwrap();
    let round_trip = |value: Value| {
        let arguments = json!({ "value": value });
        assert_matches_schema(tool.input_schema().clone(), &arguments);
        let answer =
            runtime.block_on(host.call("everything_back", arguments).into_future()).unwrap();
        let returned =
            Value::from(answer.structured().unwrap_or_else(|| panic!("{answer:?}")).clone());
        assert_matches_schema(tool.output_schema().unwrap().clone(), &returned);
        prop_assert_eq!(&returned, &value);
        prop_assert_eq!(serde_json::from_str::<Value>(&answer.text()).unwrap(), value);
        Ok(())
    };
    seeded(64).run(&everything(), round_trip).unwrap();
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_function_is_described_from_its_wit() {
    let yard = Yard::new();
    let listed = echo(&yard).await.tools().to_mcp();
    let sum =
        listed["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "sum").unwrap();
    let u64 = json!({ "type": "integer", "minimum": 0 });
    let mut start_at = u64.clone();
    start_at["description"] = "added first, and zero if left out".into();
    let expected = json!({
        "name": "sum",
        "description": "Adds numbers.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "numbers": { "type": "array", "items": u64, "description": "what to add" },
                "start_at": start_at,
            },
            "required": ["numbers"],
            "additionalProperties": false,
        },
        "outputSchema": {
            "type": "object",
            "properties": {
                "result": u64,
                "toolyard_notes": { "type": "array", "items": { "type": "string" } },
            },
            "required": ["result"],
            "additionalProperties": false,
        },
        "annotations": { "readOnlyHint": true, "destructiveHint": false, "openWorldHint": false },
        "_meta": { "toolyard/stability": "stable", "toolyard/group": "values" },
    });
    assert_eq!(*sum, expected);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn schemas_suit_the_strictest_model_api() {
    fn check(schema: &Value) {
        if schema["type"] == "array" {
            assert!(schema["items"].is_object(), "{schema}");
        }
        for word in ["$ref", "$defs", "format"] {
            assert!(schema.get(word).is_none(), "{schema}");
        }
        let properties = schema["properties"].as_object().into_iter().flat_map(|all| all.values());
        let choices = schema["anyOf"].as_array().into_iter().flatten();
        properties.chain(choices).chain(schema.get("items")).for_each(check);
    }

    let yard = Yard::new();
    let host =
        yard.builder().bundled().preliminary().plugin(super::plugin("echo")).build().await.unwrap();
    assert!(host.tools().len() > 20);
    for tool in host.tools().iter() {
        for schema in [Some(tool.input_schema()), tool.output_schema()].into_iter().flatten() {
            assert_eq!(schema["type"], "object");
            assert!(!schema.contains_key("anyOf"));
            check(&schema.clone().into());
        }
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn arguments_are_read_as_models_send_them() {
    let yard = Yard::new();
    let host = echo(&yard).await;
    for arguments in [
        json!({ "numbers": [2, 3], "start_at": 5 }),
        json!({ "numbers": "[2, \"3\"]", "start-at": "5" }),
        json!({ "numbers": [5.0, 5], "start_at": null }),
        json!({ "numbers": [10], "start_at": "null" }),
        json!(r#"{"numbers": [10]}"#),
    ] {
        assert_eq!(ok(host.call("sum", arguments)).await, r#"{"result":10}"#);
    }
    let exact = ok(host.call("sum", json!({ "numbers": [u64::MAX.to_string()] }))).await;
    assert_eq!(exact, format!(r#"{{"result":{}}}"#, u64::MAX));
    // Where a string is allowed, it is never taken for anything else.
    assert_eq!(ok(host.call("text", json!({ "text": "[\"a\"]" }))).await, "[\"a\"]");
    let points = json!({ "points": [r#"{"x-pos": 1, "label": "null"}"#] });
    assert_eq!(ok(host.call("first", points)).await, r#"{"result":{"x_pos":1,"label":"null"}}"#);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_wrong_argument_is_named_with_what_was_expected() {
    let yard = Yard::new();
    let host = echo(&yard).await;
    let cases: [(_, _, &[_]); 8] = [
        ("sum", json!({}), &["Missing", "`numbers`", "an array"]),
        ("sum", json!({ "numbres": [] }), &["Unknown", "`numbres`", "Did you mean `numbers`?"]),
        ("sum", json!({ "numbers": [1, -1] }), &["`numbers[1]`", "an integer from 0 to", "-1"]),
        ("sum", json!({ "numbers": [1.5] }), &["`numbers[0]`", "an integer"]),
        (
            "sum",
            json!({ "numbers": [], "start_at": 1, "start-at": 2 }),
            &["`start_at`", "two spellings"],
        ),
        ("sum", json!([1]), &["a JSON object"]),
        ("first", json!({ "points": [{ "x_pos": true }] }), &["`points[0].x_pos`", "true"]),
        ("text", json!({ "text": 5 }), &["`text`", "a string"]),
    ];
    for (tool, arguments, parts) in cases {
        fails(host.call(tool, arguments), parts).await;
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn each_kind_of_result_has_its_answer() {
    let yard = Yard::new();
    let host = echo(&yard).await;
    let text = host.call("text", json!({ "text": "hi" })).await.unwrap();
    assert_eq!(
        text.to_mcp(),
        json!({ "content": [{ "type": "text", "text": "hi" }], "isError": false })
    );
    let empty = host.call("text", json!({ "text": "" })).await.unwrap();
    assert_eq!(empty.content(), [Content::Text(String::new())]);
    assert_eq!(ok(host.call("nothing", json!({}))).await, "Done.");

    let none = host.call("first", json!({ "points": [] })).await.unwrap().to_mcp();
    assert_eq!(none["structuredContent"], json!({ "result": null }));
    let schema = host.tools().find("first").unwrap().output_schema().unwrap().clone();
    assert_matches_schema(schema, &none["structuredContent"]);

    fails(host.call("fail", json!({})), &[r#"{"x_pos":7}"#]).await;
    fails(host.call("divide", json!({ "a": 1, "b": 0 })), &["inf", "JSON cannot hold"]).await;
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn attachments_and_progress_reach_the_caller() {
    let yard = Yard::new();
    let host = echo(&yard).await;
    let (sender, reports) = std::sync::mpsc::channel();
    let call =
        host.call("attach", json!({})).on_progress(move |report| sender.send(report).unwrap());
    let expected = json!([
        { "type": "image", "data": "aW1hZ2U=", "mimeType": "image/png" },
        { "type": "audio", "data": "c291bmQ=", "mimeType": "audio/wav" },
        { "type": "resource", "resource": { "uri": "note://a", "text": "a note", "mimeType": "text/plain" } },
        { "type": "resource", "resource": { "uri": "note://b", "blob": "YmxvYg==" } },
    ]);
    assert_eq!(call.await.unwrap().to_mcp()["content"], expected);
    let last = reports.try_iter().last().unwrap();
    assert_eq!((last.done, last.total, last.message.as_deref()), (1.0, Some(2.0), Some("halfway")));
}
