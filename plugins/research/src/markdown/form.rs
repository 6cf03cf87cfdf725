//! Form controls, as what they show.

use htmd::node::Node;

use super::code;
use crate::html;

pub fn control(node: &Node<'_>, tag: &str) -> String {
    let attribute =
        |name| node.attr(name).map(|it| html::one_line(&it)).filter(|it| !it.is_empty());
    let is_checked = node.attr("checked").is_some();
    let shown = match (tag, attribute("type").unwrap_or_default().to_ascii_lowercase().as_str()) {
        ("textarea", _) if !html::text(node).is_empty() => return code::fenced(node),
        ("select", _) => options(node),
        (_, "hidden") => return String::new(),
        (_, "checkbox" | "radio") => if is_checked { "x" } else { " " }.to_owned(),
        (_, "password") => attribute("placeholder").unwrap_or_else(|| "password".into()),
        ("progress" | "meter", _) => {
            let most = attribute("max").unwrap_or_else(|| "1".into());
            attribute("value").map_or_else(|| html::text(node), |it| format!("{it} of {most}"))
        }
        _ => {
            let texts = ["value", "placeholder", "alt", "aria-label"];
            texts.into_iter().find_map(attribute).unwrap_or_else(|| "…".into())
        }
    };
    format!(" [{shown}] ")
}

fn options(select: &Node<'_>) -> String {
    let options = html::descendants(select).filter_map(|(node, _)| match node.tag_name()? {
        "optgroup" => Some(format!("{}:", html::one_line(&node.attr("label")?))),
        "option" if node.attr("selected").is_some() => Some(html::text(&node) + " (selected)"),
        "option" => Some(html::text(&node)),
        _ => None,
    });
    options.collect::<Vec<_>>().join(" / ")
}
