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

/// The fonts that make a letter another symbol, as TeX names them.
fn font(variant: &str) -> Option<&'static str> {
    match variant {
        "double-struck" => Some("bb"),
        "bold" | "bold-italic" => Some("bf"),
        "script" => Some("cal"),
        "fraktur" => Some("frak"),
        _ => None,
    }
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
        ("mmultiscripts", [base, scripts @ ..]) => {
            // The scripts that follow this mark go before the base.
            let own = html::children(node).filter(is_part).skip(1);
            let mark = own.take_while(|it| it.tag_name() != Some("mprescripts")).count();
            let side = |scripts: &[String]| {
                let signs = ["{}_", "^"].iter().cycle();
                signs
                    .zip(scripts)
                    .fold(String::new(), |all, (sign, it)| all + sign + "{" + it + "}")
            };
            let before = side(scripts.get(mark + 1..).unwrap_or_default());
            format!("{before}{{{base}}}{}", side(&scripts[..mark]))
        }
        ("menclose", _) => {
            format!(r"\enclose{{{}}}{{{}}}", attribute("notation", "longdiv"), parts.join(" "))
        }
        ("mi" | "mn" | "mstyle", _) => match font(&attribute("mathvariant", "")) {
            Some(font) => format!(r"\math{font}{{{}}}", parts.join(" ")),
            None => parts.join(" "),
        },
        ("mtr", _) => parts.join(" & "),
        _ => parts.join(" "),
    }
}
