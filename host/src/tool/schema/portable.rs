//! Rewrites any JSON Schema into the subset that every model API accepts.
//!
//! One schema that an API rejects fails the whole request, whichever tool the model wanted. So
//! what cannot be said portably is left out: the tool still checks its own arguments.

use serde_json::{Map, Value, json};

use super::merge::{absorb, any_of, flatten_union, push_new};
use super::{Schema, list, properties, types};
use crate::support::loose_json::EXACT_INTEGERS;

/// References can multiply a small schema without bound, so only this many subschemas are inlined.
const MAX_SUBSCHEMAS: usize = 2_000;
const MAX_DEPTH: usize = 24;

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
const FORMATS: [&str; 9] =
    ["date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uuid"];

/// Makes a schema fit for the strictest model API: an object at the root, no `$ref`, no union at
/// the root, `items` on every array, no `format` on a number and no number past 2^53.
pub(crate) fn portable(schema: Value) -> Map<String, Value> {
    let mut rewriter = Rewriter { root: &schema, inlining: vec!["#"], subschemas: 0 };
    let mut root = flatten_union(rewriter.rewrite(&schema, 0));
    declare_required(&mut root);

    let mut object = Schema::from_iter([("type".to_owned(), "object".into())]);
    for keyword in
        ["description", "properties", "required", "patternProperties", "additionalProperties"]
    {
        object.extend(root.remove_entry(keyword));
    }
    object.entry("properties").or_insert_with(|| json!({}));
    object
}

struct Rewriter<'a> {
    root: &'a Value,
    /// The references being inlined, outermost first. Meeting one again means a recursive type.
    inlining: Vec<&'a str>,
    subschemas: usize,
}

impl<'a> Rewriter<'a> {
    fn rewrite(&mut self, source: &'a Value, depth: usize) -> Schema {
        let Value::Object(source) = source else { return Schema::new() };
        if depth > MAX_DEPTH {
            return outline(source);
        }
        self.subschemas += 1;

        let mut schema = plain_keywords(source);
        self.rewrite_object(source, &mut schema, depth + 1);
        self.rewrite_array(source, &mut schema, depth + 1);
        let union = if source.contains_key("anyOf") { "anyOf" } else { "oneOf" };
        let branches = self.rewrite_all(list(source, union), depth + 1);
        if !branches.is_empty() {
            schema.insert("anyOf".into(), branches.into());
        }
        if let Some(Value::String(reference)) = source.get("$ref") {
            absorb(&mut schema, self.inline(reference, depth + 1));
        }
        for part in list(source, "allOf") {
            absorb(&mut schema, self.rewrite(part, depth + 1));
        }
        if types(&schema).contains(&"array") {
            schema.entry("items").or_insert_with(|| json!({}));
        }
        if types(&schema).contains(&"object") {
            declare_required(&mut schema);
        }
        schema
    }

    fn rewrite_all(&mut self, sources: &'a [Value], depth: usize) -> Vec<Value> {
        let possible = sources.iter().filter(|source| **source != false);
        possible.map(|source| self.rewrite(source, depth).into()).collect()
    }

    fn rewrite_object(&mut self, source: &'a Schema, schema: &mut Schema, depth: usize) {
        for keyword in ["properties", "patternProperties"] {
            if let Some(Value::Object(named)) = source.get(keyword) {
                let named = named.iter().filter(|(_, property)| **property != false);
                let named = named.map(|(name, it)| (name.clone(), self.rewrite(it, depth).into()));
                schema.insert(keyword.into(), Value::Object(named.collect()));
            }
        }

        let listed = list(source, "required").iter().filter_map(Value::as_str);
        // Draft 3 put the mark on the property itself, and hand-written schemas still do.
        let marked = properties(source).filter(|(_, property)| property["required"] == true);
        let mut required = Vec::new();
        for name in listed.chain(marked.map(|(name, _)| name.as_str())) {
            push_new(&mut required, name.into());
        }
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }

