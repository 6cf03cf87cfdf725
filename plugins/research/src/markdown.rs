//! A web page as Markdown: its title and its content, with links that work from anywhere.

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};
use url::Url;

use crate::html;

/// The converter recurses. A page nested deeper than this is given as plain text.
const DEEPEST: usize = 200;

pub fn from_html(source: &str, url: &Url) -> String {
    let tree = html::parse(source);
    let root = tree.root();
    let base = html::by_tag(&root, "base").find_map(|base| url.join(&base.attr("href")?).ok());
    let main = html::by_tag(&root, "main").find(|main| !html::text(main).is_empty());
    let content = main.as_ref().unwrap_or(&root);
    let body = if html::descendants(content).any(|(_, depth)| depth > DEEPEST) {
        html::text(content)
    } else {
        converter(base.unwrap_or_else(|| url.clone())).convert(content).unwrap_or_default()
    };
    let head = html::by_tag(&root, "head").next();
    let title = head.and_then(|head| html::by_tag(&head, "title").next());
    match title.map(|title| html::text(&title)) {
        Some(title) if !title.is_empty() && !body.starts_with("# ") => {
            format!("# {title}\n\n{body}")
        }
        _ => body,
    }
}

fn converter(base: Url) -> HtmlToMarkdown {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let image_base = base.clone();
    HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(html::UNREADABLE.to_vec())
        .add_handler(vec!["a"], move |all: &dyn Handlers, a: &Element| Some(link(all, a, &base)))
        .add_handler(vec!["img"], move |_: &dyn Handlers, img: &Element| image(img, &image_base))
        .build()
}

fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> HandlerResult {
    let content = handlers.walk_children_content(element.node, element.context);
    let text = html::one_line(&content);
    match destination(element, "href", base) {
        Some(url) if !text.is_empty() && !element.context.literal => {
            let before = &content[..content.len() - content.trim_start().len()];
            let after = &content[content.trim_end().len()..];
            format!("{before}[{text}]({url}){after}").into()
        }
        _ => content.into(),
    }
}

/// An image without a description says nothing to a reader, and is left out.
fn image(element: &Element, base: &Url) -> Option<HandlerResult> {
    let description = html::one_line(&element.node.attr("alt")?).replace(['[', ']'], "");
    match destination(element, "src", base) {
        _ if description.is_empty() => None,
        Some(url) => Some(format!("![{description}]({url})").into()),
        None => Some(description.into()),
    }
}

/// Where an attribute leads, unless that is this same page, a script or inline data.
fn destination(element: &Element, attribute: &str, base: &Url) -> Option<String> {
    let reference = element.node.attr(attribute).filter(|text| !text.starts_with('#'))?;
    let url = base.join(&reference).ok()?;
    let leads_somewhere = !matches!(url.scheme(), "data" | "javascript");
    leads_somewhere.then(|| url.as_str().replace('(', "%28").replace(')', "%29"))
}
