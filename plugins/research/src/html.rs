//! Looking things up in an HTML document. Nothing here recurses, as a page may nest without end.

use htmd::HtmlToMarkdown;
use htmd::node::{Node, Tree};
use url::Url;

/// Elements whose content is not for reading.
const UNREADABLE: [&str; 7] = ["head", "iframe", "nav", "script", "style", "svg", "template"];

/// Elements that a browser sets apart from the text around them.
const BLOCKS: &str = "address article aside blockquote body caption center dd details dialog div dl \
    dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu \
    ol p pre search section summary table td th tr ul";

pub fn is_block(tag: &str) -> bool {
    BLOCKS.split(' ').any(|block| block == tag)
}

pub fn is_unreadable(node: &Node<'_>) -> bool {
    node.tag_name().is_some_and(|tag| UNREADABLE.contains(&tag))
}

/// What the relative links of the page at `url` start from.
pub fn base(root: &Node<'_>, url: &Url) -> Url {
    let named = by_tag(root, "base").find_map(|base| url.join(&base.attr("href")?).ok());
    named.unwrap_or_else(|| url.clone())
}

pub fn children<'a>(node: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    std::iter::successors(node.first_child(), Node::next_sibling)
}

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

/// The nodes below `root`, without those that are skipped and all that is in them.
pub fn descendants_except<'a>(
    root: &Node<'a>,
    is_skipped: fn(&Node<'_>) -> bool,
) -> impl Iterator<Item = Node<'a>> + use<'a> {
    let mut skip_below = usize::MAX;
    descendants(root).filter_map(move |(node, depth)| {
        if depth <= skip_below {
            skip_below = if is_skipped(&node) { depth } else { usize::MAX };
        }
        (depth < skip_below).then_some(node)
    })
}

/// The readable text below `root`, on one line.
pub fn text(root: &Node<'_>) -> String {
    let is_apart =
        |node: &Node<'_>| node.tag_name().is_some_and(|tag| tag == "br" || is_block(tag));
    let mut text = String::new();
    for node in descendants_except(root, is_unreadable) {
        if is_apart(&node) || node.prev_sibling().is_some_and(|before| is_apart(&before)) {
            text.push(' ');
        }
        text.push_str(node.text().as_deref().unwrap_or_default());
    }
    one_line(&text)
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
