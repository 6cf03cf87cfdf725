//! What each element becomes. A block comes back between blank lines, which merge as it is appended.

use htmd::node::Node;
use url::Url;

use super::{append, block, code, form, indented, list, literal, math, table, tabs};
use crate::html::{self, has_class};

/// What generators add for the eye alone: a heading's own link, or a second drawing of a formula.
const DECORATIONS: [&str; 8] = [
    "hideme",
    "headerlink",
    "hash-link",
    "mw-editsection",
    "katex-html",
    "MathJax_Preview",
    "mwe-math-fallback-image-inline",
    "mwe-math-fallback-image-display",
];

pub fn is_decoration(node: &Node<'_>) -> bool {
    has_any_class(node, &DECORATIONS)
        || node.attr("id").as_deref() == Some("copy-path")
        || leads_within_page(node) && matches!(&*html::text(node), "§" | "¶" | "↩")
}

fn has_any_class(node: &Node<'_>, classes: &[&str]) -> bool {
    classes.iter().any(|class| has_class(node, class))
}

fn style(node: &Node<'_>) -> String {
    node.attr("style").map(|style| style.replace(' ', "").to_ascii_lowercase()).unwrap_or_default()
}

/// A flexible box or a grid, by its own style or by Tailwind's or Bootstrap's class.
fn sets_children_apart(node: &Node<'_>) -> bool {
    let style = style(node);
    ["display:flex", "display:inline-flex", "display:grid"].iter().any(|it| style.contains(it))
        || has_any_class(node, &["flex", "inline-flex", "grid", "d-flex"])
}

fn leads_within_page(node: &Node<'_>) -> bool {
    node.attr("href").is_some_and(|target| target.starts_with('#'))
}

pub struct Converter {
    pub base: Url,
}

impl Converter {
    /// What is in `node`, with no white space around it.
    pub fn blocks(&self, node: &Node<'_>) -> String {
        self.children(node).trim_ascii().to_owned()
    }

    fn children(&self, node: &Node<'_>) -> String {
        let (mut text, is_apart) = (String::new(), sets_children_apart(node));
        for child in html::children(node) {
            // React parts one run of text with comments.
            let is_element = |it: &Node<'_>| it.tag_name().is_some();
            if is_apart
                && child.prev_sibling().is_some_and(|it| is_element(&it) || is_element(&child))
            {
                append(&mut text, " ");
            }
            append(&mut text, &self.convert(&child));
        }
        text
    }

    pub fn convert(&self, node: &Node<'_>) -> String {
        let Some(tag) = node.tag_name() else {
            return node.text().map(|text| literal::flagged(&text)).unwrap_or_default();
        };
        if is_decoration(node) {
            return String::new();
        }
        let mut text = tabs::labelled(self, node).unwrap_or_else(|| self.element(node, tag));
        if text.trim().is_empty() && is_icon(node, tag) {
            text = label(node).map_or(text, |label| format!(" {label} "));
        }
        let style = style(node);
        let is_hidden = style.contains("display:none") || node.attr("hidden").is_some();
        // A hidden sort key would run into its number. A hidden formula is the source of a picture.
        if is_hidden && tag == "span" && html::by_tag(node, "math").next().is_none() {
            text = marked(&text, "[Hidden: ", "]");
        }
        let text = match &style {
            style if style.contains("line-through") => marked(&text, "~~", "~~"),
            style if style.contains("vertical-align:super") => marked(&text, "<sup>", "</sup>"),
            style if style.contains("vertical-align:sub") => marked(&text, "<sub>", "</sub>"),
            _ => text,
        };
        let is_line = style.contains("display:block") || has_any_class(node, &["block", "d-block"]);
        if is_line { format!("\n{text}\n") } else { text }
    }

    fn element(&self, node: &Node<'_>, tag: &str) -> String {
        let between = |open, close| marked(&self.children(node), open, close);
        // In a signature, `*`, `<T>` and `[x]` are code.
        let is_signature = || has_class(node, "sig") || has_class(node, "code-header");
        let line = || match is_signature() {
            true => html::one_line(&code::span(node)),
            false => html::one_line(&self.children(node)),
        };
        match tag {
            "dt" if is_signature() => block(&line()),
            "math" => math::formula(node),
            "script" => math::script(node).unwrap_or_default(),
            "svg" => self.drawing(node),
            "iframe" | "embed" | "frame" | "video" | "audio" => self.embedded(node, tag),
            "rp" | "datalist" | "title" | "noframes" | "noembed" => String::new(),
            _ if html::is_unreadable(node) => String::new(),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => match line() {
                text if text.is_empty() => block(""),
                text => {
                    let level = usize::from(tag.as_bytes()[1] - b'0');
                    block(&format!("{} {text}", "#".repeat(level)))
                }
            },
            "br" => "\n".into(),
            "hr" => block("---"),
            "pre" | "xmp" | "listing" => code::fenced(node),
            "code" | "kbd" | "samp" | "tt" => self.code(node),
            "blockquote" => block(&indented(&self.blocks(node), "> ", "> ")),
            "ul" | "ol" | "menu" => list::items(self, node),
            "dd" => block(&indented(&self.blocks(node), ": ", "  ")),
            "table" => table::convert(self, node),
            "input" | "select" | "textarea" | "progress" | "meter" => form::control(node, tag),
            "button" => format!(" {} ", between("[", "]")),
            "a" => self.link(node),
            "img" => self.image(node),
            "b" | "strong" => between("**", "**"),
            "i" | "em" => between("*", "*"),
            "del" | "s" | "strike" => between("~~", "~~"),
            "ins" => between("<ins>", "</ins>"),
            // A footnote's number would read as a power.
            "sup" if is_footnote_number(node) => between("<sup>[", "]</sup>"),
            "sup" => between("<sup>", "</sup>"),
            "sub" => between("<sub>", "</sub>"),
            "q" => between("“", "”"),
            "rt" => between("(", ")"),
            "label" => format!(" {} ", self.children(node)),
            _ if table::is_made_of_roles(node) => table::convert(self, node),
            _ if html::is_block(tag) || table::has_cell_role(node) => block(&self.children(node)),
            _ => self.children(node),
        }
    }

