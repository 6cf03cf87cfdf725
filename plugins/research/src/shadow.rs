//! Declarative shadow DOM. A browser shows an element's `<template shadowrootmode>` in place of its
//! children, and those at the template's slots.

use std::collections::BTreeMap;

use htmd::node::Node;

use crate::html;

/// The parser keeps a template's contents out of reach. An `<object>` shuts its tags in likewise.
const STAND_IN: &str = "object";
const MARK: &str = "was-template";
const MODE: &str = "shadowrootmode";

/// Elements in which a tag is text.
const RAW_TEXT: [&str; 8] =
    ["iframe", "noembed", "noframes", "script", "style", "textarea", "title", "xmp"];

/// Besides custom elements, only these can have a shadow root.
const HOSTS: &str =
    "article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span";

/// The page with its shadow roots and slots filled in. None if it has none.
pub fn flattened(page: &str) -> Option<String> {
    let tree = html::parse(&with_stand_ins(page)?);
    let mut flat = String::new();
    let mut roots: Vec<ShadowRoot> = Vec::new();
    let mut steps = Vec::from_iter(html::children(&tree.root()).map(|it| Step::Open(it, None)));
    steps.reverse();
    while let Some(step) = steps.pop() {
        let (node, mut root) = match step {
            Step::Open(node, root) => (node, root),
            Step::Close(tag) => {
                flat += &tag;
                continue;
            }
        };
        let Some(tag) = node.tag_name().filter(|tag| !RAW_TEXT.contains(tag)) else {
            flat += &node.html();
            continue;
        };
        let mut children = Vec::from_iter(html::children(&node).filter(|it| !is_stand_in(it)));
        if let ("slot", Some(own)) = (tag, root) {
            if let Some(assigned) = roots[own].by_slot.remove(&attribute(&node, "name")) {
                (children, root) = (assigned, roots[own].outer);
            }
        } else {
            flat.extend(node.opening_tag());
            steps.extend(node.closing_tag().map(Step::Close));
            if let Some(shadow) = shadow_root(&node, tag) {
                let mut by_slot = BTreeMap::<_, Vec<_>>::new();
                for child in children.into_iter().filter(|it| it.comment().is_none()) {
                    by_slot.entry(attribute(&child, "slot")).or_default().push(child);
                }
                roots.push(ShadowRoot { by_slot, outer: root });
                (children, root) = (vec![shadow], Some(roots.len() - 1));
            }
        }
        steps.extend(children.into_iter().rev().map(|it| Step::Open(it, root)));
    }
    Some(flat)
}

struct ShadowRoot<'a> {
    /// Its host's children, by the name of the slot that shows them.
    by_slot: BTreeMap<String, Vec<Node<'a>>>,
    /// The root that its host was written in.
    outer: Option<usize>,
}

enum Step<'a> {
    /// With the shadow root that it was written in.
    Open(Node<'a>, Option<usize>),
    Close(String),
}

fn attribute(node: &Node<'_>, name: &str) -> String {
    node.attr(name).as_deref().unwrap_or_default().to_owned()
}

fn is_stand_in(node: &Node<'_>) -> bool {
    node.attr(MARK).is_some()
}

fn shadow_root<'a>(host: &Node<'a>, tag: &str) -> Option<Node<'a>> {
    let has_mode =
        |it: &Node| matches!(&*attribute(it, MODE).to_ascii_lowercase(), "open" | "closed");
    let found = html::children(host).find(|it| is_stand_in(it) && has_mode(it))?;
    (tag.contains('-') || HOSTS.split(' ').any(|host| host == tag)).then_some(found)
}

/// Renames the templates that may be shadow roots. None if there are none.
fn with_stand_ins(page: &str) -> Option<String> {
    let lower = Some(page.to_ascii_lowercase()).filter(|lower| lower.contains(MODE))?;
    let (mut renamed, mut copied, mut at) = (String::new(), 0, 0);
    let mut open_templates = Vec::new();
    while let Some(start) = lower[at..].find('<').map(|offset| at + offset + 1) {
        let rest = &lower[start..];
        let up_to = |end: &str| rest.find(end).unwrap_or(rest.len());
        let is_end = rest.starts_with('/');
        let named = &rest[usize::from(is_end)..];
        if !named.starts_with(|c: char| c.is_ascii_alphabetic()) {
            at = start + if rest.starts_with("!--") { up_to("-->") } else { 0 };
            continue;
        }
        let ends_name = |c: char| c.is_ascii_whitespace() || c == '/' || c == '>';
        let (name, tag) = (named.split(ends_name).next()?, &rest[..tag_length(rest)]);
        at = start + tag.len();
        if RAW_TEXT.contains(&name) && !is_end && !tag.ends_with('/') {
            at = at.max(start + up_to(&format!("</{name}")));
        } else if name == "template" {
            if !is_end {
                open_templates.push(tag.contains(MODE));
            }
            if open_templates.last() == Some(&true) {
                let name_at = start + usize::from(is_end);
                renamed.extend([&page[copied..name_at], STAND_IN, " ", MARK]);
                copied = name_at + name.len();
            }
            open_templates.pop_if(|_| is_end);
        }
    }
    (copied > 0).then(|| renamed + &page[copied..])
}

/// Up to the first `>` that is in no attribute's value.
fn tag_length(tag: &str) -> usize {
    let (mut quote, mut before) = (None, b'<');
    let is_end = |byte: u8| {
        match (quote, byte) {
            (None, b'"' | b'\'') if before == b'=' => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        before = if byte.is_ascii_whitespace() { before } else { byte };
        quote.is_none() && byte == b'>'
    };
    tag.bytes().position(is_end).unwrap_or(tag.len())
}
