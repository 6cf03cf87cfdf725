//! Code, with its white space, and without the line numbers that highlighters add.

use htmd::node::Node;

use super::block;
use super::element::is_decoration;
use crate::html::{self, has_class};

const LINE_NUMBERS: [&str; 8] =
    ["linenos", "lineno", "linenodiv", "line-number", "lnt", "ln", "rouge-gutter", "gutter"];

pub fn is_line_numbers(node: &Node<'_>) -> bool {
    LINE_NUMBERS.iter().any(|class| has_class(node, class))
}

pub fn fenced(pre: &Node<'_>) -> String {
    let code = source(pre);
    if code.trim().is_empty() {
        return block("");
    }
    let fence = "`".repeat(longest_backticks(&code).max(2) + 1);
    let language = language(pre).unwrap_or_default();
    block(&format!("{fence}{language}\n{}\n{fence}", code.trim_matches('\n')))
}

pub fn span(node: &Node<'_>) -> String {
    let code = source(node).replace('\n', " ");
    let inner = code.trim_ascii();
    if inner.is_empty() {
        return code;
    }
    let (before, after) = code.split_once(inner).unwrap_or_default();
    let ticks = "`".repeat(longest_backticks(inner) + 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    [before, &ticks, pad, inner, pad, &ticks, after].concat()
}

fn longest_backticks(code: &str) -> usize {
    code.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn source(node: &Node<'_>) -> String {
    let mut code = String::new();
    add_source(node, &mut code);
    // Generators keep a run of spaces from collapsing with these.
    code.replace('\u{a0}', " ")
}

fn add_source(node: &Node<'_>, code: &mut String) {
    let end_line = |code: &mut String| {
        if !code.is_empty() && !code.ends_with('\n') {
            code.push('\n');
        }
    };
    for child in html::children(node) {
        match child.tag_name() {
            None => code.push_str(child.text().as_deref().unwrap_or_default()),
            Some("br") => code.push('\n'),
            Some("button") if html::text(&child).to_lowercase().starts_with("copy") => {}
            Some(_) if html::is_unreadable(&child) || is_line_numbers(&child) => {}
            Some(_) if is_decoration(&child) => {}
            Some(tag @ ("sup" | "sub" | "del" | "ins" | "s")) => {
                code.push_str(&format!("<{tag}>{}</{tag}>", source(&child)));
            }
            Some(tag) if html::is_block(tag) => {
                end_line(code);
                add_source(&child, code);
                end_line(code);
            }
            Some(_) => add_source(&child, code),
        }
    }
}

/// Generators name it on the `<code>`, on the `<pre>`, or on a wrapper or two.
fn language(pre: &Node<'_>) -> Option<String> {
    let named = |node: &Node<'_>| {
        let classes = node.attr("class")?;
        let prefixes =
            ["language-", "lang-", "highlight-source-", "mw-highlight-lang-", "highlight-"];
        let mut names = classes
            .split_whitespace()
            .filter_map(|class| prefixes.iter().find_map(|prefix| class.strip_prefix(prefix)));
        let is_name = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "+#-".contains(c));
        names.find(is_name).filter(|name| !["default", "none"].contains(name)).map(str::to_owned)
    };
    let wrappers = std::iter::successors(pre.parent(), Node::parent).take(2);
    let code = html::by_tag(pre, "code").next();
    code.iter()
        .find_map(named)
        .or_else(|| named(pre))
        .or_else(|| has_class(pre, "rust").then(|| "rust".to_owned()))
        .or_else(|| wrappers.filter_map(|it| named(&it)).next())
}
