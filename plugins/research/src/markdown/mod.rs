//! A web page as Markdown: its title and its content, with links that work from anywhere.
//!
//! What Markdown cannot say, such as raised text, stays as the HTML tag that GitHub's dialect allows.

mod code;
mod element;
mod form;
mod list;
mod literal;
mod math;
mod table;
mod tabs;

use htmd::node::Node;
use url::Url;

use self::element::Converter;
use crate::html;

/// The converter recurses. A page nested deeper than this is given as plain text.
const DEEPEST: usize = 200;

/// Less text than this beside a page's `<main>` is a stray label, however short the `<main>`.
const STRAY_TEXT: usize = 20;

pub fn from_html(root: &Node<'_>, url: &Url) -> String {
    let converter = Converter { base: html::base(root, url) };
    let is_too_deep = html::descendants(root).any(|(_, depth)| depth > DEEPEST);
    let body = match is_too_deep {
        true => html::text(root),
        false => converter.blocks(content(root).as_ref().unwrap_or(root)),
    };
    let head = html::by_tag(root, "head").next();
    let title = head.and_then(|head| html::by_tag(&head, "title").next());
    let page = match title.map(|title| literal::flagged(&html::text(&title))) {
        Some(title) if !title.is_empty() && !body.starts_with("# ") => {
            format!("# {title}\n\n{body}")
        }
        _ => body,
    };
    literal::escaped(&page)
}

/// The page's `<main>`, if that is where its content is. A streamed page has only a placeholder
/// there, and the article further down for a script to move.
fn content<'a>(root: &Node<'a>) -> Option<Node<'a>> {
    let mains = html::descendants(root).map(|(node, _)| node).filter(is_main);
    let outermost = mains.filter(|main| !main.parent().is_some_and(|it| is_within_main(&it)));
    let mut mains = outermost.take(8).filter(|main| !html::text(main).is_empty());
    let (main, None) = (mains.next()?, mains.next()) else { return None };
    let is_frame = |node: &Node| {
        let role = node.attr("role");
        is_main(node)
            || matches!(node.tag_name(), Some("header" | "footer" | "aside"))
            || matches!(role.as_deref(), Some("navigation" | "banner" | "contentinfo"))
            || html::is_unreadable(node)
    };
    let mut beside = 0;
    for node in html::descendants_except(root, is_frame) {
        let is_streamed = node.attr("id").is_some_and(|id| id.starts_with("S:"));
        if is_streamed || node.tag_name() == Some("article") {
            return None;
        }
        beside += node.text().map_or(0, |text| text.trim().len());
    }
    (beside <= html::text(&main).len().max(STRAY_TEXT)).then_some(main)
}

fn is_main(node: &Node<'_>) -> bool {
    node.tag_name() == Some("main") || node.attr("role").as_deref() == Some("main")
}

fn is_within_main(node: &Node<'_>) -> bool {
    is_main(node) || node.parent().is_some_and(|parent| is_within_main(&parent))
}

/// Adds `piece` to `text`. Where they meet, white space becomes one space, or up to two line feeds.
fn append(text: &mut String, piece: &str) {
    let (kept, rest) = (text.trim_ascii_end().len(), piece.trim_ascii_start());
    let gaps = [&text[kept..], &piece[..piece.len() - rest.len()]];
    let gap = match gaps.iter().map(|gap| gap.matches('\n').count()).sum() {
        0 if gaps == ["", ""] => "",
        0 => " ",
        1 => "\n",
        _ => "\n\n",
    };
    text.truncate(kept);
    text.extend([gap, rest]);
}

fn block(text: &str) -> String {
    format!("\n\n{}\n\n", text.trim_ascii())
}

/// `text` after `first`, with its other lines after `rest`.
fn indented(text: &str, first: &str, rest: &str) -> String {
    let lines = text.split('\n').enumerate().map(|(index, line)| {
        let margin = if index == 0 { first } else { rest };
        [if line.is_empty() { margin.trim_end() } else { margin }, line].concat()
    });
    lines.collect::<Vec<_>>().join("\n")
}
