//! The stable tools' arguments and results, the native tools' too.

use serde_json::{Value, json};

use super::{printed, recorded};
use crate::support::Yard;

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Arguments,
    Result,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What a caller who wrote against the schema `old` would trip over in `new`.
fn breaks(old: &Value, new: &Value, flow: Flow, place: &str) -> Vec<String> {
    if new.is_null() {
        return vec![format!("{place} is gone")];
    }
    // Every value that one side may send, the other must take.
    let (sent, taken) = if flow == Flow::Arguments { (old, new) } else { (new, old) };
    let is_within = |key: &str, holds: fn(f64, f64) -> bool| {
        sent[key].as_f64().zip(taken[key].as_f64()).is_some_and(|(a, b)| holds(a, b))
    };
    let keys = [old, new].into_iter().flat_map(|it| it.as_object().unwrap().keys());
    let mut found = Vec::new();
    for key in keys.collect::<std::collections::BTreeSet<_>>() {
        let is_kept = match key.as_str() {
            "description" | "title" | "examples" | "properties" | "items" => true,
            "required" => list(&taken[key]).iter().all(|it| list(&sent[key]).contains(it)),
            "type" | "default" => old[key] == new[key],
            _ if taken[key].is_null() => true,
            // A 64-bit bound is no longer written out, and holds as it did.
            "minimum" | "maximum"
                if new[key].is_null() && old[key].as_f64().unwrap().abs() > 9e18 =>
            {
                true
            }
            "enum" => {
                sent[key].is_array()
                    && list(&sent[key]).iter().all(|it| list(&taken[key]).contains(it))
            }
            "minimum" | "minItems" | "minLength" => is_within(key, |sent, taken| sent >= taken),
            "maximum" | "maxItems" | "maxLength" => is_within(key, |sent, taken| sent <= taken),
            _ => old[key] == new[key],
        };
        if !is_kept {
            found.push(format!("{place}: `{key}` was {}, and is {}", old[key], new[key]));
        }
    }
    for (name, property) in old["properties"].as_object().into_iter().flatten() {
        found.extend(breaks(property, &new["properties"][name], flow, &format!("{place}.{name}")));
    }
    if let Some(items) = old.get("items") {
        found.extend(breaks(items, &new["items"], flow, &format!("{place}[]")));
    }
    found
}

#[test]
fn every_stable_tool_takes_and_gives_what_it_did() {
    let args = ["tools", "--json", "--grant=research:net=*", "--grant=system:camera"];
    let now: Value = printed(&Yard::new(), &args).parse().unwrap();
    let released: Value = recorded("tools.json");
    let mut found = Vec::new();
    for old in released["tools"].as_array().unwrap() {
        let name = old["name"].as_str().unwrap();
        let new = list(&now["tools"]).iter().find(|tool| tool["name"] == name);
        let new = new.unwrap_or_else(|| panic!("`{name}` is gone, or is preliminary"));
        found.extend(breaks(&old["inputSchema"], &new["inputSchema"], Flow::Arguments, name));
        if let Some(result) = old.get("outputSchema") {
            found.extend(breaks(result, &new["outputSchema"], Flow::Result, &format!("{name}()")));
        }
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn the_comparison_tells_a_break_from_an_addition() {
    let old = json!({
        "properties": {
            "n": { "type": "integer", "maximum": 9 },
            "by": { "type": "array", "items": { "type": "string", "enum": ["a", "b"] } },
        },
        "required": ["n"],
    });
    // A place, its new value, and whether that breaks arguments and results.
    for (place, value, expected) in [
        ("/properties/n", Value::Null, [true, true]),
        ("/properties/n/type", json!("string"), [true, true]),
        ("/properties/n/maximum", json!(8), [true, false]),
        ("/properties/n/maximum", json!(10), [false, true]),
        ("/properties/n/minimum", json!(1), [true, false]),
        ("/properties/n/description", json!("New words."), [false, false]),
        ("/properties/by/items/enum", json!(["a"]), [true, false]),
        ("/properties/more", json!({ "type": "string" }), [false, false]),
        ("/required", json!(["n", "more"]), [true, false]),
        ("/required", json!([]), [false, true]),
    ] {
        let (mut new, (parent, key)) = (old.clone(), place.rsplit_once('/').unwrap());
        new.pointer_mut(parent).unwrap()[key] = value;
        let is_broken = |flow| !breaks(&old, &new, flow, "tool").is_empty();
        assert_eq!([Flow::Arguments, Flow::Result].map(is_broken), expected, "{new}");
    }
}
