//! Formulas, as TeX between dollar signs.

use htmd::node::Node;

use super::block;
use crate::html;

/// MathML. KaTeX, MediaWiki, Pandoc and LaTeXML keep the author's TeX in it.
pub fn formula(math: &Node<'_>) -> String {
    let is_tex = |node: &Node<'_>| node.attr("encoding").is_some_and(|it| it.ends_with("tex"));
    let source = html::by_tag(math, "annotation").find(is_tex).map(|it| html::text(&it));
    let source = source.or_else(|| math.attr("alttext").map(|it| html::one_line(&it)));
    let is_block = math.attr("display").as_deref() == Some("block");
    delimited(&source.unwrap_or_else(|| tex(math)), is_block)
}

/// MathJax 2 reads its formulas from scripts.
pub fn script(node: &Node<'_>) -> Option<String> {
    let kind = node.attr("type").filter(|kind| kind.starts_with("math/tex"))?;
    Some(delimited(&html::text(node), kind.contains("display")))
}

fn delimited(tex: &str, is_block: bool) -> String {
    if is_block { block(&format!("$${tex}$$")) } else { format!("${tex}$") }
}

fn tex(node: &Node<'_>) -> String {
    let Some(tag) = node.tag_name() else {
        return node.text().map(|text| html::one_line(&text)).unwrap_or_default();
    };
    let is_part = |child: &Node<'_>| child.tag_name().is_some() || !tex(child).is_empty();
    let parts: Vec<_> = html::children(node).filter(is_part).map(|child| tex(&child)).collect();
    let attribute =
        |name, default: &str| node.attr(name).map_or(default.into(), |it| it.to_string());
    match (tag, &parts[..]) {
        ("annotation" | "annotation-xml" | "mphantom", _) => String::new(),
        ("mfrac", [above, below])
            if attribute("linethickness", "1").trim_end_matches("px") == "0" =>
        {
            format!(r"{{{above} \atop {below}}}")
        }
        ("mfrac", [above, below]) => format!(r"\frac{{{above}}}{{{below}}}"),
        ("msup", [base, above]) => format!("{{{base}}}^{{{above}}}"),
        ("msub", [base, below]) => format!("{{{base}}}_{{{below}}}"),
        ("msubsup" | "munderover", [base, below, above]) => {
            format!("{{{base}}}_{{{below}}}^{{{above}}}")
        }
        ("mover", [base, above]) => format!(r"\overset{{{above}}}{{{base}}}"),
        ("munder", [base, below]) => format!(r"\underset{{{below}}}{{{base}}}"),
        ("mroot", [base, degree]) => format!(r"\sqrt[{degree}]{{{base}}}"),
        ("msqrt", _) => format!(r"\sqrt{{{}}}", parts.join(" ")),
        ("mfenced", _) => {
            [attribute("open", "("), parts.join(", "), attribute("close", ")")].concat()
        }
        ("mtable", _) => format!(r"\begin{{matrix}} {} \end{{matrix}}", parts.join(r" \\ ")),
        ("mtr", _) => parts.join(" & "),
        _ => parts.join(" "),
    }
}
