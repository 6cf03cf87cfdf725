use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{conform, portable, shrink, strict};

/// What becomes of the schema of one argument.
fn rewritten(argument: Value) -> Value {
    portable(json!({ "properties": { "x": argument } }))["properties"]["x"].clone()
}

/// How one argument is read.
fn read(argument: Value, given: Value) -> Result<Value, String> {
    call(json!({ "properties": { "x": argument }, "required": ["x"] }), json!({ "x": given }))
        .map(|arguments| arguments["x"].clone())
}

fn call(schema: Value, arguments: Value) -> Result<Value, String> {
    conform(&portable(schema), arguments.as_object().unwrap().clone()).map(Value::Object)
}

#[test]
fn whatever_is_no_object_schema_becomes_one() {
    for schema in [json!(null), json!(true), json!({}), json!({ "type": "string" }), json!([1])] {
        assert_eq!(Value::from(portable(schema)), json!({ "type": "object", "properties": {} }));
    }
}

#[test]
fn only_a_broken_pattern_is_dropped() {
    for (pattern, is_kept) in [("[", false), ("*.txt", false), ("^(?!a)\\w+$", true)] {
        let schema = rewritten(json!({ "type": "string", "pattern": pattern }));
        assert_eq!(schema.get("pattern").is_some(), is_kept, "{pattern}");
    }
}

#[test]
fn a_union_at_the_root_becomes_one_object() {
    let branch = |kind: &str, field: &str| {
        json!({
            "type": "object",
            "properties": { "kind": { "const": kind }, field: { "type": "string" } },
            "required": ["kind", field],
            "additionalProperties": false,
        })
    };
    let schema = portable(json!({ "oneOf": [branch("a", "id"), branch("b", "url")] }));
    let expected = json!({
        "type": "object",
        "properties": {
            "kind": { "anyOf": [{ "enum": ["a"] }, { "enum": ["b"] }] },
            "id": { "type": "string" },
            "url": { "type": "string" },
        },
        "required": ["kind"],
    });
    assert_eq!(Value::from(schema), expected);
}

#[test]
fn references_and_intersections_are_spelled_out() {
    let schema = portable(json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "allOf": [{ "$ref": "#/definitions/Page%3CT%3E" }, { "required": ["page"] }],
        "definitions": {
            "Page<T>": { "properties": { "page": { "$ref": "#/definitions/N", "description": "Which." } } },
            "N": { "type": "integer", "format": "uint64", "description": "A number." },
        },
    }));
    let page = json!({ "type": "integer", "description": "Which." });
    let expected =
        json!({ "type": "object", "properties": { "page": page }, "required": ["page"] });
    assert_eq!(Value::from(schema), expected);
}

#[test]
fn recursion_is_cut_and_still_admits_deep_values() {
    let children = json!({ "type": "array", "items": { "$ref": "#" } });
    let schema = json!({ "type": "object", "properties": { "children": children } });
    let items = &portable(schema.clone())["properties"]["children"]["items"];
    assert_eq!(*items, json!({ "type": "object" }));
    let tree = json!({ "children": [{ "children": [{ "children": [] }] }] });
    assert_eq!(call(schema, tree.clone()), Ok(tree));
}

#[test]
fn references_that_double_at_every_level_stay_small() {
    let levels = (0..40).map(|level| {
        let next = json!({ "$ref": format!("#/$defs/{}", level + 1) });
        (level.to_string(), json!({ "properties": { "a": next, "b": next, "c": next, "d": next } }))
    });
    let schema = portable(json!({ "$ref": "#/$defs/0", "$defs": Value::from_iter(levels) }));
    assert!(Value::from(schema).to_string().len() < 100_000);
}

#[test]
fn dialects_and_slips_are_put_right() {
    let (text, number) = (json!({ "type": "string" }), json!({ "type": "number" }));
    for (given, expected) in [
        (json!({ "type": "array" }), json!({ "type": "array", "items": {} })),
        (json!({ "type": ["array", "null"] }), json!({ "type": ["array", "null"], "items": {} })),
        (json!({ "prefixItems": [text, number] }), json!({ "items": { "anyOf": [text, number] } })),
        (json!({ "items": [text, text] }), json!({ "items": text })),
        (json!({ "type": "string", "nullable": true }), json!({ "type": ["string", "null"] })),
        (json!({ "type": "number", "format": "double", "exclusiveMinimum": true }), number.clone()),
        (json!({ "type": "any", "description": null, "enum": [] }), json!({})),
        (json!({ "$ref": "https://example.com/schema.json" }), json!({})),
        (json!({ "default": { "$ref": "kept" } }), json!({ "default": { "$ref": "kept" } })),
        (json!(true), json!({})),
    ] {
        assert_eq!(rewritten(given), expected);
    }
}

