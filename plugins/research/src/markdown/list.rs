//! Lists, with the numbers or letters that a reader sees, since text refers to them.

use htmd::node::Node;

use super::{Converter, block, indented};
use crate::html;

/// The classes by which Sphinx numbers a list, and the `type` that each stands for.
const STYLES: [(&str, &str); 4] =
    [("loweralpha", "a"), ("upperalpha", "A"), ("lowerroman", "i"), ("upperroman", "I")];

pub fn items(converter: &Converter, list: &Node<'_>) -> String {
    let is_item = |node: &Node<'_>| node.tag_name() == Some("li");
    let number_in = |node: &Node<'_>, name| node.attr(name)?.trim().parse::<i64>().ok();
    let (step, first) = match list.attr("reversed") {
        Some(_) => (-1, html::children(list).filter(is_item).count() as i64),
        None => (1, 1),
    };
    let mut number = number_in(list, "start").unwrap_or(first);
    let named = STYLES.iter().find(|(class, _)| html::has_class(list, class)).map(|it| it.1);
    let mut lines = Vec::new();
    for child in html::children(list) {
        let text = converter.convert(&child);
        let text = tightened(text.trim_ascii());
        if is_item(&child) {
            number = number_in(&child, "value").unwrap_or(number);
            let marker = match list.tag_name() {
                Some("ol") => {
                    format!("{}. ", label(number, list.attr("type").as_deref().or(named)))
                }
                _ => "- ".to_owned(),
            };
            number = number.saturating_add(step);
            if !text.is_empty() {
                lines.push(indented(&text, &marker, &" ".repeat(marker.len())));
            }
        } else if !text.is_empty() {
            let margin = if lines.is_empty() { "" } else { "  " };
            lines.push(indented(&text, margin, margin));
        }
    }
    block(&lines.join("\n"))
}

/// A list within an item needs no blank line above it.
fn tightened(item: &str) -> String {
    match item.split_once("\n\n") {
        Some((first, rest))
            if !first.contains("```") && (rest.starts_with("- ") || rest.starts_with("1. ")) =>
        {
            format!("{first}\n{rest}")
        }
        _ => item.to_owned(),
    }
}

fn label(number: i64, style: Option<&str>) -> String {
    match (style, number) {
        (Some("a"), 1..=26) => char::from(b'a' + number as u8 - 1).into(),
        (Some("i"), 1..=39) => {
            let ones = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
            "x".repeat(number as usize / 10) + ones[number as usize % 10]
        }
        (Some("A"), _) => label(number, Some("a")).to_uppercase(),
        (Some("I"), _) => label(number, Some("i")).to_uppercase(),
        _ => number.to_string(),
    }
}
