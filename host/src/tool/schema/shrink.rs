//! Cuts a structured result down to a size, so that it still fits its schema.

use serde_json::Value;

use super::{Schema, alternatives, list};

/// A text may keep this many characters for each item that a list may keep.
const CHARACTERS_PER_ITEM: usize = 32;
const TEXT_FORMS: [&str; 3] = ["pattern", "format", "contentEncoding"];

/// As much of `object` as fits in `room` bytes of JSON: lists, maps and texts lose their ends.
/// None if what the schema demands is longer than that.
pub(crate) fn shrink(object: &Schema, schema: Option<&Schema>, room: usize) -> Option<Schema> {
    let forms = Vec::from_iter(schema);
    let within = |items| {
        let cut = cut_object(object, &forms, items);
        serde_json::to_vec(&cut).is_ok_and(|json| json.len() <= room).then_some(cut)
    };
    let mut best = within(0)?;
    let (mut fits, mut too_many) = (0, room);
    while fits + 1 < too_many {
        let items = fits.midpoint(too_many);
        match within(items) {
            Some(cut) => (best, fits) = (cut, items),
            None => too_many = items,
        }
    }
    Some(best)
}

/// Drops what a text that has lost its end would no longer match, so that any text can be cut.
#[cfg(feature = "mcp")]
pub(crate) fn cuttable(mut schema: Schema) -> Schema {
    for keyword in TEXT_FORMS {
        schema.shift_remove(keyword);
    }
    for (keyword, value) in &mut schema {
        let inner = match (keyword.as_str(), value) {
            ("properties" | "patternProperties", Value::Object(named)) => {
                named.values_mut().collect()
            }
            ("anyOf", Value::Array(forms)) => forms.iter_mut().collect(),
            ("items" | "additionalProperties", form) => vec![form],
            _ => Vec::new(),
        };
        for form in inner.into_iter().filter_map(Value::as_object_mut) {
            *form = cuttable(std::mem::take(form));
        }
    }
    schema
}

/// Which alternative of a union the value has is not known, so it keeps what any of `forms` demands.
fn cut(value: &Value, forms: Vec<&Schema>, items: usize) -> Value {
    let forms = with_alternatives(forms);
    let least = |keyword| {
        let demanded = forms.iter().filter_map(|form| form.get(keyword)?.as_u64()).max();
        usize::try_from(demanded.unwrap_or(0)).unwrap_or(usize::MAX)
    };
    let has = |keyword: &str| forms.iter().any(|form| form.contains_key(keyword));
    match value {
        _ if has("enum") || TEXT_FORMS.into_iter().any(has) => value.clone(),
        Value::String(text) => {
            let kept = ((items + 1).saturating_mul(CHARACTERS_PER_ITEM)).max(least("minLength"));
            match text.char_indices().nth(kept) {
                Some((end, _)) => format!("{}…", &text[..end]).into(),
                None => value.clone(),
            }
        }
        Value::Array(all) => {
            let inner = Vec::from_iter(forms.iter().filter_map(|it| it.get("items")?.as_object()));
            let kept = all.iter().take(items.max(least("minItems")));
            kept.map(|item| cut(item, inner.clone(), items)).collect()
        }
        Value::Object(fields) => cut_object(fields, &forms, items).into(),
        _ => value.clone(),
    }
}

/// The fields that the schema names all stay. The others are a map's entries.
fn cut_object(fields: &Schema, forms: &[&Schema], items: usize) -> Schema {
    let mut entries = 0;
    let kept = fields.iter().filter_map(|(name, value)| {
        let named = forms.iter().filter_map(|form| form.get("properties")?.get(name)?.as_object());
        let mut inner = Vec::from_iter(named);
        if inner.is_empty()
            && !forms.iter().any(|it| list(it, "required").iter().any(|it| it == name))
        {
            entries += 1;
            if entries > items {
                return None;
            }
            inner.extend(forms.iter().filter_map(|it| it.get("additionalProperties")?.as_object()));
        }
        Some((name.clone(), cut(value, inner, items)))
    });
    kept.collect()
}

fn with_alternatives(mut forms: Vec<&Schema>) -> Vec<&Schema> {
    let mut next = 0;
    while let Some(form) = forms.get(next) {
        forms.extend(alternatives(form));
        next += 1;
    }
    forms
}