#[test]
fn an_argument_may_be_named_like_a_keyword() {
    let named = json!({ "$ref": {}, "format": {}, "required": {}, "definitions": {} });
    assert_eq!(portable(json!({ "properties": named }))["properties"], named);
}

#[test]
fn loose_json_is_read_as_meant() {
    let of = |kind: &str| json!({ "type": kind });
    for (schema, given, meant) in [
        (of("integer"), json!("5"), json!(5)),
        (of("integer"), json!(5.0), json!(5)),
        (of("integer"), json!("18446744073709551615"), json!(u64::MAX)),
        (of("number"), json!("2.5"), json!(2.5)),
        (of("boolean"), json!("true"), json!(true)),
        (of("object"), json!(r#"{"a": 1}"#), json!({ "a": 1 })),
        (json!({ "type": "array", "items": of("integer") }), json!(r#"["1", 2]"#), json!([1, 2])),
        (json!({ "anyOf": [of("null"), of("array")] }), json!(r#"["a"]"#), json!(["a"])),
    ] {
        assert_eq!(read(schema, given), Ok(meant));
    }
}

#[test]
fn a_string_stays_one_wherever_strings_are_allowed() {
    for schema in [
        json!({}),
        json!({ "type": ["integer", "string"] }),
        json!({ "anyOf": [{ "type": "integer" }, { "type": "string" }] }),
    ] {
        assert_eq!(read(schema, json!("5")), Ok(json!("5")));
    }
}

#[test]
fn what_is_wrong_is_named() {
    let schema = json!({
        "properties": {
            "max_count": { "type": "integer", "minimum": 0, "maximum": 255 },
            "order": { "enum": ["up", "down"] },
            "rows": { "items": { "properties": { "id": { "type": "string" } }, "required": ["id"] } },
        },
    });
    let problem = |arguments| call(schema.clone(), arguments).unwrap_err();
    for (arguments, expected) in [
        (
            json!({ "max_cuont": 1 }),
            "Unknown argument `max_cuont`: expected `max_count`, `order`, `rows`. Did you mean `max_count`?",
        ),
        (json!({ "zzz": 1 }), "Unknown argument `zzz`: expected `max_count`, `order`, `rows`."),
        (
            json!({ "max_count": 256 }),
            "Argument `max_count`: expected an integer from 0 to 255, got 256.",
        ),
        (
            json!({ "max_count": 1.5 }),
            "Argument `max_count`: expected an integer from 0 to 255, got 1.5.",
        ),
        (json!({ "order": "left" }), r#"Argument `order`: expected "up" or "down", got "left"."#),
        (
            json!({ "rows": [{ "id": "a" }, {}] }),
            "Missing argument `rows[1].id`: expected a string.",
        ),
        (json!({ "max-count": 1, "max_count": 2 }), "Argument `max_count` is given twice."),
    ] {
        assert_eq!(problem(arguments), expected);
    }
    let loose = json!({ "max-count": 1, "order": null });
    assert_eq!(call(schema, loose), Ok(json!({ "max_count": 1 })));
}

#[test]
fn open_objects_keep_their_further_fields() {
    let further = json!({ "a": 1, "b": 2 });
    let lists_a = json!({ "properties": { "a": {} } });
    assert_eq!(call(json!({ "type": "object" }), further.clone()), Ok(further.clone()));
    assert_eq!(read(lists_a, further.clone()), Ok(further.clone()));
    let map = json!({ "properties": { "a": {} }, "additionalProperties": { "type": "integer" } });
    assert_eq!(call(map, json!({ "a": 1, "b": "2" })), Ok(further));
}

#[test]
fn no_number_is_past_what_a_float_holds() {
    let huge = json!({ "type": "integer", "minimum": i64::MIN, "maximum": 1e308, "default": [u64::MAX], "const": 1u64 << 53 });
    assert_eq!(rewritten(huge), json!({ "type": "integer" }));
    let largest = json!({ "maximum": (1u64 << 53) - 1 });
    assert_eq!(rewritten(largest.clone()), largest);
}

#[test]
fn a_name_is_respelled_only_where_that_is_plain() {
    let schema = json!({ "properties": { "pageSize": {}, "path": {}, "filePath": {}, "a_b": {}, "ab": {} } });
    let read = |given| call(schema.clone(), given);
    assert_eq!(
        read(json!({ "page_size": 1, "file_path": 2 })),
        Ok(json!({ "pageSize": 1, "filePath": 2 }))
    );
    assert!(read(json!({ "aB": 1 })).unwrap_err().contains("Unknown argument `aB`"));
    let open = json!({ "properties": { "path": {} }, "additionalProperties": true });
    let further = json!({ "Path": 1, "file_path": 2, "toolCallId": 3 });
    assert_eq!(call(open, further.clone()), Ok(further));
}

fn is_valid(schema: &Value, value: &Value) -> bool {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:tool", schema.clone()).unwrap();
    let index = compiler.compile("urn:tool", &mut schemas).unwrap();
    schemas.validate(value, index).is_ok()
}

#[test]
fn a_cut_result_fills_its_room_and_fits_its_schema() {
    let row = json!({
        "properties": { "id": { "pattern": "^a+$" }, "pair": { "minItems": 2 }, "text": { "minLength": 40 } },
        "required": ["id", "pair", "text"],
    });
    let rows = json!({ "minItems": 1, "items": { "anyOf": [row, { "type": "null" }] } });
    let schema = portable(
        json!({ "properties": { "rows": rows, "total": {} }, "required": ["rows", "total"] }),
    );
    let row = json!({ "id": "a".repeat(100), "pair": [1, 2], "text": "é".repeat(500) });
    let map = Value::from_iter((0..500).map(|n| (n.to_string(), n)));
    let whole = json!({ "rows": vec![row; 100], "map": map, "total": 100 });
    let cut = |room| shrink(whole.as_object().unwrap(), Some(&schema), room).map(Value::from);
    for room in [300, 1_000, 10_000, 100_000] {
        let cut = cut(room).unwrap();
        assert!((room / 2..=room).contains(&cut.to_string().len()), "{room}: {cut}");
        assert!(is_valid(&schema.clone().into(), &cut), "{cut}");
    }
    assert_eq!(cut(100), None);
}

#[test]
fn what_a_strict_model_sends_is_read_as_the_loose_schema_has_it() {
    let order = json!({ "enum": ["up", "down"], "default": "up" });
    let page = json!({ "type": "object", "properties": { "size": { "type": "integer" } } });
    let loose = json!({ "properties": { "q": { "type": "string" }, "order": order, "page": page }, "required": ["q"] });
    let strict_form = Value::from(strict(&portable(loose.clone())).unwrap());
    let sent = json!({ "q": "x", "order": null, "page": { "size": null } });
    assert!(is_valid(&strict_form, &sent) && !is_valid(&strict_form, &json!({ "q": "x" })));
    assert_eq!(call(loose, sent), Ok(json!({ "q": "x", "page": {} })));

    let deep = (0..10)
        .fold(json!({ "type": "string" }), |inner, _| json!({ "type": "array", "items": inner }));
    for unsayable in [json!({}), json!({ "type": "object" }), json!({ "type": "array" }), deep] {
        assert_eq!(strict(&portable(json!({ "properties": { "x": unsayable } }))), None);
    }
}

/// Keywords and values thrown together, so that most results are not even valid schemas.
fn jumble() -> impl Strategy<Value = Value> {
    let words = "type properties items prefixItems anyOf oneOf allOf $ref $defs format required \
                 additionalProperties nullable minimum array object integer uint64 a # #/$defs/a";
    let word = proptest::sample::select(words.split_whitespace().collect::<Vec<_>>());
    let leaf = prop_oneof![4 => word.clone().prop_map(Value::from), 1 => any::<bool>().prop_map(Value::from)];
    leaf.prop_recursive(5, 80, 6, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::vec((word.clone(), inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

fn assert_portable(schema: &Value) {
    let keywords = schema.as_object().expect("every subschema is an object");
    for banned in ["$ref", "$defs", "oneOf", "allOf", "prefixItems", "format"] {
        assert!(!keywords.contains_key(banned), "{schema}");
    }
    assert!(!super::types(keywords).contains(&"array") || schema["items"].is_object(), "{schema}");
    super::properties(keywords).for_each(|(_, property)| assert_portable(property));
    super::list(keywords, "anyOf").iter().chain(schema.get("items")).for_each(assert_portable);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_input_gives_a_valid_portable_schema(root in jumble(), argument in jumble()) {
        for source in [root, json!({ "properties": { "a": argument }, "$defs": { "a": argument } })] {
            let schema = Value::from(portable(source));
            assert!(schema["type"] == "object" && schema.get("anyOf").is_none());
            assert_portable(&schema);
            let mut compiler = boon::Compiler::new();
            compiler.add_resource("urn:tool", schema).unwrap();
            compiler.compile("urn:tool", &mut boon::Schemas::new()).unwrap();
        }
    }
}
