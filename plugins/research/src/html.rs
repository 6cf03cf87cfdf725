//! Looking things up in an HTML document. Nothing here recurses, as a page may nest without end.

use htmd::HtmlToMarkdown;
use htmd::node::{Node, Tree};

/// Elements whose content is not for reading.
pub const UNREADABLE: [&str; 7] = ["head", "iframe", "nav", "script", "style", "svg", "template"];

pub fn parse(html: &str) -> Tree {
    let parser = HtmlToMarkdown::builder().scripting_enabled(false).build();
    parser.html_to_tree(html).expect("any text parses as HTML")
}

/// The nodes below `root` in document order, each with its depth.
pub fn descendants<'a>(root: &Node<'a>) -> impl Iterator<Item = (Node<'a>, usize)> + use<'a> {
    let mut to_visit = Vec::from_iter(root.first_child().map(|child| (child, 1)));
    std::iter::from_fn(move || {
        let (node, depth) = to_visit.pop()?;
        to_visit.extend(node.next_sibling().map(|sibling| (sibling, depth)));
        to_visit.extend(node.first_child().map(|child| (child, depth + 1)));
        Some((node, depth))
    })
}

pub fn by_tag<'a>(root: &Node<'a>, tag: &'static str) -> impl Iterator<Item = Node<'a>> + use<'a> {
    descendants(root).map(|(node, _)| node).filter(move |node| node.tag_name() == Some(tag))
}

pub fn by_class<'a>(
    root: &Node<'a>,
    class: &'static str,
) -> impl Iterator<Item = Node<'a>> + use<'a> {
    descendants(root).map(|(node, _)| node).filter(move |node| has_class(node, class))
}

pub fn has_class(node: &Node<'_>, class: &str) -> bool {
    node.attr("class").is_some_and(|classes| classes.split_whitespace().any(|own| own == class))
}

/// The readable text below `root`, on one line.
pub fn text(root: &Node<'_>) -> String {
    let mut text = String::new();
    let mut skip_below = usize::MAX;
    for (node, depth) in descendants(root) {
        if depth <= skip_below {
            let unreadable = node.tag_name().is_some_and(|tag| UNREADABLE.contains(&tag));
            skip_below = if unreadable { depth } else { usize::MAX };
            text.push_str(node.text().as_deref().unwrap_or_default());
        }
    }
    one_line(&text)
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