        let rest = match source.get("additionalProperties") {
            Some(rest @ Value::Object(_)) => self.rewrite(rest, depth).into(),
            Some(rest @ Value::Bool(_)) => rest.clone(),
            _ => return,
        };
        schema.insert("additionalProperties".into(), rest);
    }

    /// A tuple becomes an array whose items may take the form of any position.
    fn rewrite_array(&mut self, source: &'a Schema, schema: &mut Schema, depth: usize) {
        let mut forms = self.rewrite_all(list(source, "prefixItems"), depth);
        forms.extend(self.rewrite_all(list(source, "items"), depth));
        if !forms.is_empty() {
            schema.insert("items".into(), any_of(&forms));
        }
    }

    /// The schema that a reference points to. Nothing is fetched: a foreign one admits anything.
    fn inline(&mut self, reference: &'a str, depth: usize) -> Schema {
        let pointer = reference.strip_prefix('#').map(percent_decoded);
        let Some(target) = pointer.and_then(|pointer| self.root.pointer(&pointer)) else {
            return Schema::new();
        };
        if self.inlining.contains(&reference) || self.subschemas > MAX_SUBSCHEMAS {
            return target.as_object().map(outline).unwrap_or_default();
        }
        self.inlining.push(reference);
        let schema = self.rewrite(target, depth);
        self.inlining.pop();
        schema
    }
}

/// The keywords that hold no subschema, each kept only if it is well formed.
fn plain_keywords(source: &Schema) -> Schema {
    let mut kinds = Vec::new();
    if types(source).iter().all(|kind| TYPES.contains(kind)) {
        types(source).into_iter().for_each(|kind| push_new(&mut kinds, kind.into()));
    }
    if !kinds.is_empty() && source.get("nullable").is_some_and(|nullable| nullable == true) {
        push_new(&mut kinds, "null".into());
    }

    let mut schema = Schema::new();
    match kinds.as_slice() {
        [] => {}
        [only] => drop(schema.insert("type".into(), only.clone())),
        _ => drop(schema.insert("type".into(), kinds.into())),
    }
    for (keyword, value) in source {
        let keep = match keyword.as_str() {
            "title" | "description" | "contentEncoding" => value.is_string(),
            "pattern" => value.as_str().is_some_and(|pattern| !is_broken(pattern)),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
                value.is_number()
            }
            "minLength" | "maxLength" | "minItems" | "maxItems" => value.is_u64(),
            "uniqueItems" | "deprecated" => value.is_boolean(),
            "enum" | "examples" => value.as_array().is_some_and(|values| !values.is_empty()),
            "format" => FORMATS.iter().any(|format| value == format),
            "default" => !value.is_null(),
            _ => false,
        };
        if keep {
            schema.insert(keyword.clone(), value.clone());
        }
    }
    if let Some(only) = source.get("const") {
        schema.insert("enum".into(), json!([only]));
    }
    schema.retain(|_, value| !holds_a_huge_number(value));
    schema
}

/// Whether no dialect of regular expressions would take it.
fn is_broken(pattern: &str) -> bool {
    use regex_syntax::ast::ErrorKind::{
        ClassUnclosed, GroupUnclosed, GroupUnopened, RepetitionMissing,
    };
    regex_syntax::ast::parse::Parser::new().parse(pattern).is_err_and(|error| {
        matches!(error.kind(), ClassUnclosed | GroupUnclosed | GroupUnopened | RepetitionMissing)
    })
}

/// Whether a number in it is past what a float holds exactly, which model APIs reject.
fn holds_a_huge_number(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_f64().is_none_or(|it| it.abs() >= EXACT_INTEGERS),
        Value::Array(items) => items.iter().any(holds_a_huge_number),
        Value::Object(fields) => fields.values().any(holds_a_huge_number),
        _ => false,
    }
}

/// What stands for a schema that is not spelled out: its type and description.
fn outline(source: &Schema) -> Schema {
    let mut schema = plain_keywords(source);
    schema.retain(|keyword, _| keyword == "type" || keyword == "description");
    if types(&schema).contains(&"array") {
        schema.insert("items".into(), json!({}));
    }
    schema
}

/// Some APIs reject a `required` name that `properties` lacks.
fn declare_required(schema: &mut Schema) {
    for name in list(schema, "required").to_vec() {
        let properties = schema.entry("properties").or_insert_with(|| json!({}));
        if let (Value::Object(properties), Value::String(name)) = (properties, name) {
            properties.entry(name).or_insert_with(|| json!({}));
        }
    }
}

fn percent_decoded(fragment: &str) -> String {
    // Shield the three characters that mean something in a form but not in a fragment.
    let shielded = fragment.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    url::form_urlencoded::parse(shielded.as_bytes()).map(|(text, _)| text).collect()
}
