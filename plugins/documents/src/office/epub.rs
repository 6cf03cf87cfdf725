//! EPUB books.

use super::marks::Mark;
use super::package::Package;
use super::xml::Node;

/// The classes that a style sheet raises or lowers.
type Classes = Vec<(String, Mark)>;

pub fn prepare(package: &mut Package) -> Option<()> {
    let (names, mut shared) = (package.names(), Classes::new());
    for name in names.iter().filter(|name| name.ends_with(".css")) {
        shared.extend(classes(&String::from_utf8_lossy(&package.bytes(name).unwrap_or_default())));
    }
    for name in
        names.iter().filter(|it| ["html", ".htm", ".xml"].iter().any(|end| it.ends_with(end)))
    {
        let Some(xml) = package.read(name) else { continue };
        let Some(body) = xml.root().first("body") else { continue };
        let own = xml.root().all("style").flat_map(|it| classes(&it.text()));
        let classes: Classes = own.chain(shared.iter().cloned()).collect();
        for node in body.descendants().filter(|it| !it.is_within("math")) {
            match node.name() {
                "" => {
                    let mut marks =
                        Vec::from_iter(node.ancestors().filter_map(|it| mark(it, &classes)));
                    marks.reverse();
                    node.mark(&marks);
                }
                "rt" if node.parent().child("rp").is_none() => node.surround("(", ")"),
                _ => {}
            }
        }
        package.write(name, &xml);
    }
    Some(())
}

fn mark(element: Node, classes: &Classes) -> Option<Mark> {
    match element.name() {
        "sup" => Some(Mark::Raised),
        "sub" => Some(Mark::Lowered),
        "ins" => Some(Mark::Inserted),
        "span" | "a" | "i" | "em" | "b" | "strong" | "small" => {
            element.attr("style").and_then(|it| position(&it)).or_else(|| {
                let own = element.attr("class")?;
                let found = classes.iter().find(|(name, _)| own.split(' ').any(|it| it == name));
                found.map(|(_, mark)| *mark)
            })
        }
        _ => None,
    }
}

fn classes(css: &str) -> Classes {
    let rules = css.split('}').filter_map(|rule| rule.rsplit_once('{'));
    let mut classes = Classes::new();
    for (selectors, mark) in rules.filter_map(|(it, body)| Some((it, position(body)?))) {
        let last_parts = selectors.split(',').filter_map(|it| it.split_whitespace().next_back());
        classes.extend(last_parts.filter_map(|it| Some((it.rsplit_once('.')?.1.to_owned(), mark))));
    }
    classes
}

fn position(declarations: &str) -> Option<Mark> {
    let value = |name: &str| {
        let mut pairs = declarations.split(';').filter_map(|it| it.split_once(':'));
        pairs.rfind(|(own, _)| own.trim() == name).map(|(_, value)| value.trim())
    };
    let named = ["vertical-align", "font-variant-position"].into_iter().filter_map(value);
    named.filter_map(Mark::positioned).next().or_else(|| {
        let ems: f32 = value("top")?.strip_suffix("em")?.parse().ok()?;
        let is_small = value("font-size").is_some() && value("position") == Some("relative");
        Mark::shifted((ems * -10.0) as i64).filter(|_| is_small)
    })
}
