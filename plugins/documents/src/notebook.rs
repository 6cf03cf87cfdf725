//! Jupyter notebooks: each cell, with what it printed.

use serde_json::Value;

use crate::Result;
use crate::markdown::fenced;

pub fn to_markdown(bytes: &[u8]) -> Result<String> {
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let notebook: Value = serde_json::from_slice(&with_finite_numbers(json))
        .map_err(|error| format!("it is damaged ({error})"))?;
    let cells = notebook["cells"].as_array();
    let cells = cells.ok_or("it is no notebook of format 4. read_file shows its JSON")?;
    let about = &notebook["metadata"];
    let language = about["language_info"]["name"].as_str();
    let language = language.or(about["kernelspec"]["language"].as_str()).unwrap_or_default();
    let mut blocks = Vec::new();
    for (number, cell) in (1..).zip(cells) {
        let (kind, source) = (cell["cell_type"].as_str().unwrap_or("raw"), text(&cell["source"]));
        blocks.push(format!("[Cell {number}: {kind}]"));
        blocks.push(match kind {
            "markdown" => source.trim_end().to_owned(),
            "code" => fenced(language, &source),
            _ => fenced("", &source),
        });
        blocks.extend(cell["outputs"].as_array().into_iter().flatten().map(output));
    }
    Ok(blocks.into_iter().map(|block| block + "\n").collect::<Vec<_>>().join("\n"))
}

/// Python writes `NaN` and `Infinity` into a plot's data, though JSON has neither. Such numbers are
/// never shown, so each becomes a 0 of the same width.
fn with_finite_numbers(json: &[u8]) -> Vec<u8> {
    let (mut json, mut at, mut is_in_string) = (json.to_vec(), 0, false);
    while at < json.len() {
        match &mut json[at..] {
            [b'\\', ..] => at += 1,
            [b'"', ..] => is_in_string = !is_in_string,
            _ if is_in_string => {}
            rest if rest.starts_with(b"NaN") => rest[..3].copy_from_slice(b"0  "),
            rest if rest.starts_with(b"Infinity") => rest[..8].copy_from_slice(b"0       "),
            _ => {}
        }
        at += 1;
    }
    json
}

fn output(output: &Value) -> String {
    let printed = |text: &str| fenced("output", &without_colours(text));
    if let Some(data) = output["data"].as_object() {
        let readable = ["text/markdown", "text/latex", "text/plain", "text/html"];
        let shown = readable.iter().find_map(|kind| data.get(*kind));
        let others = data.keys().filter(|kind| !kind.starts_with("text/"));
        let others = others.map(|kind| format!("[Output of type {kind} is not shown.]"));
        let blocks = shown.map(|shown| printed(&text(shown))).into_iter().chain(others);
        return blocks.collect::<Vec<_>>().join("\n");
    }
    if output["output_type"] != "error" {
        return printed(&text(&output["text"]));
    }
    match output["traceback"].as_array().filter(|lines| !lines.is_empty()) {
        Some(lines) => printed(&lines.iter().map(text).collect::<Vec<_>>().join("\n")),
        None => printed(&format!("{}: {}", text(&output["ename"]), text(&output["evalue"]))),
    }
}

/// A notebook stores text whole, or as a list of lines.
fn text(value: &Value) -> String {
    match value {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        value => value.as_str().unwrap_or_default().to_owned(),
    }
}

fn without_colours(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |plain, part| {
        plain + part.split_once(|c: char| c.is_ascii_alphabetic()).map_or(part, |(_, rest)| rest)
    })
}