    /// A code span can hold no markup, so one with markup that matters is given without its marks.
    fn code(&self, node: &Node<'_>) -> String {
        let matters = |tag: &str| matches!(tag, "pre" | "sup" | "sub" | "del" | "s" | "table");
        match html::descendants(node).any(|(inner, _)| inner.tag_name().is_some_and(matters)) {
            true => self.children(node),
            false => code::span(node),
        }
    }

    fn link(&self, node: &Node<'_>) -> String {
        let content = self.children(node);
        match self.destination(node, "href") {
            None => content,
            Some(url) if content.trim_ascii().contains("\n\n") => {
                block(&format!("{}\n<{url}>", content.trim_ascii()))
            }
            Some(url) => marked(&content, "[", &format!("]({url})")),
        }
    }

    /// An image without a description says nothing to a reader, and is left out.
    fn image(&self, node: &Node<'_>) -> String {
        let description = node.attr("alt").map(|alt| html::one_line(&alt)).unwrap_or_default();
        match self.destination(node, "src") {
            Some(url) if !description.is_empty() => {
                format!("![{}]({url})", description.replace('[', r"\[").replace(']', r"\]"))
            }
            _ => literal::flagged(&description),
        }
    }

    fn embedded(&self, node: &Node<'_>, tag: &str) -> String {
        let source = || self.destination(&html::by_tag(node, "source").next()?, "src");
        let Some(url) = self.destination(node, "src").or_else(source) else { return String::new() };
        let title = node.attr("title").map_or_else(|| tag.to_owned(), |it| html::one_line(&it));
        format!(" [{title}]({url}) ")
    }

    /// The labels of a diagram.
    fn drawing(&self, node: &Node<'_>) -> String {
        let labels = html::children(node).map(|child| match child.tag_name() {
            Some("text" | "foreignObject") => {
                format!(" {} ", literal::flagged(&html::text(&child)))
            }
            Some("defs" | "symbol") | None => String::new(),
            Some(_) => self.drawing(&child),
        });
        labels.fold(String::new(), |mut text, label| {
            append(&mut text, &label);
            text
        })
    }

    /// Where an attribute leads, unless that is this same page, a script or inline data.
    fn destination(&self, node: &Node<'_>, attribute: &str) -> Option<String> {
        let reference = node.attr(attribute).filter(|it| !it.is_empty() && !it.starts_with('#'))?;
        let url = self.base.join(&reference).ok()?;
        let leads_somewhere = !matches!(url.scheme(), "data" | "javascript" | "about");
        leads_somewhere.then(|| url.as_str().replace('(', "%28").replace(')', "%29"))
    }
}

fn is_footnote_number(sup: &Node<'_>) -> bool {
    sup.first_child().is_some_and(|link| leads_within_page(&link))
        && html::text(sup).chars().all(|c| c.is_ascii_digit())
}

/// What a picture is called, for those who cannot see it.
pub fn label(node: &Node<'_>) -> Option<String> {
    let attribute = |name| node.attr(name).map(|it| html::one_line(&it));
    let title = html::children(node).find(|child| child.tag_name() == Some("title"));
    let names = [attribute("aria-label"), title.map(|it| html::text(&it)), attribute("title")];
    names.into_iter().flatten().find(|name| !name.is_empty()).map(|name| literal::flagged(&name))
}

/// One that is hidden from screen readers, or links to its own heading, only decorates.
fn is_icon(node: &Node<'_>, tag: &str) -> bool {
    (matches!(tag, "svg" | "img" | "i" | "span") || node.attr("role").as_deref() == Some("img"))
        && node.attr("aria-hidden").as_deref() != Some("true")
        && !node.parent().is_some_and(|parent| leads_within_page(&parent))
}

/// Puts marks around each paragraph of `text`, and its outer white space outside them.
fn marked(text: &str, open: &str, close: &str) -> String {
    let inner = text.trim_ascii();
    if inner.is_empty() {
        return text.to_owned();
    }
    let (before, after) = text.split_once(inner).unwrap_or_default();
    // Markdown's marks would break a code block or a table, and HTML's can stand around one.
    if inner.contains("```") || inner.contains("\n| ") {
        return if open == "~~" {
            block(&format!("<del>\n\n{inner}\n\n</del>"))
        } else {
            text.into()
        };
    }
    let paragraphs: Vec<_> = inner.split("\n\n").map(|part| [open, part, close].concat()).collect();
    [before, &paragraphs.join("\n\n"), after].concat()
}
